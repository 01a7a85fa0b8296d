#include "indexer/xray/bind/code_signs.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

static const struct telling_symbol {
	const char *symbol;
	enum code_sign sign;
} telling_symbols[] = {
	{ "fork", SIGN_FORK },
	{ "_Fork", SIGN_FORK },
	{ "forkpty", SIGN_FORK },
	{ "daemon", SIGN_FORK },
	{ "clone", SIGN_LATE_CALLBACK },
	{ "dlopen", SIGN_LATE_CALLBACK },
	{ "dlmopen", SIGN_LATE_CALLBACK },
	{ "fopencookie", SIGN_LATE_CALLBACK },
	{ "timer_create", SIGN_LATE_CALLBACK },
	{ "mq_notify", SIGN_LATE_CALLBACK },
	{ "aio_read", SIGN_LATE_CALLBACK },
	{ "aio_write", SIGN_LATE_CALLBACK },
	{ "lio_listio", SIGN_LATE_CALLBACK },
	{ "getaddrinfo_a", SIGN_LATE_CALLBACK },
	{ "syscall", SIGN_SYSTEM_CALL },
	{ "_exit", SIGN_SUDDEN_END },
	{ "_Exit", SIGN_SUDDEN_END },
	{ "execl", SIGN_SUDDEN_END },
	{ "execlp", SIGN_SUDDEN_END },
	{ "execv", SIGN_SUDDEN_END },
	{ "execve", SIGN_SUDDEN_END },
	{ "execvp", SIGN_SUDDEN_END },
	{ "signal", SIGN_SIGNALS },
	{ "__sysv_signal", SIGN_SIGNALS },
	{ "sigaction", SIGN_SIGNALS },
	{ "__xray_patch_function", SIGN_PATCHING },
	{ "__xray_patch_function_in_object", SIGN_PATCHING },
	{ "__xray_patch_object", SIGN_PATCHING },
	{ "__xray_patch", SIGN_PATCHING },
	{ "__xray_unpatch_function", SIGN_PATCHING },
	{ "__xray_unpatch_function_in_object", SIGN_PATCHING },
	{ "__xray_unpatch_object", SIGN_PATCHING },
	{ "__xray_unpatch", SIGN_PATCHING },
	{ "__xray_set_handler", SIGN_PATCHING },
	{ "__xray_set_handler_arg1", SIGN_PATCHING },
	{ "__xray_remove_handler", SIGN_PATCHING },
	{ "__xray_remove_handler_arg1", SIGN_PATCHING },
	{ "__xray_log_select_mode", SIGN_PATCHING },
};

// The runtimes of XRay and Rust do these for themselves.
enum {
	OWN_CODE_SIGNS = SIGN_SIGNALS | SIGN_PATCHING | SIGN_LATE_CALLBACK | SIGN_SYSTEM_CALL |
	                 SIGN_SUDDEN_END
};

static uint32_t body_with_symbol(const struct index *index, const char *symbol)
{
	SCOPED(vec_free) vec_u32 functions = { 0 };
	index_functions_with_symbol(index, symbol, &functions);
	VEC_EACH (row, &functions) {
		const struct function *function = index_function(index, *row);
		if (function->bodies.count && !(function->flags & FUNCTION_INTERNAL))
			return *index_function_body(index, function->bodies.first);
	}
	return NONE;
}

uint32_t main_body(const struct index *index)
{
	return body_with_symbol(index, "main");
}

// The bodies of one object that ran, or may have.
struct reach {
	const struct index *index;
	bool *reached;
	vec_u32 bodies;
	struct map import_signs; // by the import's string
	struct map body_signs;   // where a telling function is linked in
};

static void reach_free(struct reach *reach)
{
	free(reach->reached);
	vec_free(&reach->bodies);
	map_free(&reach->import_signs);
	map_free(&reach->body_signs);
}

static void reach_body(struct reach *reach, uint32_t body)
{
	if (body == NONE || reach->reached[body])
		return;
	reach->reached[body] = true;
	VEC_PUSH(&reach->bodies, body);
}

