#include "indexer/record/supervisor.h"

#include "db/base/note.h"
#include "db/system/clock.h"
#include "db/system/stand_in.h"
#include "indexer/record/ptrace/tracer.h"
#include "indexer/record/ptrace/waits.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	// How long the command's descendants get to end after it: one that has just been told to
	// stop usually has, and a daemon never will.
	GRACE_NS = 500000000,
	// Stops come in bursts, and waking a core that has gone to sleep costs more than serving
	// one.
	SPIN_NS = 50000,
	RETRY_NS = 10000000,
	LONGEST_SLEEP_NS = 2000000000,
	STOPS_BETWEEN_SIGNALS = 256,
};

struct supervisor {
	struct session *session;
	const struct mode *mode;
	struct tasks tasks;
	pid_t command; // 0 once it has ended
	bool all_ended, leaving;
	int64_t leave_at_ns, tick_at_ns; // INT64_MAX for never
};

static void supervisor_free(struct supervisor *supervisor)
{
	tasks_free(&supervisor->tasks);
}

static void note_command_end(struct supervisor *supervisor, int status)
{
	supervisor->session->wait_status = status;
	relay_reclaim_terminal(supervisor->command);
	supervisor->command = 0;
	stand_in_set_stopped(false);
	if (!supervisor->session->options->wait)
		supervisor->leave_at_ns = clock_steady() + GRACE_NS;
}

// Gives whether more may be waiting. Orphans are handed to this process, so having no child means
// having no descendant.
static bool serve_stops(struct supervisor *supervisor)
{
	int64_t give_up_ns = 0;
	for (unsigned served = 0; served < STOPS_BETWEEN_SIGNALS;) {
		int status;
		pid_t id = tracer_poll(&supervisor->tasks, &status);
		supervisor->all_ended = id < 0 && errno == ECHILD;
		if (id > 0) {
			if (id == supervisor->command && !WIFSTOPPED(status))
				note_command_end(supervisor, status);
			else if (id == supervisor->command && status >> 16 == PTRACE_EVENT_STOP)
				stand_in_set_stopped(WSTOPSIG(status) != SIGTRAP);
			tracer_take(&supervisor->tasks, id, status);
			// If the signal went to the group, ours is taken now, or the next would
			// merge with it and be relayed as well.
			if (WIFSTOPPED(status) && (WSTOPSIG(status) & ~0x80) != SIGTRAP)
				return true;
			served++;
			give_up_ns = clock_steady() + SPIN_NS;
		} else if (id < 0 || clock_steady() >= give_up_ns) {
			return false;
		} else {
			sched_yield();
		}
	}
	return true;
}

static void mirror_untraced_command(const struct supervisor *supervisor)
{
	id_t command = (id_t)supervisor->command;
	siginfo_t news = { 0 };
	if (command && !tasks_find(&supervisor->tasks, supervisor->command))
		waitid(P_PID, command, &news, WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT);
	// A traced thread that execs takes over the id, and that stop is the tracer's to take.
	if (!news.si_pid || news.si_code == CLD_TRAPPED)
		return;
	bool stopped = news.si_code == CLD_STOPPED;
	waitid(P_PID, command, &news, (stopped ? WSTOPPED : WCONTINUED) | WNOHANG);
	stand_in_set_stopped(stopped);
}

static void leave(struct supervisor *supervisor, const char *why)
{
	supervisor->leaving = true;
	supervisor->leave_at_ns = INT64_MAX;
	tracer_disarm(&supervisor->tasks, CAVEAT_PROCESS_OUTLIVED, why);
}

static void tick(struct supervisor *supervisor)
{
	struct session *session = supervisor->session;
	if (!session->tick_ns)
		return;
	supervisor->mode->tick(session);
	supervisor->tick_at_ns =
	        clock_steady() + (session->tick_is_late ? RETRY_NS : session->tick_ns);
}

static void serve_signal(struct supervisor *supervisor, bool busy)
{
	int64_t now = clock_steady();
	int64_t next = LESSER(supervisor->leave_at_ns, supervisor->tick_at_ns);
	int64_t wake_at_ns = supervisor->tasks.wake_at_ns ?: INT64_MAX;
	next = LESSER(next, wake_at_ns);
	int64_t sleep_ns = busy || next < now ? 0 : LESSER(next - now, LONGEST_SLEEP_NS);
	enum relay_event event = relay_wait(supervisor->command, sleep_ns);
	int64_t later = clock_steady();
	if (event == RELAY_ORPHANED && !supervisor->leaving)
		leave(supervisor, "was still running when `sledmap record` was killed");
	else if (event == RELAY_END_WANTED || later >= supervisor->leave_at_ns)
		leave(supervisor,
		      "was still running when the recording ended; --wait follows it to its end");
	if (event == RELAY_SNAPSHOT_WANTED || later >= supervisor->tick_at_ns)
		tick(supervisor);
	if (later >= wake_at_ns)
		waits_end_overdue(&supervisor->tasks);
	if (later - now >= LONGEST_SLEEP_NS)
		tracer_tidy(&supervisor->tasks);
}

// Each process takes a descriptor. The command has started already, and keeps its own limit.
static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

struct error *supervise(struct session *session, const struct mode *mode, struct launch *launch)
{
	SCOPED(supervisor_free) struct supervisor supervisor = { session, mode, { session } };
	supervisor.leave_at_ns = INT64_MAX;
	supervisor.tick_at_ns = session->tick_ns ? clock_steady() + session->tick_ns : INT64_MAX;
	struct inherited_signals inherited;
	relay_start(&inherited);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	TRY(launch_fork(launch, &inherited));
	close_inherited_descriptors();
	raise_descriptor_limit();
	supervisor.command = session->child = launch->child;
	if (mode->is_traced)
		tracer_arm(&supervisor.tasks, launch->child, launch->path);
	if (session->options->every_ns)
		remark("recording; `kill -USR1 %d` stores the run so far", getpid());
	launch_proceed(launch);
	for (;;) {
		bool busy = serve_stops(&supervisor);
		if (supervisor.all_ended || (supervisor.leaving && !supervisor.tasks.all.count))
			return NULL;
		mirror_untraced_command(&supervisor);
		serve_signal(&supervisor, busy);
		if (supervisor.leaving && !supervisor.tasks.all.count)
			return NULL;
	}
}
