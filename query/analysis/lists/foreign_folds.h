// A function of a header can have its only row in one binary, and run in another, whose compiler
// folded every call of it and kept no record.
#pragma once

#include "db/base/row_lists.h"
#include "query/analysis/lists/function_list.h"

// Set the first two, and zero the rest.
struct foreign_folds {
	const struct selection *selection;
	struct verdicts *verdicts;       // for each subject, and all open
	struct row_lists readers;        // subjects, by a file that they read
	struct map reader_counts;        // by the same
	struct map known;                // rows of `spans`, by place
	VEC(struct span) spans;          // in `folders`
	vec_u32 folders;                 // the subjects that may have folded what a place defines
	struct screen **screens;         // for each subject, once one is needed
	struct map exports;              // of all subjects, by hash; made with the screens
	struct bitmap with_unread_users; // subjects; made when it is needed
	bool sought_doctests, ran_blind_doctest;
};

// Makes the members of a silent function undecided, if another binary may have run it.
void foreign_folds_heed(struct foreign_folds *folds, const struct member *members, size_t count);

void foreign_folds_free(struct foreign_folds *folds);
