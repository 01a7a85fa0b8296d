#include "db/system/stand_in.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// systemd signals the main process first, and the rest of a service a moment later. With this delay
// the child can tell that it has had its own copy.
enum { RELAY_DELAY_NS = 20000000 };

static pid_t stand_in;

sigset_t stand_in_signals(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	sigset_t set;
	sigfillset(&set);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&set, faults[i]);
	return set;
}

bool signal_stops(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void close_inherited_descriptors(void)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (nothing >= 0) {
		dup2(nothing, STDIN_FILENO);
		dup2(nothing, STDOUT_FILENO);
		close(nothing);
	}
	DIR *all = opendir("/proc/self/fd");
	if (!all)
		return;
	for (const struct dirent *entry; (entry = readdir(all));) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);
		if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
			close(descriptor);
	}
	closedir(all);
}

void die_by_signal(int number)
{
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}

static void relay(pid_t child, const siginfo_t *received)
{
	nanosleep(&(struct timespec){ 0, RELAY_DELAY_NS }, NULL);
	sigset_t pending;
	sigpending(&pending);
	// The job may have been stopped and continued meanwhile.
	if (!signal_stops(received->si_signo) || !sigismember(&pending, SIGCONT))
		sigqueue(child, received->si_signo,
		         (union sigval){ .sival_int = received->si_pid });
}

static _Noreturn void stand_in_for(pid_t child)
{
	close_inherited_descriptors();
	sigset_t set = stand_in_signals();
	for (;;) {
		int status;
		for (pid_t changed; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
			if (changed != child)
				continue;
			if (WIFSTOPPED(status)) {
				if (signal_stops(WSTOPSIG(status)))
					raise(SIGSTOP);
				continue;
			}
			if (WIFSIGNALED(status))
				die_by_signal(WTERMSIG(status));
			_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
		}
		siginfo_t received;
		if (sigwaitinfo(&set, &received) > 0 && received.si_signo != SIGCHLD &&
		    received.si_pid != child)
			relay(child, &received);
	}
}

// As fork(), but a child that does not suit ends at once.
static pid_t fork_if_suited(bool (*suits)(const void *context), const void *context, bool *suited)
{
	int verdict[2];
	if (pipe2(verdict, O_CLOEXEC) != 0)
		return -1;
	pid_t child = fork();
	char refused = 1;
	if (!child && !suits(context))
		_exit(write(verdict[1], &refused, 1) < 0);
	close(verdict[1]);
	*suited = child <= 0 || read(verdict[0], &refused, 1) != 1;
	close(verdict[0]);
	return child;
}

bool stand_in_start(bool (*suits)(const void *context), const void *context)
{
	sigset_t relayed = stand_in_signals(), mask;
	sigprocmask(SIG_BLOCK, &relayed, &mask);
	// Were it ignored, the child's status would be thrown away.
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	stand_in = getpid();
	pid_t child = 0;
	for (bool suited = false; !suited && child >= 0;)
		child = fork_if_suited(suits, context, &suited);
	if (child > 0)
		stand_in_for(child);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (stand_in_is_gone())
			raise(SIGKILL);
	}
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return !child;
}

bool stand_in_sent(const siginfo_t *signal)
{
	return signal->si_code == SI_QUEUE && signal->si_pid == stand_in;
}

bool stand_in_is_gone(void)
{
	return getppid() != stand_in;
}

void stand_in_set_stopped(bool stopped)
{
	static bool was_stopped;
	if ((stopped || was_stopped) && !stand_in_is_gone())
		kill(stand_in, stopped ? SIGSTOP : SIGCONT);
	was_stopped = stopped;
}
