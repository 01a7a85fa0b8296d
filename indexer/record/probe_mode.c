// Turns the plans, with the hits that the processes left in them, into a recording.
#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/record/blind_spots.h"
#include "indexer/record/modes.h"

#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

static bool same_content(const struct target *one, const struct target *other)
{
	return one->recorded && other->recorded &&
	       !memcmp(&one->binary.sha256, &other->binary.sha256, sizeof(struct sha256));
}

// Copies of one file have plans of their own, and are one object of the run. A lost probe is
// given the value 0, and stays lost unless it is hit.
static void join_hits(const struct target *target, struct recorded_object *object)
{
	VEC_RESERVE(&object->probes, target->probes.count - object->probes.count);
	for (size_t i = 0; i < target->probes.count; i++) {
		const struct probe *planned = &target->probes.items[i];
		struct recorded_probe *probe = &object->probes.items[i];
		if (i >= object->probes.count)
			*probe = (struct recorded_probe){ planned->start, planned->value };
		uint8_t state = atomic_load_explicit(&target->states[i], memory_order_relaxed);
		if (state == PROBE_HIT && (!probe->hit || target->ranks[i] < probe->rank))
			*probe = (struct recorded_probe){ planned->start, planned->value,
				                          target->ranks[i], true };
		else if (state == PROBE_LOST && !probe->hit)
			probe->value = 0;
	}
	object->probes.count = target->probes.count;
}

// Drops the lost probes. Silent stretches that touch become one, which every query then reads.
static void compact_probes(struct recorded_object *object, bool stretches)
{
	size_t kept = 0;
	VEC_EACH (probe, &object->probes) {
		struct recorded_probe *last = kept ? &object->probes.items[kept - 1] : NULL;
		if (stretches && last && !last->hit && !probe->hit &&
		    last->offset + last->value == probe->offset)
			last->value += probe->value;
		else if (probe->value)
			object->probes.items[kept++] = *probe;
	}
	object->probes.count = kept;
}

static void add_object(struct session *session, const struct target *first, bool complete,
                       struct recording *recording)
{
	const struct binary_entry *binary = &first->binary;
	struct recorded_object object = { binary->sha256, binary->build_id, binary->code_digest,
		                          first->path };
	VEC_EACH (target, &session->targets) {
		if (!same_content(target, first))
			continue;
		complete &= blind_spots_of_target(session, target, &recording->caveats);
		if (!target->plan || !target->plan->armed)
			continue;
		// The plans differ if debug info arrived in between.
		if (object.flags && object.probes.count != target->probes.count) {
			complete = false;
			continue;
		}
		object.flags = RECORDED_WATCHED;
		object.code_base = target->code_base;
		join_hits(target, &object);
	}
	if (object.flags && complete)
		object.flags |= RECORDED_COMPLETE;
	compact_probes(&object, recording->kind == RUN_PROBE);
	VEC_PUSH(&recording->objects, object);
}

static bool is_first_of_its_content(const struct session *session, const struct target *target)
{
	for (const struct target *earlier = session->targets.items; earlier < target; earlier++)
		if (same_content(earlier, target))
			return false;
	return true;
}

// The system's objects stay out of the default selection, unless there are no others.
static void mark_system_objects(struct recording *recording)
{
	bool has_others = false;
	VEC_EACH (object, &recording->objects)
		has_others |= !path_is_system(object->path);
	VEC_EACH (object, &recording->objects)
		if (has_others && path_is_system(object->path))
			object->flags |= RECORDED_SYSTEM;
}

static void gather(struct session *session, struct recording *recording)
{
	blind_spots_of_processes(session, &recording->caveats);
	bool complete = !recording->caveats.count;
	VEC_EACH (target, &session->targets) {
		if (!target->recorded)
			blind_spots_of_target(session, target, &recording->caveats);
		else if (is_first_of_its_content(session, target))
			add_object(session, target, complete, recording);
		if (target->recorded && recording->kind == RUN_SLEDS && !target->binary.sleds)
			note("%s has no XRay sleds; --mode probe needs none", target->path);
	}
	mark_system_objects(recording);
}

static struct error *write_file(const char *path, const struct text *content)
{
	FILE *file = fopen(path, "wxe");
	if (!file)
		return error_errno(ERR_SYSTEM, "%s: cannot create", path);
	bool written = fwrite(content->data, 1, content->length, file) == content->length;
	if (fclose(file) == 0 && written)
		return NULL;
	struct error *err = error_errno(ERR_SYSTEM, "%s: cannot write", path);
	unlink(path);
	return err;
}

static struct error *finish(struct session *session, struct record_result *result)
{
	SCOPED(recording_free)
	struct recording recording = {
		.kind = session->options->mode == RECORD_SLEDS ? RUN_SLEDS : RUN_PROBE,
		.command = session->command_line,
	};
	gather(session, &recording);
	if (!recording.objects.count) {
		VEC_EACH (caveat, &recording.caveats)
			warning("%s: %s", caveat->code, caveat->text);
		warning("nothing was recorded: the command loaded no object with sleds or debug info "
		        "from outside the system's directories; name one with --include");
		return NULL;
	}
	if (getrandom(recording.nonce, sizeof recording.nonce, 0) != sizeof recording.nonce)
		return error_errno(ERR_SYSTEM, "cannot get random bytes to name the recording");

	SCOPED(text_free) struct text content = { 0 };
	recording_encode(&recording, &content);
	char digits[2 * RECORDING_NONCE_SIZE + 1];
	hex_encode(recording.nonce, sizeof recording.nonce, digits);
	const char *path = arena_format(&session->arena, "%s/%.100s.%.12s.recording",
	                                session_output_directory(session),
	                                path_name(recording.objects.items[0].path), digits);
	TRY(write_file(path, &content));
	return session_ingest(session, path, result);
}

const struct mode probe_mode = { NULL, finish };
