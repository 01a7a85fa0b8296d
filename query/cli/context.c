// Turns the shared options into a command's context.
#include "db/base/note.h"
#include "db/io/path.h"
#include "db/system/workers.h"
#include "query/analysis/reach/reach.h"
#include "query/analysis/selection/project_top.h"
#include "query/cli/command.h"

#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_IGNORE_FILE ".sledmapignore"

static struct error *read_status(const char *word, size_t length, unsigned *statuses)
{
	for (enum status status = 0; status < STATUS_COUNT; status++) {
		const char *name = status_name(status);
		if (strlen(name) == length && !memcmp(name, word, length)) {
			*statuses |= 1U << status;
			return NULL;
		}
	}
	return error_hint(
	        error_new(ERR_USAGE, "--status: '%.*s' is not a status", (int)length, word),
	        "Choose from ran, maybe-ran, unobserved, not-seen and never-ran.");
}

static struct error *read_reach(const char *word, size_t length, unsigned *reaches)
{
	unsigned named = 0;
	for (enum reach reach = 0; reach < REACH_COUNT; reach++) {
		const char *name = reach_name(reach) ? reach_name(reach) : "unknown";
		if (strlen(name) == length && !memcmp(name, word, length))
			named |= 1U << reach;
	}
	*reaches |= named;
	if (named)
		return NULL;
	return error_hint(error_new(ERR_USAGE, "--reach: '%.*s' is not a reach", (int)length, word),
	                  "Choose from called, pointer, exported, unreachable and unknown.");
}

typedef struct error *word_reader(const char *word, size_t length, unsigned *bits);

static struct error *read_words(const char *list, word_reader *read_word, unsigned *bits)
{
	for (;;) {
		list += strspn(list, " ");
		size_t length = strcspn(list, ",");
		TRY(read_word(list, length, bits));
		if (!list[length])
			return NULL;
		list += length + 1;
	}
}

static struct error *read_path_mapping(const char *value, struct filter *filter)
{
	const char *equals = strchr(value, '=');
	if (!equals || equals == value)
		return error_new(ERR_USAGE, "--path-map takes OLD=NEW, not '%s'", value);
	const char *from = arena_substring(&filter->arena, value, (size_t)(equals - value));
	VEC_PUSH(&filter->path_mappings, (struct path_mapping){ from, equals + 1 });
	return NULL;
}

static struct error *read_path_mappings(const struct arguments *arguments, struct filter *filter)
{
	VEC_EACH (option, &arguments->options)
		if (!strcmp(option->name, "path-map"))
			TRY(read_path_mapping(option->value, filter));
	return NULL;
}

static struct error *read_source_places(struct context *context)
{
	TRY(read_path_mappings(&context->arguments, &context->filter));
	option_values(&context->arguments, "source-dir", &context->source_directories);
	VEC_EACH (directory, &context->source_directories) {
		struct stat status;
		if (stat(*directory, &status) || !S_ISDIR(status.st_mode))
			return error_hint(
			        error_new(ERR_USAGE, "--source-dir %s: no such directory",
			                  *directory),
			        "Name the top of the source tree that the binary was built from.");
	}
	source_places_choose(&(struct source_places){ context->source_directories,
	                                              context->filter.path_mappings });
	return NULL;
}

static struct error *read_name_filters(const struct arguments *arguments, struct filter *filter)
{
	option_values(arguments, "crate", &filter->crates);
	option_values(arguments, "name", &filter->names);
	option_values(arguments, "file", &filter->files);
	option_values(arguments, "exclude", &filter->excluded);
	return read_path_mappings(arguments, filter);
}

static struct error *read_function_filters(const struct arguments *arguments, struct filter *filter)
{
	filter->instrumented = option_given(arguments, "instrumented");
	filter->all = option_given(arguments, "all");
	filter->dependencies = option_given(arguments, "dependencies");
	filter->tests = option_given(arguments, "tests");
	filter->rollup = option_given(arguments, "rollup");
	VEC_EACH (option, &arguments->options) {
		if (!strcmp(option->name, "status"))
			TRY(read_words(option->value, read_status, &filter->statuses));
		else if (!strcmp(option->name, "reach"))
			TRY(read_words(option->value, read_reach, &filter->reaches));
		else if (!strcmp(option->name, "ignore"))
			TRY(filter_read_ignore_file(filter, option->value));
	}
	if (!option_given(arguments, "ignore") && !access(DEFAULT_IGNORE_FILE, F_OK))
		return filter_read_ignore_file(filter, DEFAULT_IGNORE_FILE);
	return NULL;
}

