#include "query/analysis/frames/restored_link.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

enum { MOST_HIDDEN_BODIES = 12 };

static bool same_frame(const struct hidden_frame *one, const struct hidden_frame *other)
{
	return one->function == other->function && one->function != NONE;
}

static bool same_chain(const hidden_frames *one, const hidden_frames *other)
{
	if (one->count != other->count)
		return false;
	for (size_t i = 0; i < one->count; i++)
		if (one->items[i].function != other->items[i].function)
			return false;
	return true;
}

// Keeps what `chain` shares with the earlier ones. Stops the search when only the gap is left.
static bool narrow(void *context, const hidden_frames *chain)
{
	struct agreement *agreed = context;
	hidden_frames *kept = &agreed->frames;
	if (!agreed->any)
		VEC_APPEND(kept, chain->items, chain->count);
	agreed->any = true;
	if (!same_chain(kept, chain)) {
		size_t shorter = LESSER(kept->count, chain->count), start = 0, end = 0;
		while (start < shorter && same_frame(&kept->items[start], &chain->items[start]))
			start++;
		while (start + end < shorter && same_frame(&kept->items[kept->count - 1 - end],
		                                           &chain->items[chain->count - 1 - end]))
			end++;
		VEC_RESERVE(kept, 1);
		memmove(kept->items + start + 1, kept->items + kept->count - end,
		        end * sizeof *kept->items);
		kept->items[start] = (struct hidden_frame){ .function = NONE };
		kept->count = start + 1 + end;
	}
	return kept->count != 1 || kept->items[0].function != NONE;
}

static uint32_t host_of(const struct profile_place *callee, const struct index *index)
{
	return callee->index == index && callee->body != NONE ? body_host(index, callee->body)
	                                                      : NONE;
}

static struct chain_search search_for(const struct profile_place *caller, unsigned hiding,
                                      struct agreement *agreed)
{
	agreed->frames.count = 0;
	agreed->any = false;
	return (struct chain_search){ .index = caller->index,
		                      .hiding = hiding,
		                      .exhaustive = true,
		                      .most_bodies = MOST_HIDDEN_BODIES,
		                      .visit = narrow,
		                      .context = agreed };
}

static bool has_calls(const struct profile_place *place)
{
	return place->body < index_body_code_count(place->index) &&
	       index_body_code(place->index, place->body)->flags & CODE_DECODED;
}

// Whether an import is known not to be how the other object's `callee` was reached: it names a
// different function there, which would have been logged itself.
static bool names_other_logged_function(const char *import, const struct profile_place *callee)
{
	SCOPED(vec_free) vec_u32 functions = { 0 };
	index_functions_with_symbol(callee->index, import, &functions);
	if (functions.count != 1 ||
	    functions.items[0] == index_body(callee->index, callee->body)->function)
		return false;
	struct span bodies = index_function(callee->index, functions.items[0])->bodies;
	if (!bodies.count)
		return false;
	uint32_t body = *index_function_body(callee->index, bodies.first);
	uint32_t flags = index_body(callee->index, body)->flags;
	return flags & BODY_ENTRY_SLED && !(flags & (BODY_FOLDED | BODY_RESOLVER));
}

static bool may_reach_library(const struct profile_place *caller, uint32_t call,
                              const struct profile_place *callee, unsigned hiding)
{
	const char *import = index_string(caller->index, index_call(caller->index, call)->import);
	if (!*import || !callee->index || callee->index == caller->index || callee->body == NONE)
		return true;
	return import_may_call_back(import)
	               ? hiding & HIDES_LAST_JUMP || !names_other_logged_function(import, callee)
	               : index_body(callee->index, callee->body)->flags & BODY_EXPORTED &&
	                         !strcmp(import,
	                                 index_string(
	                                         callee->index,
	                                         index_body(callee->index, callee->body)->symbol));
}

static void link_traced(const struct profile_place *caller, const struct profile_place *callee,
                        unsigned hiding, bool by_jump, struct agreement *agreed)
{
	const struct index *index = caller->index;
	SCOPED(chain_search_free) struct chain_search search = search_for(caller, hiding, agreed);
	if (!has_calls(caller))
		return;
	uint32_t host = body_host(index, caller->body);
	// Without an exit sled, a function stays on the logged stack when it jumps away.
	bool stays = !(index_body(index, host)->flags & BODY_EXIT_SLED);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, host, &calls);
	chain_search_aim_at_body(&search, host_of(callee, index));
	for (size_t i = 0; i < calls.count && !search.stopped; i++) {
		bool jumps = index_call(index, calls.items[i])->flags & CALL_TAIL;
		if ((jumps == by_jump || stays) &&
		    may_reach_library(caller, calls.items[i], callee, hiding))
			chain_search_from_call(&search, calls.items[i], 0);
	}
}

void link_traced_call(const struct profile_place *caller, const struct profile_place *callee,
                      unsigned hiding, struct agreement *agreed)
{
	link_traced(caller, callee, hiding, false, agreed);
}

void link_tail_exit(const struct profile_place *caller, const struct profile_place *callee,
                    unsigned hiding, struct agreement *agreed)
{
	link_traced(caller, callee, hiding, true, agreed);
}

bool tail_exit_leads_on(const struct profile_place *caller, const struct profile_place *callee,
                        unsigned hiding)
{
	const struct index *index = caller->index;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, caller->body), &calls);
	VEC_EACH (row, &calls) {
		const struct call *call = index_call(index, *row);
		if (!(call->flags & CALL_TAIL))
			continue;
		// Clang 14 logs a conditional tail call even when it is not taken.
		if (call->callee == NONE || call->flags & CALL_CONDITIONAL)
			return false;
		if (call->callee != host_of(callee, index) &&
		    (hiding & HIDES_LAST_JUMP ||
		     !(index_body(index, call->callee)->flags & BODY_ENTRY_SLED)))
			return false;
	}
	return true;
}

// The call that returns to a sampled caller's address, which is the return address less 1.
static uint32_t call_returning_to(const struct profile_place *place)
{
	uint32_t call = has_calls(place) ? call_at(place->index, place->address) : NONE;
	if (call == NONE)
		return NONE;
	const struct call *row = index_call(place->index, call);
	bool returns = call_address(place->index, call) + row->length == place->address + 1;
	return returns && !(row->flags & CALL_TAIL) ? call : NONE;
}

bool place_is_return_address(const struct profile_place *place)
{
	return place->body != NONE && call_returning_to(place) != NONE;
}

void link_sampled(const struct profile_place *caller, const struct profile_place *callee,
                  unsigned hiding, struct agreement *agreed)
{
	const struct index *index = caller->index;
	SCOPED(chain_search_free) struct chain_search search = search_for(caller, hiding, agreed);
	uint32_t call = caller->address ? call_returning_to(caller) : NONE;
	if (call == NONE && caller->address) { // interrupted there, or its calls are not known
		hidden_frames_inlined_at(index, caller->body, caller->address, &search.copies,
		                         &agreed->frames);
		agreed->any = true;
		return;
	}
	if (!has_calls(caller))
		return;
	chain_search_aim_at_body(&search, host_of(callee, index));
	if (call != NONE) {
		chain_search_from_call(&search, call, 0);
		if (!agreed->any)
			chain_search_give_up(&search, call);
		return;
	}
	// The text gave only a name, so any of its calls may be the one.
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, body_host(index, caller->body), &calls);
	for (size_t i = 0; i < calls.count && !search.stopped; i++)
		if (!(index_call(index, calls.items[i])->flags & CALL_TAIL))
			chain_search_from_call(&search, calls.items[i], 0);
}
