// Signals for `record`, which is two processes: the stand-in that the user started, and its child,
// the supervisor. If the stand-in is killed, the supervisor can still take its probes out.
#pragma once

#include "db/base/compiler.h"

#include <signal.h>

// The signal state that this process started with, and that the command must start with too.
struct inherited_signals {
	sigset_t mask;
	struct sigaction child_action;
};

// Blocks the signals that relay_wait() takes. They stay blocked, so that a second Ctrl-C does not
// lose the recording.
void relay_start(struct inherited_signals *inherited);

enum relay_event {
	RELAY_NOTHING, // time is up, a child has news, or the signal is dealt with
	RELAY_SNAPSHOT_WANTED,
	RELAY_END_WANTED, // there is no command left to pass the signal to
	RELAY_ORPHANED,   // the stand-in is gone
};

// Waits for one signal, and passes it to `command` (or 0) unless that has had it already.
enum relay_event relay_wait(pid_t command, int64_t timeout_ns);

// Whether the command has no group, and alone would have been the leader of ours.
bool relay_leads_for(pid_t command);

// Before and after that signal is sent to such a group. The supervisor is outside it meanwhile, if
// the signal would end or stop it.
void relay_dodge(int number);
void relay_rejoin(void);

// For a process that the kernel would stop for using the terminal. Gives true if that is only
// because the command has left our group, and its own is now in the foreground.
bool relay_lend_terminal(pid_t command, pid_t asker);

// Undoes that, once the command has ended.
void relay_reclaim_terminal(pid_t command);
