// The memory of a process: which files are mapped in it as code, and the breakpoints in them.
#pragma once

#include "indexer/binary/elf/address_range.h"
#include "indexer/record/machine/stubs.h"
#include "indexer/record/machine/syscall_sites.h"
#include "indexer/record/session/session.h"

// One executable segment.
struct mapping {
	uint64_t start, end;
	uint64_t bias; // added to link-time addresses
	struct code_file *file;
	const struct syscall_sites *sites;
	struct binary_watch *watch;   // NULL if it has no probes
	bool hooked;                  // its system calls have breakpoints
	bool replaced;                // some of its pages are new, and yet to be armed
	bool rewritten;               // the program may have written to it
	struct address_range yielded; // where it has, so that a breakpoint there may be its own
	bool overwritten;             // it was seen to put other code in place of a probe's
	uint32_t traps;               // hits that stopped a thread, since a burst was last tried
	struct stubs *stubs;          // during a burst
	bool had_jumps;               // so a copy of it may have some
};

struct space {
	struct session *session;
	struct execution *execution;
	unsigned users; // threads
	int memory;     // /proc/PID/mem, which writes even to read-only pages
	VEC(struct mapping) mappings;
	uint64_t spare_syscall; // an instruction that never has a breakpoint, or 0
	bool stops_always;      // not every system call that matters has a breakpoint
	unsigned waits;         // how many have stopped at a hook since this time:
	int64_t waits_since_ns;
	bool released; // it is being given up: its breakpoints are out, and get no more
};

// Each has one user. `memory` is negative if the kernel refuses access.
struct space *space_new(struct session *session, struct execution *execution, pid_t process);
struct space *space_copy(const struct space *parent, pid_t child);
void space_leave(struct space *space);

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);

// Reads a string, cut to fit; "" if there is none.
void space_read_string(const struct space *space, uint64_t address, char *string, size_t size);

// The mapping that holds `address`, or NULL.
struct mapping *space_mapping_at(const struct space *space, uint64_t address);

// Forgets the mappings that meet [start, end).
void space_forget(struct space *space, uint64_t start, uint64_t end);

// Whether it has a page in common with those bytes.
bool mapping_meets(const struct mapping *mapping, uint64_t start, uint64_t size);

// The rows of the mapping's probes that lie in [start, end).
struct span mapping_probes(const struct mapping *mapping, uint64_t start, uint64_t end);

static inline uint64_t mapping_probe_address(const struct mapping *mapping, uint32_t row)
{
	const struct plan *plan = &mapping->watch->binary->plan;
	return mapping->bias + plan->code_base + plan->probes.items[row].offset;
}

bool mapping_has_hook(const struct mapping *mapping, uint64_t address);

// Puts breakpoints on the hooks, and on the probes that are yet to be hit, in [start, end). False
// if the memory cannot be written, or does not hold the file's code.
bool mapping_arm(const struct space *space, const struct mapping *mapping, uint64_t start,
                 uint64_t end);
bool mapping_disarm(const struct space *space, const struct mapping *mapping, uint64_t start,
                    uint64_t end);

// Takes out the breakpoint of one probe, unless a hook needs it. False if it is stuck.
bool mapping_disarm_probe(const struct space *space, const struct mapping *mapping, uint32_t row);

// Notes a hit. Those that stubs have logged come first.
void space_note_hit(const struct space *space, const struct mapping *mapping, uint32_t row);
void space_take_logged_hits(const struct space *space);

// Lets go of our own view of its stubs.
void mapping_free_stubs(struct mapping *mapping);
