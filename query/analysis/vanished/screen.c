#include "query/analysis/vanished/screen.h"

#include "query/analysis/vanished/doubts/doubts.h"
#include "query/analysis/vanished/evidence/merges.h"

struct screen {
	struct outline_map map;
	struct step_cache steps;
	struct instances instances;
	struct survival survival;
	struct builds builds;
	struct doubts doubts;
};

// Only the search can tell which functions rustc merged.
static bool has_rust(const struct index *index)
{
	for (uint32_t row = 0; row < index_source_count(index); row++)
		if (index_source(index, row)->language == LANGUAGE_RUST)
			return true;
	return false;
}

static struct screen *screen_new(const struct index *index)
{
	struct screen *screen = xcalloc(1, sizeof *screen);
	outline_map_init(&screen->map, index);
	step_cache_init(&screen->steps, &screen->map);
	instances_init(&screen->instances, &screen->steps);
	survival_init(&screen->survival, &screen->steps, &screen->instances, &screen->builds);
	builds_init(&screen->builds, index);
	doubts_init(&screen->doubts, &screen->survival, &screen->builds);
	return screen;
}

bool screen_clears(struct screen **screen, const struct index *index, uint32_t function)
{
	if (has_rust(index))
		return false;
	if (!*screen)
		*screen = screen_new(index);
	bool may_merge = !function_is_only_called(index, function) &&
	                 builds_may_inline(&(*screen)->builds, &(*screen)->map, function);
	return !may_merge && !doubts_may_fold(&(*screen)->doubts, function) &&
	       !(*screen)->survival.met_open_question;
}

bool screen_sees_no_stop(struct screen *screen, const struct observed *observed, uint32_t function)
{
	SCOPED(merges_free) struct merges merges;
	merges_init(&merges, observed, &screen->survival);
	return !merged_stop_may_hide(&merges, function);
}

struct screen *screen_for_other_binaries(const struct index *index, const struct map *symbols)
{
	struct screen *screen = screen_new(index);
	screen->builds.has_inline_flags = false; // those speak only of this one
	screen->survival.foreign_symbols = symbols;
	return screen;
}

bool screen_sees_trace(struct screen *screen, uint32_t function)
{
	return function_has_effects(&screen->survival, function) &&
	       function_leaves_trace(&screen->survival, function, FOLDING_FREE);
}

// Other crates get the code of generic and #[inline] functions, and of those that call nothing.
bool screen_may_export(struct screen *screen, uint32_t function)
{
	uint32_t row = screen->map.definition_of[function];
	const struct definition *definition = row == NONE ? NULL : &screen->map.definitions[row];
	if (!definition ||
	    index_source(screen->map.index, definition->source)->language != LANGUAGE_RUST)
		return false;
	const struct bitmap *plain = &screen->builds.unoptimised_rust;
	bool is_optimised = !bitmap_has_any(plain, 0, plain->size);
	return (definition->flags & DEFINITION_FORCED) ||
	       (is_optimised && ((definition->flags & DEFINITION_INLINE) ||
	                         definition_is_template(&screen->doubts.overloads, row) ||
	                         !screen_sees_trace(screen, function)));
}

void screen_free(struct screen *screen)
{
	if (!screen)
		return;
	free(screen->doubts.functions);
	doubts_free(&screen->doubts);
	builds_free(&screen->builds);
	survival_free(&screen->survival);
	instances_free(&screen->instances);
	step_cache_free(&screen->steps);
	outline_map_free(&screen->map);
	free(screen);
}
