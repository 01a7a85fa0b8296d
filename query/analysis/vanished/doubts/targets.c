// Finds the functions that a name can lead a call through a pointer to.
#include "db/base/limits.h"
#include "query/analysis/vanished/doubts/doubts.h"

static bool may_do_nothing(struct doubts *doubts, uint32_t definition)
{
	ROWS_EACH (link, &doubts->map->functions, definition)
		if (!function_leaves_trace(doubts->survival, link->row,
		                           folding_through_pointer(doubts->index, link->row)))
			return true;
	return !row_lists_has(&doubts->map->functions, definition);
}

static void add_targets_in(struct doubts *doubts, uint32_t row, struct target target,
                           struct vanishing why)
{
	uint32_t known = map_intern(&doubts->target_holders, row, 0);
	target.arities &= ~1U; // no arity has that bit, and with it the value could be NONE
	if (!(target.arities & ~known) || doubts->survival->recursion >= LIMIT_SOURCE_NESTING)
		return;
	map_put(&doubts->target_holders, row, known | target.arities);
	struct steps steps = steps_expand(doubts->survival->steps, row);
	doubts->survival->recursion++;
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
		if (step->name && !(step->flags & (MENTION_MEMBER | MENTION_TYPE))) {
			struct target inner = { step->name, target.arities, step->table,
				                step->flags & MENTION_CALL };
			doubts_add_targets(doubts, inner, why);
		}
	doubts->survival->recursion--;
}

void doubts_add_targets(struct doubts *doubts, struct target target, struct vanishing why)
{
	if (doubts_spare_entry(doubts, target.table, target.name))
		return;
	ROWS_EACH (link, &doubts->map->named, target.name) {
		const struct definition *named = &doubts->map->definitions[link->row];
		if (!builds_share_unit(doubts->builds, why.source, named->source))
			continue;
		if (named->kind == DEFINITION_FUNCTION && !target.is_called) {
			if ((arity_bits(named->arity) & target.arities) &&
			    may_do_nothing(doubts, link->row))
				doubts_add_definition(doubts, link->row, why);
		} else if (named->kind == DEFINITION_VARIABLE ||
		           (named->kind == DEFINITION_FUNCTION &&
		            doubts_may_fold_late(doubts, link->row))) {
			add_targets_in(doubts, link->row, target, why);
		}
	}
}
