#include "query/analysis/vanished/twin_arms.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

// Arms that do more than one call with its arguments are not taken to be alike.
enum { MOST_STEPS_APART = 8 };

// Whether control may take either step without the other, by a test before the first.
static bool are_rivals(struct steps steps, uint32_t first, uint32_t second)
{
	uint16_t kept = steps.items[first].depth;
	bool jumps = false;
	for (uint32_t at = first + 1; at <= second; at++) {
		kept = LESSER(kept, steps.items[at].kept);
		jumps |= kept == steps.items[first].depth && (steps.items[at].flags & MENTION_JUMP);
	}
	return kept < steps.items[first].depth && (jumps || kept < steps.items[second].depth);
}

static const struct step *next_call(struct steps steps, uint32_t *at)
{
	while (*at < steps.count)
		if (steps.items[(*at)++].flags & MENTION_CALL)
			return &steps.items[*at - 1];
	return NULL;
}

static bool make_same_calls(struct step_cache *cache, uint32_t one, uint32_t other)
{
	struct steps left = steps_expand(cache, one), right = steps_expand(cache, other);
	for (uint32_t i = 0, j = 0;;) {
		const struct step *own = next_call(left, &i), *theirs = next_call(right, &j);
		if (!own || !theirs)
			return own == theirs && left.has_writes == right.has_writes;
		if (own->name != theirs->name)
			return false;
	}
}

static bool only_calls(struct step_cache *cache, uint32_t definition, uint32_t name)
{
	struct steps steps = steps_expand(cache, definition);
	uint32_t at = 0;
	const struct step *call = next_call(steps, &at);
	return call && call->name == name && !next_call(steps, &at);
}

static bool may_be_alike(struct survival *survival, const struct step *step, uint32_t function)
{
	const struct outline_map *map = survival->map;
	uint32_t kept = map->definition_of[function];
	ROWS_EACH (link, &map->named, step->name)
		if (kept != NONE && link->row != kept &&
		    map->definitions[link->row].kind == DEFINITION_FUNCTION &&
		    (make_same_calls(survival->steps, kept, link->row) ||
		     only_calls(survival->steps, kept, step->name) ||
		     only_calls(survival->steps, link->row, map->definitions[kept].name)))
			return true;
	return false;
}

static const struct child *child_of_step(const struct outline_map *map, struct children children,
                                         const struct step *step)
{
	children =
	        step->flags & MENTION_CALL ? children_near(children, step) : (struct children){ 0 };
	for (const struct child *child = children.items; child < children.items + children.count;
	     child++)
		if (child_matches(map, child, step))
			return child;
	return NULL;
}

// The row after that of the block in which the copy's code starts; 0 if it has none.
static uint32_t first_block(const struct index *index, uint32_t copy)
{
	struct span ranges = index_copy_ranges(index, copy);
	return ranges.count ? item_lower_bound(&index->item, INDEX_BLOCKS,
	                                       index_range(index, ranges.first)->offset + 1ULL)
	                    : 0;
}

const struct child *twin_in_other_arm(const struct observed *observed, struct survival *survival,
                                      struct instance instance, struct steps steps, uint32_t at)
{
	const struct index *index = observed->index;
	const struct step *step = &steps.items[at];
	struct children children = instance_children(survival->instances, instance);
	const struct child *own = NULL;
	if (!index_copy_entry_count(index) ||
	    !name_is_kind(survival->map, step->name, DEFINITION_FUNCTION) ||
	    ((own = child_of_step(survival->map, children, step)) && own->copy == NONE))
		return NULL;
	uint32_t own_block = own ? first_block(index, own->copy) : 0;
	for (uint32_t other = at - LESSER(at, (uint32_t)MOST_STEPS_APART);
	     other < LESSER(at + MOST_STEPS_APART, steps.count); other++) {
		const struct child *kept =
		        other != at && (step->depth || steps.items[other].depth) &&
		                        are_rivals(steps, LESSER(at, other), GREATER(at, other))
		                ? child_of_step(survival->map, children, &steps.items[other])
		                : NULL;
		if (kept && kept->copy != NONE && (observed->copies[kept->copy] & MARK_RAN) &&
		    (!own_block || own_block == first_block(index, kept->copy)) &&
		    may_be_alike(survival, step, kept->function))
			return kept;
	}
	return NULL;
}
