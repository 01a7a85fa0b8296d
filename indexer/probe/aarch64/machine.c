// AArch64 has sleds only. One has room to test its byte before it sets it, so it is never undone
// and threads only ever read the byte's cache line. x16 and x17 are free at a function's entry.
#include "indexer/probe/machine.h"

enum { SLED_WORDS = 8 };

void guard_entry(void);

static uint32_t branch(const uint32_t *from, const uint32_t *to)
{
	return 0x14000000 | ((uint32_t)(to - from) & 0x3ffffff);
}

static void flush(uint32_t *code, size_t words)
{
	__builtin___clear_cache((char *)code, (char *)(code + words));
}

void guard_divert(const struct object *object, const struct guard *guard, uint8_t *thunk)
{
	uint32_t *site = (uint32_t *)(object->bias + guard->address), *code = (uint32_t *)thunk;
	code[0] = 0xa9bf7bf0; // stp x16, x30, [sp, #-16]!
	code[1] = 0x580000b0; // ldr x16, code[6]
	code[2] = 0xd63f0200; // blr x16
	code[3] = 0xa8c17bf0; // ldp x16, x30, [sp], #16
	code[4] = branch(&code[4], site + 1);
	void (*entry)(void) = guard_entry;
	memcpy(&code[6], &entry, sizeof entry);
	flush(code, 5);
	*site = branch(site, code);
	flush(site, 1);
}

void probes_start(void)
{
}

static void arm(uint32_t *sled, uintptr_t state)
{
	uint32_t pages = (uint32_t)((state >> 12) - ((uintptr_t)sled >> 12));
	uint32_t offset = (uint32_t)(state & 0xfff) << 10;
	sled[0] = 0x90000010 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5; // adrp x16, state
	sled[1] = 0x39400211 | offset; // ldrb w17, [x16, state]
	sled[2] = 0x350000d1;          // cbnz w17, past the sled
	sled[3] = 0x52800031;          // mov w17, PROBE_HIT
	sled[4] = 0x39000211 | offset; // strb w17, [x16, state]
	flush(sled, 5);
}

unsigned probes_arm(struct object *object)
{
	struct plan *plan = object->plan;
	for (uint32_t i = 0; i < plan->probe_count; i++) {
		const uint32_t *sled = (uint32_t *)object_probe(object, i);
		if (*sled != branch(sled, sled + SLED_WORDS))
			return FAILED_MISMATCH;
	}
	for (uint32_t i = 0; i < plan->probe_count; i++)
		if (!object_probe_is_hit(object, i))
			arm((uint32_t *)object_probe(object, i), (uintptr_t)&plan_states(plan)[i]);
	return 0;
}

void probes_suspend(struct object *object, uintptr_t start, uintptr_t end)
{
	uint32_t last = object_probe_from(object, end);
	for (uint32_t i = object_probe_from(object, start); i < last; i++) {
		uint32_t *sled = (uint32_t *)object_probe(object, i);
		bool is_ours = (*sled & 0x9f00001f) == 0x90000010;
		if (is_ours) {
			*sled = branch(sled, sled + SLED_WORDS);
			flush(sled, 1);
		}
	}
}

// XRay's patch fills the sled, and leaves no room to share it.
bool probes_resume(struct object *object, uintptr_t start, uintptr_t end)
{
	(void)object, (void)start, (void)end;
	return false;
}

// Sleds do no harm without guards.
void probes_abandon(struct object *object)
{
	(void)object;
}

// Without breakpoints, signals are the program's alone.
long signals_system_call(long number, const long *arguments)
{
	return system_call(number, arguments[0], arguments[1], arguments[2], arguments[3], 0, 0);
}
