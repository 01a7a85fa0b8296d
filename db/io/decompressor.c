#include "db/io/decompressor.h"

#include "db/base/limits.h"
#include "db/base/memory.h"
#include "db/system/workers.h"

#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

struct decompressor {
	enum { GZIP, ZSTD, XZ } method;
	z_stream gzip;
	ZSTD_DStream *zstd;
	lzma_stream xz;
	bool at_end;
	uint64_t taken, given;
};

// xz is slow, and large packages are cut into blocks so that it can be undone on several threads.
static bool start_xz(lzma_stream *stream)
{
#if LZMA_VERSION >= 50040002
	enum { BLOCK_BUFFER_BYTES = 256 << 20 };
	lzma_mt options = { .threads = workers_limit(),
		            .memlimit_threading = BLOCK_BUFFER_BYTES,
		            .memlimit_stop = UINT64_MAX };
	if (options.threads > 1)
		return lzma_stream_decoder_mt(stream, &options) == LZMA_OK;
#endif
	return lzma_stream_decoder(stream, UINT64_MAX, 0) == LZMA_OK;
}

struct decompressor *decompressor_for(const uint8_t *head, size_t size)
{
	struct cursor cursor = cursor_over(head, size);
	uint32_t magic = cursor_u32(&cursor);
	bool is_gzip = (magic & 0xffffff) == 0x088b1f;
	// pzstd begins with a skippable frame.
	bool is_zstd = magic == ZSTD_MAGICNUMBER ||
	               (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
	bool is_xz = magic == 0x587a37fd;
	if (!is_gzip && !is_zstd && !is_xz)
		return NULL;
	struct decompressor *decompressor = xcalloc(1, sizeof *decompressor);
	decompressor->method = is_gzip ? GZIP : is_zstd ? ZSTD : XZ;
	if (is_zstd)
		decompressor->zstd = ZSTD_createDStream();
	bool started = is_gzip   ? inflateInit2(&decompressor->gzip, 16 + MAX_WBITS) == Z_OK
	               : is_zstd ? decompressor->zstd != NULL
	                         : start_xz(&decompressor->xz);
	if (!started)
		out_of_memory();
	return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->method == GZIP)
		inflateEnd(&decompressor->gzip);
	ZSTD_freeDStream(decompressor->zstd);
	lzma_end(&decompressor->xz);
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

// Block devices and archives pad a stream with zeros. Returns whether another stream follows them.
static bool skip_padding(struct cursor *packed)
{
	while (cursor_left(packed) && !packed->data[packed->position])
		packed->position++;
	return cursor_left(packed);
}

static struct error *run_xz(struct decompressor *decompressor, struct cursor *packed,
                            ZSTD_outBuffer *out)
{
	lzma_stream *stream = &decompressor->xz;
	if (decompressor->at_end) {
		if (!skip_padding(packed))
			return NULL;
		if (!start_xz(stream))
			out_of_memory();
	}
	stream->next_in = packed->data + packed->position;
	stream->avail_in = cursor_left(packed);
	stream->next_out = out->dst;
	stream->avail_out = out->size;
	lzma_ret result = lzma_code(stream, LZMA_RUN);
	if (result == LZMA_MEM_ERROR)
		out_of_memory();
	if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
		return undecodable("xz", "its data is damaged");
	packed->position = packed->size - stream->avail_in;
	out->pos = out->size - stream->avail_out;
	decompressor->at_end = result == LZMA_STREAM_END;
	return NULL;
}

static struct error *run_gzip(struct decompressor *decompressor, struct cursor *packed,
                              ZSTD_outBuffer *out)
{
	z_stream *stream = &decompressor->gzip;
	if (decompressor->at_end) {
		if (!skip_padding(packed))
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
	TRY(decompressor->method == GZIP   ? run_gzip(decompressor, packed, &out)
	    : decompressor->method == ZSTD ? run_zstd(decompressor, packed, &out)
	                                   : run_xz(decompressor, packed, &out));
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
