// Mapped files raise signals where a read() would return an error: when they are damaged, or
// shrink while they are mapped. This turns those signals back into errors.
#pragma once

#include "db/base/compiler.h"

// Calls `risky`. False if a fault cut it short: what it was changing must not be used again.
MUST_USE bool fault_guard(void (*risky)(void *context), void *context);

// Leaves the innermost guard as a fault would. Returns only if there is none.
void fault_escape(void);

// Until fault_unwatch(), touching a part of this mapping that its file has lost ends the process
// with a message that names `path`, and status 3.
void fault_watch(const void *mapping, size_t size, const char *path);
void fault_unwatch(const void *mapping); // one that is not watched is fine
