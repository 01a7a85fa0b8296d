// Clears a few functions without the search of vanished.h: no call of theirs can vanish at all.
#pragma once

#include "db/tables/index.h"

struct screen;

// True only if vanished_find() would give the function no ground but a silent copy, unless
// merged_stop_ran().
// `*screen` starts as NULL, and keeps what was learned about that index.
bool screen_clears(struct screen **screen, const struct index *index, uint32_t function);
void screen_free(struct screen *screen); // NULL is fine
