// Finds the command, prepares its context, runs it, and reports its error once.
#include "query/cli/help.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

// As `env` does: a program's own statuses are then never confused with ours.
enum { EXIT_BEFORE_PROGRAM = 125 };

static const struct option_spec global_options[] = {
	{ "db", "DIR" },
	{ "help", .letter = 'h' },
	{ "version", .letter = 'V' },
};

#define DEFAULT_STORE ".sledmap"

// Tests are often recorded at the top of a project, and asked about from further down.
static struct error *hint_at_store_above(struct error *err)
{
	enum { MOST_LEVELS = 8 };
	SCOPED(text_free) struct text way = { 0 };
	for (int level = 0; err && level < MOST_LEVELS && access(DEFAULT_STORE, F_OK); level++) {
		text_add(&way, "../");
		SCOPED(free_string) char *store = xformat("%s" DEFAULT_STORE, way.data);
		if (!access(store, F_OK))
			return error_hint(err, "There is one further up: --db %s", store);
	}
	return err;
}

static struct error *open_store(struct context *context, const struct arguments *global)
{
	const char *directory = option_value(&context->arguments, "db");
	if (!directory)
		directory = option_value(global, "db");
	if (directory && !*directory)
		return error_new(ERR_USAGE, "--db needs a directory name that is not empty");
	if (!directory)
		directory = getenv("SLEDMAP_DB");
	bool is_default = !directory || !*directory;
	if (is_default)
		directory = DEFAULT_STORE;
	SCOPED(vec_free) vec_string stores = { 0 };
	VEC_PUSH(&stores, directory);
	if (context->command->operands_are_stores)
		VEC_APPEND(&stores, context->arguments.operands.items,
		           context->arguments.operands.count);
	TRY(store_prepare_process(&stores, context->command->runs_a_program));
	struct error *err = store_open(directory, context->command->access, &context->store);
	return is_default ? hint_at_store_above(err) : err;
}

static struct error *print(struct text *text)
{
	struct output output = { .stream = stdout };
	output_drain(&output, text);
	text_free(text);
	return output_close(&output, true);
}

static void pass_over(int number)
{
	(void)number;
}

// A handler, since a program that we start would inherit SIG_IGN.
static void catch_signal_unless_ignored(int number)
{
	if (signal(number, pass_over) == SIG_IGN)
		signal(number, SIG_IGN);
}

static struct error *run_command(struct context *context, const struct arguments *global,
                                 char *const *words)
{
	const struct command *command = context->command;
	struct error *err = context_parse(context, words);
	if (err && err->kind == ERR_USAGE)
		return error_hint(err, "`sledmap %s --help` explains the command.", command->name);
	TRY(err);
	if (option_given(&context->arguments, "help") || option_given(global, "help")) {
		struct text help = { 0 };
		help_add_command(&help, command);
		return print(&help);
	}
	catch_signal_unless_ignored(SIGPIPE);
	catch_signal_unless_ignored(SIGXFSZ);
	if (!command->no_store)
		TRY(open_store(context, global));
	err = output_open(&context->output);
	if (!err)
		err = command->run(context);
	struct error *unwritten = output_close(&context->output, !err || err->kind == ERR_GATE);
	if (!unwritten)
		return err;
	error_free(err);
	return unwritten;
}

static struct error *dispatch(struct context *context, int count, char *const *words)
{
	SCOPED(vec_free) option_list specs = { 0 };
	for (size_t i = 0; i < COUNT_OF(global_options); i++)
		VEC_PUSH(&specs, &global_options[i]);
	SCOPED(arguments_free) struct arguments global = { 0 };
	TRY(error_hint(
	        arguments_parse(words + 1, &specs, true, &global),
	        "A command's options go after its name; `sledmap --help` lists the commands."));

	struct text answer = { 0 };
	if (option_given(&global, "version")) {
		text_format(&answer, "sledmap %s (store format %d)\n", SLEDMAP_VERSION,
		            STORE_FORMAT);
		return print(&answer);
	}
	if (!global.operands.count && option_given(&global, "help")) {
		help_add_overview(&answer);
		return print(&answer);
	}
	if (!global.operands.count) {
		help_add_overview(&answer);
		fputs(answer.data, stderr);
		text_free(&answer);
		context->exit_status = ERR_USAGE;
		return NULL;
	}
	TRY(command_find(global.operands.items[0], &context->command));
	return run_command(context, &global, words + count - global.operands.count + 1);
}

// Otherwise a file of the store could take the number of a closed stream, and get its messages.
// Writes still fail, and a program that we start still finds the stream closed.
static void hold_closed_streams(void)
{
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int count, char **words)
{
	if (count < 1)
		return ERR_USAGE;
	hold_closed_streams();
	SCOPED(context_free) struct context context = { 0 };
	int failure = error_report(dispatch(&context, count, words));
	if (failure && context.command && context.command->runs_a_program)
		return context.exit_status ? context.exit_status : EXIT_BEFORE_PROGRAM;
	return failure ? failure : context.exit_status;
}
