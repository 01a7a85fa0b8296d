#include "query/analysis/status/outside_log.h"

#include "db/tables/index_search.h"

struct walk {
	const struct index *index;
	struct bitmap reached;
	vec_u32 waiting;
	bool reached_pointers;
};

static void reach(struct walk *walk, uint32_t body)
{
	// A function's clones and cold parts go with it, and so does what is folded with it.
	struct span folded = index_folded_bodies(walk->index, body);
	for (uint32_t member = folded.first; member < folded.first + folded.count; member++) {
		struct span parts =
		        index_function(walk->index, index_body(walk->index, member)->function)
		                ->bodies;
		for (uint32_t i = 0; i < parts.count; i++) {
			uint32_t part = *index_function_body(walk->index, parts.first + i);
			if (!bitmap_has(&walk->reached, part))
				VEC_PUSH(&walk->waiting, part);
			bitmap_add(&walk->reached, part);
		}
	}
}

// The C and XRay runtimes call through pointers at start and exit, but not into the program.
static bool is_runtime(const struct index *index, const struct body *body)
{
	return !body->xray_id && (body->flags & BODY_NO_DEBUG_INFO) &&
	       (index_function(index, body->function)->flags & FUNCTION_TOOLCHAIN);
}

// XRay logs nothing from a handler that interrupts its own logging. Those that a language's runtime
// installs, such as Rust's for stack overflows, end the process and call none of the program.
static bool is_own_handler(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	return (index_body_code(index, row)->flags & CODE_SIGNAL_HANDLER) &&
	       (body->xray_id ||
	        !(index_function(index, body->function)->flags & FUNCTION_TOOLCHAIN));
}

static bool starts_outside(const struct index *index, uint32_t row, const struct bitmap *logged)
{
	const struct body *body = index_body(index, row);
	if (!(body->flags & (BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_RESOLVER)) ||
	    is_runtime(index, body))
		return false;
	if (body->flags & (BODY_DESTRUCTOR | BODY_RESOLVER))
		return true;
	// Every constructor runs, so one that could be logged and was not ran too early.
	if (body->flags & BODY_ENTRY_SLED)
		return !bitmap_has(logged, row);
	// The runtime is linked first, so a program's ordinary C++ initialisers come after its own.
	return !(index_facts(index)->flags & BINARY_EXECUTABLE) ||
	       !starts_with(index_string(index, body->symbol), "_GLOBAL__sub_I_");
}

// Whether a library function may call a pointer that it is given, now or at exit.
static bool calls_back(const char *import)
{
	static const char *const parts[] = { "atexit", "on_exit",   "qsort",  "search", "walk",
		                             "once",   "_create",   "thread", "ftw",    "iterate",
		                             "signal", "sigaction", "scandir" };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(import, parts[i]) && !strstr(import, "mutex"))
			return true;
	return false;
}

static void reach_pointers(struct walk *walk)
{
	if (walk->reached_pointers)
		return;
	walk->reached_pointers = true;
	// Start-up code takes the address of `main`, and calls it only once.
	SCOPED(vec_free) vec_u32 mains = { 0 };
	index_functions_with_symbol(walk->index, "main", &mains);
	for (uint32_t body = 0; body < index_body_count(walk->index); body++)
		if ((index_body_code(walk->index, body)->flags & CODE_ADDRESS_TAKEN) &&
		    !(mains.count && index_body(walk->index, body)->function == mains.items[0]))
			reach(walk, body);
}

static void follow_calls(struct walk *walk, uint32_t body)
{
	const struct index *index = walk->index;
	if (is_runtime(index, index_body(index, body))) {
		if (calls_back(index_string(index, index_body(index, body)->symbol)))
			reach_pointers(walk);
		return;
	}
	const struct body_code *code = index_body_code(index, body);
	if (!(code->flags & CODE_DECODED)) {
		// Its calls are not known, so it could reach anything.
		for (uint32_t any = 0; any < index_body_count(index); any++)
			bitmap_add(&walk->reached, any);
		walk->waiting.count = 0;
		return;
	}
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		if (call->callee != NONE)
			reach(walk, call->callee);
		else if (walk->reached_pointers)
			continue;
		else if ((call->flags & CALL_INDIRECT) ||
		         calls_back(index_string(index, call->import)))
			reach_pointers(walk);
	}
}

struct bitmap outside_log_bodies(const struct index *index, const struct bitmap *logged,
                                 bool handles_signals)
{
	item_preload(&index->item, INDEX_BODY_CODE);
	struct walk walk = { .index = index, .reached = bitmap_new(index_body_count(index)) };
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (starts_outside(index, body, logged) ||
		    (handles_signals && is_own_handler(index, body)))
			reach(&walk, body);
	while (walk.waiting.count)
		follow_calls(&walk, walk.waiting.items[--walk.waiting.count]);
	vec_free(&walk.waiting);
	return walk.reached;
}
