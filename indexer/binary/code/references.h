// Flags the bodies that code refers to other than by a listed call.
#pragma once

#include "indexer/binary/flow/listing.h"

// Replaces `addresses` with those that a function computes or reads from. On AArch64 some are
// extra, and those of data are listed only `with_data`.
void references_list(const struct code_map *map, const struct listing *listing, bool with_data,
                     vec_u64 *addresses);

// Flags the bodies that `addresses` name. Returns the code flags of the function that has them.
unsigned references_flag(const struct code_map *map, const vec_u64 *addresses, unsigned flag);

// For bytes that were not decoded: flags each body that they could call, however they are cut
// into instructions.
void references_flag_undecoded(const struct code_map *map, uint64_t address, uint64_t size);

// The same, for all the code that lies in no body.
void references_flag_gaps(const struct code_map *map);
