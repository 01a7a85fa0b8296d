// Text laid out for a terminal.
#pragma once

#include "db/base/text.h"

#include <stdio.h>

// The columns that `stream` has, or 0 if it is no terminal. $COLUMNS overrides a terminal's own.
size_t terminal_width(FILE *stream);

// The columns that UTF-8 text takes.
size_t display_width(const char *bytes, size_t length);

// Appends `paragraph`, broken at spaces to fit `width` (0: unbroken), and a newline. The cursor
// is at column `indent`, and further lines are indented to it.
void text_add_wrapped(struct text *out, const char *paragraph, size_t indent, size_t width);

enum fit { FIT_START, FIT_PATH, FIT_NAME };

// Appends text cut to `width` columns, with "…" for what is missing. A path keeps its end. A
// function's name first loses its innermost arguments, then its outer scopes.
void text_add_fitted(struct text *out, const char *bytes, size_t length, size_t width,
                     enum fit fit);

void text_add_spaces(struct text *out, size_t count);

// The SGR parameters that a status is shown in, or NULL for any other word.
const char *word_colour(const char *word);

// Appends text in `colour` (SGR parameters), or plainly if that is NULL.
void text_add_coloured(struct text *out, const char *colour, const char *bytes, size_t length);
