// All the bodies that some code may lead to: by calls, through pointers, or by way of a library
// that calls back. Where the index cannot tell, a body is in.
#pragma once

#include "db/base/bitmap.h"
#include "db/tables/index.h"

struct call_closure {
	const struct index *index;
	struct bitmap bodies;
	bool has_pointers; // it holds all that pointers and other binaries can call
	// The code is known to have returned, so it called nothing that never does, unless it also
	// catches exceptions.
	bool returned;
	vec_u32 waiting, deeper, fatal;
};

struct call_closure call_closure_new(const struct index *index);
void call_closure_free(struct call_closure *closure);

void call_closure_add(struct call_closure *closure, uint32_t body);
void call_closure_add_pointers(struct call_closure *closure);

// Adds what the bodies lead to, down to `levels` nested calls of functions with sleds; NONE is no
// limit.
void call_closure_follow(struct call_closure *closure, uint32_t levels);

// Start-up code or a runtime that came without debug info or sleds.
bool body_is_runtime(const struct index *index, const struct body *body);

// Whether code calls it where an exception, a panic or a longjmp ends.
bool symbol_catches(const char *symbol);
