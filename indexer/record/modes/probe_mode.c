// Turns the session's tallies into recordings and runs, at the end and for --every.
#include "db/base/note.h"
#include "indexer/record/modes/modes.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/session/tally.h"

#include <pthread.h>
#include <stdatomic.h>

// A state of the run on its way into the store. A thread takes it there, since the program stands
// still whenever it needs a supervisor that is busy.
static struct snapshot {
	const struct session *session;
	struct recording recording;
	pthread_t writer;
	bool started;
	atomic_bool done;
} snapshot;

static bool has_hit(const struct recording *recording)
{
	VEC_EACH (object, &recording->objects)
		VEC_EACH (probe, &object->probes)
			if (probe->hit)
				return true;
	return false;
}

static void add_caveats(caveat_list *caveats, const caveat_list *more)
{
	VEC_EACH (caveat, more) {
		bool known = false;
		VEC_EACH (earlier, caveats)
			known |= !strcmp(earlier->text, caveat->text);
		if (!known)
			VEC_PUSH(caveats, *caveat);
	}
}

// A doubt holds for every run of the command, since their statuses are read together.
static void judge_completeness(const struct session *session, const struct tally *tally,
                               struct recording *recording)
{
	add_caveats(&recording->caveats, &session->doubts);
	bool hit = has_hit(recording), watched = false;
	for (size_t row = 0; row < recording->objects.count; row++) {
		struct recorded_object *object = &recording->objects.items[row];
		const caveat_list *doubts = &tally->watches.items[row]->binary->doubts;
		add_caveats(&recording->caveats, doubts);
		watched |= object->flags & RECORDED_WATCHED;
		if (object->flags & RECORDED_WATCHED && hit && !doubts->count &&
		    !session->doubts.count)
			object->flags |= RECORDED_COMPLETE;
	}
	if (watched && !hit)
		VEC_PUSH(&recording->caveats,
		         (struct caveat){
		                 caveat_code(CAVEAT_NOTHING_HIT),
		                 "no probe was hit, so nothing shows that the probes worked", 0,
		                 true });
	recording_mark_system_objects(recording);
}

// What cannot be stored is saved for later, where there is room.
static struct error *spare(const struct recording *recording, struct error *cause)
{
	const char *places[] = { getenv("TMPDIR"), "/tmp", "." };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		SCOPED(free_string) char *path = NULL;
		if (!places[i] || !*places[i])
			continue;
		struct error *err = recording_save(recording, places[i], &path);
		if (!err)
			return error_hint(
			        cause, "The recording is left at %s, for `sledmap ingest`.", path);
		error_free(err);
	}
	return cause;
}

// One place failing does not keep it from the other.
static struct error *deposit(const struct session *session, const struct recording *recording,
                             bool is_final, struct record_result *result)
{
	const char *keep = session->options->keep;
	SCOPED(free_string) char *path = NULL;
	struct error *unkept = keep ? recording_save(recording, keep, &path) : NULL;
	bool kept = keep && !unkept;
	if (kept)
		VEC_PUSH(&result->kept, arena_string(&result->arena, path));
	struct run_entry run;
	struct error *err = recording_store(session->store, recording, &run);
	if (!err) {
		VEC_PUSH(&result->runs, run);
		return unkept;
	}
	error_report(unkept);
	if (kept)
		return error_hint(err, "The recording is left at %s, for `sledmap ingest`.", path);
	return is_final ? spare(recording, err) : err;
}

static void *write_snapshot(void *unused)
{
	(void)unused;
	SCOPED(record_result_free) struct record_result result = { 0 };
	error_report(deposit(snapshot.session, &snapshot.recording, false, &result));
	recording_free(&snapshot.recording);
	snapshot.done = true;
	return NULL;
}

static void await_snapshot(void)
{
	if (snapshot.started)
		pthread_join(snapshot.writer, NULL);
	snapshot.started = false;
}

static void take_snapshot(struct session *session)
{
	session->tick_is_late = snapshot.started && !snapshot.done;
	if (!session->tallies.count || session->tick_is_late)
		return;
	await_snapshot();
	const struct tally *tally = session->tallies.items[0];
	snapshot = (struct snapshot){ session, tally->recording };
	struct recording *recording = &snapshot.recording;
	memset(&recording->tags, 0, sizeof recording->tags);
	VEC_APPEND(&recording->tags, tally->recording.tags.items, tally->recording.tags.count);
	tally_add_objects(tally, recording);
	code_files_share_doubts(session);
	judge_completeness(session, tally, recording);
	snapshot.started = pthread_create(&snapshot.writer, NULL, write_snapshot, NULL) == 0;
	if (!snapshot.started)
		write_snapshot(NULL);
}

static struct error *prepare(struct session *session, struct launch *launch)
{
	(void)launch;
	session->tick_ns = session->options->every_ns;
	return NULL;
}

static struct error *finish(struct session *session, struct record_result *result)
{
	await_snapshot();
	code_files_share_doubts(session);
	struct error *last = NULL;
	VEC_EACH (tally, &session->tallies) {
		struct recording *recording = &(*tally)->recording;
		tally_close(*tally);
		judge_completeness(session, *tally, recording);
		if (!session->options->split)
			session_add_outcome(session, &recording->caveats);
		struct error *err = deposit(session, recording, true, result);
		if (err) {
			error_report(last);
			last = err;
		}
	}
	if (session->tallies.count)
		return last;
	VEC_EACH (doubt, &session->doubts)
		warning("%s: %s", doubt->code, doubt->text);
	warning("nothing was recorded: apart from build tools and the system's files, the command ran no "
	        "program or library with symbols; name one with --include");
	return NULL;
}

const struct mode probe_mode = { true, prepare, take_snapshot, finish };
