#include "query/analysis/outline/narrowing.h"

// A member that is no template itself has one instance in each class.
static struct map classes_with_record(struct overloads *overloads, uint32_t definition)
{
	struct map classes = { 0 };
	ROWS_EACH (link, &overloads->map->functions, definition) {
		struct membership member = membership_of(overloads, link->row);
		if (member.class && !member.is_template)
			map_put(&classes, member.class, 0);
	}
	return classes;
}

struct narrowing narrowing_of(struct overloads *overloads, struct caller caller,
                              const struct step *step)
{
	struct narrowing narrowing = { overloads, caller.function, step->name,
		                       step->flags & MENTION_FORWARDS ? caller.types : NONE };
	if (caller.function != NONE)
		narrowing.stays_in_class = step_stays_in_class(overloads, caller.function, step);
	else if (step_calls_own_class(overloads, caller.definition, step))
		narrowing.other_classes = classes_with_record(overloads, caller.definition);
	return narrowing;
}

void narrowing_free(struct narrowing *narrowing)
{
	map_free(&narrowing->other_classes);
}

bool narrowing_allows(const struct narrowing *narrowing, uint32_t function)
{
	struct overloads *overloads = narrowing->overloads;
	if (narrowing->stays_in_class &&
	    !in_same_class(overloads, narrowing->caller, function, narrowing->name))
		return false;
	if (narrowing->other_classes.count &&
	    map_get(&narrowing->other_classes, membership_of(overloads, function).class) != NONE)
		return false;
	return narrowing->types == NONE ||
	       may_take_parameters(overloads, narrowing->types, function);
}

bool narrowing_allows_unrecorded(const struct narrowing *narrowing, uint32_t definition)
{
	struct overloads *overloads = narrowing->overloads;
	if (!narrowing->stays_in_class)
		return true;
	ROWS_EACH (link, &overloads->map->functions, definition)
		if (in_same_class(overloads, narrowing->caller, link->row, narrowing->name)) {
			struct membership member = membership_of(overloads, link->row);
			return !member.class || member.is_template;
		}
	return true;
}
