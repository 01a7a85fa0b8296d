// The code that may run while no XRay log is open: ELF destructors run after the last flush, and
// IFUNC resolvers and early constructors before logging starts. Signal handlers count too.
#pragma once

#include "db/base/bitmap.h"
#include "db/tables/index.h"

// The bodies that such code can reach. `logged` holds the bodies that the logs show, and
// `handles_signals` is whether any of their code installed a handler.
struct bitmap outside_log_bodies(const struct index *index, const struct bitmap *logged,
                                 bool handles_signals);
