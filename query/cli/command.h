// A command is a table entry. Dispatch, help, completions and the man page all read it.
#pragma once

#include "db/catalog/store.h"
#include "query/analysis/selection/filter.h"
#include "query/analysis/selection/selection.h"
#include "query/cli/arguments.h"
#include "query/output/rows/rows.h"

// Groups of options that several commands share.
enum shared_options {
	TAKES_OUTPUT = 1 << 0,  // --format, -o, --sort, --limit
	TAKES_RUNS = 1 << 1,    // --run
	TAKES_NAMES = 1 << 2,   // --name, --file, --exclude, --path-map
	TAKES_FILTERS = 1 << 3, // --status, --instrumented, --all, --rollup, --ignore
	TAKES_JOBS = 1 << 4,    // --jobs
	TAKES_SOURCE = 1 << 5,  // --source-dir, --path-map
	TAKES_REACH = 1 << 6,   // --reach
	TAKES_QUERY = TAKES_OUTPUT | TAKES_RUNS | TAKES_NAMES | TAKES_FILTERS,
};

// All that `main` prepares for a command. The output is open and the filter is read.
struct context {
	const struct command *command;
	struct arguments arguments;
	struct store *store;
	struct output output;
	struct filter filter;
	vec_string source_directories;
	struct arena arena; // lasts as long as the command
	int exit_status;    // for a command that has said all there is to say, and must not exit 0
};

struct command {
	const char *name;
	const char *operands;    // for help: "FUNCTION [BINARY...]"
	const char *summary;     // a few words
	const char *description; // paragraphs, set apart by an empty line; help wraps them
	const char *examples;    // lines; one that starts with "# " explains the next
	const struct option_spec *options; // its own, ending with a zeroed one; or NULL
	unsigned shared;                   // enum shared_options
	const char *formats;               // beyond the row formats: "folded|svg|pprof"; or NULL
	unsigned least_operands;
	bool no_operands;
	bool runs_a_program; // options end at the first operand, and its own failures exit 125
	bool operands_are_stores;
	bool no_store;
	enum store_access access;
	// Output is kept after success and after ERR_GATE, and is dropped after any other error.
	struct error *(*run)(struct context *context);
};

// In the order of help; ends with NULL.
const struct command *const *command_table(void);

// Every option that `command` takes: its own, then the shared ones. They live in `arena`.
void command_options(const struct command *command, struct arena *arena, option_list *options);

// Reads the words after the command's name, and the shared options among them.
MUST_USE struct error *context_parse(struct context *context, char *const *words);
void context_free(struct context *context);

// Selects the binaries named by the operands from `first_operand` on, and the runs of --run. A
// command with TAKES_FILTERS is about functions, and is sure to get a binary.
MUST_USE struct error *context_select(struct context *context, size_t first_operand,
                                      struct selection *selection);

// The same for a question about runs, which may have no binary.
MUST_USE struct error *context_select_runs(struct context *context, size_t first_operand,
                                           struct selection *selection);

// As selection_open(), and fits the filter to the selection.
MUST_USE struct error *context_open_selection(struct context *context, const vec_string *binaries,
                                              const vec_string *runs, struct selection *selection);
