#include "query/analysis/reach/folded_calls.h"

#include "query/analysis/code/call_sites.h"

static bool never_silent(const void *context, uint32_t host, uint32_t offset)
{
	(void)context, (void)host, (void)offset;
	return false;
}

uint8_t *marks_if_reachable_ran(const struct reach_map *map, uint32_t subject)
{
	const struct index *index = map->graph.parts.items[subject].index;
	uint8_t *bodies = xmalloc(index_body_count(index));
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		uint32_t host =
		        graph_number(&map->graph, NODE_BODY, subject, body_host(index, row));
		bodies[row] = MARK_WATCHED | MARK_WATCHED_FULLY |
		              (map->arrivals[host].reach == REACH_UNREACHABLE ? 0 : MARK_MAYBE);
	}
	return bodies;
}

struct vanishing *folded_calls_find(const struct index *index, const uint8_t *bodies)
{
	SCOPED(free_pointer) uint8_t *copies = xcalloc(index_copy_count(index), 1);
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		struct span span = index_body(index, row)->copies;
		if (span.count && index_copy_span(index, span)) // checks the rows
			memset(copies + span.first, bodies[row], span.count);
	}
	return vanished_find(
	        &(struct observed){ index, bodies, copies, MARK_WATCHED_FULLY, never_silent, NULL },
	        NULL);
}
