// LMDB tells the users of a store apart by their pid, and processes in two containers can have the
// same one. So a process first locks the byte of the store's directory whose offset is its pid.
// It keeps the lock until it ends.
#pragma once

#include "db/base/error.h"
#include "db/base/vec.h"

// Takes the lock, waiting for another process with this pid to end if it must.
void pid_lock_wait(const char *directory);

// Takes the locks without waiting. If another process has one, the work goes on in a child, which
// has another pid; see stand_in.h.
MUST_USE struct error *pid_lock_or_fork(const vec_string *directories, bool always_fork);
