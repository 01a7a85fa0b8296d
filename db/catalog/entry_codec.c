#include "db/catalog/entry_codec.h"

#include "db/io/cursor.h"
#include "db/records/old_runs.h"

static void put_number(vec_u8 *value, uint64_t number, size_t width)
{
	VEC_APPEND(value, &number, width);
}

static void put_string(vec_u8 *value, const char *string)
{
	string = string ? string : "";
	VEC_APPEND(value, string, strlen(string) + 1);
}

static void put_strings(vec_u8 *value, const vec_string *strings)
{
	put_number(value, strings->count, 4);
	VEC_EACH (string, strings)
		put_string(value, *string);
}

static void take_bytes(struct cursor *cursor, uint8_t *bytes, size_t size)
{
	const uint8_t *source = cursor_bytes(cursor, size);
	if (source)
		memcpy(bytes, source, size);
}

// A number that must not pass `highest`.
static uint8_t take_choice(struct cursor *cursor, unsigned highest)
{
	uint8_t choice = cursor_u8(cursor);
	cursor->overrun |= choice > highest;
	return cursor->overrun ? 0 : choice;
}

static const char *take_string(struct cursor *cursor, struct arena *arena)
{
	return arena_string(arena, cursor_string(cursor));
}

static void take_strings(struct cursor *cursor, struct arena *arena, vec_string *strings)
{
	uint32_t left = cursor_u32(cursor);
	if (left && left <= cursor_left(cursor)) // exactly, since every query lists every binary
		*strings = (vec_string){ xmalloc_array(left, sizeof *strings->items), 0, left };
	for (; left && !cursor->overrun; left--)
		VEC_PUSH(strings, take_string(cursor, arena));
}

void binary_encode(const struct stored_binary *binary, vec_u8 *value)
{
	const struct binary_entry *entry = &binary->entry;
	put_number(value, binary->manifest_checksum, 8);
	put_number(value, binary->runs.count, 8);
	put_number(value, binary->runs.digest, 8);
	put_number(value, entry->code_digest, 8);
	put_number(value, entry->file_size, 8);
	put_number(value, (uint64_t)entry->indexed_at, 8);
	put_number(value, entry->flags, 4);
	put_number(value, entry->functions, 4);
	put_number(value, entry->instrumented, 4);
	put_number(value, entry->sleds, 4);
	put_number(value, entry->debug_level, 1);
	put_number(value, entry->build_id.size, 1);
	VEC_APPEND(value, entry->build_id.bytes, entry->build_id.size);
	put_string(value, entry->arch);
	put_strings(value, &entry->paths);
	put_strings(value, &entry->tags);
	put_number(value, entry->analysis, 4);
	if (entry->tagged_paths.count)
		put_strings(value, &entry->tagged_paths);
}

bool binary_decode(const uint8_t *value, size_t size, struct stored_binary *binary)
{
	struct cursor cursor = cursor_over(value, size);
	struct binary_entry *entry = &binary->entry;
	binary->manifest_checksum = cursor_u64(&cursor);
	binary->runs.count = cursor_u64(&cursor);
	binary->runs.digest = cursor_u64(&cursor);
	entry->code_digest = cursor_u64(&cursor);
	entry->file_size = cursor_u64(&cursor);
	entry->indexed_at = (int64_t)cursor_u64(&cursor);
	entry->flags = cursor_u32(&cursor);
	entry->functions = cursor_u32(&cursor);
	entry->instrumented = cursor_u32(&cursor);
	entry->sleds = cursor_u32(&cursor);
	entry->debug_level = take_choice(&cursor, DEBUG_FULL);
	entry->build_id.size = take_choice(&cursor, sizeof entry->build_id.bytes);
	take_bytes(&cursor, entry->build_id.bytes, entry->build_id.size);
	arena_reserve(&entry->arena, cursor_left(&cursor));
	entry->arch = take_string(&cursor, &entry->arena);
	take_strings(&cursor, &entry->arena, &entry->paths);
	take_strings(&cursor, &entry->arena, &entry->tags);
	if (cursor_left(&cursor)) // format 1 ends here
		entry->analysis = cursor_u32(&cursor);
	if (cursor_left(&cursor))
		take_strings(&cursor, &entry->arena, &entry->tagged_paths);
	return !cursor.overrun && !cursor_left(&cursor);
}

static void put_object(vec_u8 *value, const struct run_object *object)
{
	VEC_APPEND(value, (object->bound ? object->sha256 : (struct sha256){ 0 }).bytes,
	           SHA256_SIZE);
	put_number(value, object->number, 4);
	put_number(value, object->bound, 1);
	put_number(value, object->watch, 1);
	put_number(value, object->complete, 1);
	put_number(value, object->system, 1);
	put_string(value, object->name);
}

