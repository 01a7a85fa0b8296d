// Decides which of the files that processes load are recorded, and indexes and plans those.
#pragma once

#include "indexer/record/session/session.h"

// A file as a process has it.
struct loaded_file {
	const char *path;   // its name, which may lead nowhere from here
	const char *access; // a path that opens it, as in /proc
	const struct execution *execution;
	bool is_program;
};

// The session's entry for it, which is made when it is first met; NULL unless it is ELF. A failure
// to index it becomes a doubt, and is also given in `*failure`, if that is not NULL.
struct code_file *code_file_meet(struct session *session, const struct loaded_file *loaded,
                                 struct error **failure);

// Says that the file's code could run where nothing watched it, and why: a clause.
void code_file_unwatched(struct session *session, struct code_file *file, const char *why);

// Passes doubts on to the binaries that have the same code as one that ran unseen.
void code_files_share_doubts(struct session *session);
