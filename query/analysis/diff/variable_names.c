#include "query/analysis/diff/variable_names.h"

void variable_names_free(struct variable_names *names)
{
	map_free(&names->of_symbols);
	if (names->outline.index) {
		step_cache_free(&names->steps);
		outline_map_free(&names->outline);
	}
}

bool variable_names_have(struct variable_names *names, uint32_t name)
{
	if (!names->of_symbols.count)
		for (uint32_t row = 0; row < index_data_symbol_count(names->index); row++)
			map_put(&names->of_symbols, index_data_symbol(names->index, row)->name, 0);
	return map_get(&names->of_symbols, name) != NONE;
}

// The definitions that have been met, and those of them that are still to be read.
struct walk {
	struct map met;
	vec_u32 waiting;
};

static void walk_free(struct walk *walk)
{
	map_free(&walk->met);
	vec_free(&walk->waiting);
}

static void meet(struct walk *walk, uint32_t definition)
{
	uint32_t fresh = (uint32_t)walk->met.count;
	if (map_intern(&walk->met, definition, fresh) == fresh)
		VEC_PUSH(&walk->waiting, definition);
}

// False if its source is not known.
static bool meet_function(struct walk *walk, const struct outline_map *outline, uint32_t function)
{
	if (index_function(outline->index, function)->flags & FUNCTION_TOOLCHAIN)
		return true;
	if (outline->definition_of[function] != NONE)
		meet(walk, outline->definition_of[function]);
	return outline->definition_of[function] != NONE;
}

bool variable_names_prefer(struct variable_names *names, uint32_t body, uint32_t spelled,
                           uint32_t unspelled)
{
	const struct index *index = names->index;
	if (!names->outline.index) {
		outline_map_init(&names->outline, index);
		step_cache_init(&names->steps, &names->outline);
	}
	SCOPED(walk_free) struct walk walk = { 0 };
	const struct body *host = index_body(index, body);
	if (!meet_function(&walk, &names->outline, host->function))
		return false;
	for (uint32_t i = 0; i < host->copies.count; i++)
		if (!meet_function(&walk, &names->outline,
		                   index_copy(index, host->copies.first + i)->function))
			return false;
	bool is_spelled = false;
	while (walk.waiting.count) {
		struct steps steps =
		        steps_expand(&names->steps, walk.waiting.items[--walk.waiting.count]);
		if (steps.cut)
			return false;
		for (const struct step *step = steps.items; steps.count--; step++) {
			if (step->name == unspelled)
				return false;
			is_spelled |= step->name == spelled;
			// A call or a constant that is folded to an address leaves no copy.
			if (step->name && step->name != spelled)
				ROWS_EACH (link, &names->outline.named, step->name)
					if (names->outline.definitions[link->row].kind !=
					    DEFINITION_MACRO)
						meet(&walk, link->row);
		}
	}
	return is_spelled;
}
