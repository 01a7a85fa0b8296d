// What the command table says of itself, for people and for their tools.
#pragma once

#include "query/cli/command.h"

// Fails with a guess at what was meant.
MUST_USE struct error *command_find(const char *name, const struct command **command);

void help_add_overview(struct text *out);
void help_add_command(struct text *out, const struct command *command);

// Appends "-o, --output FILE".
void help_add_option_synopsis(struct text *out, const struct option_spec *option);

// Steps through the parts of `*rest` that `separator` sets apart. NULL after the last.
const char *help_next_part(struct arena *arena, const char **rest, const char *separator);

void man_page_add(struct text *out);

// `shell` is bash, zsh or fish.
void completions_add(struct text *out, const char *shell);

// Shared by the overview and the man page.
extern const char HELP_TAGLINE[], HELP_INTRODUCTION[], HELP_BINARY_OPERAND[], HELP_EXIT_STATUS[];
