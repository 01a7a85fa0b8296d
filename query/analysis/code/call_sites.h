// Questions to the static call graph. A host is a body that is not a cold part, and is the first
// of its fold; its calls include those of its cold parts.
#pragma once

#include "db/tables/index.h"

// The host that `body` belongs to.
uint32_t body_host(const struct index *index, uint32_t body);

// Its main body, or else the host of its first copy; NONE if it has no code.
uint32_t function_first_host(const struct index *index, uint32_t row);

// Replaces `parts` with `host` and its cold parts.
void host_parts(const struct index *index, uint32_t host, vec_u32 *parts);

// Appends all the calls and tail jumps of `host`.
void host_calls(const struct index *index, uint32_t host, vec_u32 *calls);

// Appends those in a copy's code, and so also those of the copies in it.
void copy_calls(const struct index *index, uint32_t copy, vec_u32 *calls);

// Whether its block ends with it, and leads nowhere. A tail jump is no such call.
bool call_never_returns(const struct index *index, uint32_t call);

// LLVM ends all the cleanups of a function in one such call, under the place of whatever precedes
// it.
bool call_resumes_unwinding(const struct index *index, uint32_t call);

// Appends the calls and tail jumps from `host` to `callee`.
void host_calls_to(const struct index *index, uint32_t host, uint32_t callee, vec_u32 *calls);

// Whether the listed calls are the only ways into `host`.
bool host_callers_known(const struct index *index, uint32_t host);

// False only for library functions that are known to run none of the program's code.
bool import_may_call_back(const char *import);

// gcc splits a function behind its first test, so as to inline that test alone. Whether `body` is
// the rest, or `copy` is the rest inlined back into the first part. Neither is a call in the
// source.
bool body_is_split_part(const struct index *index, uint32_t body);
bool copy_rejoins_split(const struct index *index, uint32_t copy);

// The first call of `body` at or after `offset`; else the row after its last.
uint32_t body_call_from(const struct index *index, uint32_t body, uint32_t offset);

// The last block of `body` that starts at or before `offset`, or NONE.
uint32_t body_block_before(const struct index *index, uint32_t body, uint32_t offset);

// Where gcc says that the copy begins, or NONE.
uint32_t copy_entry_offset(const struct index *index, uint32_t copy);

// gcc merges the equal parts that it split off two functions, and names one of them for both.
bool copy_is_borrowed_part(const struct index *index, uint32_t copy);

// The call whose instruction holds `address`, or NONE.
uint32_t call_at(const struct index *index, uint64_t address);

static inline uint64_t call_address(const struct index *index, uint32_t call)
{
	return index_facts(index)->code_base + index_call(index, call)->offset;
}

static inline uint32_t call_host(const struct index *index, uint32_t call)
{
	return body_host(index, index_call(index, call)->caller);
}

// Whether an entry of the body is no further call of its function: it is a piece of a coroutine or
// a parallel region, or a thunk or a deleting destructor that passes the call on.
bool body_repeats_call(const struct index *index, uint32_t body);
