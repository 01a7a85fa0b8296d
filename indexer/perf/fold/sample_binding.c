#include "indexer/perf/fold/sample_binding.h"

#include "db/io/path.h"
#include "indexer/batch/binary_index.h"
#include "indexer/perf/fold/sample_returns.h"

struct binder {
	struct sample_stream *stream;
	struct sample_binding *binding;
	struct store *store;
	binary_list catalog;
	const struct binary_entry *given; // --binary, in `catalog`
};

enum belief { DISBELIEVED, UNDISPUTED, SUPPORTED };

static void binder_free(struct binder *binder)
{
	binary_list_free(&binder->catalog);
}

static const struct binary_entry *stored_entry(const struct binder *binder,
                                               const struct sha256 *sha256)
{
	VEC_EACH (entry, &binder->catalog)
		if (!memcmp(&entry->sha256, sha256, sizeof *sha256))
			return entry;
	return NULL;
}

static struct error *open_best_twin(struct binder *binder, const struct binary_entry *entry,
                                    struct index **index)
{
	const struct binary_entry *best = entry;
	VEC_EACH (other, &binder->catalog)
		if (other->debug_level > best->debug_level && binaries_are_twins(entry, other))
			best = other;
	return index_open(binder->store, &best->sha256, index);
}

// In another build, few return addresses follow a call. In the right one most do, garbage aside.
static enum belief weigh_returns(const struct binder *binder, const struct object_binding *object)
{
	size_t confirmed = 0, refuted = 0;
	VEC_EACH (row, &object->frames) {
		uint32_t flags = binder->stream->frames.items[*row].flags;
		struct placement placed = binder->binding->placements[*row];
		if (!(flags & SAMPLE_RETURN) || placed.placing != PLACED_AT_ADDRESS)
			continue;
		enum return_check check =
		        return_address_check(object->index, &object->file, placed.address);
		if (check == RETURN_REFUTED && flags & SAMPLE_PRINTED)
			check = return_address_check(object->index, &object->file,
			                             placed.address + 1);
		confirmed += check == RETURN_CONFIRMED;
		refuted += check == RETURN_REFUTED;
	}
	if (refuted * 3 > confirmed)
		return DISBELIEVED;
	return confirmed ? SUPPORTED : UNDISPUTED;
}

static enum belief weigh_fit(const struct binder *binder, const struct object_binding *object,
                             struct fit fit)
{
	// perf also knows labels that are not functions, and of a system library it may have had
	// the debug symbols.
	uint64_t fits_per_misfit = object->system ? 5 : 50;
	if (fit.outside_code || fit.names_contradicting * fits_per_misfit > fit.names_fitting)
		return DISBELIEVED;
	if (fit.names_fitting)
		return SUPPORTED;
	// perf leaves frames unnamed when it sees that the file has changed, or that it is gone.
	enum belief belief = weigh_returns(binder, object);
	return fit.unnamed_in_bodies && object->file.elf && !object->system ? DISBELIEVED : belief;
}

static void unbind(struct binder *binder, struct object_binding *object)
{
	index_close(&object->index);
	object->index = NULL;
	VEC_EACH (row, &object->frames)
		binder->binding->placements[*row] = (struct placement){ 0 };
}

// Binds the object to `entry` and says how well its frames fit. A proof overrules them.
static struct error *try_binary(struct binder *binder, uint32_t row,
                                const struct binary_entry *entry, enum match match,
                                enum belief *belief)
{
	struct object_binding *object = &binder->binding->objects.items[row];
	const struct sample_object *recorded = &binder->stream->objects.items[row];
	TRY(open_best_twin(binder, entry, &object->index));
	object->sha256 = entry->sha256;
	bool chosen = entry == binder->given ||
	              (entry->flags & BINARY_EXECUTABLE && !(entry->flags & BINARY_SYMBOLS_ONLY));
	object->system = !chosen && path_is_system(recorded->path);
	struct frame_placer placer = { binder->stream, recorded, object->index,
		                       match == MATCH_FORCED };
	struct fit fit = frames_place(&placer, &object->frames, binder->binding->placements);
	*belief = match == MATCH_BY_PATH ? weigh_fit(binder, object, fit) : SUPPORTED;
	object->match = match == MATCH_BY_PATH && fit.names_fitting ? MATCH_PROVEN : match;
	if (*belief == DISBELIEVED) {
		unbind(binder, object);
		object->match = MATCH_CHANGED;
	}
	return NULL;
}

static bool needs_binary(const struct binder *binder, size_t row)
{
	const struct object_binding *object = &binder->binding->objects.items[row];
	return !object->index && object->frames.count &&
	       sample_object_is_file(&binder->stream->objects.items[row]);
}

static void close_file(struct object_binding *object)
{
	elf_file_close(&object->file);
	object->file = (struct elf_file){ 0 };
}

