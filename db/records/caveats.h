// A caveat is a blind spot or a repair that was found in a run. caveats.def lists the kinds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum caveat_kind {
#define CAVEAT(kind, code) kind,
#include "db/records/caveats.def"
#undef CAVEAT
};

struct caveat {
	const char *code; // text, because another release may have stored one that has no kind here
	const char *text; // a plain sentence, with the remedy if there is one
	uint64_t count;   // how often it was met; 0 if it is not a count
	bool hides_calls; // something may have run unseen because of it
};

// "short-calls-filtered" for CAVEAT_SHORT_CALLS_FILTERED.
const char *caveat_code(enum caveat_kind kind);

bool caveat_is(const struct caveat *caveat, enum caveat_kind kind);

// Whether most callers may be missing from a profile. It is said before anything else.
bool caveat_spoils_stacks(const struct caveat *caveat);
