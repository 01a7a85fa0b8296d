#include "indexer/record/recording/recording.h"

#include "indexer/record/plan/wire.h"

enum { KIND_PROBE = 0, KIND_SLEDS = 1 };

static void put_string(struct text *out, const char *string)
{
	text_add_bytes(out, string, strlen(string) + 1);
}

static void put_object(struct text *out, const struct recorded_object *object)
{
	wire_put_identity(out, &object->sha256, &object->build_id, object->code_digest);
	put_string(out, object->path);
	wire_put(out, object->flags, 4);
	wire_put(out, object->code_base, 8);
	wire_put(out, object->probes.count, 4);
	uint32_t previous = 0;
	VEC_EACH (probe, &object->probes) {
		wire_put_uleb(out, probe->offset - previous);
		wire_put_uleb(out, (uint64_t)probe->value << 1 | probe->hit);
		if (probe->hit)
			wire_put_uleb(out, probe->rank);
		previous = probe->offset;
	}
}

void recording_encode(const struct recording *recording, struct text *out)
{
	text_add(out, RECORDING_MAGIC);
	wire_put(out, RECORDING_VERSION, 4);
	wire_put(out, recording->kind == RUN_SLEDS ? KIND_SLEDS : KIND_PROBE, 4);
	text_add_bytes(out, recording->id.bytes, RUN_ID_SIZE);
	put_string(out, recording->program);
	wire_put(out, (uint64_t)recording->started_ns, 8);
	wire_put(out, (uint64_t)recording->ended_ns, 8);
	wire_put(out, recording->tags.count, 4);
	VEC_EACH (tag, &recording->tags)
		put_string(out, *tag);
	wire_put(out, recording->caveats.count, 4);
	VEC_EACH (caveat, &recording->caveats) {
		put_string(out, caveat->code);
		put_string(out, caveat->text);
		wire_put(out, caveat->count, 8);
		wire_put(out, caveat->hides_calls, 1);
	}
	wire_put(out, recording->objects.count, 4);
	VEC_EACH (object, &recording->objects)
		put_object(out, object);
	wire_seal(out);
}

static void take_probes(struct cursor *cursor, struct recorded_object *object)
{
	uint64_t offset = 0;
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		uint64_t step = cursor_uleb(cursor), value = cursor_uleb(cursor);
		offset += LESSER(step, UINT32_MAX);
		if ((!step && object->probes.count) || offset >= UINT32_MAX || value < 2 ||
		    value >> 1 > UINT32_MAX)
			cursor->overrun = true;
		uint32_t rank = value & 1 ? (uint32_t)cursor_uleb(cursor) : 0;
		VEC_PUSH(&object->probes,
		         (struct recorded_probe){ (uint32_t)offset, (uint32_t)(value >> 1), rank,
		                                  value & 1 });
	}
}

static void take_object(struct cursor *cursor, struct recorded_object *object)
{
	wire_take_identity(cursor, &object->sha256, &object->build_id, &object->code_digest);
	object->path = cursor_string(cursor);
	object->flags = cursor_u32(cursor);
	object->code_base = cursor_u64(cursor);
	cursor->overrun |= object->code_base > INT64_MAX;
	take_probes(cursor, object);
}

// A changed bit would turn a function that ran into one that never did, so nothing is salvaged.
static struct error *damaged(const char *how)
{
	return error_hint(error_new(ERR_INPUT, "the recording is %s", how),
	                  "Copy it again, or record again.");
}

struct error *recording_decode(const uint8_t *bytes, size_t size, struct recording *recording)
{
	struct cursor cursor = wire_content(bytes, size);
	cursor_skip(&cursor, RECORDING_MAGIC_SIZE);
	uint32_t version = cursor_u32(&cursor), kind = cursor_u32(&cursor);
	if (!cursor.overrun && (!version || version > RECORDING_VERSION))
		return error_hint(error_new(ERR_INPUT, "the recording has format %u, not 1 to %d",
		                            version, RECORDING_VERSION),
		                  "Ingest it with the release of sledmap that made it.");
	if (cursor.overrun || !wire_is_sealed(bytes, size))
		return damaged("cut short or damaged: its checksum does not match");

	recording->kind = kind == KIND_SLEDS ? RUN_SLEDS : RUN_PROBE;
	recording->version = version;
	wire_take_bytes(&cursor, recording->id.bytes, RUN_ID_SIZE);
	recording->program = cursor_string(&cursor);
	if (version > 1) {
		recording->started_ns = (int64_t)cursor_u64(&cursor);
		recording->ended_ns = (int64_t)cursor_u64(&cursor);
		for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--)
			VEC_PUSH(&recording->tags, cursor_string(&cursor));
	}
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--) {
		struct caveat caveat = { .code = cursor_string(&cursor) };
		caveat.text = cursor_string(&cursor);
		caveat.count = cursor_u64(&cursor);
		caveat.hides_calls = version == 1 || cursor_u8(&cursor);
		VEC_PUSH(&recording->caveats, caveat);
	}
	for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--) {
		VEC_PUSH(&recording->objects, (struct recorded_object){ 0 });
		take_object(&cursor, &VEC_LAST(&recording->objects));
	}
	if (cursor.overrun || cursor_left(&cursor) || kind > KIND_SLEDS ||
	    !recording->objects.count)
		return damaged("malformed");
	return NULL;
}

void recording_free(struct recording *recording)
{
	VEC_EACH (object, &recording->objects)
		vec_free(&object->probes);
	vec_free(&recording->objects);
	vec_free(&recording->caveats);
	vec_free(&recording->tags);
}
