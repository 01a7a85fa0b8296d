#include "indexer/xray/fold/trace_fold.h"

#include "db/base/limits.h"
#include "db/records/ticks.h"
#include "indexer/xray/fold/call_tree.h"
#include "indexer/xray/fold/usual_records.h"

enum {
	MOST_ARGUMENTS = 64,
	// The kernel gives a thread id out again only after tens of thousands of others, which
	// takes longer than a tenth of a second.
	LONG_PAUSES_PER_SECOND = 10,

};

void trace_fold_init(struct trace_fold *fold, struct trace_guide *guide, uint64_t max_events)
{
	*fold = (struct trace_fold){ .guide = guide };
	earliest_events_init(&fold->earliest, max_events);
	fold->known_edges = xcalloc(1 << KNOWN_EDGE_BITS, sizeof *fold->known_edges);
	trace_fold_set_frequency(fold, 0);
}

void trace_fold_free(struct trace_fold *fold)
{
	VEC_EACH (thread, &fold->threads)
		vec_free(&thread->frames);
	VEC_EACH (tally, &fold->tallies)
		free(tally->window);
	free(fold->known_edges);
	vec_free(&fold->threads);
	vec_free(&fold->nodes);
	vec_free(&fold->tallies);
	duration_counts_free(&fold->durations);
	earliest_events_free(&fold->earliest);
	map_free(&fold->thread_rows);
	map_free(&fold->tally_rows);
	map_free(&fold->edges);
}

void trace_fold_set_frequency(struct trace_fold *fold, uint64_t ticks_per_second)
{
	fold->ticks_per_second = ticks_per_second;
	fold->long_pause = (ticks_per_second ?: NS_PER_SECOND) / LONG_PAUSES_PER_SECOND;
	duration_counts_set_frequency(&fold->durations, ticks_per_second);
}

uint32_t trace_fold_thread(struct trace_fold *fold, uint32_t pid, uint32_t tid)
{
	uint32_t fresh = (uint32_t)fold->threads.count;
	uint32_t row = map_intern(&fold->thread_rows, map_key(pid, tid), fresh);
	if (row != fresh)
		return row;
	uint32_t root = (uint32_t)fold->nodes.count;
	VEC_PUSH(&fold->nodes,
	         (struct fold_node){ .parent = NONE, .tally = NONE, .tail_caller = NONE });
	struct fold_thread thread = { .pid = pid, .tid = tid, .counted = 1, .context = root };
	VEC_PUSH(&thread.frames, (struct fold_frame){ .node = root, .tally = NONE });
	VEC_PUSH(&fold->threads, thread);
	return row;
}

static struct error *check_variety(const struct trace_fold *fold)
{
	if (fold->tallies.count + fold->threads.count <= LIMIT_TRACED_SITES)
		return NULL;
	return error_hint(error_new(ERR_INPUT, "it has over %d pairs of a function and a thread",
	                            LIMIT_TRACED_SITES),
	                  "if the file is not damaged, trace a shorter stretch of the program");
}

static uint32_t row_of(const struct trace_fold *fold, const struct fold_thread *thread)
{
	return (uint32_t)(thread - fold->threads.items);
}

// Only a repair needs to know what is open, so frames are counted when one does.
static void count_open_frames(struct trace_fold *fold, struct fold_thread *thread)
{
	for (; thread->counted < thread->frames.count; thread->counted++)
		fold->tallies.items[thread->frames.items[thread->counted].tally].open++;
}

// Takes a frame's time so far from its caller.
static uint64_t charge_frame(struct trace_fold *fold, const struct fold_thread *thread,
                             const struct fold_frame *frame)
{
	uint64_t ticks = thread->clock - frame->start;
	fold->nodes.items[frame->node].self += ticks;
	fold->nodes.items[frame[-1].node].self -= ticks;
	return ticks;
}

