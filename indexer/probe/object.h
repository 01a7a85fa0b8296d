// The loaded objects that have a plan. The dynamic loader's lock orders all changes to the list;
// lookups take no lock, and may come from any thread or signal handler.
#pragma once

#include "indexer/probe/protocol.h"
#include "indexer/probe/system.h"

enum { TEXT = PROT_READ | PROT_EXEC, WRITABLE_TEXT = TEXT | PROT_WRITE };

struct object {
	atomic_uintptr_t start, end; // of its image in memory; `end` is 0 in a free slot
	uintptr_t bias;
	struct plan *plan;
	uint32_t number;
	bool armed;

	// At exit the loader closes objects that other threads still run, so this frees nothing.
	atomic_bool closed;
	atomic_bool being_patched; // the program has made its text writable

	uint8_t *thunks; // code near the text: the sleds' thunk, then one for each guard
	size_t thunks_size;
	int32_t *displaced_calls; // for each sled that XRay has patched: its own call, or 0
};

extern struct board *board;

// Takes over `plan`, which is mapped. NULL if the list is full.
struct object *object_add(struct plan *plan, uintptr_t bias, uint32_t number);

// The object whose image holds `address`, or NULL.
struct object *object_at(uintptr_t address);

// The object that `cookie` points to, or NULL if it points to anything else.
struct object *object_from_cookie(uintptr_t cookie);

// The next armed object after `previous` (or NULL) whose text meets [start, end), or NULL.
struct object *object_next_armed(struct object *previous, uintptr_t start, uintptr_t end);

bool object_protect_text(const struct object *object, int protection);

// The first probe at or after `address`, or the count.
uint32_t object_probe_from(const struct object *object, uintptr_t address);

static inline uint8_t *object_probe(const struct object *object, uint32_t probe)
{
	struct plan *plan = object->plan;
	return (uint8_t *)(object->bias + plan->code_base + plan_offsets(plan)[probe]);
}

static inline bool object_probe_is_hit(const struct object *object, uint32_t probe)
{
	return atomic_load_explicit(&plan_states(object->plan)[probe], memory_order_relaxed) ==
	       PROBE_HIT;
}

static inline void object_mark_hit(const struct object *object, uint32_t probe)
{
	if (!object_probe_is_hit(object, probe) &&
	    atomic_exchange(&plan_states(object->plan)[probe], PROBE_HIT) != PROBE_HIT)
		plan_ranks(object->plan)[probe] = ++board->hits;
}
