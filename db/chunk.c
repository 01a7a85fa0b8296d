#include "db/chunk.h"

#include <pthread.h>
#include <zstd.h>

enum { ZSTD_LEVEL = 1, LANES = 16 };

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
// the planes, for which the codec has room.
static void join_word(const uint8_t *planes, size_t count, bool delta, uint8_t *word, size_t stride)
{
	uint32_t sum = 0, values[LANES];
	for (size_t first = 0; first < count; first += LANES) {
		const uint8_t *bytes = planes + first;
		for (size_t i = 0; i < LANES; i++) {
			uint16_t low = (uint16_t)(bytes[i] | bytes[count + i] << 8);
			uint16_t high =
			        (uint16_t)(bytes[2 * count + i] | bytes[3 * count + i] << 8);
			values[i] = low | (uint32_t)high << 16;
		}
		size_t rows = LESSER(count - first, (size_t)LANES);
		if (!delta) {
			for (size_t i = 0; i < rows; i++, word += stride)
				memcpy(word, &values[i], sizeof *values);
			continue;
		}
		for (size_t i = 0; i < LANES; i++)
			values[i] = values[i] >> 1 ^ -(values[i] & 1);
		for (size_t i = 0; i < rows; i++, word += stride) {
			sum += values[i];
			memcpy(word, &sum, sizeof sum);
		}
	}
}

void chunk_pack(const struct table_layout *layout, const void *rows, size_t count, vec_u8 *packed)
{
	SCOPED(codec_return) struct codec *codec = codec_take();
	if (!codec->compressor && !(codec->compressor = ZSTD_createCCtx()))
		out_of_memory();
	size_t stride = layout->record_size, bound = ZSTD_compressBound(count * stride);
	for (size_t word = 0; word < stride / 4; word++)
		split_word((const uint8_t *)rows + 4 * word, stride, count, is_delta(layout, word),
		           codec->planes + 4 * word * count);
	VEC_RESERVE(packed, bound);
	size_t size =
	        ZSTD_compressCCtx(codec->compressor, packed->items + packed->count, bound,
	                          stride == 1 ? rows : codec->planes, count * stride, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		out_of_memory();
	packed->count += size;
}

bool chunk_unpack(const struct table_layout *layout, const uint8_t *packed, size_t size, void *rows,
                  size_t count)
{
	SCOPED(codec_return) struct codec *codec = codec_take();
	if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
		out_of_memory();
	size_t stride = layout->record_size;
	if (count * stride > CHUNK_BYTES ||
	    ZSTD_decompressDCtx(codec->decompressor, stride == 1 ? rows : codec->planes,
	                        count * stride, packed, size) != count * stride)
		return false;
	for (size_t word = 0; word < stride / 4; word++)
		join_word(codec->planes + 4 * word * count, count, is_delta(layout, word),
		          (uint8_t *)rows + 4 * word, stride);
	return true;
}
