#include "query/cli/arguments.h"

#include "db/base/text.h"
#include "query/analysis/selection/spelling.h"

#include <inttypes.h>

static struct error *unknown_option(const option_list *specs, const char *word, size_t length)
{
	SCOPED(free_string) char *given = xformat("%.*s", (int)length, word);
	struct error *err = error_new(ERR_USAGE, "unknown option '%s'", given);
	struct nearest nearest = { .given = given + strspn(given, "-") };
	VEC_EACH (spec, specs)
		nearest_offer(&nearest, (*spec)->name);
	return nearest.best ? error_hint(err, "Did you mean --%s?", nearest.best) : err;
}

static const struct option_spec *find_option(const option_list *specs, const char *word,
                                             size_t length)
{
	VEC_EACH (spec, specs) {
		const char *name = (*spec)->name;
		if (word[1] == '-'
		            ? strlen(name) == length - 2 && !memcmp(name, word + 2, length - 2)
		            : word[1] == (*spec)->letter)
			return *spec;
	}
	return NULL;
}

bool choices_include(const char *choices, const char *value)
{
	for (size_t length; choices && *choices; choices += length + (choices[length] != 0)) {
		length = strcspn(choices, "|");
		if (strlen(value) == length && !memcmp(choices, value, length))
			return true;
	}
	return false;
}

// Reads the option at `**words`, and leaves `*words` at its last word.
static struct error *read_option(char *const **words, const option_list *specs,
                                 struct given_option *given)
{
	const char *word = **words;
	size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
	const struct option_spec *spec = find_option(specs, word, length);
	if (!spec)
		return unknown_option(specs, word, word[1] == '-' ? length : strlen(word));
	const char *attached = word[length] ? word + length + (word[1] == '-') : NULL;
	if (!spec->value && attached)
		return error_new(ERR_USAGE, "--%s takes no value", spec->name);
	if (spec->value && !attached && !(*words)[1])
		return error_new(ERR_USAGE, "--%s needs a value: %s", spec->name, spec->value);
	*given = (struct given_option){ spec->name, !spec->value ? ""
		                                    : attached   ? attached
		                                                 : *++*words };
	if (option_has_choices(spec) && !choices_include(spec->value, given->value))
		return error_new(ERR_USAGE, "--%s takes %s, not '%s'", spec->name, spec->value,
		                 given->value);
	return NULL;
}

struct error *arguments_parse(char *const *words, const option_list *specs,
                              bool operands_end_options, struct arguments *arguments)
{
	bool options_ended = false;
	for (; *words; words++) {
		const char *word = *words;
		if (options_ended || word[0] != '-' || !word[1]) {
			VEC_PUSH(&arguments->operands, word);
			options_ended |= operands_end_options;
		} else if (!strcmp(word, "--")) {
			options_ended = true;
		} else {
			struct given_option given = { 0 };
			TRY(read_option(&words, specs, &given));
			VEC_PUSH(&arguments->options, given);
		}
	}
	return NULL;
}

void arguments_free(struct arguments *arguments)
{
	vec_free(&arguments->options);
	vec_free(&arguments->operands);
}

bool option_has_choices(const struct option_spec *spec)
{
	// "N|all" has a placeholder, so it is not a closed list.
	return spec->value && strchr(spec->value, '|') &&
	       !strpbrk(spec->value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

const char *option_value(const struct arguments *arguments, const char *name)
{
	const char *value = NULL;
	VEC_EACH (option, &arguments->options)
		if (!strcmp(option->name, name))
			value = option->value;
	return value;
}

bool option_given(const struct arguments *arguments, const char *name)
{
	return option_value(arguments, name) != NULL;
}

void option_values(const struct arguments *arguments, const char *name, vec_string *values)
{
	VEC_EACH (option, &arguments->options)
		if (!strcmp(option->name, name))
			VEC_PUSH(values, option->value);
}

struct error *option_number(const struct arguments *arguments, const char *name, uint64_t lowest,
                            uint64_t highest, uint64_t *number)
{
	const char *value = option_value(arguments, name);
	uint64_t parsed;
	if (!value)
		return NULL;
	if (parse_decimal(value, &parsed) && parsed >= lowest && parsed <= highest) {
		*number = parsed;
		return NULL;
	}
	if (highest >= UINT32_MAX)
		return error_new(ERR_USAGE,
		                 "--%s takes a whole number from %" PRIu64 " up, not '%s'", name,
		                 lowest, value);
	return error_new(ERR_USAGE,
	                 "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
	                 name, lowest, highest, value);
}

struct error *option_duration(const struct arguments *arguments, const char *name,
                              int64_t lowest_ns, int64_t *ns)
{
	static const struct {
		const char *name;
		int64_t ms;
	} units[] = { { "ms", 1 },       { "s", 1000 },      { "m", 60000 },      { "h", 3600000 },
		      { "d", 86400000 }, { "w", 604800000 }, { "y", 31536000000 } };
	const int64_t longest_ms = 100 * units[COUNT_OF(units) - 1].ms, ns_per_ms = 1000000;
	const char *value = option_value(arguments, name);
	if (!value)
		return NULL;
	size_t digits = strspn(value, "0123456789");
	for (size_t i = 0; digits && i < COUNT_OF(units); i++) {
		if (strcmp(value + digits, units[i].name) != 0)
			continue;
		int64_t count = strtoll(value, NULL, 10);
		*ns = (count > longest_ms / units[i].ms ? longest_ms : count * units[i].ms) *
		      ns_per_ms;
		if (*ns < lowest_ns)
			return error_new(ERR_USAGE, "--%s takes at least %" PRId64 "ms, not '%s'",
			                 name, (lowest_ns + ns_per_ms - 1) / ns_per_ms, value);
		return NULL;
	}
	return error_hint(error_new(ERR_USAGE, "--%s: '%s' is not a duration", name, value),
	                  "Give a number and one of ms, s, m, h, d, w or y, such as 90d.");
}

struct error *option_tags(const struct arguments *arguments, vec_string *tags)
{
	VEC_EACH (option, &arguments->options) {
		if (strcmp(option->name, "tag") != 0)
			continue;
		if (!*option->value)
			return error_new(ERR_USAGE, "--tag needs a name that is not empty");
		vec_string_insert(tags, option->value);
	}
	return NULL;
}