static struct error *read_output_options(const struct arguments *arguments, struct output *output)
{
	if (option_given(arguments, "format"))
		output->format = option_value(arguments, "format");
	output->path = option_value(arguments, "output");
	if (output->path && !*output->path)
		return error_new(ERR_USAGE, "--output needs a file name that is not empty");
	output->sort = option_value(arguments, "sort");
	return option_number(arguments, "limit", 0, UINT64_MAX, &output->limit);
}

// Only --format chooses the format, which surprises those who expect the file's name to.
static void note_format_of_name(const option_list *specs, const char *path)
{
	const char *dot = strrchr(path_name(path), '.');
	VEC_EACH (spec, specs)
		if (dot && !strcmp((*spec)->name, "format") &&
		    choices_include((*spec)->value, dot + 1))
			note("%s is written as a table; add --format %s if you meant that", path,
			     dot + 1);
}

static struct error *read_jobs(const struct arguments *arguments)
{
	uint64_t jobs = 0;
	TRY(option_number(arguments, "jobs", 1, UINT32_MAX, &jobs));
	workers_set_limit((unsigned)jobs);
	return NULL;
}

static struct error *check_operands(const struct command *command, const vec_string *operands)
{
	if (operands->count < command->least_operands)
		return error_new(ERR_USAGE, "%s needs %s", command->name, command->operands);
	if (operands->count && command->no_operands)
		return error_new(ERR_USAGE, "%s takes no operands, but was given '%s'",
		                 command->name, operands->items[0]);
	return NULL;
}

struct error *context_parse(struct context *context, char *const *words)
{
	const struct command *command = context->command;
	const struct arguments *arguments = &context->arguments;
	context->output = (struct output){ .format = "table", .limit = UINT64_MAX };
	SCOPED(vec_free) option_list specs = { 0 };
	command_options(command, &context->arena, &specs);
	TRY(arguments_parse(words, &specs, command->runs_a_program, &context->arguments));
	if (option_given(arguments, "help"))
		return NULL;
	TRY(check_operands(command, &arguments->operands));
	if (command->shared & TAKES_OUTPUT)
		TRY(read_output_options(arguments, &context->output));
	if (context->output.path && !option_given(arguments, "format"))
		note_format_of_name(&specs, context->output.path);
	if (command->shared & TAKES_NAMES)
		TRY(read_name_filters(arguments, &context->filter));
	if (command->shared & TAKES_SOURCE)
		TRY(read_source_places(context));
	if (command->shared & TAKES_FILTERS)
		TRY(read_function_filters(arguments, &context->filter));
	return command->shared & TAKES_JOBS ? read_jobs(arguments) : NULL;
}

void context_free(struct context *context)
{
	store_close(&context->store);
	arguments_free(&context->arguments);
	filter_free(&context->filter);
	vec_free(&context->source_directories);
	arena_free(&context->arena);
}

struct error *context_open_selection(struct context *context, const vec_string *binaries,
                                     const vec_string *runs, struct selection *selection)
{
	TRY(selection_open(context->store, binaries, runs, selection));
	filter_find_top(&context->filter, selection);
	return NULL;
}

static struct error *open_selection(struct context *context, size_t first_operand, bool bound,
                                    struct selection *selection)
{
	const vec_string *operands = &context->arguments.operands;
	SCOPED(vec_free) vec_string binaries = { 0 };
	SCOPED(vec_free) vec_string runs = { 0 };
	for (size_t i = first_operand; i < operands->count; i++)
		VEC_PUSH(&binaries, operands->items[i]);
	option_values(&context->arguments, "run", &runs);
	if (!bound)
		return context_open_selection(context, &binaries, &runs, selection);
	TRY(selection_open_bound(context->store, &binaries, &runs, selection));
	filter_find_top(&context->filter, selection);
	return NULL;
}

struct error *context_select(struct context *context, size_t first_operand,
                             struct selection *selection)
{
	return open_selection(context, first_operand, context->command->shared & TAKES_FILTERS,
	                      selection);
}

struct error *context_select_runs(struct context *context, size_t first_operand,
                                  struct selection *selection)
{
	return open_selection(context, first_operand, false, selection);
}
