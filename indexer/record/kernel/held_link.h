// A link that is held by a thread of its own, in a descriptor table of its own.
//
// Closing a link takes its probes out at once, and then sleeps through a grace period of the
// kernel, which lasts tens of milliseconds. This way nobody waits for that, and the links of a
// killed watcher go all at once, and not one after another for a minute.
#pragma once

#include "indexer/record/kernel/bpf.h"

#include <pthread.h>

struct held_link;

// The links of one file.
struct link_group {
	const struct hit_counter *counter;
	int file;
	pthread_mutex_t lock;
	pthread_cond_t closed;
	unsigned open; // those that are held or still closing
};

// As hit_counter_link(): NULL and errno on failure. The file stays open, and so keeps its lease,
// until the link has gone.
struct held_link *held_link_open(struct link_group *group, const uint64_t *offsets,
                                 const uint64_t *cookies, uint32_t count);

// Returns at once, and leaves NULL. NULL is fine.
void held_link_close(struct held_link **link);

// Returns once every link is closed.
void link_group_wait(struct link_group *group);
