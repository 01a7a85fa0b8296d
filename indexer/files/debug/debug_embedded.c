#include "indexer/files/debug/debug_embedded.h"

#include "db/base/limits.h"

#include <lzma.h>

static struct error *unpack(const struct elf_section *section, vec_u8 *bytes)
{
	SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, LIMIT_MINI_DEBUG_BYTES, 0);
	stream.next_in = section->bytes;
	stream.avail_in = section->header.sh_size;
	while (result == LZMA_OK && bytes->count < LIMIT_MINI_DEBUG_BYTES) {
		VEC_RESERVE(bytes, 1 << 16);
		stream.next_out = bytes->items + bytes->count;
		stream.avail_out = bytes->capacity - bytes->count;
		result = lzma_code(&stream, LZMA_FINISH);
		bytes->count = stream.total_out;
	}
	if (result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR)
		return error_new(ERR_INPUT, "it unpacks to more than %d MiB",
		                 LIMIT_MINI_DEBUG_BYTES >> 20);
	return result == LZMA_STREAM_END ? NULL : error_new(ERR_INPUT, "its xz data is damaged");
}

struct error *debug_embedded_open(const struct elf_file *binary, vec_u8 *bytes,
                                  struct elf_file *debug)
{
	const struct elf_section *section = elf_file_section(binary, ".gnu_debugdata");
	if (!section || !section->bytes)
		return NULL;
	TRY(unpack(section, bytes));
	return elf_file_open_memory(binary->path, bytes->items, bytes->count, true, debug);
}
