#include "query/output/html/source_text.h"

#include "db/base/limits.h"

const char *shown_trouble(enum shown_source state)
{
	_Static_assert(LIMIT_REPORT_SOURCE_BYTES == 32 << 20, "a clause below gives the limit");
	static const char *const clauses[SHOWN_COUNT] = {
		[SHOWN_NEWER] = "it was modified after the build",
		[SHOWN_DIFFERENT] =
		        "it is not the text that was compiled; build again, or name that text with --source-dir",
		[SHOWN_TOO_LARGE] = "it is over 32 MiB, the most that a report holds of one file",
		[SHOWN_NOT_TEXT] = "it is not a regular text file",
		[SHOWN_NOT_CODE] = "its extension is not that of source code",
		[SHOWN_UNREADABLE] = "it could not be read; check its permissions",
		[SHOWN_MISSING] =
		        "not found; --source-dir DIR or --path-map OLD=NEW says where it is",
	};
	return clauses[state];
}

static enum shown_source try_path(const struct source_origin *origin, const char *path,
                                  struct text *content)
{
	static const enum shown_source failures[] = {
		[READ_MISSING] = SHOWN_MISSING,     [READ_REFUSED] = SHOWN_UNREADABLE,
		[READ_NOT_CODE] = SHOWN_NOT_CODE,   [READ_NOT_REGULAR] = SHOWN_NOT_TEXT,
		[READ_TOO_LARGE] = SHOWN_TOO_LARGE,
	};
	uint64_t modified_ns;
	enum source_read outcome = source_file_read(path, content, &modified_ns);
	if (outcome != READ_DONE)
		return failures[outcome];
	if (strlen(content->data) != content->length)
		return SHOWN_NOT_TEXT;
	if (content->length > LIMIT_REPORT_SOURCE_BYTES)
		return SHOWN_TOO_LARGE;
	enum shown_source state = SHOWN_AS_COMPILED;
	VEC_EACH (facts, &origin->facts) {
		if (source_matches(facts, content, modified_ns))
			continue;
		if (source_has_digest(facts))
			return SHOWN_DIFFERENT;
		state = SHOWN_NEWER;
	}
	return state;
}

// The checkout may have moved, as between two jobs of a pipeline. Only a digest can show that a
// file here is the same.
static bool is_in_working_directory(const struct source_origin *origin, struct text *content)
{
	VEC_EACH (facts, &origin->facts)
		if (!source_has_digest(facts))
			return false;
	for (const char *tail = origin->path; (tail = strchr(tail, '/'));)
		if (try_path(origin, ++tail, content) == SHOWN_AS_COMPILED)
			return true;
	return false;
}

enum shown_source source_text_find(const struct source_origin *origin, struct text *content)
{
	SCOPED(text_free) struct text paths = { 0 };
	source_places_list(origin->path, origin->relative, &paths);
	enum shown_source best = SHOWN_COUNT;
	for (size_t at = 0; at < paths.length && best != SHOWN_AS_COMPILED;
	     at += strlen(paths.data + at) + 1) {
		SCOPED(text_free) struct text found = { 0 };
		enum shown_source state = try_path(origin, paths.data + at, &found);
		if (state >= best)
			continue;
		best = state;
		text_truncate(content, 0);
		text_add_bytes(content, text_string(&found), found.length);
	}
	return best == SHOWN_MISSING && is_in_working_directory(origin, content) ? SHOWN_AS_COMPILED
	                                                                         : best;
}
