// Clears a few functions without the search of vanished.h: no call of theirs can vanish at all.
#pragma once

#include "query/analysis/vanished/evidence/observed.h"

struct screen;

// True only if vanished_find() would give the function no ground but a silent copy, unless
// it was merged into a call that ran and never returns.
// `*screen` starts as NULL, and keeps what was learned about that index.
bool screen_clears(struct screen **screen, const struct index *index, uint32_t function);

// Rules that out too, for a function that it has cleared.
bool screen_sees_no_stop(struct screen *screen, const struct observed *observed, uint32_t function);

// For the next two questions. `symbols` has the hashes of those that the other binaries export, and
// so can have inlined.
struct screen *screen_for_other_binaries(const struct index *index, const struct map *symbols);

// Whether a call of it leaves code whatever the compiler.
bool screen_sees_trace(struct screen *screen, uint32_t function);

// Whether rustc may have inlined it in another crate that was built as this one was.
bool screen_may_export(struct screen *screen, uint32_t function);

void screen_free(struct screen *screen); // NULL is fine
