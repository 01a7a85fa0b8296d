#include "db/io/sha256.h"

#ifdef SLEDMAP_OPENSSL

// These calls are deprecated in favour of EVP, which links in the whole library and takes
// milliseconds to start.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

typedef SHA256_CTX library_state;
#define LIBRARY_BEGIN(state) SHA256_Init(state)
#define LIBRARY_ADD(state, bytes, size) SHA256_Update(state, bytes, size)
#define LIBRARY_END(state, digest) SHA256_Final(digest, state)

#else

#include <nettle/sha2.h>

typedef struct sha256_ctx library_state;
#define LIBRARY_BEGIN(state) sha256_init(state)
#define LIBRARY_ADD(state, bytes, size) sha256_update(state, size, bytes)
#define LIBRARY_END(state, digest) sha256_digest(state, SHA256_DIGEST_SIZE, digest)

#endif

struct sha256_state {
	library_state library;
};

struct sha256_state *sha256_begin(void)
{
	struct sha256_state *state = xmalloc(sizeof *state);
	LIBRARY_BEGIN(&state->library);
	return state;
}

void sha256_add(struct sha256_state *state, const uint8_t *bytes, size_t size)
{
	LIBRARY_ADD(&state->library, bytes, size);
}

void sha256_end(struct sha256_state *state, uint8_t digest[32])
{
	LIBRARY_END(&state->library, digest);
	free(state);
}