static void close_top(struct trace_fold *fold, struct fold_thread *thread)
{
	const struct fold_frame *frame = &thread->frames.items[--thread->frames.count];
	struct tally *tally = &fold->tallies.items[frame->tally];
	if (thread->counted > thread->frames.count) {
		thread->counted--;
		tally->open--;
	}
	uint64_t ticks = charge_frame(fold, thread, frame);
	tally->sum += ticks;
	tally_add_duration(fold, tally, ticks, fold->durations.ns_per_tick);
	thread->context = frame[-1].node;
}

static void close_by_tail_exit(struct trace_fold *fold, struct fold_thread *thread)
{
	uint32_t node = VEC_LAST(&thread->frames).node;
	close_top(fold, thread);
	thread->context = node | AFTER_TAIL_EXIT;
}

// As `llvm-xray account -d` does, it ends such a call when its end comes to light.
static void unwind(struct trace_fold *fold, struct fold_thread *thread, size_t frames)
{
	fold->repairs.frames_unwound += frames;
	while (frames--) {
		fold->nodes.items[VEC_LAST(&thread->frames).node].flags |= NODE_LEFT_SILENTLY;
		close_top(fold, thread);
	}
}

static uint32_t find_node(struct trace_fold *fold, struct fold_thread *thread, uint32_t id)
{
	if (thread->frames.count > LIMIT_STACK_DEPTH) {
		fold->repairs.past_limits++;
		close_top(fold, thread);
	}
	for (;;) {
		uint32_t node = map_get(&fold->edges, map_key(thread->context, id));
		if (node == NONE)
			node = call_tree_resolve(fold, row_of(fold, thread), thread->context, id);
		if (!(node & MUST_UNWIND)) {
			VEC_RESERVE(&thread->frames, 1);
			return node;
		}
		unwind(fold, thread, LESSER(node & ~MUST_UNWIND, thread->frames.count - 1));
	}
}

// These two return the record's tally.
static uint32_t enter(struct trace_fold *fold, struct fold_thread *thread,
                      const struct trace_record *record)
{
	uint32_t id = record->id;
	uint64_t past_limits = fold->repairs.past_limits;
	uint32_t row = find_node(fold, thread, id);
	struct fold_node *node = &fold->nodes.items[row];
	const struct tally *tally = &fold->tallies.items[node->tally];
	node->count++;
	if (UNLIKELY(tally->shape & SHAPE_RETURNS_SILENTLY)) {
		thread->context = VEC_LAST(&thread->frames).node;
		return node->tally;
	}
	uint64_t key = edge_key(thread->context, id);
	if (record->kind == RECORD_ENTRY && past_limits == fold->repairs.past_limits)
		fold->known_edges[edge_slot(key)] = (struct known_edge){ key, row, node->tally };
	thread->frames.items[thread->frames.count++] =
	        (struct fold_frame){ thread->clock, row, node->tally, id };
	thread->context = row;
	// Its node is not its caller's child, so its exit must not be a usual record.
	if (past_limits != fold->repairs.past_limits)
		count_open_frames(fold, thread);
	return node->tally;
}

// Brings the frame of an exit to the top, if it has one.
static bool find_frame(struct trace_fold *fold, struct fold_thread *thread, uint32_t row)
{
	const struct tally *tally = &fold->tallies.items[row];
	count_open_frames(fold, thread);
	if (tally->open) {
		size_t above = 0;
		while (thread->frames.items[thread->frames.count - 1 - above].tally != row)
			above++;
		unwind(fold, thread, above);
		return true;
	}
	thread->context = VEC_LAST(&thread->frames).node;
	if (tally->shape & SHAPE_TAIL_EXIT_UNSURE && tally->kinds & 1 << RECORD_TAIL_EXIT &&
	    tally->completed) {
		fold->repairs.tail_exits_not_taken++;
	} else if (!(tally->shape & SHAPE_ENTERS_SILENTLY)) {
		thread->exits_without_entry++;
		if (thread->frames.count == 1)
			thread->cut_rows = (uint32_t)fold->nodes.count;
	}
	return false;
}

