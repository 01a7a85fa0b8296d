// Moves the work into a child. The process that the user started stays behind as a stand-in: it
// relays signals, and ends as the child does. The child is killed if the stand-in is.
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

// Ends this process by that signal, without a core. Returns in the first process of a container.
void die_by_signal(int number);
