#include "indexer/files/debug/debug_places.h"

#include "db/io/path.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

void debug_places_init(struct debug_places *places, struct store *store,
                       const vec_string *directories)
{
	*places = (struct debug_places){ store, archives_new(store) };
	VEC_EACH (directory, directories) {
		SCOPED(free_string) char *absolute = path_absolute(*directory);
		VEC_PUSH(&places->directories, arena_string(&places->arena, absolute));
	}
	VEC_PUSH(&places->directories, SYSTEM_DIRECTORY);
}

void debug_places_free(struct debug_places *places)
{
	archives_free(places->archives);
	vec_free(&places->directories);
	vec_free(&places->met);
	map_free(&places->last_met);
	vec_free(&places->earlier_met);
	vec_free(&places->split_directories);
	arena_free(&places->arena);
}

static const char *directory_of(struct arena *arena, const char *path)
{
	return arena_substring(arena, path, (size_t)(path_name(path) - path) - 1);
}

static const char *id_digits(struct arena *arena, const struct build_id *id)
{
	char *digits = arena_alloc(arena, 2 * id->size + 1U, 1);
	hex_encode(id->bytes, id->size, digits);
	return digits;
}

// Only files without an id go by name: every release has an app.debug.
static const char *met_key(struct arena *arena, const struct build_id *id, const char *name)
{
	return id->size ? arena_format(arena, "debug-id:%s", id_digits(arena, id))
	                : arena_format(arena, "debug-name:%s", path_name(name));
}

void debug_places_add(struct debug_places *places, const struct met_file *file)
{
	uint64_t key = hash_string(met_key(&places->arena, &file->id, file->path));
	VEC_PUSH(&places->earlier_met, map_get(&places->last_met, key));
	map_put(&places->last_met, key, (uint32_t)places->met.count);
	VEC_PUSH(&places->met, *file);
	if (ends_with(file->path, ".dwo") || ends_with(file->path, ".dwp"))
		vec_string_insert(&places->split_directories,
		                  directory_of(&places->arena, file->path));
}

struct memo met_file_memo(const struct met_file *file, struct arena *arena)
{
	return (struct memo){ met_key(arena, &file->id, file->path), file->path, strlen(file->path),
		              .adds_up = true };
}

static void consider(const struct debug_places *places, struct debug_candidates *candidates,
                     const char *path, bool by_name)
{
	struct file_stamp stamp;
	const struct archive_member *member;
	struct error *absent = archives_stamp(places->archives, path, &stamp, &member);
	if (absent) {
		error_free(absent);
		return;
	}
	struct debug_candidate candidate = { path, by_name, hash_bytes(&stamp, sizeof stamp) };
	VEC_EACH (listed, &candidates->files)
		if (listed->stamp == candidate.stamp)
			return;
	VEC_PUSH(&candidates->files, candidate);
}

static void list_by_id(const struct debug_places *places, const struct build_id *id,
                       struct debug_candidates *candidates)
{
	struct arena *arena = &candidates->arena;
	const char *digits = id_digits(arena, id);
	VEC_EACH (root, &places->directories)
		consider(places, candidates,
		         arena_format(arena, "%s/.build-id/%.2s/%s.debug", *root, digits,
		                      digits + 2),
		         false);
}

// The places that gdb tries, and the top of each debug directory.
static void list_by_name(const struct debug_places *places, const char *linking_path,
                         const char *name, struct debug_candidates *candidates)
{
	struct arena *arena = &candidates->arena;
	const char *home = directory_of(arena, linking_path);
	const char *direct = name[0] == '/' ? name : arena_format(arena, "%s/%s", home, name);
	const char *installed = path_below(name, SYSTEM_DIRECTORY);
	consider(places, candidates, direct, true);
	consider(places, candidates, arena_format(arena, "%s/%s", home, path_name(name)), true);
	consider(places, candidates, arena_format(arena, "%s/.debug/%s", home, path_name(name)),
	         true);
	VEC_EACH (root, &places->directories) {
		consider(places, candidates, arena_format(arena, "%s%s", *root, direct), true);
		consider(places, candidates,
		         arena_format(arena, "%s/%s", *root,
		                      installed ? installed : path_name(name)),
		         true);
	}
}

static struct error *list_met(const struct debug_places *places, const char *key, bool by_name,
                              struct debug_candidates *candidates)
{
	for (uint32_t row = map_get(&places->last_met, hash_string(key)); row != NONE;
	     row = places->earlier_met.items[row])
		consider(places, candidates, places->met.items[row].path, by_name);

	SCOPED(vec_free) vec_string paths = { 0 };
	TRY(store_list_memos(places->store, key, &candidates->arena, &paths));
	VEC_EACH (path, &paths)
		consider(places, candidates, *path, by_name);
	return NULL;
}

struct error *debug_places_list(const struct debug_places *places, const char *linking_path,
                                const struct build_id *id, const char *name,
                                struct debug_candidates *candidates)
{
	if (!id->size && !*name)
		return NULL;
	if (id->size)
		list_by_id(places, id, candidates);
	if (*name)
		list_by_name(places, linking_path, name, candidates);
	return list_met(places, met_key(&candidates->arena, id, name), !id->size, candidates);
}

void debug_candidates_free(struct debug_candidates *candidates)
{
	vec_free(&candidates->files);
	arena_free(&candidates->arena);
}
