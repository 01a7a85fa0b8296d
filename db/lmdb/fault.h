// Mapped files raise signals where a read() would return an error: when they are damaged, or
// shrink while they are mapped. This ends the process with a message in place of a crash.
#pragma once

#include "db/base/error.h"

typedef struct error *fault_describer(const void *context);

// Until fault_leave(), a fault in this thread reports what `describe` gives, and exits.
void fault_enter(fault_describer *describe, const void *context);
void fault_leave(void);

// Does what a fault would. Returns only outside fault_enter().
void fault_report(void);

// False if reading these mapped bytes is sure to fault. Kernels before 5.14 cannot tell.
bool mapping_is_readable(const void *bytes, size_t size);

// Until fault_unwatch(), touching a part of this mapping that its file has lost ends the process
// with a message that names `path`, and status 3.
void fault_watch(const void *mapping, size_t size, const char *path);
void fault_unwatch(const void *mapping); // one that is not watched is fine
