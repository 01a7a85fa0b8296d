#include "db/io/decompressor.h"

#include "db/base/limits.h"
#include "db/base/memory.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

struct decompressor {
	ZSTD_DStream *zstd; // NULL for gzip
	z_stream gzip;
	bool at_end;
	uint64_t taken, given;
};

struct decompressor *decompressor_for(const uint8_t *head, size_t size)
{
	struct cursor cursor = cursor_over(head, size);
	uint32_t magic = cursor_u32(&cursor);
	bool is_gzip = (magic & 0xffffff) == 0x088b1f;
	// pzstd begins with a skippable frame.
	bool is_zstd = magic == ZSTD_MAGICNUMBER ||
	               (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
	if (!is_gzip && !is_zstd)
		return NULL;
	struct decompressor *decompressor = xcalloc(1, sizeof *decompressor);
	if (is_zstd)
		decompressor->zstd = ZSTD_createDStream();
	if (is_zstd ? !decompressor->zstd
	            : inflateInit2(&decompressor->gzip, 16 + MAX_WBITS) != Z_OK)
		out_of_memory();
	return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->zstd)
		ZSTD_freeDStream(decompressor->zstd);
	else
		inflateEnd(&decompressor->gzip);
	free(decompressor);
}

static struct error *undecodable(const char *format, const char *cause)
{
	return error_hint(
	        error_new(ERR_INPUT, "cannot decompress the %s stream: %s", format, cause),
	        "copy the file again, or decompress it with `%s -d` first", format);
}

static struct error *run_zstd(struct decompressor *decompressor, struct cursor *packed,
                              ZSTD_outBuffer *out)
{
	ZSTD_inBuffer in = { packed->data, packed->size, packed->position };
	size_t result = ZSTD_decompressStream(decompressor->zstd, out, &in);
	if (ZSTD_isError(result))
		return undecodable("zstd", ZSTD_getErrorName(result));
	packed->position = in.pos;
	decompressor->at_end = !result;
	return NULL;
}

static struct error *run_gzip(struct decompressor *decompressor, struct cursor *packed,
                              ZSTD_outBuffer *out)
{
	z_stream *stream = &decompressor->gzip;
	if (decompressor->at_end) {
		// Block devices and archives pad a stream with zeros, which gzip passes over too.
		while (cursor_left(packed) && !packed->data[packed->position])
			packed->position++;
		if (!cursor_left(packed))
			return NULL;
		inflateReset(stream);
	}
	stream->next_in = packed->data + packed->position;
	stream->avail_in = (uInt)cursor_left(packed);
	stream->next_out = out->dst;
	stream->avail_out = (uInt)out->size;
	int result = inflate(stream, Z_NO_FLUSH);
	if (result == Z_MEM_ERROR)
		out_of_memory();
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		return undecodable("gzip", stream->msg ? stream->msg : zError(result));
	packed->position = packed->size - stream->avail_in;
	out->pos = out->size - stream->avail_out;
	decompressor->at_end = result == Z_STREAM_END;
	return NULL;
}

struct error *decompressor_run(struct decompressor *decompressor, struct cursor *packed,
                               uint8_t *bytes, size_t room, size_t *count)
{
	*count = 0;
	if (decompressor->at_end && !cursor_left(packed))
		return NULL;
	size_t start = packed->position;
	ZSTD_outBuffer out = { .size = room };
	out.dst = bytes;
	TRY(decompressor->zstd ? run_zstd(decompressor, packed, &out)
	                       : run_gzip(decompressor, packed, &out));
	*count = out.pos;
	decompressor->taken += packed->position - start;
	decompressor->given += out.pos;
	if (decompressor->given >
	    LIMIT_EXPANSION_ALLOWANCE_BYTES + decompressor->taken * LIMIT_EXPANSION)
		return error_hint(error_new(ERR_INPUT, "it decompresses to over %d times its size",
		                            LIMIT_EXPANSION),
		                  "if that is right, decompress it first");
	return NULL;
}

bool decompressor_at_end(const struct decompressor *decompressor)
{
	return decompressor->at_end;
}
