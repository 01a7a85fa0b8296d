// SHA-256, by Nettle.
#pragma once

#include "db/base/memory.h"

struct sha256_state;

ALLOCATES struct sha256_state *sha256_begin(void);
void sha256_add(struct sha256_state *state, const uint8_t *bytes, size_t size);

// Frees `state`.
void sha256_end(struct sha256_state *state, uint8_t digest[32]);
