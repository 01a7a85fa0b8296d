// Decides what to do with each file that is loaded: whether to record it, and its plan.
#pragma once

#include "indexer/binary/elf/elf_file.h"
#include "indexer/record/session.h"

enum target_role {
	TARGET_COMMAND, // the program that the command line names
	TARGET_LOADED,
	TARGET_ESCAPED, // a program that ran without the probe library
};

// The row in `session->targets` of the file that is at `path` now, which is indexed and planned
// for when it is first met. NONE if nothing is there. An error leaves a target without probes.
MUST_USE struct error *target_meet(struct session *session, const char *path, enum target_role role,
                                   uint32_t *row);

// The command is met before the session has a directory, so its plan comes separately.
MUST_USE struct error *target_plan_command(struct session *session, uint32_t row);

// Why the loader would not load the probe library into this program, as a clause; or NULL.
const char *program_obstacle(const char *path);
