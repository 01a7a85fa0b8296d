// What the code that ran says about records that a basic log would not show to be missing.
#pragma once

#include "indexer/xray/fold/trace_fold.h"

enum code_sign {
	SIGN_DECODED = 1 << 0, // some of it could be read at all
	SIGN_THREADS = 1 << 1,
	SIGN_FORK = 1 << 2,
	SIGN_SIGNALS = 1 << 3,  // it installs a signal handler
	SIGN_PATCHING = 1 << 4, // it patches or unpatches sleds, or swaps the handler
	SIGN_TEST_HARNESS =
	        1 << 5, // it hands over to Rust's, whose own threads and processes give no sign
	// It loads a library, or leaves the C library a callback for another thread or for the
	// exit.
	SIGN_LATE_CALLBACK = 1 << 6,
	SIGN_SYSTEM_CALL = 1 << 7, // any, by its number
	SIGN_SUDDEN_END = 1 << 8,  // it can end without writing its records, as a child does
};

// What the logged functions, and the code without sleds that may have run, call for.
unsigned code_signs(const struct trace_fold *fold);

// A function that the log lacks, though another cannot have returned without calling it.
struct missing_call {
	uint64_t count; // of such functions; the rest is about the first
	const struct index *index;
	uint32_t caller, callee; // bodies
};

struct missing_call find_missing_calls(const struct trace_fold *fold);

// The program's `main`, or NONE.
uint32_t main_body(const struct index *index);
