#include "indexer/batch/batch.h"

#include "db/io/libtool.h"
#include "db/io/path.h"
#include "indexer/batch/revisit.h"
#include "indexer/batch/rounds.h"
#include "indexer/batch/survey.h"

// By the path below the named directory, so that it does not matter where a machine keeps the tree.
static bool is_in_shard(const struct walked *file, const struct batch_options *options)
{
	return options->shards <= 1 ||
	       hash_string(file->relative) % options->shards == options->shard % options->shards;
}

static void list_files(struct store *store, const vec_string *paths,
                       const struct batch_options *options, struct batch *batch)
{
	SCOPED(free_string) char *ours = path_absolute(store_directory(store));
	SCOPED(vec_free) vec_string unwrapped = { 0 };
	VEC_EACH (path, paths) {
		SCOPED(free_string) char *binary = libtool_unwrap(*path);
		VEC_PUSH(&unwrapped, arena_string(&batch->walk.arena, binary));
	}
	walk_paths(&unwrapped, &(struct walk_options){ ours, .stops_at_images = true },
	           &batch->walk);
	VEC_EACH (file, &batch->walk.files)
		VEC_PUSH(&batch->files,
		         (struct batch_file){ *file, .is_aside = !is_in_shard(file, options) });
	// The build-id tree at the top of a debug directory can be huge, and is searched by name.
	struct walk_options lenders = { ours, ".build-id", .prunes_only_top = true,
		                        .stops_at_images = true };
	walk_paths(&options->index.debug_directories, &lenders, &batch->debug_walk);
	VEC_EACH (file, &batch->debug_walk.files)
		VEC_PUSH(&batch->files,
		         (struct batch_file){ *file, .is_aside = true, .only_lends = true });
}

static struct error *survey_one(void *places, struct batch_file *file)
{
	return survey_file(places, file);
}

static struct error *survey_all(struct debug_places *places, batch_files *files)
{
	SCOPED(vec_free) file_list all = { 0 };
	VEC_EACH (file, files)
		VEC_PUSH(&all, file);
	return files_for_each(&all, survey_one, places);
}

static struct batch_file member_file(struct arena *arena, const struct batch_file *archive,
                                     const char *name, const struct batch_options *options)
{
	const struct walked *outer = &archive->walked;
	struct walked walked = { arena_format(arena, "%s!%s", outer->path, name),
		                 arena_format(arena, "%s!%s", outer->shown, name),
		                 arena_format(arena, "%s!%s", outer->relative, name) };
	return (struct batch_file){
		walked, .is_aside = archive->only_lends || !is_in_shard(&walked, options),
		.only_lends = archive->only_lends, .is_fresh = archive->is_fresh
	};
}

// Puts the members of each archive in its place. The archives themselves go to `batch->archives`.
static struct error *add_members(struct debug_places *places, const struct batch_options *options,
                                 struct batch *batch)
{
	SCOPED(vec_free) batch_files walked = batch->files;
	batch->files = (batch_files){ 0 };
	struct error *err = NULL;
	VEC_EACH (file, &walked) {
		if (file->role != ROLE_ARCHIVE) {
			VEC_PUSH(&batch->files, *file);
			continue;
		}
		VEC_PUSH(&batch->archives, *file);
		if (!file->listing->members.count)
			VEC_PUSH(&batch->files,
			         (struct batch_file){ file->walked, ROLE_SKIPPED, file->is_aside,
			                              .skipped_as = "archive without programs" });
		VEC_EACH (member, &file->listing->members) {
			VEC_PUSH(&batch->files,
			         member_file(&batch->walk.arena, file, member->name, options));
			err = err ? err : survey_file(places, &VEC_LAST(&batch->files));
		}
	}
	return err;
}

bool batch_has_input(const struct batch *batch)
{
	VEC_EACH (file, &batch->files)
		if (!file->only_lends && file->role != ROLE_SKIPPED)
			return true;
	return false;
}

// Notes the debug files in `places`, and them and the archives in the store for later batches.
static struct error *gather_debug_files(const struct batch *batch, struct debug_places *places,
                                        bool *any_fresh)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) VEC(struct memo) memos = { 0 };
	VEC_EACH (file, &batch->files) {
		if (file->role != ROLE_DEBUG)
			continue;
		struct met_file met = { file->walked.path, file->debug.id };
		debug_places_add(places, &met);
		if (!file->is_fresh)
			continue;
		*any_fresh = true;
		VEC_PUSH(&memos, met_file_memo(&met, &arena));
		if (file->is_settled)
			VEC_PUSH(&memos, survey_memo(file, &arena));
	}
	VEC_EACH (archive, &batch->archives)
		if (archive->is_fresh)
			VEC_PUSH(&memos, archive_listing_memo(&arena, archive->walked.path,
			                                      archive->listing));
	return store_put_binaries(places->store, NULL, 0, NULL, 0, memos.items, memos.count);
}

static struct error *index_binaries(batch_files *files, const struct debug_places *places,
                                    const struct batch_options *options)
{
	SCOPED(vec_free) file_list binaries = { 0 };
	VEC_EACH (file, files)
		if (file->role == ROLE_BINARY && !file->is_aside)
			VEC_PUSH(&binaries, file);
	return rounds_run(&binaries, places, options);
}

// A shard that got no file still needs a store for `merge` to read. Any write makes one.
static struct error *create_store_unless_refused(struct store *store, const struct batch *batch)
{
	VEC_EACH (file, &batch->files)
		if (!file->is_aside && (file->role == ROLE_FAILED || file->role == ROLE_BINARY))
			return NULL;
	return store_put_binaries(store, NULL, 0, NULL, 0, &(struct memo){ "created", "", 1 }, 1);
}

struct error *batch_run(struct store *store, const vec_string *paths,
                        const struct batch_options *options, struct batch *batch)
{
	list_files(store, paths, options, batch);
	SCOPED(debug_places_free) struct debug_places places;
	debug_places_init(&places, store, &options->index.debug_directories);
	TRY(survey_all(&places, &batch->files));
	TRY(add_members(&places, options, batch));
	if (!batch_has_input(batch) && !options->refresh_stale)
		return NULL;

	bool debug_info_arrived = false;
	TRY(gather_debug_files(batch, &places, &debug_info_arrived));
	TRY(index_binaries(&batch->files, &places, options));
	TRY(create_store_unless_refused(store, batch));

	if (options->refresh_stale)
		TRY(revisit_find_stale(&places, batch));
	if (debug_info_arrived)
		TRY(revisit_find(&places, batch));
	if (!batch->revisited.count)
		return NULL;
	struct batch_options untagged = *options;
	untagged.index.tags = (vec_string){ 0 };
	return index_binaries(&batch->revisited, &places, &untagged);
}

static void free_files(batch_files *files)
{
	VEC_EACH (file, files)
		batch_file_free(file);
	vec_free(files);
}

void batch_free(struct batch *batch)
{
	free_files(&batch->files);
	free_files(&batch->revisited);
	free_files(&batch->archives);
	walk_free(&batch->walk);
	walk_free(&batch->debug_walk);
}