// Leaves an object's file open, and sets its SHA-256, if that file may be the recorded one. A file
// that cannot be indexed is only missing. A failing store is an error.
static struct error *index_files_on_disk(struct binder *binder)
{
	SCOPED(vec_free) VEC(struct index_request) requests = { 0 };
	SCOPED(vec_free) vec_u32 rows = { 0 }; // for each request
	for (uint32_t row = 0; row < binder->stream->objects.count; row++) {
		struct object_binding *object = &binder->binding->objects.items[row];
		const struct sample_object *recorded = &binder->stream->objects.items[row];
		if (!needs_binary(binder, row))
			continue;
		object->match = sample_object_open(binder->stream, recorded, &object->file);
		if (!object->file.elf)
			continue;
		VEC_PUSH(&requests,
		         (struct index_request){ recorded->path, path_is_system(recorded->path) });
		VEC_PUSH(&rows, row);
	}
	TRY(binaries_index(binder->store, requests.items, requests.count));
	for (size_t i = 0; i < rows.count; i++) {
		struct object_binding *object = &binder->binding->objects.items[rows.items[i]];
		object->sha256 = requests.items[i].sha256;
		if (!requests.items[i].indexed) {
			close_file(object);
			object->match = MATCH_MISSING;
		}
	}
	return NULL;
}

static struct error *try_file_on_disk(struct binder *binder, uint32_t row)
{
	const struct object_binding *object = &binder->binding->objects.items[row];
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	bool found = false;
	if (object->file.elf)
		TRY(store_get_binary(binder->store, &object->sha256, &entry, &found));
	enum belief belief;
	return found ? try_binary(binder, row, &entry, object->match, &belief) : NULL;
}

static struct error *try_stored_build_id(struct binder *binder, uint32_t row)
{
	const struct build_id *recorded = &binder->stream->objects.items[row].file.build_id;
	const struct binary_entry *best = NULL;
	VEC_EACH (entry, &binder->catalog)
		if (build_id_was_recorded(&entry->build_id, recorded) &&
		    (!best || entry->debug_level > best->debug_level))
			best = entry;
	enum belief belief;
	return best ? try_binary(binder, row, best, MATCH_PROVEN, &belief) : NULL;
}

// Of the builds that were indexed at the path, takes the only one that the frames speak for.
static struct error *try_stored_path(struct binder *binder, uint32_t row)
{
	struct object_binding *object = &binder->binding->objects.items[row];
	const char *path = binder->stream->objects.items[row].path;
	enum match before = object->match;
	struct sha256 present = { 0 };
	if (before == MATCH_CHANGED)
		error_free(file_identify(binder->store, path, &present));
	const struct binary_entry *chosen = NULL;
	enum belief belief;
	bool several = false;
	VEC_EACH (entry, &binder->catalog) {
		if (!vec_string_has(&entry->paths, path) ||
		    !memcmp(&entry->sha256, &present, sizeof present))
			continue;
		TRY(try_binary(binder, row, entry, MATCH_BY_PATH, &belief));
		unbind(binder, object);
		if (belief != SUPPORTED)
			continue;
		several |= chosen && !binaries_are_twins(chosen, entry);
		chosen = entry;
	}
	object->match = before;
	return chosen && !several ? try_binary(binder, row, chosen, MATCH_BY_PATH, &belief) : NULL;
}

static struct error *bind_by_recorded_path(struct binder *binder, uint32_t row)
{
	struct object_binding *object = &binder->binding->objects.items[row];
	const struct sample_object *recorded = &binder->stream->objects.items[row];
	if (!needs_binary(binder, row))
		return NULL;
	TRY(try_file_on_disk(binder, row));
	if (object->index)
		return NULL;
	close_file(object);
	if (recorded->several)
		return NULL;
	return recorded->file.build_id.size ? try_stored_build_id(binder, row)
	                                    : try_stored_path(binder, row);
}

static bool has_file_name(const struct binary_entry *entry, const char *recorded)
{
	VEC_EACH (path, &entry->paths)
		if (!strcmp(path_name(*path), path_name(recorded)))
			return true;
	return false;
}

// Whether --binary is the file at the object's path, and that is known to have been replaced.
static bool given_is_replacement(const struct binder *binder, const struct sample_object *recorded)
{
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	if (sample_object_open(binder->stream, recorded, &file) != MATCH_CHANGED)
		return false;
	struct sha256 present = { 0 };
	error_free(file_identify(binder->store, recorded->path, &present));
	return !memcmp(&present, &binder->given->sha256, sizeof present);
}

// Leaves MATCH_CHANGED on an object that has the name of --binary and is another build.
static struct error *try_given_binary(struct binder *binder, uint32_t row)
{
	struct object_binding *object = &binder->binding->objects.items[row];
	const struct sample_object *recorded = &binder->stream->objects.items[row];
	const struct binary_entry *given = binder->given;
	bool named = has_file_name(given, recorded->path);
	enum belief belief = DISBELIEVED;
	if (recorded->file.build_id.size) {
		if (build_id_was_recorded(&given->build_id, &recorded->file.build_id))
			TRY(try_binary(binder, row, given, MATCH_PROVEN, &belief));
	} else if (named ? !given_is_replacement(binder, recorded)
	                 : sample_object_is_file(recorded) && !path_is_system(recorded->path)) {
		TRY(try_binary(binder, row, given, MATCH_BY_PATH, &belief));
	}
	if (belief == SUPPORTED || (belief == UNDISPUTED && named))
		return NULL;
	unbind(binder, object);
	object->match = named ? MATCH_CHANGED : MATCH_NONE;
	return NULL;
}

