#include "indexer/xray/fold/trace_guide.h"

#include "db/tables/call_closure.h"
#include "db/tables/index_search.h"

#include <elf.h>

enum {
	ENTRY_SLEDS = 1 << SLED_ENTRY | 1 << SLED_ENTRY_ARGUMENT,
	EXIT_SLEDS = 1 << SLED_EXIT | 1 << SLED_TAIL,
	// How many unlogged functions a search for callers may pass through.
	MOST_GO_BETWEENS = 256,
};

// In `callers`, under the caller 0, which is no function.
enum { SOME_CALLERS_KNOWN, ALL_CALLERS_KNOWN };

void trace_guide_free(struct trace_guide *guide)
{
	map_free(&guide->callers);
	map_free(&guide->catchers);
}

const struct xray_function *guide_function(const struct trace_guide *guide, uint32_t id)
{
	const struct index *index = guide->indexes[id_object(id)];
	if (!index || !id_function(id) || id_function(id) > index_xray_function_count(index))
		return NULL;
	return index_xray_function(index, id_function(id) - 1);
}

// NULL unless all of the function's calls are known.
static const struct body_code *decoded_code(const struct trace_guide *guide, uint32_t id)
{
	const struct xray_function *function = guide_function(guide, id);
	const struct index *index = guide->indexes[id_object(id)];
	if (!function || function->body >= index_body_code_count(index))
		return NULL;
	const struct body_code *code = index_body_code(index, function->body);
	return code->flags & CODE_DECODED ? code : NULL;
}

bool index_logs_exits(const struct index *index)
{
	for (uint32_t row = 0; row < index_xray_function_count(index); row++)
		if (index_xray_function(index, row)->kinds & EXIT_SLEDS)
			return true;
	return false;
}

static bool returns_without_sled(const struct trace_guide *guide, uint32_t id)
{
	const struct index *index = guide->indexes[id_object(id)];
	const struct body_code *code = decoded_code(guide, id);
	if (code && code->flags & CODE_NEVER_RETURNS)
		return false;
	for (uint32_t i = 0; code && i < code->blocks.count; i++)
		if (index_block(index, code->blocks.first + i)->flags & BLOCK_EXITS)
			return true;
	return !index_logs_exits(index);
}

static bool has_conditional_tail_sled(const struct index *index, struct span sleds)
{
	if (index_facts(index)->machine != EM_X86_64)
		return false;
	for (uint32_t row = sleds.first; row < sleds.first + sleds.count; row++) {
		if (index_sled(index, row)->kind != SLED_TAIL)
			continue;
		uint32_t jump = row < index_sled_code_count(index)
		                        ? index_sled_code(index, row)->jump
		                        : NONE;
		if (jump == NONE || index_call(index, jump)->flags & CALL_CONDITIONAL)
			return true;
	}
	return false;
}

unsigned guide_shape(const struct trace_guide *guide, uint32_t id)
{
	const struct xray_function *function = guide_function(guide, id);
	if (!function)
		return SHAPE_TAIL_EXIT_UNSURE;
	unsigned shape = function->kinds & ENTRY_SLEDS ? 0 : SHAPE_ENTERS_SILENTLY;
	if (!(function->kinds & EXIT_SLEDS))
		shape |= returns_without_sled(guide, id) ? SHAPE_RETURNS_SILENTLY
		                                         : SHAPE_NEVER_RETURNS;
	if (function->kinds & 1 << SLED_TAIL &&
	    has_conditional_tail_sled(guide->indexes[id_object(id)], function->sleds))
		shape |= SHAPE_TAIL_EXIT_UNSURE;
	return shape;
}

static bool has_unknown_callers(const struct index *index, uint32_t body)
{
	return index_body_code(index, body)->flags & (CODE_ADDRESS_TAKEN | CODE_UNLISTED_CALLERS) ||
	       index_body(index, body)->flags & BODY_EXPORTED;
}

struct caller_search {
	uint32_t bodies[MOST_GO_BETWEENS]; // the callee, then what calls it and leaves no frame
	size_t count;
	bool exhaustive;
};

static void pass_through(struct caller_search *search, uint32_t body)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->bodies[i] == body)
			return;
	if (search->count < COUNT_OF(search->bodies))
		search->bodies[search->count++] = body;
	else
		search->exhaustive = false;
}

