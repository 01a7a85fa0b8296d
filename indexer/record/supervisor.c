#include "indexer/record/supervisor.h"

#include "db/base/note.h"
#include "indexer/record/target.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// How long the command's descendants get to end after it: one that has just been told to stop
// usually has, and a daemon never will.
enum { GRACE_MS = 500 };

enum { SIGNALS, LISTENER, FIRST_CLIENT }; // rows of `watched`

struct supervisor {
	struct session *session;
	VEC(struct pollfd) watched;
	struct inherited_signals inherited;
	pid_t child;         // 0 once it has ended
	int64_t deadline_ms; // set when it has
	bool all_ended;
};

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void note_xray_number(struct process *process, uint32_t target, uint32_t number)
{
	// Forked children share a log, and may give one number to different libraries.
	bool contested = false;
	VEC_EACH (library, &process->libraries) {
		if (library->number == number && library->target == target)
			return;
		contested |= library->number == number;
	}
	process->numbers_contested |= contested;
	VEC_PUSH(&process->libraries, (struct xray_library){ target, number });
}

static struct reply answer(struct session *session, const struct request *request)
{
	struct reply reply = { request->process, NONE };
	if (request->kind == REQUEST_XRAY_LIBRARY) {
		if (request->process < session->processes.count &&
		    request->object < session->targets.count)
			note_xray_number(&session->processes.items[request->process],
			                 request->object, request->xray_number);
		return reply;
	}
	// A failure stays with the target, and becomes a caveat of the run.
	uint32_t row;
	error_free(target_meet(session, request->path, TARGET_LOADED, &row));
	if (row != NONE && session->targets.items[row].plan)
		reply.object = row;
	if (row == NONE)
		session->board->unreported_objects++;
	else
		reply.static_tls = session->targets.items[row].static_tls;
	if (request->kind == REQUEST_PROGRAM) {
		reply.process = (uint32_t)session->processes.count;
		VEC_PUSH(&session->processes,
		         (struct process){ arena_string(&session->arena, request->name), row });
	}
	return reply;
}

static void serve_client(struct session *session, int client)
{
	struct request request;
	if (recv(client, &request, sizeof request, 0) == sizeof request) {
		request.name[sizeof request.name - 1] = request.path[sizeof request.path - 1] = 0;
		struct reply reply = answer(session, &request);
		send(client, &reply, sizeof reply, MSG_NOSIGNAL);
	}
	close(client);
}

// Orphans are handed to this process, so having no child means having no descendant.
static void reap(struct supervisor *supervisor)
{
	int status;
	pid_t ended;
	while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
		if (ended != supervisor->child)
			continue;
		supervisor->session->wait_status = status;
		supervisor->child = 0;
		supervisor->deadline_ms = now_ms() + GRACE_MS;
	}
	supervisor->all_ended = ended < 0 && errno == ECHILD;
}

static void take_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo signal;
	while (read(supervisor->watched.items[SIGNALS].fd, &signal, sizeof signal) > 0) {
		// What the terminal sends reaches the command by itself, and so does what the
		// command sends to its own group.
		bool for_us_alone =
		        signal.ssi_code != SI_KERNEL && (pid_t)signal.ssi_pid != supervisor->child;
		if (signal.ssi_signo == SIGCHLD)
			reap(supervisor);
		else if (supervisor->child && for_us_alone)
			kill(supervisor->child, (int)signal.ssi_signo);
	}
}

static void watch(struct supervisor *supervisor, int descriptor)
{
	VEC_PUSH(&supervisor->watched, (struct pollfd){ descriptor, POLLIN });
}

static void serve_once(struct supervisor *supervisor, int timeout_ms)
{
	if (poll(supervisor->watched.items, supervisor->watched.count, timeout_ms) <= 0)
		return;
	for (size_t i = supervisor->watched.count; i-- > FIRST_CLIENT;) {
		if (!supervisor->watched.items[i].revents)
			continue;
		serve_client(supervisor->session, supervisor->watched.items[i].fd);
		supervisor->watched.items[i] =
		        supervisor->watched.items[--supervisor->watched.count];
	}
	if (supervisor->watched.items[SIGNALS].revents)
		take_signals(supervisor);
	if (supervisor->watched.items[LISTENER].revents) {
		int client =
		        accept4(supervisor->watched.items[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
		if (client >= 0)
			watch(supervisor, client);
	}
}

static struct error *catch_signals(struct supervisor *supervisor)
{
	static const int caught[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
		                      SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(caught); i++)
		sigaddset(&set, caught[i]);
	// They stay blocked afterwards, so that a second Ctrl-C does not lose the recording.
	sigprocmask(SIG_BLOCK, &set, &supervisor->inherited.mask);
	// Were it ignored, the command's status would be thrown away.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
	          &supervisor->inherited.child_action);
	int descriptor = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (descriptor < 0)
		return error_errno(ERR_SYSTEM, "cannot wait for signals");
	watch(supervisor, descriptor);
	return NULL;
}

static struct error *start_listening(struct supervisor *supervisor)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof address.sun_path, "%s",
	         session_path(supervisor->session, SOCKET_NAME));
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener >= 0)
		watch(supervisor, listener);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
	    listen(listener, SOMAXCONN) != 0)
		return error_hint(error_errno(ERR_SYSTEM, "%s: cannot listen", address.sun_path),
		                  "Set TMPDIR to a directory on a local file system.");
	return NULL;
}

static void supervisor_free(struct supervisor *supervisor)
{
	VEC_EACH (watched, &supervisor->watched)
		close(watched->fd);
	vec_free(&supervisor->watched);
}

struct error *supervise(struct session *session, const struct launch *launch, int *status)
{
	SCOPED(supervisor_free) struct supervisor supervisor = { session };
	TRY(catch_signals(&supervisor));
	TRY(start_listening(&supervisor));
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	TRY(launch_start(session, launch, &supervisor.inherited, &supervisor.child, status));
	while (supervisor.child)
		serve_once(&supervisor, -1);
	for (int64_t left; !supervisor.all_ended && (left = supervisor.deadline_ms - now_ms()) > 0;)
		serve_once(&supervisor, (int)left);
	session->outlived = !supervisor.all_ended;
	return NULL;
}