static uint32_t leave(struct trace_fold *fold, struct fold_thread *thread,
                      const struct trace_record *record)
{
	const struct fold_frame *top = &VEC_LAST(&thread->frames);
	uint32_t row = top->tally;
	if (UNLIKELY(top->id != record->id || row == NONE)) {
		row = call_tree_tally(fold, row_of(fold, thread), record->id);
		if (!find_frame(fold, thread, row))
			return row;
	}
	if (record->kind == RECORD_EXIT)
		close_top(fold, thread);
	else if (fold->tallies.items[row].shape & SHAPE_TAIL_EXIT_UNSURE)
		thread->leaving = true;
	else
		close_by_tail_exit(fold, thread);
	return row;
}

// clang 14 puts a tail sled before a conditional jump. The record after tells if it was taken.
static void settle_tail_exit(struct trace_fold *fold, struct fold_thread *thread,
                             const struct trace_record *next)
{
	const struct fold_frame *top = &VEC_LAST(&thread->frames);
	bool stayed = false;
	if (next && record_is_entry(next))
		stayed = guide_shows_call(fold->guide, top->id, next->id) &&
		         guide_rules_out_tail_call(fold->guide, top->id, next->id);
	else if (next)
		stayed = next->id == top->id && top[-1].id != top->id;
	thread->leaving = false;
	fold->repairs.tail_exits_not_taken += stayed;
	if (!stayed)
		close_by_tail_exit(fold, thread);
}

// A thread that ended inside its frames, and another that starts under its id.
static bool is_new_thread(struct trace_fold *fold, struct fold_thread *thread,
                          const struct trace_record *record)
{
	if (!thread->pid || thread->tid == thread->pid || thread->frames.count < 2)
		return false;
	count_open_frames(fold, thread);
	const struct fold_frame *first = &thread->frames.items[1];
	return record_is_entry(record) && record->id == first->id &&
	       fold->tallies.items[first->tally].open == 1 &&
	       guide_rules_out_recursion(fold->guide, record->id, thread->frames.count > 2);
}

// Returns how much time passed before a record.
static uint64_t prepare_for(struct trace_fold *fold, struct fold_thread *thread,
                            const struct trace_record *record)
{
	if (thread->leaving)
		settle_tail_exit(fold, thread, record);
	if (record->ticks < thread->last_ticks) {
		fold->repairs.steps_back++;
		return 0;
	}
	uint64_t elapsed = record->ticks - thread->last_ticks;
	if (elapsed > fold->long_pause && is_new_thread(fold, thread, record)) {
		fold->repairs.reused_tids++;
		while (thread->frames.count > 1)
			close_top(fold, thread);
	}
	return elapsed;
}

static void add_argument(struct trace_fold *fold, struct fold_thread *thread,
                         const struct trace_record *record)
{
	if (thread->arguments && (record->id == NONE || record->id == thread->last_id)) {
		// A record that names its function is the only argument of that call.
		thread->arguments = record->id == NONE ? thread->arguments - 1 : 0;
		earliest_events_add_argument(&fold->earliest, row_of(fold, thread),
		                             thread->last_ticks, record->argument);
		return;
	}
	fold->repairs.arguments_without_entry++;
	if (record->id != NONE) {
		uint32_t row = call_tree_tally(fold, row_of(fold, thread), record->id);
		fold->tallies.items[row].kinds |= 1 << RECORD_ENTRY_WITH_ARGUMENT;
	}
}

static uint16_t event_depth(const struct fold_thread *thread, bool without_top)
{
	return (uint16_t)LESSER(thread->frames.count - 1 - without_top, (size_t)UINT16_MAX);
}

// Until the run is made, an event's site is its tally.
static void keep_event(struct trace_fold *fold, uint32_t thread, const struct trace_record *record,
                       uint32_t tally)
{
	uint16_t kind = record_is_entry(record)       ? EVENT_ENTER
	                : record->kind == RECORD_EXIT ? EVENT_EXIT
	                                              : EVENT_TAIL_EXIT;
	const struct fold_thread *state = &fold->threads.items[thread];
	bool on_stack = kind == EVENT_ENTER
	                        ? !(fold->tallies.items[tally].shape & SHAPE_RETURNS_SILENTLY)
	                        : state->leaving;
	struct event event = { record->ticks, thread,
		               tally,         .cpu = record_cpu(record),
		               .kind = kind,  .depth = event_depth(state, on_stack) };
	earliest_events_add(&fold->earliest, event, NULL, 0);
}

