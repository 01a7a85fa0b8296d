#include "indexer/xray/bind/unvouched.h"

#include "db/tables/call_closure.h"
#include "indexer/xray/bind/code_signs.h"

// One object's part in a loss.
struct spread {
	struct call_closure closure;
	struct bitmap logged;
};

static void start_from_log(const struct trace *trace, enum loss_origin origin,
                           struct spread *spreads)
{
	VEC_EACH (tally, &trace->fold.tallies) {
		const struct xray_function *function = guide_function(trace->fold.guide, tally->id);
		struct spread *spread = &spreads[id_object(tally->id)];
		bool is_root = origin == FROM_DEEPEST_FRAMES
		                       ? basic_runtime_was_deepest(&trace->runtime, tally->id)
		                       : origin != FROM_THREADS && origin != FROM_CALLBACKS;
		if (!function || function->body == NONE) {
			// Nothing is known of its code, so it may call whatever has an address.
			spread->closure.has_pointers |= is_root && !spread->closure.index;
			continue;
		}
		bitmap_add(&spread->logged, function->body);
		if (is_root)
			call_closure_add(&spread->closure, function->body);
	}
}

static void start_from_callbacks(struct call_closure *closure, bool is_program)
{
	const struct index *index = closure->index;
	uint32_t main = is_program ? main_body(index) : NONE;
	for (uint32_t row = 0; row < index_body_code_count(index); row++)
		if (row != main &&
		    ((index_body_code(index, row)->flags & CODE_ADDRESS_TAKEN) ||
		     (is_program && (index_body(index, row)->flags & BODY_EXPORTED))))
			call_closure_add(closure, row);
}

// A call through a pointer, or into a library, may land in any object.
static void follow(struct spread *spreads, bool through_pointers, uint32_t levels)
{
	for (int pass = 0; pass < 2; pass++)
		for (struct spread *spread = spreads; spread < spreads + XRAY_OBJECTS; spread++) {
			if (spread->closure.index && through_pointers)
				call_closure_add_pointers(&spread->closure);
			if (spread->closure.index)
				call_closure_follow(&spread->closure, levels);
			through_pointers |= spread->closure.has_pointers;
		}
}

static struct bitmap *bodies_of(struct unvouched *unvouched, uint32_t number)
{
	if (!unvouched->bodies[number].words)
		unvouched->bodies[number] =
		        bitmap_new(index_body_count(unvouched->trace->fold.guide->indexes[number]));
	return &unvouched->bodies[number];
}

static uint32_t take_silent(const struct spread *spread, struct bitmap *bodies)
{
	const struct index *index = spread->closure.index;
	uint32_t count = 0;
	for (uint32_t id = 0; id < index_xray_function_count(index); id++) {
		uint32_t body = index_xray_function(index, id)->body;
		if (bitmap_has(&spread->closure.bodies, body) &&
		    !bitmap_has(&spread->logged, body) &&
		    (index_body(index, body)->flags & BODY_ENTRY_SLED)) {
			bitmap_add(bodies, body);
			count++;
		}
	}
	return count;
}

uint32_t unvouched_add(struct unvouched *unvouched, enum loss_origin origin, uint32_t levels)
{
	const struct index *const *indexes = unvouched->trace->fold.guide->indexes;
	// A call that is dropped for its depth or its brevity lies within a frame that the log
	// shows.
	bool returned = origin == FROM_DEEPEST_FRAMES || origin == FROM_ANY_FRAME;
	VEC_EACH (thread, &unvouched->trace->fold.threads)
		returned &= thread->frames.count <= 1;
	SCOPED(free_pointer) struct spread *spreads = xcalloc(XRAY_OBJECTS, sizeof *spreads);
	for (uint32_t number = 0; number < XRAY_OBJECTS; number++) {
		if (!indexes[number])
			continue;
		spreads[number] = (struct spread){ call_closure_new(indexes[number]),
			                           bitmap_new(index_body_count(indexes[number])) };
		spreads[number].closure.returned = returned;
		if (origin == FROM_CALLBACKS)
			start_from_callbacks(&spreads[number].closure, !number);
	}
	start_from_log(unvouched->trace, origin, spreads);
	if (origin == FROM_ANYWHERE && indexes[0] && main_body(indexes[0]) != NONE)
		call_closure_add(&spreads[0].closure, main_body(indexes[0]));
	follow(spreads, origin == FROM_THREADS || origin == FROM_ANYWHERE, levels);
	uint32_t count = 0;
	for (uint32_t number = 0; number < XRAY_OBJECTS; number++) {
		if (indexes[number])
			count += take_silent(&spreads[number], bodies_of(unvouched, number));
		call_closure_free(&spreads[number].closure);
		bitmap_free(&spreads[number].logged);
	}
	return count;
}

void unvouched_add_object(struct unvouched *unvouched, uint32_t number)
{
	const struct index *index =
	        number < XRAY_OBJECTS ? unvouched->trace->fold.guide->indexes[number] : NULL;
	for (uint32_t body = 0; index && body < index_body_count(index); body++)
		bitmap_add(bodies_of(unvouched, number), body);
}

void unvouched_store(const struct unvouched *unvouched, const struct run_entry *entry,
                     struct run_tables *tables)
{
	for (uint32_t object = 0; object < entry->objects.count; object++) {
		uint32_t number = entry->objects.items[object].number;
		if (number == NONE || !unvouched->bodies[number].words)
			continue;
		const struct index *index = unvouched->trace->fold.guide->indexes[number];
		for (uint32_t id = 0; id < index_xray_function_count(index); id++)
			if (bitmap_has(&unvouched->bodies[number],
			               index_xray_function(index, id)->body))
				VEC_PUSH(&tables->unvouched,
				         (struct unvouched_function){ object, id + 1 });
	}
}

void unvouched_free(struct unvouched *unvouched)
{
	for (size_t number = 0; number < XRAY_OBJECTS; number++)
		bitmap_free(&unvouched->bodies[number]);
}
