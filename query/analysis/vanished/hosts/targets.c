#include "query/analysis/vanished/hosts/targets.h"

#include "db/tables/index_search.h"
#include "query/analysis/outline/held_addresses.h"
#include "query/analysis/vanished/hosts/handovers.h"

void targets_note(struct targets *targets, uint32_t source, struct steps steps,
                  const step_state *states)
{
	for (uint32_t at = 0; at < steps.count; at++) {
		const struct step *step = &steps.items[at];
		if (states[at] & STEP_INDIRECT) {
			targets->arities |= arities_reached_by(step);
		} else if (step->name &&
		           !(states[at] & (STEP_DEAD | STEP_DISPATCHED | STEP_SHOWN)) &&
		           !(step->flags & (MENTION_MEMBER | MENTION_TYPE))) {
			struct finding finding = { FINDING_TARGET, .function = NONE };
			finding.why = (struct vanishing){ GROUND_POINTER, source, step->line };
			finding.target = (struct target){ step->name, 0, step->table,
				                          step->flags & MENTION_CALL };
			VEC_PUSH(&targets->named, finding);
		}
	}
}

// An address that the host names and does not form may have been put into a callee.
static void widen_for_callees(struct targets *targets, const struct index *index, uint32_t host)
{
	SCOPED(map_free) struct map formed = { 0 };
	struct span span = index_xrefs_of(index, host);
	for (uint32_t row = span.first; row < span.first + span.count; row++)
		if (index_xref(index, row)->target != NONE)
			map_put(&formed, name_of_node(index, index_xref(index, row)->target), 0);
	VEC_EACH (finding, &targets->named)
		if (!finding->target.is_called && map_get(&formed, finding->target.name) == NONE)
			finding->target.arities = UINT32_MAX;
}

void targets_report(struct targets *targets, const struct index *index, uint32_t host,
                    finding_list *findings)
{
	if (targets->named.count && host_tells_pointer_caller(index, host))
		widen_for_callees(targets, index, host);
	VEC_EACH (finding, &targets->named) {
		finding->host = host;
		finding->target.arities |= targets->arities;
		if (finding->target.arities)
			VEC_PUSH(findings, *finding);
	}
	targets->named.count = targets->arities = 0;
}
