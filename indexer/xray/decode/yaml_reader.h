// A stream of YAML events over an input, with the limits and error messages that libyaml leaves
// to its caller.
#pragma once

#include "db/io/input.h"

#include <yaml.h>

struct yaml_reader {
	struct input *input;
	yaml_parser_t parser;
	yaml_event_t event; // the current one
	unsigned depth;
	uint64_t event_offset; // in the input, when the parser was last asked for an event
	struct error *failure; // of reading
	bool hit_end;          // the last error was met at the end of the input
};

// The reader must stay where it is until it is closed.
void yaml_reader_open(struct yaml_reader *reader, struct input *input);
void yaml_reader_close(struct yaml_reader *reader);

MUST_USE struct error *yaml_next(struct yaml_reader *reader);

// Moves to the last event of the current value.
MUST_USE struct error *yaml_skip_value(struct yaml_reader *reader);

static inline bool yaml_at(const struct yaml_reader *reader, yaml_event_type_t type)
{
	return reader->event.type == type;
}

// The current scalar, or "" at any other event.
const char *yaml_text(const struct yaml_reader *reader);

// The current scalar as a decimal or 0x number of at most `highest`. `key` is for the message.
MUST_USE struct error *yaml_number(const struct yaml_reader *reader, const char *key,
                                   uint64_t highest, uint64_t *number);

// An error that gives the current line.
MUST_USE NEVER_NULL PRINTF(2, 3) struct error *yaml_error(const struct yaml_reader *reader,
                                                          const char *format, ...);