// False if the object has no index, or that has no code.
static bool reach_logged(const struct trace_fold *fold, uint32_t object, struct reach *reach)
{
	reach->index = fold->guide->indexes[object];
	if (!reach->index || !index_body_code_count(reach->index))
		return false;
	reach->reached = xcalloc(index_body_count(reach->index), sizeof *reach->reached);
	VEC_EACH (tally, &fold->tallies) {
		const struct xray_function *function =
		        id_object(tally->id) == object ? guide_function(fold->guide, tally->id)
		                                       : NULL;
		if (function)
			reach_body(reach, function->body);
	}
	return true;
}

static uint32_t function_flags(const struct index *index, uint32_t body)
{
	return index_function(index, index_body(index, body)->function)->flags;
}

// The program's own code without a sled can start unseen wherever no direct call leads to it.
static void reach_unlogged_entries(struct reach *reach)
{
	const struct index *index = reach->index;
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		uint32_t flags = index_body(index, row)->flags;
		if (flags & (BODY_ENTRY_SLED | BODY_COLD))
			continue;
		if ((flags & (BODY_CONSTRUCTOR | BODY_EXPORTED) ||
		     index_body_code(index, row)->flags & CODE_ADDRESS_TAKEN) &&
		    !(function_flags(index, row) & (FUNCTION_TOOLCHAIN | FUNCTION_UNNAMED)))
			reach_body(reach, row);
	}
}

static unsigned sign_of_call(struct reach *reach, const struct call *call)
{
	if (!call->import) {
		uint32_t sign = map_get(&reach->body_signs, call->callee);
		return sign == NONE ? 0 : sign;
	}
	uint32_t sign = map_get(&reach->import_signs, call->import);
	if (sign != NONE)
		return sign;
	sign = 0;
	const char *symbol = index_string(reach->index, call->import);
	for (size_t i = 0; i < COUNT_OF(telling_symbols); i++)
		if (!strcmp(symbol, telling_symbols[i].symbol))
			sign = telling_symbols[i].sign;
	map_put(&reach->import_signs, call->import, sign);
	return sign;
}

static bool is_rust_library(const struct index *index, uint32_t body)
{
	return (function_flags(index, body) & FUNCTION_TOOLCHAIN) &&
	       symbol_is_rust(index_string(index, index_body(index, body)->symbol));
}

static bool is_test_harness(const struct index *index, uint32_t body)
{
	return strstr(index_string(index, index_body(index, body)->symbol), "16test_main_static") &&
	       is_rust_library(index, body);
}

// Rust's library forks only to exec, and runs none of the program in between unless it is asked to.
static bool forks_to_exec(const struct index *index, uint32_t body)
{
	SCOPED(vec_free) vec_u32 hooks = { 0 };
	index_functions_hashed(index, name_short_hash("pre_exec"), &hooks);
	return !hooks.count && is_rust_library(index, body);
}

static unsigned visit(struct reach *reach, uint32_t body)
{
	const struct index *index = reach->index;
	const struct body_code *code = index_body_code(index, body);
	unsigned signs = 0;
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		signs |= sign_of_call(reach, call);
		if (call->callee == NONE ||
		    (index_body(index, call->callee)->flags & BODY_ENTRY_SLED))
			continue;
		if (is_test_harness(index, call->callee))
			signs |= SIGN_TEST_HARNESS;
		else
			reach_body(reach, call->callee);
	}
	if ((signs & SIGN_FORK) && forks_to_exec(index, body))
		signs &= ~(unsigned)SIGN_FORK;
	if (signs && function_flags(index, body) & (FUNCTION_TOOLCHAIN | FUNCTION_UNNAMED) &&
	    !(index_body(index, body)->flags & BODY_ENTRY_SLED))
		signs &= ~(unsigned)OWN_CODE_SIGNS;
	bool starts_threads = (code->flags & CODE_STARTS_THREADS) && !(signs & SIGN_TEST_HARNESS);
	return signs | (starts_threads ? SIGN_THREADS : 0) |
	       (code->flags & CODE_DECODED ? SIGN_DECODED : 0);
}

