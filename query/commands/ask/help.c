#include "query/cli/help.h"

static struct error *run_help(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	SCOPED(text_free) struct text help = { 0 };
	if (option_given(arguments, "man")) {
		man_page_add(&help);
	} else if (option_given(arguments, "completions")) {
		completions_add(&help, option_value(arguments, "completions"));
	} else if (arguments->operands.count) {
		const struct command *command;
		TRY(command_find(arguments->operands.items[0], &command));
		help_add_command(&help, command);
	} else {
		help_add_overview(&help);
	}
	output_drain(&context->output, &help);
	return NULL;
}

static const struct option_spec options[] = {
	{ "man", NULL, "Print the man page, in roff" },
	{ "completions", "bash|zsh|fish", "Print a shell's completion script" },
	{ 0 },
};

const struct command command_help = {
	.name = "help",
	.operands = "[COMMAND]",
	.summary = "Explain sledmap or one command",
	.description = "Lists the commands, or explains one. It also prints the man page and the "
	               "shell completions that `make install` puts in place.",
	.examples = "sledmap help why\n"
	            "source <(sledmap help --completions bash)",
	.options = options,
	.no_store = true,
	.run = run_help,
};
