#include "db/io/sha256.h"

#include <nettle/sha2.h>

struct sha256_state {
	struct sha256_ctx nettle;
};

struct sha256_state *sha256_begin(void)
{
	struct sha256_state *state = xmalloc(sizeof *state);
	sha256_init(&state->nettle);
	return state;
}

void sha256_add(struct sha256_state *state, const uint8_t *bytes, size_t size)
{
	sha256_update(&state->nettle, size, bytes);
}

void sha256_end(struct sha256_state *state, uint8_t digest[32])
{
	sha256_digest(&state->nettle, SHA256_DIGEST_SIZE, digest);
	free(state);
}
