// Probes that take themselves out, so that a first hit needs no stop. For x86-64, and one thread.
//
// Each is the jump `e9 cc cc cc cc`, in a copy of the text that is also mapped writable elsewhere.
// Whatever enters it in the middle meets a breakpoint. It lands a fixed distance below itself, and
// goes on to a stub that logs the hit, puts the five bytes back and returns to them. So every
// instruction of the program runs at its own address, and nothing is written to its stack.
//
// All of it is one stretch of shared memory, in this order:
//
//	room for the original pages | the copy | sites, log, state | stubs, landings
#pragma once

#include "indexer/record/machine/cpu.h"
#include "indexer/record/plan/plan.h"

#define JUMP_CODE "\xe9\xcc\xcc\xcc\xcc"

struct stubs {
	uint64_t text, text_size; // the program's pages
	uint64_t start, size;     // of the memory, in the process
	uint8_t *memory;          // the same, here
	// Offsets in it. From `code` on it is executable.
	uint64_t copy, sites, log, state, code, landings;
	uint64_t spare_syscall; // an instruction there, for while the text is away
	uint32_t count, hits_taken;
};

// Lays out room for `capacity` jumps in those pages. False if they lie too low in memory, as in a
// program that is not position-independent.
bool stubs_lay_out(struct stubs *stubs, uint64_t text, uint64_t text_size, uint32_t capacity);

// Call it once `memory` is set and zeroed. `cpu` is the thread's.
void stubs_begin(struct stubs *stubs, const struct cpu *cpu);

// Puts a jump into the copy, for the probe in that row. Its stub puts back what is there now.
// One that `overlaps` a later jump must have five bytes without any before it.
void stubs_add(struct stubs *stubs, uint64_t address, uint32_t row, bool overlaps);

// The row of the next probe that was hit, or NONE.
uint32_t stubs_take_hit(struct stubs *stubs);

// If the thread is on its way through a stub, sets `cpu` to what it was at the jump and gives true.
// The stub may have put back only some of the bytes, so the caller must do that.
bool stubs_rewind(const struct stubs *stubs, struct cpu *cpu);