static void fold_any(struct trace_fold *fold, struct fold_thread *thread,
                     const struct trace_record *record)
{
	uint64_t elapsed = prepare_for(fold, thread, record);
	thread->clock += elapsed;
	thread->last_ticks = record->ticks;

	uint32_t tally = (record_is_entry(record) ? enter : leave)(fold, thread, record);
	fold->tallies.items[tally].kinds |= (uint8_t)(1 << record->kind);
	if (earliest_events_want(&fold->earliest, record->ticks))
		keep_event(fold, row_of(fold, thread), record, tally);
}

struct error *trace_fold_add(struct trace_fold *fold, uint32_t thread_row,
                             const struct trace_record *records, size_t count)
{
	struct fold_thread *thread = &fold->threads.items[thread_row];
	for (const struct trace_record *next = records, *end = records + count; next < end;) {
		if (next->kind == RECORD_ARGUMENT) {
			add_argument(fold, thread, next++);
			continue;
		}
		size_t taken = 0;
		if (!thread->leaving && !earliest_events_want(&fold->earliest, thread->last_ticks))
			taken = fold_usual_records(fold, thread, next, end);
		if (!taken)
			fold_any(fold, thread, next);
		next += taken ?: 1;
		fold->records += taken ?: 1;
		thread->arguments = record_is_entry(next - 1) ? MOST_ARGUMENTS : 0;
		thread->last_id = next[-1].id;
	}
	return check_variety(fold);
}

struct error *trace_fold_add_event(struct trace_fold *fold, struct event event, const uint8_t *data,
                                   uint32_t size)
{
	fold->records++;
	fold->threads.items[event.thread].arguments = 0;
	event.site = NONE;
	event.depth = event_depth(&fold->threads.items[event.thread], false);
	if (earliest_events_want(&fold->earliest, event.ticks))
		earliest_events_add(&fold->earliest, event, data, size);
	return check_variety(fold);
}

struct error *trace_fold_add_path(struct trace_fold *fold, uint32_t thread, const vec_u32 *ids,
                                  uint64_t completed, uint64_t ticks)
{
	uint32_t caller = NONE, node = fold->threads.items[thread].frames.items[0].node;
	VEC_EACH (id, ids) {
		caller = node;
		node = call_tree_child(fold, thread, caller, *id);
		fold->tallies.items[fold->nodes.items[node].tally].kinds |= 1 << RECORD_ENTRY;
	}
	struct tally *tally = &fold->tallies.items[fold->nodes.items[node].tally];
	fold->records++;

	tally->open += !completed;
	tally->completed += completed;
	tally->sum += ticks;
	fold->nodes.items[node].count += completed ?: 1;
	fold->nodes.items[node].self += ticks;
	// Callers are listed before their callees. One that was still running has no time.
	uint64_t *outside = &fold->nodes.items[caller].self;
	*outside -= LESSER(*outside, ticks);
	return check_variety(fold);
}

void trace_fold_end(struct trace_fold *fold)
{
	VEC_EACH (thread, &fold->threads) {
		if (thread->leaving)
			settle_tail_exit(fold, thread, NULL);
		count_open_frames(fold, thread);
		for (size_t i = 1; i < thread->frames.count; i++)
			charge_frame(fold, thread, &thread->frames.items[i]);
	}
	VEC_EACH (node, &fold->nodes) {
		if (node->tally == NONE)
			continue;
		fold->tallies.items[node->tally].calls += node->count;
		fold->tallies.items[node->tally].sum += node->usual_total;
		node->self += node->usual_total;
		fold->nodes.items[node->parent].self -= node->usual_total;
	}
	VEC_EACH (tally, &fold->tallies)
		tally_close_window(fold, tally);
	map_free(&fold->edges);
}