// Notes each function that can be the nearest logged frame when `callee` is entered.
static bool find_callers(struct trace_guide *guide, uint32_t callee)
{
	const struct index *index = guide->indexes[id_object(callee)];
	struct caller_search search = { { guide_function(guide, callee)->body }, 1, true };
	for (size_t at = 0; at < search.count; at++) {
		search.exhaustive &= !has_unknown_callers(index, search.bodies[at]);
		struct span callers = index_body_code(index, search.bodies[at])->callers;
		for (uint32_t i = 0; i < callers.count; i++) {
			const struct call *call =
			        index_call(index, *index_caller(index, callers.first + i));
			uint32_t owner = index_body(index, call->caller)->owner;
			const struct body *body = index_body(index, owner);
			bool logged = body->flags & BODY_ENTRY_SLED;
			if (logged && !(call->flags & CALL_TAIL))
				map_put(&guide->callers,
				        map_key(callee, id_pack(id_object(callee), body->xray_id)),
				        1);
			if (!logged || !(body->flags & BODY_EXIT_SLED) || call->flags & CALL_TAIL)
				pass_through(&search, owner);
		}
	}
	return search.exhaustive;
}

static bool knows_all_callers(struct trace_guide *guide, uint32_t callee)
{
	uint32_t known = map_get(&guide->callers, map_key(callee, 0));
	if (known == NONE) {
		bool all = decoded_code(guide, callee) && find_callers(guide, callee);
		known = all ? ALL_CALLERS_KNOWN : SOME_CALLERS_KNOWN;
		map_put(&guide->callers, map_key(callee, 0), known);
	}
	return known == ALL_CALLERS_KNOWN;
}

bool guide_shows_call(struct trace_guide *guide, uint32_t caller, uint32_t callee)
{
	(void)knows_all_callers(guide, callee);
	return caller && map_get(&guide->callers, map_key(callee, caller)) != NONE;
}

bool guide_rules_out_call(struct trace_guide *guide, uint32_t caller, uint32_t callee)
{
	const struct body_code *code = decoded_code(guide, caller);
	return !guide->frames_missing && code && knows_all_callers(guide, callee) &&
	       !guide_shows_call(guide, caller, callee);
}

// Code without a sled runs in the frame of its caller.
static bool find_catch(const struct index *index, uint32_t body)
{
	struct caller_search search = { { body }, 1 };
	for (size_t at = 0; at < search.count; at++) {
		struct span calls = index_body_code(index, search.bodies[at])->calls;
		for (uint32_t i = 0; i < calls.count; i++) {
			const struct call *call = index_call(index, calls.first + i);
			const char *symbol = index_string(index, index_callee_symbol(index, call));
			if (symbol_catches(symbol) || !strcmp(symbol, "_Unwind_Resume"))
				return true;
			if (call->callee != NONE &&
			    !(index_body(index, call->callee)->flags & BODY_ENTRY_SLED))
				pass_through(&search, call->callee);
		}
	}
	return false;
}

bool guide_shows_catch(struct trace_guide *guide, uint32_t id)
{
	if (map_get(&guide->catchers, id) == NONE)
		map_put(&guide->catchers, id,
		        decoded_code(guide, id) && find_catch(guide->indexes[id_object(id)],
		                                              guide_function(guide, id)->body));
	return map_get(&guide->catchers, id);
}

bool guide_rules_out_tail_call(const struct trace_guide *guide, uint32_t caller, uint32_t callee)
{
	const struct body_code *code = decoded_code(guide, caller);
	if (guide->frames_missing || !code || !decoded_code(guide, callee) ||
	    id_object(caller) != id_object(callee))
		return false;
	const struct index *index = guide->indexes[id_object(caller)];
	uint32_t target = guide_function(guide, callee)->body;
	bool jumps = false;
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		if (!(call->flags & CALL_TAIL))
			continue;
		jumps = true;
		// A target without a sled, a cold part among them, may pass the call on.
		if (call->callee == NONE
		            ? has_unknown_callers(index, target)
		            : call->callee == target ||
		                      !(index_body(index, call->callee)->flags & BODY_ENTRY_SLED))
			return false;
	}
	return jumps;
}

bool guide_rules_out_recursion(const struct trace_guide *guide, uint32_t id, bool otherwise)
{
	const struct body_code *code = decoded_code(guide, id);
	return code ? !code->callers.count : otherwise;
}
