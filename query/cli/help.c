#include "query/cli/help.h"

#include "query/analysis/selection/spelling.h"
#include "query/output/text/terminal.h"

enum { HELP_WIDTH = 88, OPTION_COLUMN = 24 };

const char HELP_TAGLINE[] =
        "tell which code of an optimised binary ran, and why a frame is missing";
const char HELP_INTRODUCTION[] =
        "sledmap indexes ELF binaries, joins its own recordings, XRay logs and perf profiles against that index, and answers from its store alone.";
const char HELP_BINARY_OPERAND[] =
        "A BINARY is tag:NAME, sha256:HEX, build-id:HEX, a file, a stored path, a file name, or the first eight or more digits of a hash. With none, a query is about the binaries of the runs that the last record, watch or ingest added.";
const char HELP_EXIT_STATUS[] =
        "0 done; 1 a gate failed; 2 wrong usage; 3 input refused; 4 store or system failure.";

struct error *command_find(const char *name, const struct command **command)
{
	struct nearest nearest = { .given = name };
	for (const struct command *const *entry = command_table(); *entry; entry++) {
		*command = *entry;
		if (!strcmp((*entry)->name, name))
			return NULL;
		nearest_offer(&nearest, (*entry)->name);
	}
	*command = NULL;
	struct error *err = error_new(ERR_USAGE, "unknown command '%s'", name);
	if (nearest.best)
		return error_hint(err, "Did you mean `sledmap %s`?", nearest.best);
	return error_hint(err, "`sledmap --help` lists the commands.");
}

const char *help_next_part(struct arena *arena, const char **rest, const char *separator)
{
	const char *start = *rest;
	if (!start || !*start)
		return NULL;
	const char *end = strstr(start, separator);
	*rest = end ? end + strlen(separator) : NULL;
	return arena_substring(arena, start, end ? (size_t)(end - start) : strlen(start));
}

static void add_paragraph(struct text *out, const char *paragraph)
{
	text_add_char(out, '\n');
	text_add_wrapped(out, paragraph, 0, HELP_WIDTH);
}

static void add_definition(struct text *out, const char *term, size_t column, const char *meaning)
{
	size_t used = 2 + strlen(term);
	text_format(out, "  %s", term);
	if (used + 2 > column) {
		text_add_char(out, '\n');
		used = 0;
	}
	text_add_spaces(out, column - used);
	text_add_wrapped(out, meaning, column, HELP_WIDTH);
}

void help_add_overview(struct text *out)
{
	text_format(out,
	            "sledmap: %s\n\nUsage: sledmap [--db DIR] COMMAND [OPTION...] [OPERAND...]\n",
	            HELP_TAGLINE);
	text_add(out, "\nCommands:\n");
	for (const struct command *const *command = command_table(); *command; command++)
		add_definition(out, (*command)->name, 16, (*command)->summary);
	text_add(out, "\nExamples:\n"
	              "  sledmap record -- build/app --selftest\n"
	              "  sledmap never-ran\n"
	              "  sledmap why parse_header\n");
	add_paragraph(out, HELP_BINARY_OPERAND);
	add_paragraph(
	        out,
	        "The store is --db, else $SLEDMAP_DB, else ./.sledmap. `sledmap COMMAND --help` explains a command, and `sledmap --version` prints the version.");
	text_add(out, "\nExit status: ");
	text_add_wrapped(out, HELP_EXIT_STATUS, strlen("Exit status: "), HELP_WIDTH);
}

void help_add_option_synopsis(struct text *out, const struct option_spec *option)
{
	if (option->letter)
		text_format(out, "-%c, ", option->letter);
	text_format(out, "--%s%s%s", option->name, option->value ? " " : "",
	            option->value ? option->value : "");
}

void help_add_command(struct text *out, const struct command *command)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	bool has_operands = command->operands && *command->operands;
	text_format(out, "sledmap %s: %s\n\nUsage: sledmap %s [OPTION...]%s%s\n", command->name,
	            command->summary, command->name, has_operands ? " " : "",
	            has_operands ? command->operands : "");
	const char *rest = command->description;
	for (const char *paragraph; (paragraph = help_next_part(&arena, &rest, "\n\n"));)
		add_paragraph(out, paragraph);

	text_add(out, "\nExamples:\n");
	rest = command->examples;
	for (const char *line; (line = help_next_part(&arena, &rest, "\n"));)
		text_format(out, "%s%s\n", *line ? "  " : "", line);

	text_add(out, "\nOptions:\n");
	SCOPED(vec_free) option_list options = { 0 };
	command_options(command, &arena, &options);
	VEC_EACH (option, &options) {
		SCOPED(text_free) struct text synopsis = { 0 };
		help_add_option_synopsis(&synopsis, *option);
		add_definition(out, synopsis.data, OPTION_COLUMN, (*option)->help);
	}
}
