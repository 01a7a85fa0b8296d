#include "query/output/profile/pprof.h"

#define ZLIB_CONST
#include <zlib.h>

// Field numbers, from profile.proto.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_LINE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, FLUSH_SIZE = 64 << 10 };

// The fields of a message may come in any order, so each string goes out when it is first used.
struct writer {
	struct output *output;
	z_stream gzip;
	struct text pending; // fields of the profile, not yet compressed
	struct text message, inner, string;
	struct map strings, mappings;
};

static void add_varint(struct text *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		text_add_char(out, (char)(value | 0x80));
	text_add_char(out, (char)value);
}

static void add_number(struct text *out, unsigned field, uint64_t value)
{
	add_varint(out, field << 3 | WIRE_NUMBER);
	add_varint(out, value);
}

// Moves `content` into a field of `out`.
static void add_nested(struct text *out, unsigned field, struct text *content)
{
	add_varint(out, field << 3 | WIRE_BYTES);
	add_varint(out, content->length);
	text_add_bytes(out, content->data, content->length);
	text_truncate(content, 0);
}

static void compress_pending(struct writer *writer, int flush)
{
	uint8_t block[16 << 10];
	writer->gzip.next_in = (const Bytef *)writer->pending.data;
	writer->gzip.avail_in = (uInt)writer->pending.length;
	do {
		writer->gzip.next_out = block;
		writer->gzip.avail_out = sizeof block;
		deflate(&writer->gzip, flush);
		output_write(writer->output, block, sizeof block - writer->gzip.avail_out);
	} while (!writer->gzip.avail_out);
	text_truncate(&writer->pending, 0);
}

static void end_message(struct writer *writer, unsigned field)
{
	add_nested(&writer->pending, field, &writer->message);
	if (writer->pending.length >= FLUSH_SIZE)
		compress_pending(writer, Z_NO_FLUSH);
}

// Strings must be UTF-8, and pprof prints them on a terminal as they are.
static uint32_t string_number(struct writer *writer, const char *string)
{
	string = string ? string : "";
	uint32_t fresh = (uint32_t)writer->strings.count;
	uint32_t number = map_intern(&writer->strings, hash_string(string), fresh);
	if (number == fresh) {
		text_add_visible(&writer->string, string, strlen(string));
		add_nested(&writer->pending, PROFILE_STRING, &writer->string);
	}
	return number;
}

static void add_string(struct writer *writer, unsigned field, const char *string)
{
	add_number(&writer->message, field, string_number(writer, string));
}

static void add_sample_type(struct writer *writer, const char *type, const char *unit)
{
	add_string(writer, VALUE_TYPE, type);
	add_string(writer, VALUE_UNIT, unit);
	end_message(writer, PROFILE_SAMPLE_TYPE);
}

static uint32_t mapping_id(struct writer *writer, const char *object)
{
	uint32_t fresh = (uint32_t)writer->mappings.count + 1;
	uint32_t id = map_intern(&writer->mappings, string_number(writer, object), fresh);
	if (id == fresh) {
		add_number(&writer->message, MAPPING_ID, id);
		add_string(writer, MAPPING_FILE, object);
		// Or pprof goes looking for the file, to name the frames itself.
		add_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
		end_message(writer, PROFILE_MAPPING);
	}
	return id;
}

// A function and its one location have the same id.
static void add_function(struct writer *writer, uint32_t id,
                         const struct profile_function *function, const struct filter *filter)
{
	SCOPED(text_free) struct text path = { 0 };
	uint32_t mapping = mapping_id(writer, function->object);
	add_number(&writer->message, FUNCTION_ID, id);
	add_string(writer, FUNCTION_NAME, function->name);
	add_string(writer, FUNCTION_SYMBOL, function->symbol);
	add_string(writer, FUNCTION_FILE,
	           filter_map_path(filter, profile_function_path(function), &path));
	add_number(&writer->message, FUNCTION_LINE, profile_function_line(function));
	end_message(writer, PROFILE_FUNCTION);

	add_number(&writer->message, LOCATION_ID, id);
	add_number(&writer->message, LOCATION_MAPPING, mapping);
	add_number(&writer->inner, LINE_FUNCTION, id);
	add_number(&writer->inner, LINE_NUMBER, profile_function_line(function));
	add_nested(&writer->message, LOCATION_LINE, &writer->inner);
	end_message(writer, PROFILE_LOCATION);
}

static void add_sample(struct writer *writer, const call_paths *paths, uint32_t row)
{
	for (uint32_t frame = row; frame != NONE; frame = paths->items[frame].parent)
		add_varint(&writer->inner, paths->items[frame].function + 1);
	add_nested(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	add_varint(&writer->inner, paths->items[row].count);
	add_varint(&writer->inner, paths->items[row].self);
	add_nested(&writer->message, SAMPLE_VALUES, &writer->inner);
	end_message(writer, PROFILE_SAMPLE);
}

static void writer_free(struct writer *writer)
{
	deflateEnd(&writer->gzip);
	text_free(&writer->pending);
	text_free(&writer->message);
	text_free(&writer->inner);
	text_free(&writer->string);
	map_free(&writer->strings);
	map_free(&writer->mappings);
}

void pprof_write(struct output *output, const struct profile *profile, const call_paths *paths,
                 const struct filter *filter)
{
	SCOPED(writer_free) struct writer writer = { .output = output };
	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
	                 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	string_number(&writer, ""); // must be the first

	const struct profile_measure *measure = &profile->measure;
	add_sample_type(&writer, measure->traced ? "calls" : "samples", "count");
	add_sample_type(&writer, measure->traced || !measure->name ? "time" : measure->name,
	                measure->is_time ? "nanoseconds" : "count");
	// pprof takes the first mapping for the program.
	if (profile->selection->subjects.count)
		mapping_id(&writer, binary_name(profile->selection->subjects.items->entry));

	SCOPED(free_pointer) bool *written = xcalloc(profile->functions.count + 1, sizeof *written);
	for (uint32_t row = 0; row < paths->count; row++) {
		const struct call_path *path = &paths->items[row];
		if (!written[path->function])
			add_function(&writer, path->function + 1,
			             &profile->functions.items[path->function], filter);
		written[path->function] = true;
		if (path->count || path->self)
			add_sample(&writer, paths, row);
	}
	compress_pending(&writer, Z_FINISH);
}
