#include "query/analysis/vanished/doubts/constants.h"

struct evaluation {
	struct doubts *doubts;
	struct bitmap reached; // definitions
	vec_u32 waiting;
};

// `Other::new()` is no call of `Type::new`, unless `Other` is a second name.
static bool may_mean(const struct outline_map *map, uint32_t scope, const struct definition *callee)
{
	return !scope || !callee->scope || scope == callee->scope ||
	       scope == (uint32_t)hash_string("Self") ||
	       name_is_kind(map, scope, DEFINITION_MACRO) ||
	       (name_is_kind(map, scope, DEFINITION_TYPE) &&
	        !name_is_kind(map, scope, DEFINITION_CLASS));
}

static bool may_evaluate(const struct outline_map *map, uint32_t scope,
                         const struct definition *callee)
{
	if (index_source(map->index, callee->source)->language != LANGUAGE_RUST)
		return false;
	return callee->kind == DEFINITION_MACRO ||
	       ((callee->flags & DEFINITION_CONSTEXPR) && may_mean(map, scope, callee));
}

static void follow_mentions(struct evaluation *evaluation, const struct definition *user)
{
	const struct outline_map *map = evaluation->doubts->map;
	const struct mention *mentions = index_mention_span(map->index, user->mentions);
	for (uint32_t i = 0; i < user->mentions.count; i++) {
		struct vanishing why = { GROUND_CONSTANT, user->source, mentions[i].line };
		uint32_t scope = user->kind == DEFINITION_MACRO ? 0 : mentions[i].scope;
		if (!mentions[i].name)
			continue;
		ROWS_EACH (link, &map->named, mentions[i].name) {
			if (bitmap_has(&evaluation->reached, link->row) ||
			    !may_evaluate(map, scope, &map->definitions[link->row]))
				continue;
			bitmap_add(&evaluation->reached, link->row);
			VEC_PUSH(&evaluation->waiting, link->row);
			ROWS_EACH (function, &map->functions, link->row)
				doubts_mark(evaluation->doubts, function->row, why);
		}
	}
}

void constants_cast_doubt(struct doubts *doubts)
{
	const struct index *index = doubts->index;
	struct evaluation evaluation = { doubts, bitmap_new(index_definition_count(index)) };
	// A macro that stands for items may make constants of its arguments.
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *root = &doubts->map->definitions[row];
		if (root->kind == DEFINITION_VARIABLE &&
		    (root->flags & (DEFINITION_CONSTEXPR | DEFINITION_RUNS_ANYWAY)) &&
		    index_source(index, root->source)->language == LANGUAGE_RUST)
			VEC_PUSH(&evaluation.waiting, row);
	}
	for (size_t next = 0; next < evaluation.waiting.count; next++)
		follow_mentions(&evaluation,
		                &doubts->map->definitions[evaluation.waiting.items[next]]);
	vec_free(&evaluation.waiting);
	bitmap_free(&evaluation.reached);
}
