#include "db/tables/chunk.h"

#include <pthread.h>
#include <zstd.h>

enum { ZSTD_LEVEL = 1, LANES = 16, OMISSIBLE_PLANES = 64 };

static const uint8_t zeros[CHUNK_BYTES / 4 + LANES]; // the longest plane

// zstd's contexts cost more to make than a chunk does to unpack, so they are kept for reuse.
struct codec {
	struct codec *next;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	uint8_t planes[CHUNK_BYTES + LANES];
};

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static struct codec *idle_codecs;

static struct codec *codec_take(void)
{
	pthread_mutex_lock(&idle_lock);
	struct codec *codec = idle_codecs;
	if (codec)
		idle_codecs = codec->next;
	pthread_mutex_unlock(&idle_lock);
	return codec ? codec : xcalloc(1, sizeof *codec);
}

static void codec_return(struct codec *const *codec)
{
	pthread_mutex_lock(&idle_lock);
	(*codec)->next = idle_codecs;
	idle_codecs = *codec;
	pthread_mutex_unlock(&idle_lock);
}

uint8_t chunk_shift(const struct table_layout *layout)
{
	return (uint8_t)(31 - __builtin_clz((unsigned)CHUNK_BYTES / layout->record_size));
}

static bool is_delta(const struct table_layout *layout, size_t word)
{
	return word < 32 && layout->delta_words >> word & 1;
}

// Differences are zigzag-coded, so that a small step back has zero high bytes too.
static void split_word(const uint8_t *word, size_t stride, size_t count, bool delta,
                       uint8_t *planes)
{
	uint32_t previous = 0;
	for (size_t row = 0; row < count; row++) {
		uint32_t value;
		memcpy(&value, word + row * stride, sizeof value);
		uint32_t step = value - previous;
		previous = value;
		if (delta)
			value = step << 1 ^ -(step >> 31);
		planes[row] = (uint8_t)value;
		planes[count + row] = (uint8_t)(value >> 8);
		planes[2 * count + row] = (uint8_t)(value >> 16);
		planes[3 * count + row] = (uint8_t)(value >> 24);
	}
}

// Loops of a fixed length are what compilers vectorise at -O2. They read up to LANES bytes past
// a plane, for which the codec has room.
static void join_word(const uint8_t *const planes[4], size_t count, bool delta, uint8_t *word,
                      size_t stride)
{
	const uint8_t *first = planes[0], *second = planes[1], *third = planes[2], *top = planes[3];
	uint32_t sum = 0, values[LANES];
	for (size_t row = 0; row < count; row += LANES) {
		for (size_t i = 0; i < LANES; i++) {
			uint16_t low = (uint16_t)(first[row + i] | second[row + i] << 8);
			uint16_t high = (uint16_t)(third[row + i] | top[row + i] << 8);
			values[i] = low | (uint32_t)high << 16;
		}
		if (delta) {
			for (size_t i = 0; i < LANES; i++)
				values[i] = values[i] >> 1 ^ -(values[i] & 1);
#pragma GCC unroll 16
			for (size_t i = 0; i < LANES; i++)
				values[i] = sum += values[i];
		}
		if (count - row < LANES) {
			for (size_t i = 0; i < count - row; i++)
				memcpy(word + i * stride, &values[i], sizeof *values);
			return;
		}
#pragma GCC unroll 16
		for (size_t i = 0; i < LANES; i++, word += stride)
			memcpy(word, &values[i], sizeof *values);
	}
}

static bool is_omitted(uint64_t omitted, size_t plane)
{
	return plane < OMISSIBLE_PLANES && omitted >> plane & 1;
}

// Half of all planes are zeros, which zstd is slow to repeat. Closes the gaps that they leave.
static uint64_t omit_zero_planes(uint8_t *planes, size_t stride, size_t count, size_t *size)
{
	uint64_t omitted = 0;
	*size = 0;
	for (size_t plane = 0; plane < stride; plane++) {
		if (plane < OMISSIBLE_PLANES && !memcmp(planes + plane * count, zeros, count)) {
			omitted |= UINT64_C(1) << plane;
			continue;
		}
		memmove(planes + *size, planes + plane * count, count);
		*size += count;
	}
	return omitted;
}

static void compress(struct codec *codec, const void *bytes, size_t size, vec_u8 *packed)
{
	if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
		out_of_memory();
	size_t bound = ZSTD_compressBound(size);
	VEC_RESERVE(packed, bound);
	size_t written = ZSTD_compressCCtx(codec->compressor, packed->items + packed->count, bound,
	                                   bytes, size, ZSTD_LEVEL);
	if (ZSTD_isError(written))
		out_of_memory();
	packed->count += written;
}

static bool decompress(struct codec *codec, const uint8_t *packed, size_t packed_size, void *bytes,
                       size_t size)
{
	if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
		out_of_memory();
	return ZSTD_decompressDCtx(codec->decompressor, bytes, size, packed, packed_size) == size;
}

void chunk_pack(const struct table_layout *layout, const void *rows, size_t count, vec_u8 *packed)
{
	SCOPED(codec_return) struct codec *codec = codec_take();
	size_t stride = layout->record_size, size;
	if (stride == 1) {
		compress(codec, rows, count, packed);
		return;
	}
	for (size_t word = 0; word < stride / 4; word++)
		split_word((const uint8_t *)rows + 4 * word, stride, count, is_delta(layout, word),
		           codec->planes + 4 * word * count);
	uint64_t omitted = omit_zero_planes(codec->planes, stride, count, &size);
	VEC_APPEND(packed, (const uint8_t *)&omitted, sizeof omitted);
	compress(codec, codec->planes, size, packed);
}

bool chunk_unpack(const struct table_layout *layout, const uint8_t *packed, size_t size, void *rows,
                  size_t count)
{
	SCOPED(codec_return) struct codec *codec = codec_take();
	size_t stride = layout->record_size, kept = 0;
	uint64_t omitted;
	if (count * stride > CHUNK_BYTES)
		return false;
	if (stride == 1)
		return decompress(codec, packed, size, rows, count);
	if (size < sizeof omitted)
		return false;
	memcpy(&omitted, packed, sizeof omitted);
	for (size_t plane = 0; plane < stride; plane++)
		kept += !is_omitted(omitted, plane);
	if (!decompress(codec, packed + sizeof omitted, size - sizeof omitted, codec->planes,
	                kept * count))
		return false;
	for (size_t word = 0, next = 0; word < stride / 4; word++) {
		const uint8_t *planes[4];
		for (size_t i = 0; i < 4; i++)
			planes[i] = is_omitted(omitted, 4 * word + i)
			                    ? zeros
			                    : codec->planes + next++ * count;
		join_word(planes, count, is_delta(layout, word), (uint8_t *)rows + 4 * word,
		          stride);
	}
	return true;
}
