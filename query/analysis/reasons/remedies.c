#include "query/analysis/reasons/remedies.h"

#include "db/names/symbol_name.h"

#include <dwarf.h>

static uint32_t unit_of(const struct draft *draft)
{
	const struct index *index = draft->index;
	if (draft->function->bodies.count)
		return index_body(index, draft_body(draft, 0))->unit;
	if (!draft->function->copies.count)
		return NONE;
	uint32_t copy = *index_function_copy(index, draft->function->copies.first);
	return index_body(index, index_copy(index, copy)->body)->unit;
}

enum compiler compiler_of(const struct draft *draft)
{
	uint32_t row = unit_of(draft);
	if (row != NONE) {
		const struct unit *unit = index_unit(draft->index, row);
		if (unit->language == DW_LANG_Rust || unit->language == DW_LANG_Go)
			return unit->language == DW_LANG_Go ? COMPILER_GO : COMPILER_RUSTC;
		return starts_with(index_string(draft->index, unit->producer), "GNU ")
		               ? COMPILER_GCC
		               : COMPILER_CLANG;
	}
	return symbol_is_rust(index_string(draft->index, draft->function->symbol)) ? COMPILER_RUSTC
	                                                                           : COMPILER_CLANG;
}

void say_for_compiler(struct draft *draft, const char *const texts[COMPILER_COUNT])
{
	const char *text = texts[compiler_of(draft)];
	if (text && !(draft->function->flags & FUNCTION_TOOLCHAIN))
		say(draft, " %s", text);
}

void say_restore(struct draft *draft)
{
	if (draft->explainer->traced || draft->explainer->sampled)
		say(draft, " `stacks --restore` puts it back where the code proves it.");
}

struct error *has_frame_pointer_stacks(const struct explainer *explainer, bool *has)
{
	*has = false;
	VEC_EACH (part, &explainer->subject->runs) {
		const struct run_entry *entry = &explainer->selection->runs.items[part->run];
		if (*has || !run_is_sampled(entry))
			continue;
		SCOPED(run_close) struct run *run = NULL;
		TRY(run_open(explainer->selection->store, &entry->id, &run));
		bool nested = false, unwound = false;
		for (uint32_t row = 0; row < run_node_count(run) && !unwound; row++) {
			nested |= run_node(run, row)->parent != NONE;
			unwound = run_node(run, row)->flags & NODE_UNWOUND;
		}
		*has = nested && !unwound;
	}
	return NULL;
}
