// Gives each source file of several binaries one number in a list of lines, whatever its path in
// each. Of two versions of a file, only the newer is listed.
#pragma once

#include "query/analysis/lines/line_list.h"
#include "query/analysis/lines/spots/spots.h"

// The binary that a file's source is taken from.
struct file_version {
	const struct index *index;
	uint32_t file;
	bool has_older;
};

struct file_numbering {
	const struct filter *filter;
	const struct identities *identities;
	struct line_list *list; // gets the files
	struct spots *spots;    // gets their graphs
	struct map newest;      // by the hash of an unmapped path, to a row of `known`
	VEC(struct file_version) known, versions; // the second for each listed file
	struct map numbers; // by the hash of a path, or of a file's name and content
};

// For each binary, before any file is added.
void file_numbering_learn(struct file_numbering *numbering, const struct index *index);

// NONE if the file is not listed. `row` may also be that of a source that is no file of the debug
// info.
uint32_t file_numbering_add(struct file_numbering *numbering, const struct index *index,
                            uint32_t row);

void file_numbering_free(struct file_numbering *numbering);
