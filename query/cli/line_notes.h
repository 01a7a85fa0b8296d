// What commands say beside a list of lines.
#pragma once

#include "query/analysis/coverage/coverage.h"

#define NO_LINES_REMEDY "`sledmap record -- COMMAND` watches every line."

// Says so if no run watched lines, and names changed source files that no binary has.
void note_lines(const struct counted *counted);

// Appends "FILE:LINES: STATUS" for each run of changed lines that did not run.
void add_missed_changes(struct text *out, const struct counted *counted);

// Warns of the files of a diff whose changes the binaries do not have.
void note_changed_sources(const struct patch *patch, const struct changed_sources *sources);
