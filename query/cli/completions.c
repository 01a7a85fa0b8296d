// Completion scripts for bash, zsh and fish.
#include "query/cli/help.h"

// Appends the first sentence of `help`, fit to stand in single quotes and zsh's brackets.
static void add_gist(struct text *out, const char *help)
{
	for (; *help && *help != ':' && *help != ';' &&
	       !(help[0] == '.' && (!help[1] || help[1] == ' '));
	     help++)
		if (!strchr("'\\[]\n", *help))
			text_add_char(out, *help);
}

static void add_choices(struct text *out, const struct option_spec *option)
{
	for (const char *at = option->value; *at; at++)
		text_add_char(out, (char)(*at == '|' ? ' ' : *at));
}

static void add_bash_command(struct text *out, const struct command *command,
                             const option_list *options)
{
	text_format(out, "\t%s)\n\t\twords='", command->name);
	VEC_EACH (option, options)
		text_format(out, "--%s ", (*option)->name);
	text_add(out, "'\n\t\tcase $previous in\n");
	VEC_EACH (option, options) {
		if (!option_has_choices(*option))
			continue;
		text_format(out, "\t\t--%s) choices='", (*option)->name);
		add_choices(out, *option);
		text_add(out, "' ;;\n");
	}
	text_add(out, "\t\tesac\n\t\t;;\n");
}

static void add_zsh_command(struct text *out, const struct command *command,
                            const option_list *options)
{
	text_format(out, "\t%s) _arguments -S", command->name);
	VEC_EACH (entry, options) {
		const struct option_spec *option = *entry;
		text_format(out, " \\\n\t\t'*--%s%s[", option->name, option->value ? "=" : "");
		add_gist(out, option->help);
		text_add_char(out, ']');
		if (option_has_choices(option)) {
			text_add(out, ":choice:(");
			add_choices(out, option);
			text_add_char(out, ')');
		} else if (option->value) {
			text_add(out, ":value:_files");
		}
		text_add_char(out, '\'');
	}
	text_add(out, " \\\n\t\t'*:operand:_files' ;;\n");
}

static void add_fish_command(struct text *out, const struct command *command,
                             const option_list *options)
{
	text_format(out, "complete -c sledmap -n __fish_use_subcommand -f -a %s -d '",
	            command->name);
	add_gist(out, command->summary);
	text_add(out, "'\n");
	VEC_EACH (entry, options) {
		const struct option_spec *option = *entry;
		text_format(out, "complete -c sledmap -n '__fish_seen_subcommand_from %s' -l %s",
		            command->name, option->name);
		if (option->letter)
			text_format(out, " -s %c", option->letter);
		if (option_has_choices(option)) {
			text_add(out, " -x -a '");
			add_choices(out, option);
			text_add_char(out, '\'');
		} else if (option->value) {
			text_add(out, " -r");
		}
		text_add(out, " -d '");
		add_gist(out, option->help);
		text_add(out, "'\n");
	}
}

typedef void command_writer(struct text *out, const struct command *command,
                            const option_list *options);

static void add_each_command(struct text *out, command_writer *add)
{
	for (const struct command *const *command = command_table(); *command; command++) {
		SCOPED(arena_free) struct arena arena = { 0 };
		SCOPED(vec_free) option_list options = { 0 };
		command_options(*command, &arena, &options);
		add(out, *command, &options);
	}
}

static void add_bash(struct text *out)
{
	text_add(
	        out,
	        "_sledmap() {\n"
	        "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
	        "\tlocal at=1 words='--db --help --version' choices=\n"
	        "\t[[ ${COMP_WORDS[1]} != --db ]] || at=3\n"
	        "\t((COMP_CWORD != at)) || choices='");
	for (const struct command *const *command = command_table(); *command; command++)
		text_format(out, "%s ", (*command)->name);
	text_add(out, "'\n\t((COMP_CWORD <= at)) || case ${COMP_WORDS[at]} in\n");
	add_each_command(out, add_bash_command);
	text_add(out, "\tesac\n"
	              "\t[[ $current != -* ]] || choices=$words\n"
	              "\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n"
	              "}\n"
	              "complete -o default -F _sledmap sledmap\n");
}

static void add_zsh(struct text *out)
{
	text_add(out, "#compdef sledmap\n"
	              "local curcontext=$curcontext state line\n"
	              "local -a subcommands=(\n");
	for (const struct command *const *command = command_table(); *command; command++) {
		text_format(out, "\t'%s:", (*command)->name);
		add_gist(out, (*command)->summary);
		text_add(out, "'\n");
	}
	text_add(out, ")\n"
	              "_arguments -C '--db=[The store]:store:_files -/' '--help' '--version' \\\n"
	              "\t'1:command:->command' '*::argument:->argument'\n"
	              "if [[ $state == command ]]; then\n"
	              "\t_describe command subcommands\n"
	              "elif [[ $state == argument ]]; then\n"
	              "\tcase $words[1] in\n");
	add_each_command(out, add_zsh_command);
	text_add(out, "\tesac\nfi\n");
}

void completions_add(struct text *out, const char *shell)
{
	if (!strcmp(shell, "bash"))
		add_bash(out);
	else if (!strcmp(shell, "zsh"))
		add_zsh(out);
	else
		add_each_command(out, add_fish_command);
}
