// Options and operands of one command. Options may stand before, between or after operands, as
// `--name value` or `--name=value`; `--` ends them.
#pragma once

#include "db/base/error.h"
#include "db/base/vec.h"

struct option_spec {
	const char *name; // without dashes
	const char
	        *value; // its placeholder in help, or NULL for a flag. "a|b|c" lists the choices.
	const char *help;
	char letter; // a short form, or 0
};

typedef VEC(const struct option_spec *) option_list;

struct given_option {
	const char *name, *value;
};

struct arguments {
	VEC(struct given_option) options;
	vec_string operands;
};

// With `operands_end_options`, everything from the first operand on is an operand.
MUST_USE struct error *arguments_parse(char *const *words, const option_list *specs,
                                       bool operands_end_options, struct arguments *arguments);
void arguments_free(struct arguments *arguments);

// Whether the option's value must be one of those that `spec->value` lists.
bool option_has_choices(const struct option_spec *spec);

// Whether "a|b|c" (or NULL) lists `value`.
bool choices_include(const char *choices, const char *value);

bool option_given(const struct arguments *arguments, const char *name);

// The last value given, or NULL.
const char *option_value(const struct arguments *arguments, const char *name);

// Appends every value given.
void option_values(const struct arguments *arguments, const char *name, vec_string *values);

// Leaves `*number` alone if the option was not given.
MUST_USE struct error *option_number(const struct arguments *arguments, const char *name,
                                     uint64_t lowest, uint64_t highest, uint64_t *number);

// A number and a unit, such as 500ms, 10m or 90d; of at least `lowest_ns`. Leaves `*ns` alone if
// the option was not given.
MUST_USE struct error *option_duration(const struct arguments *arguments, const char *name,
                                       int64_t lowest_ns, int64_t *ns);

// Every --tag, sorted. Refuses an empty one.
MUST_USE struct error *option_tags(const struct arguments *arguments, vec_string *tags);