static struct run_object take_object(struct cursor *cursor, struct arena *arena)
{
	struct run_object object = { 0 };
	take_bytes(cursor, object.sha256.bytes, SHA256_SIZE);
	object.number = cursor_u32(cursor);
	object.bound = take_choice(cursor, true);
	object.watch = take_choice(cursor, WATCH_ADDRESSES);
	object.complete = take_choice(cursor, true);
	object.system = take_choice(cursor, true);
	object.name = take_string(cursor, arena);
	return object;
}

static void put_caveat(vec_u8 *value, const struct caveat *caveat)
{
	put_number(value, caveat->count, 8);
	put_number(value, caveat->hides_calls, 1);
	put_string(value, caveat->code);
	put_string(value, caveat->text);
}

static struct caveat take_caveat(struct cursor *cursor, struct arena *arena)
{
	struct caveat caveat = { .count = cursor_u64(cursor) };
	caveat.hides_calls = take_choice(cursor, true);
	caveat.code = take_string(cursor, arena);
	caveat.text = take_string(cursor, arena);
	return caveat;
}

static void put_measure(vec_u8 *value, const struct measure *measure)
{
	put_number(value, measure->samples, 8);
	put_number(value, measure->weight, 8);
	put_number(value, measure->is_time, 1);
	put_string(value, measure->name);
}

static struct measure take_measure(struct cursor *cursor, struct arena *arena)
{
	struct measure measure = { .samples = cursor_u64(cursor) };
	measure.weight = cursor_u64(cursor);
	measure.is_time = take_choice(cursor, true);
	measure.name = take_string(cursor, arena);
	return measure;
}

void run_encode(const struct stored_run *run, vec_u8 *value)
{
	const struct run_entry *entry = &run->entry;
	put_number(value, run->manifest_checksum, 8);
	put_number(value, (uint64_t)entry->ingested_at, 8);
	put_number(value, entry->records, 8);
	put_number(value, entry->events, 8);
	put_number(value, entry->ticks_per_second, 8);
	put_number(value, entry->format_version, 4);
	put_number(value, entry->format_flags, 4);
	put_number(value, entry->threads, 4);
	put_number(value, entry->kind, 1);
	put_number(value, entry->truncated, 1);
	put_string(value, entry->source);
	put_strings(value, &entry->tags);
	put_number(value, entry->objects.count, 4);
	VEC_EACH (object, &entry->objects)
		put_object(value, object);
	put_number(value, entry->caveats.count, 4);
	VEC_EACH (caveat, &entry->caveats)
		put_caveat(value, caveat);
	put_number(value, entry->measures.count, 4);
	VEC_EACH (measure, &entry->measures)
		put_measure(value, measure);
	put_number(value, entry->analysis, 4);
	put_number(value, (uint64_t)entry->started_at, 8);
	put_number(value, (uint64_t)entry->ended_at, 8);
	put_number(value, (uint64_t)entry->command_at, 8);
}

bool run_decode(const uint8_t *value, size_t size, struct stored_run *run)
{
	struct cursor cursor = cursor_over(value, size);
	struct run_entry *entry = &run->entry;
	run->manifest_checksum = cursor_u64(&cursor);
	entry->ingested_at = (int64_t)cursor_u64(&cursor);
	entry->records = cursor_u64(&cursor);
	entry->events = cursor_u64(&cursor);
	entry->ticks_per_second = cursor_u64(&cursor);
	entry->format_version = cursor_u32(&cursor);
	entry->format_flags = cursor_u32(&cursor);
	entry->threads = cursor_u32(&cursor);
	entry->kind = take_choice(&cursor, RUN_SLEDS);
	entry->truncated = take_choice(&cursor, true);
	arena_reserve(&entry->arena, cursor_left(&cursor));
	entry->source = take_string(&cursor, &entry->arena);
	take_strings(&cursor, &entry->arena, &entry->tags);
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--)
		VEC_PUSH(&entry->objects, take_object(&cursor, &entry->arena));
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--)
		VEC_PUSH(&entry->caveats, take_caveat(&cursor, &entry->arena));
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--)
		VEC_PUSH(&entry->measures, take_measure(&cursor, &entry->arena));
	if (cursor_left(&cursor)) { // format 1 ends here
		entry->analysis = cursor_u32(&cursor);
		entry->started_at = (int64_t)cursor_u64(&cursor);
		entry->ended_at = (int64_t)cursor_u64(&cursor);
		entry->command_at = (int64_t)cursor_u64(&cursor);
	}
	if (!entry->analysis && !cursor.overrun)
		run_entry_upgrade(entry);
	return !cursor.overrun && !cursor_left(&cursor);
}
