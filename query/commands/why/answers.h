// Prints the answers of `why`: as prose for the table format, and else as rows.
#pragma once

#include "query/analysis/reasons/reasons.h"
#include "query/output/rows/rows.h"

struct answer {
	const char *name, *symbol, *path;
	uint32_t line;
	const struct verdict *verdict; // NULL if there is no such function
	struct reasons *reasons;
	const char *binary; // if several are selected, and one has it
	enum reach reach;
	struct reason reach_reason; // zeroed if it ran
};

// Set the first two, and zero the rest.
struct answers {
	struct output *output;
	bool verbose;
	struct rows *rows; // NULL for prose
	uint64_t count;
};

// Call it before the first answer. Further calls do nothing.
MUST_USE struct error *answers_begin(struct answers *answers);
void answers_print(struct answers *answers, const struct answer *answer);
bool answers_have_room(const struct answers *answers);
