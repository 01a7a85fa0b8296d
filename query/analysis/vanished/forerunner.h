// The search runs on one thread, and much of its time goes to listing what became of the calls in
// each instance. An idle core can do that ahead of it, since the lists depend on nothing else.
#pragma once

#include "query/analysis/outline/instances.h"
#include "query/analysis/vanished/observed.h"

// Calls `search`, and meanwhile fills `instances`, which can only be freed afterwards.
void forerunner_accompany(struct instances *instances, const struct observed *observed,
                          void (*search)(void *context), void *context);
