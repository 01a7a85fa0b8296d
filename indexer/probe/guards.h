// The few system calls that would hide something from the recording, or break it, come here
// first: exec, mprotect, and with breakpoints those on signals. They are caught at the
// instruction, so calls from inside libc and from inline assembly count too.
#pragma once

#include "indexer/probe/object.h"

// Whether the object holds the code that its guards expect.
bool guards_match(const struct object *object);

// Allocates the object's thunks and diverts its guards. The text is writable.
bool guards_place(struct object *object);

// Makes the system call on the program's behalf. `arguments` has six.
long guard_system_call(long number, const long *arguments);

// Held while the protection of armed text is changed.
bool text_try_lock(void);
void text_unlock(void);
