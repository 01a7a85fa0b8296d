#include "indexer/record/session/relay.h"

#include "db/base/memory.h"
#include "db/system/clock.h"
#include "db/system/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SECOND_NS = 1000000000 };

// The stand-in and the supervisor are in the command's group, so a signal to the group reaches all
// three. One that the supervisor got by itself is remembered here, and its relayed copy is dropped.
static struct direct_signal {
	pid_t sender;
	int64_t at_ns;
	unsigned count;
} seen_directly[NSIG];

void relay_start(struct inherited_signals *inherited)
{
	sigset_t awaited = stand_in_signals();
	sigprocmask(SIG_BLOCK, &awaited, &inherited->mask);
	// Were it ignored, the command's status would be thrown away.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited->child_action);
	prctl(PR_SET_PDEATHSIG, SIGCHLD);
	prctl(PR_SET_NAME, "supervisor"); // so that `pkill sledmap` finds only the stand-in
}

static bool was_seen_directly(int number, pid_t sender)
{
	struct direct_signal *seen = &seen_directly[number];
	if (!seen->count || seen->sender != sender || clock_steady() - seen->at_ns > SECOND_NS)
		return false;
	seen->count--;
	return true;
}

static void note_seen_directly(int number, pid_t sender)
{
	unsigned earlier = was_seen_directly(number, sender) ? seen_directly[number].count + 1 : 0;
	seen_directly[number] = (struct direct_signal){ sender, clock_steady(), earlier + 1 };
}

static bool would_end_us(int number)
{
	struct sigaction action;
	if (number == SIGHUP && sigaction(number, NULL, &action) == 0)
		return action.sa_handler != SIG_IGN; // as under nohup
	return number != SIGWINCH && number != SIGURG && number != SIGCONT && !signal_stops(number);
}

// A shell makes the stand-in the leader of its job. Alone, the command would have been that, and a
// group of its own, as `timeout` asks for, would have been the same group.
static bool stands_for_job(pid_t command, pid_t member)
{
	return getpgid(member) == command && getpgrp() == getppid();
}

bool relay_leads_for(pid_t command)
{
	return getpgrp() == getppid() && kill(-command, 0) != 0 && errno == ESRCH;
}

void relay_dodge(int number)
{
	sigset_t taken = stand_in_signals();
	if (number == SIGKILL || number == SIGSTOP || sigismember(&taken, number) == 0)
		setpgid(0, 0);
}

void relay_rejoin(void)
{
	if (!stand_in_is_gone())
		setpgid(0, getppid());
}

enum relay_event relay_wait(pid_t command, int64_t timeout_ns)
{
	sigset_t set = stand_in_signals();
	siginfo_t received;
	int number =
	        sigtimedwait(&set, &received,
	                     &(struct timespec){ timeout_ns / SECOND_NS, timeout_ns % SECOND_NS });
	if (number < 0 || number == SIGCHLD)
		return stand_in_is_gone() ? RELAY_ORPHANED : RELAY_NOTHING;
	if (received.si_pid == getpid())
		return RELAY_NOTHING; // a write of its own has failed
	bool relayed = stand_in_sent(&received);
	if (relayed && was_seen_directly(number, received.si_value.sival_int))
		return RELAY_NOTHING;
	if (!relayed)
		note_seen_directly(number, received.si_pid);
	if (!relayed && number == SIGUSR1)
		return RELAY_SNAPSHOT_WANTED;
	if (!command)
		return would_end_us(number) ? RELAY_END_WANTED : RELAY_NOTHING;
	// A command that has made a group of its own would have been the leader of ours.
	if (relayed || (received.si_pid != command && getpgid(command) != getpgrp()))
		kill(!relayed && stands_for_job(command, command) ? -command : command, number);
	return RELAY_NOTHING;
}

// Gives whether `to` has it now.
static bool pass_terminal(pid_t from, pid_t to)
{
	SCOPED(close_descriptor) int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	pid_t owner = tcgetpgrp(terminal);
	return owner == to || (owner == from && tcsetpgrp(terminal, to) == 0);
}

bool relay_lend_terminal(pid_t command, pid_t asker)
{
	return stands_for_job(command, asker) && pass_terminal(getpgrp(), command);
}

void relay_reclaim_terminal(pid_t command)
{
	pass_terminal(command, getpgrp());
}
