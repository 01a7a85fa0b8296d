// The reasons that the function's own machine code gives: tail-call, folded, no-sled and
// frameless-callee.
#include "query/analysis/reasons/remedies.h"

#include "db/names/symbol_name.h"

typedef bool call_test(const struct draft *draft, const struct call *call);

// The function's calls that pass `test`, one for each target.
static void collect_calls(const struct draft *draft, call_test *test, vec_u32 *calls)
{
	SCOPED(map_free) struct map targets = { 0 };
	for (uint32_t i = 0; i < draft->function->bodies.count; i++) {
		struct span span = index_body_code(draft->index, draft_body(draft, i))->calls;
		for (uint32_t row = span.first; row < span.first + span.count; row++) {
			const struct call *call = index_call(draft->index, row);
			bool is_own =
			        call->callee != NONE &&
			        index_body(draft->index, call->callee)->function == draft->row;
			if (!is_own && test(draft, call) &&
			    map_intern(&targets, map_key(call->callee, call->import), row) == row)
				VEC_PUSH(calls, row);
		}
	}
}

static void say_callee(struct draft *draft, uint32_t row)
{
	const struct call *call = index_call(draft->index, row);
	if (call->callee != NONE) {
		say_function(draft, index_body(draft->index, call->callee)->function);
	} else if (call->import) {
		SCOPED(text_free) struct text name = { 0 };
		index_add_callee_name(draft->index, row, &name);
		name_add_brief(&draft->sentence, text_string(&name));
	} else {
		say(draft, "a computed address");
	}
}

// Speaks the callees, and lists them under `key`.
static void add_calls(struct draft *draft, const char *key, const vec_u32 *calls)
{
	struct fact *list = fact_add(draft, draft->evidence, key, FACT_LIST, 0);
	for (size_t i = 0; i < calls->count && (list || i < MOST_SPOKEN); i++) {
		const struct call *call = index_call(draft->index, calls->items[i]);
		struct call_site place = call_place(draft->index, calls->items[i]);
		const char *instruction = index_string(draft->index, call->instruction);
		if (say_next(draft, i, calls->count)) {
			say_callee(draft, calls->items[i]);
			say_place(draft, place.file, place.line);
			if (*instruction)
				say(draft, " (`%s`)", instruction);
		}
		struct fact *item = fact_add_item(draft, list);
		if (!item)
			continue;
		SCOPED(text_free) struct text name = { 0 };
		index_add_callee_name(draft->index, calls->items[i], &name);
		fact_add_text(draft, item, "target", text_string(&name));
		fact_add(draft, item, "address", FACT_ADDRESS,
		         index_facts(draft->index)->code_base + call->offset);
		fact_add_text(draft, item, "instruction", *instruction ? instruction : NULL);
		fact_add_place(draft, item, place.file, place.line);
	}
	say_rest(draft, calls->count);
}

static bool is_tail_jump(const struct draft *draft, const struct call *call)
{
	(void)draft;
	return call->flags & CALL_TAIL;
}

void explain_tail_calls(struct draft *draft)
{
	SCOPED(vec_free) vec_u32 jumps = { 0 };
	collect_calls(draft, is_tail_jump, &jumps);
	if (!jumps.count)
		return;
	reason_open(draft);
	say(draft, "It leaves by a jump to ");
	add_calls(draft, "jumps", &jumps);
	say(draft, ", so it is gone from the stack while %s.",
	    jumps.count == 1 ? "that runs" : "they run");
	static const char *const keep_frame[COMPILER_COUNT] = {
		[COMPILER_CLANG] = "-fno-optimize-sibling-calls keeps its frame.",
		[COMPILER_GCC] = "-fno-optimize-sibling-calls keeps its frame.",
		[COMPILER_RUSTC] =
		        "Passing the result through std::hint::black_box keeps its frame.",
	};
	say_restore(draft);
	say_for_compiler(draft, keep_frame);
	reason_close(draft, "tail-call");
}

static bool has_frameless_target(const struct draft *draft, const struct call *call)
{
	if (call->callee == NONE || (call->flags & CALL_TAIL))
		return false;
	uint32_t flags = index_body_code(draft->index, call->callee)->flags;
	return (flags & CODE_DECODED) && !(flags & CODE_SETS_FRAME);
}

struct error *explain_frameless_callees(struct draft *draft)
{
	// It matters to those who sample: without a profile, only in code built for frame pointers.
	const struct explainer *explainer = draft->explainer;
	if (!draft->function->bodies.count ||
	    (!explainer->sampled &&
	     (explainer->subject->runs.count ||
	      !(index_body_code(draft->index, draft_body(draft, 0))->flags & CODE_SETS_FRAME))))
		return NULL;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	collect_calls(draft, has_frameless_target, &calls);
	bool matters = calls.count;
	if (matters && explainer->sampled && draft->with_evidence)
		TRY(has_frame_pointer_stacks(explainer, &matters));
	if (!matters)
		return NULL;
	reason_open(draft);
	say(draft, "It calls ");
	add_calls(draft, "callees", &calls);
	say(draft,
	    ", which set%s up no frame, so a frame-pointer stack sampled there skips this caller. `perf record --call-graph dwarf` does not.",
	    calls.count == 1 ? "s" : "");
	say_restore(draft);
	reason_close(draft, "frameless-callee");
	return NULL;
}

