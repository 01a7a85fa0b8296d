#include "indexer/probe/x86_64/probes.h"

enum { JUMP = 0xe9, JUMP_SIZE = 5 };

void write_far_jump(uint8_t *at, void (*target)(void))
{
	static const uint8_t jump_through_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
	memcpy(at, jump_through_next_word, sizeof jump_through_next_word);
	memcpy(at + sizeof jump_through_next_word, &target, sizeof target);
}

static void write_distance(uint8_t *at, const uint8_t *target)
{
	int32_t distance = (int32_t)(target - (at + sizeof distance));
	memcpy(at, &distance, sizeof distance);
}

// The thunk runs the displaced instructions and leaves the address of the `syscall` in rcx, which
// that instruction would overwrite anyway.
void guard_divert(const struct object *object, const struct guard *guard, uint8_t *thunk)
{
	static const uint8_t lea_rcx[] = { 0x48, 0x8d, 0x0d };
	uint8_t *site = (uint8_t *)(object->bias + guard->address);
	memcpy(thunk, guard->code, guard->length);
	if (guard->displacement_at) {
		int32_t displacement;
		memcpy(&displacement, guard->code + guard->displacement_at, sizeof displacement);
		displacement += (int32_t)(site - thunk);
		memcpy(thunk + guard->displacement_at, &displacement, sizeof displacement);
	}
	uint8_t *next = thunk + guard->length;
	memcpy(next, lea_rcx, sizeof lea_rcx);
	write_distance(next + sizeof lea_rcx, site + guard->length);
	write_far_jump(next + sizeof lea_rcx + sizeof(int32_t), guard_entry);

	site[0] = JUMP;
	write_distance(site + JUMP_SIZE - sizeof(int32_t), thunk);
}

void probes_start(void)
{
	if (board->flags & BOARD_TRAPS)
		signals_start();
}

unsigned probes_arm(struct object *object)
{
	return object->plan->kind == PROBES_TRAPS ? traps_arm(object) : sleds_arm(object);
}

void probes_suspend(struct object *object, uintptr_t start, uintptr_t end)
{
	if (object->plan->kind == PROBES_SLEDS)
		sleds_suspend(object, start, end);
}

bool probes_resume(struct object *object, uintptr_t start, uintptr_t end)
{
	if (object->plan->kind == PROBES_SLEDS)
		return sleds_resume(object, start, end);
	traps_check(object, start, end);
	return true;
}

void probes_abandon(struct object *object)
{
	if (object->plan->kind == PROBES_TRAPS)
		traps_remove(object);
}
