#include "indexer/batch/revisit.h"

#include "db/base/note.h"

// Adds a job for `path`, if that still holds the binary.
static struct error *add_if_present(const struct debug_places *places,
                                    const struct binary_entry *entry, const char *path,
                                    struct batch *batch)
{
	path = arena_string(&batch->walk.arena, path);
	struct batch_file file = { { path, path, .named = true },
		                   ROLE_BINARY,
		                   .job = xcalloc(1, sizeof *file.job) };
	struct error *err = binary_job_start(places, path, file.job);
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

// `id_arrived`: a new debug file has its build id. The trails tell of all else, such as a .dwo.
static struct error *consider(const struct debug_places *places, const struct binary_entry *entry,
                              bool id_arrived, struct batch *batch)
{
	size_t before = batch->revisited.count;
	bool searched_since = false;
	VEC_EACH (path, &entry->paths) {
		enum trail_state trail;
		TRY(debug_trail_check(places, *path, &entry->sha256, &trail));
		searched_since |= trail == TRAIL_SAME;
		// A binary that came through `merge` has no trail.
		if (trail == TRAIL_CHANGED || (trail == TRAIL_UNKNOWN && id_arrived))
			TRY(add_if_present(places, entry, *path, batch));
	}
	if (id_arrived && !searched_since && batch->revisited.count == before)
		warning("%s: its debug info has arrived, but that build is no longer there; "
		        "index a copy of it to gain from the debug info",
		        binary_path(entry));
	return NULL;
}

static uint64_t hash_id(const struct build_id *id)
{
	return hash_bytes(id->bytes, id->size);
}

struct error *revisit_find(const struct debug_places *places, struct batch *batch)
{
	SCOPED(map_free) struct map arrived = { 0 };
	VEC_EACH (file, &batch->files)
		if (file->is_fresh && file->debug.id.size)
			map_put(&arrived, hash_id(&file->debug.id), 0);
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(places->store, &catalog));
	VEC_EACH (entry, &catalog) {
		bool id_arrived = entry->debug_level <= DEBUG_SYMBOLS &&
		                  map_get(&arrived, hash_id(&entry->build_id)) != NONE;
		if (entry->debug_level <= DEBUG_PARTIAL && !(entry->flags & BINARY_SYMBOLS_ONLY))
			TRY(consider(places, entry, id_arrived, batch));
	}
	return NULL;
}

struct error *revisit_find_stale(const struct debug_places *places, struct batch *batch)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(places->store, &catalog));
	VEC_EACH (entry, &catalog) {
		if (!binary_is_stale(entry))
			continue;
		size_t before = batch->revisited.count;
		for (size_t i = 0; i < entry->paths.count && batch->revisited.count == before; i++)
			TRY(add_if_present(places, entry, entry->paths.items[i], batch));
		if (batch->revisited.count == before)
			warning("%s: stays stale, because that build is no longer there; index a copy of it",
			        binary_path(entry));
	}
	return NULL;
}
