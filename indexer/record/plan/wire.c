#include "indexer/record/plan/wire.h"

#include "db/base/hash.h"

enum { CHECKSUM_SIZE = 8 };

void wire_put_uleb(struct text *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		wire_put(out, value | 0x80, 1);
	wire_put(out, value, 1);
}

void wire_take_bytes(struct cursor *cursor, void *to, size_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	if (bytes)
		memcpy(to, bytes, size);
}

void wire_put_identity(struct text *out, const struct sha256 *sha256, const struct build_id *id,
                       uint64_t code_digest)
{
	text_add_bytes(out, sha256->bytes, SHA256_SIZE);
	wire_put(out, id->size, 1);
	text_add_bytes(out, id->bytes, id->size);
	wire_put(out, code_digest, 8);
}

void wire_take_identity(struct cursor *cursor, struct sha256 *sha256, struct build_id *id,
                        uint64_t *code_digest)
{
	wire_take_bytes(cursor, sha256->bytes, SHA256_SIZE);
	id->size = cursor_u8(cursor);
	cursor->overrun |= id->size > sizeof id->bytes;
	wire_take_bytes(cursor, id->bytes, id->size);
	*code_digest = cursor_u64(cursor);
}

void wire_seal(struct text *out)
{
	wire_put(out, hash_bytes(out->data, out->length), CHECKSUM_SIZE);
}

struct cursor wire_content(const uint8_t *bytes, size_t size)
{
	return cursor_over(bytes, size - LESSER(size, (size_t)CHECKSUM_SIZE));
}

bool wire_is_sealed(const uint8_t *bytes, size_t size)
{
	size_t content = wire_content(bytes, size).size;
	struct cursor trailer = cursor_over(bytes + content, size - content);
	return content && cursor_u64(&trailer) == hash_bytes(bytes, content);
}

struct error *wire_read_whole(struct input *input, const char *what, size_t limit)
{
	while (!input->ended && input->available < limit)
		TRY(input_fill(input, 2 * input->available + 1));
	if (!input->ended || input->available > limit)
		return error_new(ERR_INPUT, "the %s is over the limit of %zu MiB", what,
		                 limit >> 20);
	return NULL;
}
