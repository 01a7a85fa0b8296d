#include "indexer/binary/source/exclusions.h"

#include "db/base/text.h"

static bool has_known_prefix(const char *text, const char *marker)
{
	static const char *const prefixes[] = { "LCOV", "GCOV", "GCOVR" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		size_t length = strlen(prefixes[i]);
		if ((size_t)(marker - text) >= length && starts_with(marker - length, prefixes[i]))
			return true;
	}
	return false;
}

// Takes in those that it overlaps.
static void exclude(exclusion_list *lines, uint32_t first, uint32_t end)
{
	while (lines->count && VEC_LAST(lines).first + VEC_LAST(lines).count >= first) {
		first = LESSER(first, VEC_LAST(lines).first);
		end = GREATER(end, VEC_LAST(lines).first + VEC_LAST(lines).count);
		lines->count--;
	}
	if (first < end)
		VEC_PUSH(lines, (struct span){ first, end - first });
}

void exclusions_find(const char *text, exclusion_list *lines)
{
	static const char stem[] = "_EXCL_";
	uint32_t line = 1, started = 0;
	const char *counted = text;
	for (const char *at = text; (at = strstr(at, stem)); at++) {
		if (!has_known_prefix(text, at))
			continue;
		for (; counted < at; counted++)
			line += *counted == '\n';
		const char *kind = at + strlen(stem);
		if (starts_with(kind, "LINE")) {
			exclude(lines, line, line + 1);
		} else if (starts_with(kind, "START") && !started) {
			started = line;
		} else if (starts_with(kind, "STOP") && started) {
			exclude(lines, started, line);
			started = 0;
		}
	}
}
