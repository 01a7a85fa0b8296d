// The man page, in roff.
#include "query/cli/help.h"

// Appends one line of text that roff will not take for a request.
static void add_line(struct text *out, const char *text)
{
	if (*text == '.' || *text == '\'')
		text_add(out, "\\&");
	for (; *text; text++) {
		if (*text == '\\')
			text_add(out, "\\e");
		else if (*text == '-')
			text_add(out, "\\-");
		else if (*text == '\'')
			text_add(out, "\\(aq");
		else if (starts_with(text, "µ"))
			text_add(out, "\\(mc"), text++;
		else
			text_add_char(out, (char)(*text == '\n' ? ' ' : *text));
	}
	text_add_char(out, '\n');
}

static void add_request(struct text *out, const char *request, const char *text)
{
	text_format(out, "%s\n", request);
	add_line(out, text);
}

static void add_command(struct text *out, const struct command *command)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	add_request(out, ".SS",
	            arena_format(&arena, "sledmap %s %s", command->name,
	                         command->operands ? command->operands : ""));
	const char *rest = command->description;
	for (const char *paragraph; (paragraph = help_next_part(&arena, &rest, "\n\n"));)
		add_request(out, ".PP", paragraph);

	text_add(out, ".PP\n.RS\n.EX\n");
	rest = command->examples;
	for (const char *line; (line = help_next_part(&arena, &rest, "\n"));)
		add_line(out, line);
	text_add(out, ".EE\n.RE\n");

	SCOPED(vec_free) option_list options = { 0 };
	command_options(command, &arena, &options);
	VEC_EACH (option, &options) {
		SCOPED(text_free) struct text synopsis = { 0 };
		help_add_option_synopsis(&synopsis, *option);
		add_request(out, ".TP\n.B", synopsis.data);
		add_line(out, (*option)->help);
	}
}

void man_page_add(struct text *out)
{
	text_add(out, ".TH SLEDMAP 1 \"\" \"sledmap " SLEDMAP_VERSION "\" \"User Commands\"\n");
	text_add(out, ".SH NAME\nsledmap \\- ");
	add_line(out, HELP_TAGLINE);
	add_request(out, ".SH SYNOPSIS\n.B sledmap", "[--db DIR] COMMAND [OPTION...] [OPERAND...]");
	add_request(out, ".SH DESCRIPTION", HELP_INTRODUCTION);
	add_request(out, ".PP", HELP_BINARY_OPERAND);
	text_add(out, ".SH COMMANDS\n");
	for (const struct command *const *command = command_table(); *command; command++)
		add_command(out, *command);
	add_request(out, ".SH ENVIRONMENT\n.TP\n.B SLEDMAP_DB",
	            "The store, unless --db names one. The default is ./.sledmap.");
	add_request(out, ".TP\n.B NO_COLOR", "Turns colour off.");
	add_request(out, ".SH EXIT STATUS", HELP_EXIT_STATUS);
	add_line(out, "record exits as its command did; its own failures are 125, 126 and 127.");
	add_request(out, ".SH SEE ALSO",
	            "llvm-xray(1), perf(1), and the manual in the package's doc directory.");
}
