// Turns the plans, with the hits that the processes left in them, into a recording.
#include "db/base/note.h"
#include "db/base/path.h"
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

// Copies of one file have plans of their own, and are one object of the run.
static void join_hits(const struct target *target, vec_u8 *states)
{
	if (!states->count) {
		VEC_RESERVE(states, target->probes.count);
		states->count = target->probes.count;
		memset(states->items, PROBE_SILENT, states->count);
	}
	for (size_t i = 0; i < states->count; i++) {
		uint8_t state = atomic_load_explicit(&target->states[i], memory_order_relaxed);
		if (state != PROBE_SILENT && states->items[i] != PROBE_HIT)
			states->items[i] = state;
	}
}

static void add_object(struct session *session, const struct target *first, bool complete,
                       struct recording *recording)
{
	const struct binary_entry *binary = &first->binary;
	struct recorded_object object = { binary->sha256, binary->build_id, binary->code_digest,
		                          first->path };
	const struct target *armed = NULL;
	SCOPED(vec_free) vec_u8 states = { 0 };
	VEC_EACH (target, &session->targets) {
		if (!same_content(target, first))
			continue;
		complete &= blind_spots_of_target(session, target, &recording->caveats);
		if (!target->plan || !target->plan->armed)
			continue;
		// They differ if debug info arrived in between.
		if (armed && armed->probes.count != target->probes.count) {
			complete = false;
			continue;
		}
		armed = target;
		join_hits(target, &states);
	}
	if (armed) {
		object.flags = RECORDED_WATCHED | (complete ? RECORDED_COMPLETE : 0);
		object.code_base = armed->code_base;
		VEC_RESERVE(&object.probes, states.count);
		for (size_t i = 0; i < states.count; i++)
			if (states.items[i] != PROBE_LOST)
				VEC_PUSH(&object.probes,
				         (struct recorded_probe){ armed->probes.items[i].start,
				                                  armed->probes.items[i].value,
				                                  states.items[i] == PROBE_HIT });
	}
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
