// The kernel's side of watching: a BPF program that notes hits, and the uprobe_multi links that
// run it. The system call is used directly, as the distributions' libbpf predates those links.
#pragma once

#include "db/base/error.h"

#include <stdatomic.h>

// Once a link has trapped this often, replacing it has become cheaper than leaving it.
enum { TRAPS_PER_ALARM = 128 };

// The program and the memory that it shares with us.
struct hit_counter {
	int program, array;
	int alarms; // readable once a count has reached TRAPS_PER_ALARM
	_Atomic uint64_t *words;
	size_t word_count;
	_Atomic uint64_t *alarms_read, *alarms_written;
};

#define HIT_COUNTER_NONE ((struct hit_counter){ .program = -1, .array = -1, .alarms = -1 })

// Fails, saying what is missing, unless this process can use the links. It probes nothing.
MUST_USE struct error *bpf_check_support(void);

MUST_USE struct error *hit_counter_open(uint32_t word_count, struct hit_counter *counter);
void hit_counter_close(struct hit_counter *counter);
void hit_counter_clear_alarms(struct hit_counter *counter);

// A hit sets `time_word` to the monotonic time if it is 0, and adds 1 to `count_word`.
static inline uint64_t hit_cookie(uint32_t time_word, uint32_t count_word)
{
	return (uint64_t)count_word << 32 | time_word;
}

// The flags that a conditional jump of x86 can test, as a number below 32.
enum { FLAG_CARRY = 1, FLAG_PARITY = 4, FLAG_ZERO = 8, FLAG_SIGN = 16, FLAG_OVERFLOW = 2 };

// A hit on a probe with this cookie sets bit N of `flags_word` when the flags are N, and adds 1 to
// its upper half, as well as to `count_word`.
static inline uint64_t flags_cookie(uint32_t flags_word, uint32_t count_word)
{
	return hit_cookie(flags_word | 1U << 31, count_word);
}

// Puts probes at these offsets of the open `file`, in every process, until the descriptor that it
// returns is closed. -1 and errno if the kernel refuses any of them.
int hit_counter_link(const struct hit_counter *counter, int file, const uint64_t *offsets,
                     const uint64_t *cookies, uint32_t count);

// Whether that errno means an instruction that the kernel cannot probe.
bool link_refused_instruction(int cause);
