// Binds a recording's objects to the store's binaries, and turns its probes into a run.
#include "db/base/limits.h"
#include "db/io/path.h"
#include "db/records/old_runs.h"
#include "indexer/batch/binary_index.h"
#include "indexer/record/plan/wire.h"
#include "indexer/record/recording/recording.h"

static bool recognises(const uint8_t *head, size_t size)
{
	return size >= RECORDING_MAGIC_SIZE && !memcmp(head, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
}

static bool is_twin(const struct recorded_object *object, const struct binary_entry *stored)
{
	struct binary_entry recorded = { object->sha256, object->build_id, object->code_digest };
	return binaries_are_twins(&recorded, stored);
}

static bool is_still_at_its_path(struct store *store, const struct recorded_object *object)
{
	struct sha256 present;
	struct error *err = file_identify(store, object->path, &present);
	bool same = !err && !memcmp(&present, &object->sha256, sizeof present);
	error_free(err);
	return same;
}

// To the very binary if it is stored, else to a twin, else to the file where it was recorded.
static struct error *bind(struct store *store, const struct recorded_object *recorded,
                          struct run_object *object)
{
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	object->sha256 = recorded->sha256;
	TRY(store_get_binary(store, &recorded->sha256, &entry, &object->bound));
	if (object->bound)
		return NULL;
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(store, &catalog));
	VEC_EACH (stored, &catalog) {
		if (is_twin(recorded, stored)) {
			object->sha256 = stored->sha256;
			object->bound = true;
			return NULL;
		}
	}
	if (!is_still_at_its_path(store, recorded))
		return NULL;
	enum put_outcome outcome;
	TRY(binary_index(store, recorded->path, &(struct index_options){ 0 }, &object->sha256,
	                 &outcome));
	object->bound = !memcmp(&object->sha256, &recorded->sha256, sizeof object->sha256);
	return NULL;
}

// Addresses mean nothing in another build, so --force has no say.
static struct error *check_named_binary(struct ingest *ingest, const struct recording *recording)
{
	SCOPED(binary_entry_free) struct binary_entry named = { 0 };
	bool found;
	TRY(store_get_binary(ingest->store, ingest->options->binary, &named, &found));
	if (!found)
		return NULL;
	VEC_EACH (object, &recording->objects)
		if (is_twin(object, &named))
			return NULL;
	return error_hint(error_new(ERR_INPUT, "it was not recorded from this build of %s",
	                            binary_path(&named)),
	                  "A recording names its own binaries: index the build of %s that ran.",
	                  recording->objects.items[0].path);
}

static void add_probes(struct ingest *ingest, const struct recorded_object *recorded, uint32_t row)
{
	bool sleds = ingest->entry.kind == RUN_SLEDS;
	if (!sleds)
		VEC_RESERVE(&ingest->tables.watched, recorded->probes.count);
	VEC_EACH (probe, &recorded->probes) {
		uint64_t address = recorded->code_base + probe->offset;
		if (!sleds)
			VEC_PUSH(&ingest->tables.watched,
			         (struct watched){ address, row, probe->value });
		if (!probe->hit)
			continue;
		VEC_PUSH(&ingest->tables.sites,
		         (struct site){ .value = sleds ? probe->value : address,
		                        .object = row,
		                        .order = probe->rank ? probe->rank - 1 : NONE,
		                        .kind = sleds ? SITE_XRAY_ID : SITE_ADDRESS,
		                        .flags = SITE_ENTERED });
		ingest->entry.records++;
	}
}

static struct error *add_object(struct ingest *ingest, const struct recorded_object *recorded)
{
	struct run_entry *run = &ingest->entry;
	bool watched = recorded->flags & RECORDED_WATCHED;
	struct run_object object = {
		.name = arena_string(&run->arena, recorded->path),
		.number = NONE,
		.watch = !watched                 ? WATCH_NOTHING
		         : run->kind == RUN_SLEDS ? WATCH_SLEDS
		                                  : WATCH_ADDRESSES,
		.complete = watched && (recorded->flags & RECORDED_COMPLETE) &&
		            !ingest->options->partial,
		.system = recorded->flags & RECORDED_SYSTEM,
	};
	if (!ingest->options->unbound)
		TRY(bind(ingest->store, recorded, &object));
	if (!object.bound && !ingest->options->unbound) {
		char digits[SHA256_HEX_SIZE];
		hex_encode(recorded->sha256.bytes, SHA256_SIZE, digits);
		run_add_caveat(
		        run, CAVEAT_BINARY_NOT_INDEXED, false, 0,
		        "%s (sha256:%.12s) is not in the store; index that build and ingest again",
		        recorded->path, digits);
	}
	add_probes(ingest, recorded, (uint32_t)run->objects.count);
	VEC_PUSH(&run->objects, object);
	return NULL;
}

static struct error *need_a_binary(const struct ingest *ingest, const struct recorded_object *first)
{
	VEC_EACH (object, &ingest->entry.objects)
		if (object->bound || ingest->options->unbound)
			return NULL;
	char digits[SHA256_HEX_SIZE];
	hex_encode(first->sha256.bytes, SHA256_SIZE, digits);
	return error_hint(error_new(ERR_INPUT, "it records %s (sha256:%.12s), which is not indexed",
	                            first->path, digits),
	                  "Index that build with `sledmap index`, or give its path to --binary.");
}

static struct error *make_run(struct ingest *ingest, const struct recording *recording)
{
	struct run_entry *run = &ingest->entry;
	run->id = recording->id;
	run->kind = recording->kind;
	run->started_at = recording->started_ns;
	run->ended_at = recording->ended_ns;
	run->source = arena_string(&run->arena, recording->program);
	VEC_EACH (tag, &recording->tags)
		if (**tag)
			vec_string_insert(&run->tags, arena_string(&run->arena, *tag));
	VEC_EACH (caveat, &recording->caveats)
		run_copy_caveat(run, caveat);
	VEC_EACH (object, &recording->objects)
		TRY(add_object(ingest, object));
	return need_a_binary(ingest, &recording->objects.items[0]);
}

static struct error *read_recording(struct ingest *ingest)
{
	struct input *input = &ingest->input;
	TRY(wire_read_whole(input, "recording", LIMIT_RECORDING_BYTES));
	SCOPED(recording_free) struct recording recording = { 0 };
	TRY(recording_decode(input->data, input->available, &recording));
	if (ingest->options->binary)
		TRY(check_named_binary(ingest, &recording));

	TRY(make_run(ingest, &recording));
	// A run of version 1 is stored under the hash of its file, and holds the command's
	// arguments.
	ingest->has_id = recording.version > 1;
	if (recording.version == 1)
		run_entry_upgrade(&ingest->entry);
	return NULL;
}

struct error *recording_store(struct store *store, const struct recording *recording,
                              struct run_entry *stored)
{
	SCOPED(ingest_free) struct ingest ingest = { store, &(struct ingest_options){ 0 } };
	TRY(make_run(&ingest, recording));
	enum put_outcome outcome;
	TRY(ingest_store(&ingest, &outcome));
	*stored = ingest.entry;
	ingest.entry = (struct run_entry){ 0 };
	return NULL;
}

extern const struct run_format recording_format;
const struct run_format recording_format = { recognises, read_recording };
