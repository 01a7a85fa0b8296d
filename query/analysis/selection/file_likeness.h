// Whether files of one name in two binaries are one file of the source.
#pragma once

#include "db/base/row_lists.h"
#include "db/tables/index.h"

struct named_index {
	const struct index *index;
	const char *name;           // of its binary
	int64_t command;            // when the last command that ran it was recorded, or 0
	unsigned release;           // its side of a comparison
	struct row_lists functions; // by file; listed when they are first compared
};

struct compiled_file {
	struct named_index *binary;
	uint32_t row;
};

enum likeness {
	ALIKE,
	EDITED, // or a test's stub of the other, which has the same functions
	UNLIKE,
	OTHER_PROGRAM,
	LIKENESS_COUNT
};

enum likeness files_compare(struct compiled_file one, struct compiled_file other);

// Whether they are neither two versions of a file, nor one text compiled with other macros.
bool files_are_unrelated(struct compiled_file one, struct compiled_file other);

// Whether they have no function in common, and more than that shows them to be two files. Whatever
// is unused is missing, so that alone is enough only for the main files of C units.
bool files_are_strangers(struct compiled_file one, struct compiled_file other, bool are_units);

enum text_match { TEXT_UNKNOWN, TEXT_SAME, TEXT_OTHER };

// By the source that was read, or else by the debug info's MD5.
enum text_match files_match_texts(struct compiled_file one, struct compiled_file other);

bool file_was_read(struct compiled_file file);

// Of a file name without versions, as in libz.so.1.2.13, and without the hash that Cargo gives a
// test program.
uint64_t hash_of_stem(const char *name);
