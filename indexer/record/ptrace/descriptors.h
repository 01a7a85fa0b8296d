// What a thread's descriptors lead to.
#pragma once

#include "indexer/record/ptrace/task.h"

enum descriptor_kind {
	DESCRIPTOR_OTHER,
	DESCRIPTOR_PIPE,    // or a terminal
	DESCRIPTOR_ENDLESS, // /dev/zero and its kin
	DESCRIPTOR_TCP,
	DESCRIPTOR_LOCAL_STREAM,
};

enum descriptor_kind descriptor_kind_of(const struct task *task, int descriptor);

// 0 if it is closed.
uint64_t descriptor_inode(const struct task *task, int descriptor);

// The value of a socket's SO_RCVTIMEO or SO_SNDTIMEO; 0 if it has none, or the thread cannot ask.
int64_t descriptor_timeout_ns(struct task *task, int descriptor, int option);