unsigned code_signs(const struct trace_fold *fold)
{
	unsigned signs = 0;
	for (uint32_t object = 0; object < XRAY_OBJECTS; object++) {
		SCOPED(reach_free) struct reach reach = { 0 };
		if (!reach_logged(fold, object, &reach))
			continue;
		for (size_t i = 0; i < COUNT_OF(telling_symbols); i++) {
			uint32_t body = body_with_symbol(reach.index, telling_symbols[i].symbol);
			if (body != NONE)
				map_put(&reach.body_signs, body, telling_symbols[i].sign);
		}
		reach_unlogged_entries(&reach);
		for (size_t at = 0; at < reach.bodies.count; at++)
			signs |= visit(&reach, reach.bodies.items[at]);
	}
	return signs;
}

// For each block of `code`, how many of its exits it dominates. Returns the number of exits.
static uint32_t count_dominated_exits(const struct index *index, const struct body_code *code,
                                      uint32_t *counts)
{
	const struct block *blocks = index_block_span(index, code->blocks);
	uint32_t exits = 0;
	for (uint32_t last = 0; last < code->blocks.count; last++) {
		if (!(blocks[last].flags & BLOCK_EXITS))
			continue;
		uint32_t steps = code->blocks.count;
		for (uint32_t at = last; at < code->blocks.count && steps--;
		     at = blocks[at].dominator - code->blocks.first)
			counts[at]++;
		exits++;
	}
	return exits;
}

static bool is_absent(const struct reach *reach, const struct call *call)
{
	return !call->flags && call->callee != NONE && !reach->reached[call->callee] &&
	       index_body(reach->index, call->callee)->flags & BODY_ENTRY_SLED;
}

// Whether it has an absent callee, and no cold part whose exits would have to be weighed too.
static bool is_worth_weighing(const struct reach *reach, const struct body_code *code)
{
	bool has_absent = false;
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(reach->index, code->calls.first + i);
		if (call->flags & CALL_INTERIOR)
			return false;
		has_absent |= is_absent(reach, call);
	}
	return has_absent && code->flags & CODE_FLOW_KNOWN && code->blocks.count;
}

static void check_returned(struct reach *reach, uint32_t body, struct missing_call *missing)
{
	const struct index *index = reach->index;
	const struct body_code *code = index_body_code(index, body);
	if (!is_worth_weighing(reach, code))
		return;
	SCOPED(free_pointer) uint32_t *counts = xcalloc(code->blocks.count, sizeof *counts);
	uint32_t exits = count_dominated_exits(index, code, counts);
	const struct block *blocks = index_block_span(index, code->blocks);
	for (uint32_t i = 0, at = 0; exits && i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		while (at + 1 < code->blocks.count && blocks[at + 1].offset <= call->offset)
			at++;
		if (counts[at] != exits || call->offset - blocks[at].offset >= blocks[at].size ||
		    !is_absent(reach, call))
			continue;
		if (!missing->count)
			*missing = (struct missing_call){ 0, index, body, call->callee };
		missing->count++;
		reach->reached[call->callee] = true;
	}
}

struct missing_call find_missing_calls(const struct trace_fold *fold)
{
	struct missing_call missing = { 0 };
	for (uint32_t object = 0; object < XRAY_OBJECTS; object++) {
		SCOPED(reach_free) struct reach reach = { 0 };
		if (!reach_logged(fold, object, &reach))
			continue;
		SCOPED(map_free) struct map checked = { 0 };
		VEC_EACH (tally, &fold->tallies) {
			const struct xray_function *function =
			        guide_function(fold->guide, tally->id);
			if (id_object(tally->id) != object || !function || function->body == NONE ||
			    !(tally->kinds & (1 << RECORD_EXIT | 1 << RECORD_TAIL_EXIT)) ||
			    map_get(&checked, tally->id) != NONE)
				continue;
			map_put(&checked, tally->id, 0);
			check_returned(&reach, function->body, &missing);
		}
	}
	return missing;
}
