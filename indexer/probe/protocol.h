// What the recorder and the probe library share: the files of the recording's directory, and the
// messages on its socket. Both sides are little-endian and 64-bit, and come from one build.
//
//	socket    a process reports each object as it is loaded, and waits for its plan
//	board     struct board, mapped by every process
//	plan-N    struct plan and its arrays, mapped by every process that loads object N
//
// Results are written to shared mappings as they happen, so no way of dying loses them.
#pragma once

#include "db/base/compiler.h"

#include <stdatomic.h>

#define DIRECTORY_VARIABLE "SLEDMAP_RECORDING"
#define SOCKET_NAME "socket"
#define BOARD_NAME "board"
#define PLAN_PREFIX "plan-"

// In basic mode XRAY_OPTIONS names logs by this prefix and a number of this many digits, which
// each process overwrites with its own.
#define LOG_PREFIX "/sledmap-log-"
enum { LOG_NUMBER_DIGITS = 8 };

enum { PROTOCOL_PATH_SIZE = 4096, EXEC_PATH_SIZE = 252, EXEC_SLOTS = 512, PLAN_SEGMENTS = 8 };

enum request_kind {
	REQUEST_PROGRAM,      // a new process image
	REQUEST_LIBRARY,      // a library of `process`
	REQUEST_XRAY_LIBRARY, // XRay gave `object` the number `xray_number` in `process`
};

struct request {
	uint32_t kind;
	uint32_t process, object, xray_number;
	char name[256];                // of a program: the last component of argv[0]
	char path[PROTOCOL_PATH_SIZE]; // absolute
};

struct reply {
	uint32_t process;
	uint32_t object;     // whose plan to carry out, or NONE
	uint32_t static_tls; // how many bytes of it the object needs
};

// Taken before an exec, and given back by the new image. One that stays taken has escaped.
struct exec_slot {
	atomic_uint pid;
	char path[EXEC_PATH_SIZE];
};

enum board_flag {
	BOARD_TRAPS = 1 << 0,     // plans hold breakpoints
	BOARD_XRAY_LOGS = 1 << 1, // processes write basic logs
};

struct board {
	uint32_t flags;
	atomic_uint unlisted_execs;     // found no free slot
	atomic_uint unreported_objects; // were loaded, and no plan could be had
	atomic_uint slots_used;         // no slot from here on was ever taken
	atomic_uint hits;               // so far: it ranks them
	struct exec_slot slots[EXEC_SLOTS];
};

enum probe_kind { PROBES_NONE, PROBES_TRAPS, PROBES_SLEDS };

enum probe_state {
	PROBE_SILENT,
	PROBE_HIT,
	PROBE_LOST, // the program wrote over it, so its silence means nothing
};

enum plan_failure {
	FAILED_WRITE = 1 << 0,    // the text could not be made writable
	FAILED_MISMATCH = 1 << 1, // what was loaded is not the file that was planned for
	FAILED_MEMORY = 1 << 2,   // no room near the text, or too many objects
};

enum { GUARD_CODE_SIZE = 32 };

// A system call instruction that the library must see first. On x86-64 a jump replaces the first
// of the `length` bytes that lead up to it, and those run from a copy.
struct guard {
	uint64_t address;
	uint8_t length;
	uint8_t displacement_at; // of a rip-relative operand in `code`, or 0
	uint8_t reserved[6];
	uint8_t code[GUARD_CODE_SIZE];
};

struct extent {
	uint64_t start, end;
};

// Addresses are link-time. The arrays that the functions below find follow it.
struct plan {
	uint64_t dynamic;   // the address of PT_DYNAMIC
	uint64_t code_base; // what probe offsets count from
	struct extent image;
	struct extent segments[PLAN_SEGMENTS]; // the executable ones, ascending
	uint32_t segment_count, guard_count, probe_count;
	uint32_t kind; // enum probe_kind

	atomic_uint armed;    // how many times
	atomic_uint failures; // enum plan_failure
	atomic_uint blind;    // times the program patched its text, and code may have run unseen
	uint32_t reserved;
};

static inline struct guard *plan_guards(struct plan *plan)
{
	return (struct guard *)(plan + 1);
}

// Ascending.
static inline uint32_t *plan_offsets(struct plan *plan)
{
	return (uint32_t *)(plan_guards(plan) + plan->guard_count);
}

// When each probe was first hit, from 1; 0 if that is not known.
static inline uint32_t *plan_ranks(struct plan *plan)
{
	return plan_offsets(plan) + plan->probe_count;
}

// The first byte of each probed instruction.
static inline uint8_t *plan_originals(struct plan *plan)
{
	return (uint8_t *)(plan_ranks(plan) + plan->probe_count);
}

// enum probe_state.
static inline atomic_uchar *plan_states(struct plan *plan)
{
	return (atomic_uchar *)(plan_originals(plan) + plan->probe_count);
}

static inline size_t plan_size(size_t guard_count, size_t probe_count)
{
	return sizeof(struct plan) + guard_count * sizeof(struct guard) +
	       probe_count * (2 * sizeof(uint32_t) + 2);
}

// Notes that `pid` is about to exec. NULL if no slot is free, which is noted too.
static inline struct exec_slot *board_take_slot(struct board *board, uint32_t pid)
{
	for (unsigned i = 0; i < EXEC_SLOTS; i++) {
		unsigned vacant = 0, used = board->slots_used;
		if (!atomic_compare_exchange_strong(&board->slots[i].pid, &vacant, pid))
			continue;
		while (used <= i && !atomic_compare_exchange_weak(&board->slots_used, &used, i + 1))
			;
		return &board->slots[i];
	}
	board->unlisted_execs++;
	return NULL;
}
