// The two kinds of probe on x86-64. Their functions mean what those of machine.h do.
#pragma once

#include "indexer/probe/machine.h"

#include <signal.h>

// traps.c: a breakpoint on an instruction's first byte, taken out at the first hit.
unsigned traps_arm(struct object *object);
void traps_check(struct object *object, uintptr_t start, uintptr_t end);
void traps_remove(struct object *object);

// Whether the breakpoint just before `next` was a probe. If so, its instruction is back.
bool traps_take_hit(uintptr_t next);

// sleds.c: a call in each entry sled, taken out at the first hit.
unsigned sleds_arm(struct object *object);
void sleds_suspend(struct object *object, uintptr_t start, uintptr_t end);
bool sleds_resume(struct object *object, uintptr_t start, uintptr_t end);

// Gives the XRay trampoline that the sled stood in for, or 0.
uintptr_t sleds_take_hit(uintptr_t sled_end);

// signals.c
void signals_start(void);

// Gives the program's handler for a signal that has arrived, and the number to pass it.
struct delivery {
	uintptr_t handler;
	long number;
};
struct delivery signals_prepare_delivery(int number, siginfo_t *info);

// entries.S
void guard_entry(void), sled_entry(void), signal_entry(void), signal_return(void);

// Writes a jump that reaches any address and changes no register.
void write_far_jump(uint8_t *at, void (*target)(void));