static struct error *bind_given_binary(struct binder *binder, bool has_stray_frames)
{
	struct sample_stream *stream = binder->stream;
	uint32_t other_build = NONE;
	bool bound = false;
	for (uint32_t row = 0; row < stream->objects.count; row++) {
		TRY(try_given_binary(binder, row));
		bound |= binder->binding->objects.items[row].index != NULL;
		if (binder->binding->objects.items[row].match == MATCH_CHANGED)
			other_build = row;
	}
	if (bound)
		return NULL;
	const char *path = binary_path(binder->given);
	bool force = stream->ingest->options->force;
	enum belief belief;
	if (other_build != NONE && force)
		return try_binary(binder, other_build, binder->given, MATCH_FORCED, &belief);
	if (other_build != NONE)
		return error_hint(
		        error_new(ERR_INPUT, "recorded from another build than %s", path),
		        "name the build that ran, or record again; --force binds it anyway");
	if (!has_stray_frames && !force)
		return error_hint(error_new(ERR_INPUT, "no sample lies in %s", path),
		                  "leave out --binary: a profile names its own binaries");
	VEC_PUSH(&stream->objects, (struct sample_object){ arena_string(&stream->arena, path) });
	VEC_PUSH(&binder->binding->objects, (struct object_binding){ 0 });
	return try_binary(binder, (uint32_t)stream->objects.count - 1, binder->given, MATCH_BY_PATH,
	                  &belief);
}

// Text has no object on an (inlined) line, or without the dso field.
static void adopt_stray_frames(struct binder *binder, vec_u32 *strays)
{
	struct sample_stream *stream = binder->stream;
	struct placement *placements = binder->binding->placements;
	for (uint32_t row = 0; row < stream->objects.count && strays->count; row++) {
		struct object_binding *object = &binder->binding->objects.items[row];
		if (!object->index)
			continue;
		// Its own frames show where it was loaded, and are placed again afterwards.
		SCOPED(vec_free) vec_u32 rows = { 0 };
		VEC_APPEND(&rows, object->frames.items, object->frames.count);
		VEC_APPEND(&rows, strays->items, strays->count);
		struct frame_placer placer = { stream, NULL, object->index,
			                       object->match == MATCH_FORCED };
		frames_place(&placer, &rows, placements);
		placer.object = &stream->objects.items[row];
		frames_place(&placer, &object->frames, placements);
		size_t left = 0;
		VEC_EACH (stray, strays) {
			if (placements[*stray].placing)
				stream->frames.items[*stray].object = row;
			else
				strays->items[left++] = *stray;
		}
		strays->count = left;
	}
}

static int compare_mappings(const void *left, const void *right)
{
	const struct sample_mapping *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->size, b->size);
}

static void group_frames(struct sample_stream *stream, struct sample_binding *binding,
                         vec_u32 *strays)
{
	VEC_EACH (object, &stream->objects) {
		VEC_SORT(&object->mappings, compare_mappings);
		VEC_PUSH(&binding->objects, (struct object_binding){ 0 });
	}
	binding->placements = xcalloc(stream->frames.count + 1, sizeof *binding->placements);
	for (uint32_t row = 0; row < stream->frames.count; row++) {
		const struct sample_frame *frame = &stream->frames.items[row];
		if (frame->flags & SAMPLE_INLINE_LABEL)
			continue;
		if (frame->object != NONE)
			VEC_PUSH(&binding->objects.items[frame->object].frames, row);
		else if (frame->name)
			VEC_PUSH(strays, row);
	}
}

struct error *sample_binding_make(struct sample_stream *stream, struct sample_binding *binding)
{
	const struct ingest *ingest = stream->ingest;
	SCOPED(vec_free) vec_u32 strays = { 0 };
	group_frames(stream, binding, &strays);
	if (ingest->options->unbound)
		return NULL;
	SCOPED(binder_free) struct binder binder = { stream, binding, ingest->store };
	TRY(store_list_binaries(ingest->store, &binder.catalog));
	if (ingest->options->binary)
		binder.given = stored_entry(&binder, ingest->options->binary);
	if (binder.given)
		TRY(bind_given_binary(&binder, strays.count != 0));
	TRY(index_files_on_disk(&binder));
	for (uint32_t row = 0; row < stream->objects.count; row++)
		TRY(bind_by_recorded_path(&binder, row));
	adopt_stray_frames(&binder, &strays);
	return NULL;
}

void sample_binding_free(struct sample_binding *binding)
{
	if (!binding)
		return;
	VEC_EACH (object, &binding->objects) {
		vec_free(&object->frames);
		index_close(&object->index);
		elf_file_close(&object->file);
	}
	vec_free(&binding->objects);
	free(binding->placements);
	free(binding);
}
