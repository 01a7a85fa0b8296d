// Makes a recording from the states of probes, and saves it.
#include "db/io/path.h"
#include "db/system/clock.h"
#include "indexer/record/recording/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

struct recording recording_begin(enum run_kind kind, const char *program)
{
	struct recording recording = { RECORDING_VERSION, kind, .program = program };
	if (getentropy(recording.id.bytes, RUN_ID_SIZE) != 0)
		error_exit(
		        error_errno(ERR_SYSTEM, "cannot get random bytes to name the recording"));
	recording.started_ns = recording.ended_ns = clock_now();
	return recording;
}

// Silent stretches that touch become one, since every query reads them.
static void add_probe(struct recorded_object *object, struct recorded_probe probe, bool is_stretch)
{
	if (object->probes.count) {
		struct recorded_probe *last = &VEC_LAST(&object->probes);
		if (last->offset >= probe.offset)
			return;
		if (is_stretch && !last->hit && !probe.hit &&
		    last->offset + last->value == probe.offset) {
			last->value += probe.value;
			return;
		}
	}
	VEC_PUSH(&object->probes, probe);
}

static void add_probes(struct recorded_object *object, const struct plan *plan,
                       const uint32_t *states)
{
	size_t next_padding = 0;
	for (size_t row = 0; row <= plan->probes.count; row++) {
		uint32_t start = row < plan->probes.count ? plan->probes.items[row].start : NONE;
		for (; next_padding < plan->padding.count; next_padding++) {
			struct code_range padding = plan->padding.items[next_padding];
			if (padding.offset >= start)
				break;
			add_probe(object, (struct recorded_probe){ padding.offset, padding.size },
			          true);
		}
		if (start == NONE || states[row] == PROBE_LOST)
			continue;
		uint32_t rank = states[row] == PROBE_UNRANKED ? 0 : states[row];
		add_probe(object,
		          (struct recorded_probe){ start, plan->probes.items[row].value, rank,
		                                   probe_was_hit(states[row]) },
		          plan->kind == RUN_PROBE);
	}
}

struct recorded_object *recording_add_object(struct recording *recording, const struct plan *plan,
                                             const uint32_t *states, const char *path)
{
	struct recorded_object object = { plan->sha256, plan->build_id, plan->code_digest, path };
	if (states) {
		object.flags = RECORDED_WATCHED;
		object.code_base = plan->code_base;
		add_probes(&object, plan, states);
	}
	VEC_PUSH(&recording->objects, object);
	return &VEC_LAST(&recording->objects);
}

void recording_mark_system_objects(struct recording *recording)
{
	bool has_others = false;
	VEC_EACH (object, &recording->objects)
		has_others |= !path_is_system(object->path);
	VEC_EACH (object, &recording->objects)
		if (has_others && path_is_system(object->path))
			object->flags |= RECORDED_SYSTEM;
}

static bool write_durably(const char *path, const struct text *content)
{
	FILE *file = fopen(path, "we");
	if (!file)
		return false;
	bool written = fwrite(content->data, 1, content->length, file) == content->length &&
	               fflush(file) == 0 && fdatasync(fileno(file)) == 0;
	return fclose(file) == 0 && written;
}

struct error *recording_save(const struct recording *recording, const char *directory, char **path)
{
	SCOPED(text_free) struct text content = { 0 };
	recording_encode(recording, &content);
	char digits[RUN_ID_HEX_SIZE];
	hex_encode(recording->id.bytes, RUN_ID_SIZE, digits);
	*path = xformat("%s/%.100s.%.12s.recording", directory,
	                path_name(recording->objects.items[0].path), digits);
	SCOPED(free_string) char *partial = xformat("%s/.%s.partial", directory, digits);
	if (write_durably(partial, &content) && rename(partial, *path) == 0)
		return NULL;
	struct error *err = error_errno(ERR_SYSTEM, "%s: cannot write", *path);
	unlink(partial);
	return error_hint(err, "Make room there, or keep recordings in another directory.");
}
