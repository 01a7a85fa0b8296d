// Flags the bodies that code refers to other than by a listed call.
#pragma once

#include "indexer/code/listing.h"

// For a decoded function. Returns the code flags that its references give it.
unsigned references_flag(const struct code_map *map, const struct listing *listing);

// For bytes that were not decoded: flags each body that they could call, however they are cut
// into instructions.
void references_flag_undecoded(const struct code_map *map, uint64_t address, uint64_t size);

// The same, for all the code that lies in no body.
void references_flag_gaps(const struct code_map *map);
