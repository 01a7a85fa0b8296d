// The lines that a unified diff adds or changes, as git and `diff -u` write one.
#pragma once

#include "db/base/arena.h"
#include "db/base/error.h"
#include "db/base/vec.h"
#include "db/records/table.h"

typedef VEC(struct span) line_spans;

struct patched_file {
	const char *path; // on the new side, without git's "b/"
	bool from_git;    // else its first directory may be only the name of a copy of the tree
	bool moves_lines; // some hunk changes their number
	// Lines of the new side, ascending. An empty span is where lines were only removed.
	line_spans changes;
	line_spans
	        code_changes; // the same, less the lines that are blank or start as a comment does
	line_spans statement_changes; // less also directives, attributes and mere punctuation
};

// A zeroed one is empty, as is that of an empty diff.
struct patch {
	VEC(struct patched_file) files;
	struct arena arena;
};

// "-" is standard input.
MUST_USE struct error *patch_read(const char *path, struct patch *patch);

// Errors name the line, not the file.
MUST_USE struct error *patch_parse(const void *bytes, size_t size, struct patch *patch);
void patch_free(struct patch *patch);
