// The commands, and the options that they share.
#include "query/cli/command.h"

extern const struct command command_record, command_watch, command_plan, command_index,
        command_ingest, command_never_ran, command_inlined_away, command_why, command_coverage,
        command_functions, command_lines, command_top, command_stacks, command_events, command_diff,
        command_history, command_binaries, command_runs, command_sleds, command_lookup,
        command_export, command_merge, command_check, command_remove, command_compact, command_help;

const struct command *const *command_table(void)
{
	static const struct command *const commands[] = {
		&command_record,       &command_watch,    &command_plan,
		&command_index,        &command_ingest,   &command_never_ran,
		&command_inlined_away, &command_why,      &command_coverage,
		&command_functions,    &command_lines,    &command_top,
		&command_stacks,       &command_events,   &command_diff,
		&command_history,      &command_binaries, &command_runs,
		&command_sleds,        &command_lookup,   &command_export,
		&command_merge,        &command_check,    &command_remove,
		&command_compact,      &command_help,     NULL,
	};
	return commands;
}

#define ROW_FORMATS "table|json|jsonl|csv"

static const struct shared_option {
	unsigned group; // 0: every command
	struct option_spec spec;
} shared_options[] = {
	{ TAKES_RUNS,
	  { "run", "RUN", "Only this run: the start of its id, or tag:NAME; repeatable" } },
	{ TAKES_NAMES,
	  { "name", "GLOB", "Only functions whose name or symbol matches; repeatable" } },
	{ TAKES_NAMES,
	  { "file", "GLOB", "Only functions declared in a matching file; repeatable" } },
	{ TAKES_NAMES, { "crate", "NAME", "Only functions of this Rust crate; repeatable" } },
	{ TAKES_NAMES,
	  { "exclude", "GLOB",
	    "Leave out functions whose name, symbol or file matches; repeatable" } },
	{ TAKES_FILTERS,
	  { "status", "LIST",
	    "Only these statuses, joined by commas: ran, maybe-ran, unobserved, not-seen, never-ran" } },
	{ TAKES_REACH,
	  { "reach", "LIST",
	    "Only functions that are reached so, joined by commas: called, pointer, exported, unreachable, unknown" } },
	{ TAKES_FILTERS, { "instrumented", NULL, "Only functions that have XRay sleds" } },
	{ TAKES_FILTERS,
	  { "dependencies", NULL,
	    "Also show the code of registry crates, Go modules and fetched packages" } },
	{ TAKES_FILTERS,
	  { "tests", NULL,
	    "Also show Rust's and Go's tests, and code that is compiled only for them" } },
	{ TAKES_FILTERS,
	  { "all", NULL,
	    "Show everything: dependencies, tests, and the toolchain's headers, libraries and runtimes" } },
	{ TAKES_FILTERS,
	  { "rollup", NULL,
	    "Join template and generic instances into the definition they came from" } },
	{ TAKES_FILTERS,
	  { "ignore", "FILE",
	    "Leave out the functions that FILE names (default ./.sledmapignore)" } },
	{ TAKES_SOURCE,
	  { "source-dir", "DIR",
	    "Where the source is, if not where it was compiled; repeatable" } },
	{ TAKES_NAMES | TAKES_SOURCE,
	  { "path-map", "OLD=NEW", "Read source paths below OLD as being below NEW; repeatable" } },
	{ TAKES_OUTPUT, { "format", ROW_FORMATS, "The form of the output (default table)" } },
	{ TAKES_OUTPUT,
	  { "output", "FILE", "Write to FILE, which is replaced only when the output is whole",
	    'o' } },
	{ TAKES_OUTPUT,
	  { "sort", "FIELD",
	    "Order rows by a field: amounts largest first, the rest ascending; +FIELD ascends and -FIELD descends" } },
	{ TAKES_OUTPUT, { "limit", "N", "Print at most N rows" } },
	{ TAKES_JOBS, { "jobs", "N", "Use at most N threads (default one for each CPU)", 'j' } },
	{ 0, { "db", "DIR", "The store (default $SLEDMAP_DB, else ./.sledmap)" } },
	{ 0, { "help", NULL, "Explain the command", 'h' } },
};

static bool options_include(const option_list *options, const char *name)
{
	VEC_EACH (option, options)
		if (!strcmp((*option)->name, name))
			return true;
	return false;
}

void command_options(const struct command *command, struct arena *arena, option_list *options)
{
	for (const struct option_spec *own = command->options; own && own->name; own++)
		VEC_PUSH(options, own);
	for (size_t i = 0; i < COUNT_OF(shared_options); i++) {
		const struct shared_option *shared = &shared_options[i];
		if ((shared->group && !(shared->group & command->shared)) ||
		    options_include(options, shared->spec.name))
			continue;
		struct option_spec *spec = arena_alloc(arena, 1, sizeof *spec);
		*spec = shared->spec;
		if (command->formats && !strcmp(spec->name, "format"))
			spec->value = arena_format(arena, ROW_FORMATS "|%s", command->formats);
		VEC_PUSH(options, spec);
	}
}
