#include "indexer/probe/object.h"

enum { MAX_OBJECTS = 2048 };

struct board *board;

static struct object objects[MAX_OBJECTS];
static atomic_uint object_count;

static void object_release(struct object *object)
{
	struct plan *plan = object->plan;
	object->end = 0;
	if (object->thunks)
		SYSTEM(munmap, object->thunks, object->thunks_size);
	if (object->displaced_calls)
		SYSTEM(munmap, object->displaced_calls, plan->probe_count * sizeof(int32_t));
	SYSTEM(munmap, plan, plan_size(plan->guard_count, plan->probe_count));
}

static bool is_unmapped(uintptr_t address)
{
	return SYSTEM(msync, address & -page_size, page_size, MS_ASYNC) == -ENOMEM;
}

// Frees what is surely unloaded, now that [start, end) holds something new.
static struct object *free_slot(uintptr_t start, uintptr_t end)
{
	struct object *slot = NULL;
	for (struct object *object = objects; object < objects + object_count; object++) {
		bool overlaps = object->start < end && start < object->end;
		if (overlaps || (object->end && object->closed && is_unmapped(object->start)))
			object_release(object);
		if (!object->end && !slot)
			slot = object;
	}
	return slot || object_count == MAX_OBJECTS ? slot : &objects[object_count++];
}

struct object *object_add(struct plan *plan, uintptr_t bias, uint32_t number)
{
	uintptr_t start = bias + plan->image.start, end = bias + plan->image.end;
	struct object *object = free_slot(start, end);
	if (!object)
		return NULL;
	*object = (struct object){ .start = start, .bias = bias, .plan = plan, .number = number };
	object->end = end;
	return object;
}

struct object *object_at(uintptr_t address)
{
	for (struct object *object = objects; object < objects + object_count; object++) {
		// Reading `end` again rules out a slot that was reused between the reads.
		uintptr_t end = object->end;
		if (address < end && address >= object->start && object->end == end)
			return object;
	}
	return NULL;
}

struct object *object_from_cookie(uintptr_t cookie)
{
	return cookie - (uintptr_t)objects < sizeof objects ? (struct object *)cookie : NULL;
}

static bool text_meets(const struct object *object, uintptr_t start, uintptr_t end)
{
	const struct plan *plan = object->plan;
	for (uint32_t i = 0; i < plan->segment_count; i++)
		if (start < object->bias + plan->segments[i].end &&
		    object->bias + plan->segments[i].start < end)
			return true;
	return false;
}

struct object *object_next_armed(struct object *previous, uintptr_t start, uintptr_t end)
{
	for (struct object *object = previous ? previous + 1 : objects;
	     object < objects + object_count; object++)
		if (start < object->end && object->start < end && object->armed &&
		    !object->closed && text_meets(object, start, end))
			return object;
	return NULL;
}

bool object_protect_text(const struct object *object, int protection)
{
	const struct plan *plan = object->plan;
	for (uint32_t i = 0; i < plan->segment_count; i++)
		if (!protect(object->bias + plan->segments[i].start,
		             object->bias + plan->segments[i].end, protection))
			return false;
	return true;
}

uint32_t object_probe_from(const struct object *object, uintptr_t address)
{
	uint32_t low = 0, high = object->plan->probe_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if ((uintptr_t)object_probe(object, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
