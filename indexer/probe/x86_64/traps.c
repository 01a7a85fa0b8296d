#include "indexer/probe/x86_64/probes.h"

enum { BREAKPOINT = 0xcc };
enum { POPULATE_WRITE = 23 }; // madvise(), from Linux 5.14 on

unsigned traps_arm(struct object *object)
{
	struct plan *plan = object->plan;
	// One call copies the pages, where the stores below would fault on each.
	for (uint32_t i = 0; i < plan->segment_count; i++) {
		uintptr_t start = (object->bias + plan->segments[i].start) & -page_size;
		SYSTEM(madvise, start, object->bias + plan->segments[i].end - start,
		       POPULATE_WRITE);
	}
	const uint8_t *originals = plan_originals(plan);
	for (uint32_t i = 0; i < plan->probe_count; i++)
		if (*object_probe(object, i) != originals[i])
			return FAILED_MISMATCH;
	for (uint32_t i = 0; i < plan->probe_count; i++)
		if (!object_probe_is_hit(object, i))
			*object_probe(object, i) = BREAKPOINT;
	return 0;
}

// Leaves alone a byte that the program has written since.
static void restore(const struct object *object, uint32_t probe)
{
	uint8_t expected = BREAKPOINT;
	atomic_compare_exchange_strong((atomic_uchar *)object_probe(object, probe), &expected,
	                               plan_originals(object->plan)[probe]);
}

// Threads that raced to one breakpoint all get here, and all go back to its instruction.
bool traps_take_hit(uintptr_t next)
{
	uintptr_t address = next - 1;
	const struct object *object = object_at(address);
	if (!object || object->plan->kind != PROBES_TRAPS)
		return false;
	uint32_t probe = object_probe_from(object, address);
	if (probe == object->plan->probe_count || (uintptr_t)object_probe(object, probe) != address)
		return false;
	object_mark_hit(object, probe);
	if (plan_originals(object->plan)[probe] == BREAKPOINT)
		return false; // the program's own
	restore(object, probe);
	return true;
}

void traps_check(struct object *object, uintptr_t start, uintptr_t end)
{
	uint32_t last = object_probe_from(object, end);
	for (uint32_t i = object_probe_from(object, start); i < last; i++) {
		uint8_t silent = PROBE_SILENT;
		if (*object_probe(object, i) != BREAKPOINT)
			atomic_compare_exchange_strong(&plan_states(object->plan)[i], &silent,
			                               PROBE_LOST);
	}
}

void traps_remove(struct object *object)
{
	for (uint32_t i = 0; i < object->plan->probe_count; i++)
		restore(object, i);
}
