#include "query/analysis/status/outside_log.h"

#include "db/tables/call_closure.h"
#include "db/tables/index_search.h"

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
	    body_is_runtime(index, body))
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

struct bitmap outside_log_bodies(const struct index *index, const struct bitmap *logged,
                                 bool handles_signals)
{
	item_preload(&index->item, INDEX_BODY_CODE);
	SCOPED(call_closure_free) struct call_closure closure = call_closure_new(index);
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (starts_outside(index, body, logged) ||
		    (handles_signals && is_own_handler(index, body)))
			call_closure_add(&closure, body);
	call_closure_follow(&closure, NONE);
	struct bitmap reached = closure.bodies;
	closure.bodies = (struct bitmap){ 0 };
	return reached;
}
