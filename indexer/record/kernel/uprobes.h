// The kernel's probes on one file. They belong to its inode, so they reach every process that
// runs it, and the kernel takes them out if we die.
//
// A probe costs a trap each time it is passed, and a link cannot drop one. So the probes are spread
// over many small links, and a thread replaces each link that keeps trapping by one of its silent
// probes. The new link is in place before the old one goes.
//
// A write to the file would leave the probes in the middle of other instructions. A lease holds the
// writer back until that thread has taken them all out. SIGIO must be blocked in every thread.
#pragma once

#include "db/base/error.h"
#include "indexer/record/kernel/sites.h"

struct uprobes;

// Takes the lease on a file that is open for reading. Closing it gives the lease up. False, with
// errno, if it cannot be had: EAGAIN while the file is being written.
bool lease_take(int file);

// Borrows `file` and `sites`. `start_site` is passed once by each process.
MUST_USE struct error *uprobes_open(int file, bool leased, const struct sites *sites,
                                    uint64_t start_site, struct uprobes **opened);
void uprobes_close(struct uprobes **closed); // NULL is fine

// Puts in place every probe that has no hit. If the file is `in_use`, or once there is a hit, it
// goes link by link and leaves the processes most of their time. A pending SIGINT or SIGTERM makes
// it fail.
MUST_USE struct error *uprobes_arm(struct uprobes *uprobes, bool in_use);

// Moves the hits so far into `states`, which uprobes_read() has filled, so that arming brings their
// probes back.
void uprobes_forget_hits(struct uprobes *uprobes, uint32_t *states);

// Gives each probe its state, as plan.h has them.
void uprobes_read(struct uprobes *uprobes, uint32_t *states);

// Since the hits were last forgotten.
struct activity {
	uint64_t starts; // of processes; without a start site, 1 once there is a hit
	bool has_hit;
};

struct activity uprobes_activity(struct uprobes *uprobes);

// How often a probe was passed, since the hits were last forgotten.
uint64_t uprobes_traps(struct uprobes *uprobes);

// When the probes were taken out for a writer, in nanoseconds since 1970; or 0.
int64_t uprobes_withdrawn_at(const struct uprobes *uprobes);
