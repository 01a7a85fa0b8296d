// What differs between processors. x86_64/ and aarch64/ each implement it. Functions that write
// code expect writable text.
#pragma once

#include "indexer/probe/object.h"

enum { THUNK_SIZE = 64 };

// Writes a thunk that hands the guard's system call to guard_system_call(), and a jump to it.
void guard_divert(const struct object *object, const struct guard *guard, uint8_t *thunk);

// Prepares the process for the board's kind of probe. Called once, before anything is armed.
void probes_start(void);

// Arms the probes that no process has hit yet. Gives 0 or an enum plan_failure.
unsigned probes_arm(struct object *object);

// The program is about to write to its text in [start, end): XRay patches its sleds so.
void probes_suspend(struct object *object, uintptr_t start, uintptr_t end);

// It has finished. Gives whether all that ran meanwhile was seen.
bool probes_resume(struct object *object, uintptr_t start, uintptr_t end);

// Takes all breakpoints out, in a process whose signals cannot be guarded.
void probes_abandon(struct object *object);

// The program's rt_sigaction and rt_sigprocmask.
long signals_system_call(long number, const long *arguments);