void explain_folding(struct draft *draft)
{
	SCOPED(vec_free) vec_u32 others = { 0 };
	uint64_t address = 0;
	for (uint32_t i = 0; i < draft->function->bodies.count; i++) {
		struct span folded = index_folded_bodies(draft->index, draft_body(draft, i));
		for (uint32_t member = folded.first; member < folded.first + folded.count;
		     member++) {
			const struct body *body = index_body(draft->index, member);
			if (body->function == draft->row)
				continue;
			address = others.count ? address : body->address;
			VEC_PUSH(&others, body->function);
		}
	}
	if (!others.count)
		return;
	vec_u32_sort_unique(&others);
	reason_open(draft);
	say(draft, "It shares its code with ");
	fact_add(draft, draft->evidence, "address", FACT_ADDRESS, address);
	struct fact *list = fact_add(draft, draft->evidence, "with", FACT_LIST, 0);
	for (size_t i = 0; i < LESSER(others.count, MOST_LISTED); i++) {
		if (say_next(draft, i, others.count))
			say_function(draft, others.items[i]);
		fact_add_function(draft, list, NULL, others.items[i]);
	}
	say_rest(draft, others.count);
	say(draft, ", so a trace may use any of these names and cannot tell which was called.");
	static const char *const keep_apart[COMPILER_COUNT] = {
		[COMPILER_CLANG] = "Link without --icf to keep them apart.",
		[COMPILER_GCC] =
		        "Build with -fno-ipa-icf, and link without --icf, to keep them apart.",
		[COMPILER_RUSTC] = "-Z merge-functions=disabled keeps them apart.",
	};
	say_for_compiler(draft, keep_apart);
	reason_close(draft, "folded");
}

// Whether XRay took a function of the same unit that is no larger, and that neither a loop nor an
// attribute let in: then the threshold is not what kept this one out.
static bool threshold_is_lower(const struct index *index, const struct body *body)
{
	enum { SLED_BYTES = 21, MOST_NEIGHBOURS = 256 };
	uint32_t first = body->owner - LESSER(body->owner, MOST_NEIGHBOURS);
	uint32_t end = LESSER(body->owner + MOST_NEIGHBOURS, index_body_count(index));
	for (uint32_t row = first; row < end; row++) {
		const struct body *other = index_body(index, row);
		if (other->unit == body->unit && other->xray_id &&
		    other->size <= body->size + SLED_BYTES &&
		    index_body_code(index, row)->blocks.count == 1 &&
		    !index_sled(index, index_xray_function(index, other->xray_id - 1)->sleds.first)
		             ->always_instrument)
			return true;
	}
	return false;
}

static void say_likely_cause(struct draft *draft, const struct body *body, bool unit_has_sleds)
{
	static const char *const instrument[COMPILER_COUNT] = {
		[COMPILER_CLANG] =
		        "Build it with -fxray-instrument -fxray-instruction-threshold=1.",
		[COMPILER_GCC] = "gcc makes none; clang does, with -fxray-instrument.",
		[COMPILER_RUSTC] = "Build it with -Z instrument-xray=always.",
	};
	static const char *const lower[COMPILER_COUNT] = {
		[COMPILER_CLANG] = "Build with -fxray-instruction-threshold=1.",
		[COMPILER_RUSTC] = "Build with -Z instrument-xray=always.",
	};
	if (body->xray_id) {
		say(draft,
		    " It has other sleds, so it was likely built with an -fxray-instrumentation-bundle that lacks function-entry.");
	} else if (!index_sled_count(draft->index)) {
		say(draft, " The binary has no sleds at all.");
		say_for_compiler(draft, instrument);
	} else if (body->unit != NONE && !unit_has_sleds) {
		say(draft,
		    " Its unit has no sleds either, so it was likely compiled without XRay, or all of it is under the size threshold.");
		say_for_compiler(draft, instrument);
	} else if (threshold_is_lower(draft->index, body)) {
		say(draft,
		    " Functions as small have sleds, so it is likely excluded by an attribute or a list.");
	} else {
		say(draft,
		    " %s, so it is likely under XRay's threshold of 200 instructions, or excluded by an attribute or a list.",
		    unit_has_sleds ? "Its unit has sleds" : "Other functions have sleds");
		say_for_compiler(draft, lower);
	}
}

void explain_missing_sled(struct draft *draft)
{
	const struct explainer *explainer = draft->explainer;
	// Probes and samples need no sleds, so in a binary without any, their users do not miss
	// them.
	if (!draft->function->bodies.count ||
	    (!index_sled_count(draft->index) && (explainer->probed || explainer->sampled)))
		return;
	const struct body *body = index_body(draft->index, draft_body(draft, 0));
	if (body->flags & BODY_ENTRY_SLED)
		return;
	bool unit_has_sleds = body->unit != NONE &&
	                      (index_unit(draft->index, body->unit)->flags & UNIT_HAS_SLEDS);
	reason_open(draft);
	say(draft, "Its body of %u bytes has no entry sled, so XRay cannot log its calls.",
	    body->size);
	say_likely_cause(draft, body, unit_has_sleds);
	if (!explainer->probed)
		say(draft, " `sledmap record` needs no sleds.");
	fact_add(draft, draft->evidence, "size", FACT_COUNT, body->size);
	fact_add(draft, draft->evidence, "unit_has_sleds",
	         body->unit == NONE ? FACT_NULL : FACT_BOOL, unit_has_sleds);
	fact_add(draft, draft->evidence, "has_other_sleds", FACT_BOOL, body->xray_id != 0);
	reason_close(draft, "no-sled");
}
