#include "indexer/record/session/tally.h"

#include "db/io/path.h"
#include "db/system/clock.h"
#include "indexer/record/session/build_tools.h"

#include <sys/mman.h>
#include <unistd.h>

struct execution *execution_begin(struct session *session, const struct execution *parent,
                                  const char *path, const char *test)
{
	struct execution *execution = arena_alloc(&session->arena, 1, sizeof *execution);
	*execution = (struct execution){
		.name = arena_string(&session->arena, path_name(path)),
		.test = test && *test ? arena_string(&session->arena, test) : NULL,
		.tool = GREATER(build_tool_role(path), parent ? parent->tool : TOOL_NONE),
		.is_tool = build_tool_role(path) != TOOL_NONE,
		.is_command = !parent,
		.users = 1,
	};
	VEC_PUSH(&session->executions, execution);
	return execution;
}

void execution_leave(struct session *session, struct execution *execution)
{
	if (!--execution->users && session->options->split && execution->tally)
		tally_close(execution->tally);
}

static struct tally *tally_for(struct session *session, const struct execution *execution)
{
	const struct record_options *options = session->options;
	if (!options->split && session->tallies.count)
		return session->tallies.items[0];
	struct tally *tally = arena_alloc(&session->arena, 1, sizeof *tally);
	tally->recording = recording_begin(options->mode == RECORD_SLEDS ? RUN_SLEDS : RUN_PROBE,
	                                   options->split ? execution->name : session->program);
	VEC_APPEND(&tally->recording.tags, options->indexing.tags.items,
	           options->indexing.tags.count);
	if (options->split)
		VEC_PUSH(&tally->recording.tags,
		         execution->test ? execution->test : execution->name);
	VEC_PUSH(&session->tallies, tally);
	return tally;
}

struct binary_watch *execution_watch(struct session *session, struct execution *execution,
                                     struct recorded_binary *binary)
{
	if (!execution->tally)
		execution->tally = tally_for(session, execution);
	struct tally *tally = execution->tally;
	uint32_t row =
	        map_intern(&tally->watch_rows, (uintptr_t)binary, (uint32_t)tally->watches.count);
	if (row == tally->watches.count) {
		struct binary_watch *watch = arena_alloc(&session->arena, 1, sizeof *watch);
		*watch = (struct binary_watch){ binary, xcalloc(binary->plan.probes.count + 1,
			                                        sizeof(uint32_t)) };
		VEC_PUSH(&tally->watches, watch);
	}
	tally->watches.items[row]->ran_unlogged |= !execution->logs_xray && binary->entry.sleds;
	return tally->watches.items[row];
}

void tally_add_objects(const struct tally *tally, struct recording *recording)
{
	VEC_EACH (each, &tally->watches) {
		const struct binary_watch *watch = *each;
		const struct recorded_binary *binary = watch->binary;
		for (size_t row = 0; watch->stores && row < binary->plan.probes.count; row++)
			if (watch->stores[row])
				watch->states[row] = PROBE_UNRANKED;
		recording_add_object(recording, &binary->plan, watch->armed ? watch->states : NULL,
		                     binary->path);
	}
	recording->ended_ns = clock_now();
}

static void free_states(struct tally *tally)
{
	VEC_EACH (each, &tally->watches) {
		struct binary_watch *watch = *each;
		if (watch->stores) {
			munmap((void *)watch->stores, watch->binary->plan.probes.count);
			close(watch->store_file);
		}
		free(watch->states);
		*watch = (struct binary_watch){ watch->binary };
	}
	map_free(&tally->watch_rows);
}

void tally_close(struct tally *tally)
{
	if (!tally->closed)
		tally_add_objects(tally, &tally->recording);
	tally->closed = true;
	free_states(tally);
}

void tally_free(struct tally *tally)
{
	free_states(tally);
	vec_free(&tally->watches);
	recording_free(&tally->recording);
}
