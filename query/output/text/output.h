// Where a command's answer goes, and in what form. With `-o FILE` it goes to a temporary file
// that takes FILE's place only when it is whole.
#pragma once

#include "db/base/error.h"
#include "db/base/text.h"

#include <stdio.h>

struct output {
	const char *format; // "table" unless --format chose another
	const char *path;   // -o, or NULL
	const char *sort;   // --sort, or NULL
	uint64_t limit;     // --limit, or UINT64_MAX
	FILE *stream;
	char *temporary_path, *final_path;
	int write_errno; // of the first write that failed
};

// Call output_close() even if this fails.
MUST_USE struct error *output_open(struct output *output);

// A failed write is remembered, and reported by output_close().
void output_write(struct output *output, const void *bytes, size_t size);

// Writes `text` and empties it.
void output_drain(struct output *output, struct text *text);

void output_flush(struct output *output);

// With `keep`, puts the file in place; else leaves FILE as it was.
MUST_USE struct error *output_close(struct output *output, bool keep);

static inline bool output_is(const struct output *output, const char *format)
{
	return !strcmp(output->format, format);
}

// Whether the format is one that rows.h prints.
bool output_takes_rows(const struct output *output);
