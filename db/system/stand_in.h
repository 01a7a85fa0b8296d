// Moves the work into a child. The process that the user started stays behind as a stand-in: it
// relays signals, and stops and ends as the child does. The child is killed if the stand-in is.
#pragma once

#include "db/base/compiler.h"

#include <signal.h>

// Returns in the first child for which `suits` holds, or with false and errno if there can be none.
// Call it before any thread is started or store opened.
bool stand_in_start(bool (*suits)(const void *context), const void *context);

// The signals that are relayed, and SIGCHLD.
sigset_t stand_in_signals(void);

// Whether the stand-in relayed it. Then `si_value.sival_int` is the pid of its first sender.
bool stand_in_sent(const siginfo_t *signal);

bool stand_in_is_gone(void);

// Stops or continues it, for a child that runs a command: a shell sees only the stand-in.
void stand_in_set_stopped(bool stopped);

// Whether it is one of the signals of job control that stop a process unless it objects.
bool signal_stops(int number);

// Lets go of all that came from the caller but standard error. Whoever is at the other end of a
// pipe must notice when the process that does the work closes it.
void close_inherited_descriptors(void);

// Ends this process by that signal, without a core. Returns in the first process of a container.
void die_by_signal(int number);
