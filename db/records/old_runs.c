#include "db/records/old_runs.h"

#include "db/io/path.h"

#include <unistd.h>

void run_withdraw_completeness(struct run_entry *run)
{
	bool was_complete = false;
	VEC_EACH (object, &run->objects) {
		was_complete |= object->complete;
		object->complete = false;
	}
	if (was_complete)
		run_add_caveat(
		        run, CAVEAT_OLD_ANALYSIS, true, 0,
		        "An earlier sledmap made this run, and could overlook %s. What it saw "
		        "still counts, but its silence proves nothing. %s",
		        run_is_traced(run) ? "lost records" : "a process that escaped",
		        run_is_traced(run) ? "Ingest the log again, or record again."
		                           : "Record again.");
}

// The length of the first word of a command line in the shell's quoting.
static size_t first_word_length(const char *line)
{
	size_t length = 0;
	for (bool quoted = false; line[length] && (quoted || line[length] != ' '); length++) {
		if (line[length] == '\'')
			quoted = !quoted;
		else if (!quoted && line[length] == '\\' && line[length + 1])
			length++;
	}
	return length;
}

// A log or profile has its absolute path as its source, unless `record` made it, and nothing else
// tells which. So a source with a space is taken for a path only if that file exists, or its name
// is like a log's.
static bool source_is_file(const struct run_entry *run, const char *first_word)
{
	if (run->kind == RUN_PROBE || run->kind == RUN_SLEDS)
		return false;
	if (run->kind != RUN_BASIC && run->kind != RUN_PERF_DATA)
		return true;
	if (*run->source == '/' && !access(run->source, F_OK))
		return true;
	VEC_EACH (object, &run->objects)
		if (!strcmp(path_name(object->name), path_name(first_word)))
			return false;
	const char *name = path_name(run->source);
	return *run->source == '/' && !strchr(name, ' ') &&
	       (strstr(name, "xray") || strstr(name, "perf"));
}

// Arguments often hold secrets.
static void drop_arguments(struct run_entry *run)
{
	size_t length = first_word_length(run->source);
	if (!run->source[length])
		return;
	const char *program = arena_format(&run->arena, "%.*s", (int)length, run->source);
	if (!source_is_file(run, program))
		run->source = program;
}

void run_entry_upgrade(struct run_entry *run)
{
	drop_arguments(run);
	run_withdraw_completeness(run);
}
