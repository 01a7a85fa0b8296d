// Counts what ran into runs: one for the whole command, or with --split one for each execution.
#pragma once

#include "indexer/record/session/session.h"

// `parent` is the execution that called exec, or NULL for the command. It has one user.
struct execution *execution_begin(struct session *session, const struct execution *parent,
                                  const char *path, const char *test);
void execution_leave(struct session *session, struct execution *execution);

// Where the execution's hits in that binary go.
struct binary_watch *execution_watch(struct session *session, struct execution *execution,
                                     struct recorded_binary *binary);

// Adds an object to `recording` for each watch, with what it has seen so far.
void tally_add_objects(const struct tally *tally, struct recording *recording);

// Moves what it has seen into its own recording, which takes far less memory.
void tally_close(struct tally *tally);

void tally_free(struct tally *tally);
