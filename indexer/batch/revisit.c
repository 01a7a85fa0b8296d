#include "indexer/batch/revisit.h"

#include "db/base/note.h"

static struct error *may_gain(const struct debug_places *places, const struct binary_entry *entry,
                              const char *path, bool *gains)
{
	enum trail_state trail;
	TRY(debug_trail_check(places, path, &entry->sha256, &trail));
	*gains = trail == TRAIL_CHANGED;
	if (trail != TRAIL_UNKNOWN || entry->debug_level > DEBUG_SYMBOLS)
		return NULL;
	// It came through `merge`, which leaves memos behind.
	SCOPED(debug_candidates_free) struct debug_candidates candidates = { 0 };
	TRY(debug_places_list(places, path, &entry->build_id, "", &candidates));
	*gains = candidates.files.count;
	return NULL;
}

// Adds a job for `path`, if that still holds the binary.
static struct error *add_if_present(struct store *store, const struct binary_entry *entry,
                                    const char *path, struct batch *batch)
{
	path = arena_string(&batch->walk.arena, path);
	struct batch_file file = { { path, path, .named = true },
		                   ROLE_BINARY,
		                   .job = xcalloc(1, sizeof *file.job) };
	struct error *err = binary_job_start(store, path, file.job);
	if (!err)
		err = binary_job_hash(file.job);
	if (!err && !memcmp(&file.job->identity.sha256, &entry->sha256, sizeof entry->sha256)) {
		VEC_PUSH(&batch->revisited, file);
		return NULL;
	}
	err = batch_file_fail(&file, err);
	batch_file_free(&file);
	return err;
}

static struct error *consider(const struct debug_places *places, const struct binary_entry *entry,
                              struct batch *batch)
{
	size_t before = batch->revisited.count;
	bool wanted = false;
	VEC_EACH (path, &entry->paths) {
		bool gains;
		TRY(may_gain(places, entry, *path, &gains));
		wanted |= gains;
		if (gains)
			TRY(add_if_present(places->store, entry, *path, batch));
	}
	if (wanted && batch->revisited.count == before && entry->build_id.size)
		warning("%s: its debug info has arrived, but that build is no longer there; "
		        "index a copy of it to gain from the debug info",
		        binary_path(entry));
	return NULL;
}

struct error *revisit_find(const struct debug_places *places, struct batch *batch)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(places->store, &catalog));
	VEC_EACH (entry, &catalog)
		if (entry->debug_level <= DEBUG_PARTIAL && !(entry->flags & BINARY_SYMBOLS_ONLY))
			TRY(consider(places, entry, batch));
	return NULL;
}
