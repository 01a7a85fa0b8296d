#include "indexer/batch/binary_job.h"
#include "db/io/source_places.h"
#include "indexer/batch/source_amend.h"

#include "db/base/note.h"
#include "db/tables/late_packing.h"
#include "indexer/binary/elf/debug_link.h"
#include "indexer/binary/functions/binary_reader.h"
#include "indexer/binary/source/source_reader.h"
#include "indexer/files/debug/debug_files.h"

#include <time.h>

struct error *binary_job_start(const struct debug_places *places, const char *real_path,
                               struct binary_job *job)
{
	*job = (struct binary_job){ .path = real_path, .outcome = PUT_KNOWN };
	TRY(archives_stamp(places->archives, real_path, &job->identity.stamp, &job->member));
	if (job->member) {
		job->identity.sha256 = job->member->facts.sha256;
		job->hashed = true;
		return NULL;
	}
	TRY(file_recall(places->store, real_path, &job->identity, &job->recalled));
	job->hashed = job->recalled;
	job->settled = job->recalled || file_stamp_settle(&job->identity.stamp);
	return NULL;
}

struct error *binary_job_hash(struct binary_job *job)
{
	if (job->hashed)
		return NULL;
	TRY(file_hash(job->path, &job->identity.sha256));
	TRY(file_stamp_confirm(job->path, &job->identity.stamp));
	job->hashed = true;
	return NULL;
}

// How much of a binary the store has.
struct held {
	enum { HELD_NOTHING, HELD_CODE, HELD_SOME_DWARF, HELD_ALL } part;
	uint32_t gaps;                // units whose DWARF was not all there
	enum debug_level stale_level; // of a stale index, which counts as nothing
};

static struct error *count_stored_gaps(struct store *store, const struct sha256 *sha256,
                                       uint32_t *gaps)
{
	SCOPED(index_close) struct index *index = NULL;
	TRY(index_open(store, sha256, &index));
	for (uint32_t row = 0; row < index_unit_count(index); row++)
		*gaps += (index_unit(index, row)->flags & UNIT_INCOMPLETE) != 0;
	return NULL;
}

static struct error *find_held(struct store *store, const struct index_options *options,
                               const struct sha256 *sha256, struct held *held)
{
	SCOPED(binary_entry_free) struct binary_entry stored = { 0 };
	bool found;
	TRY(store_get_binary(store, sha256, &stored, &found));
	if (!found || (stored.flags & BINARY_SYMBOLS_ONLY && !options->symbols_only))
		return NULL;
	if (binary_is_stale(&stored) && !options->symbols_only) {
		held->stale_level = stored.debug_level;
		return NULL;
	}
	if (stored.debug_level == DEBUG_PARTIAL)
		TRY(count_stored_gaps(store, sha256, &held->gaps));
	held->part = options->symbols_only                 ? HELD_ALL
	             : stored.debug_level <= DEBUG_SYMBOLS ? HELD_CODE
	             : held->gaps                          ? HELD_SOME_DWARF
	                                                   : HELD_ALL;
	return NULL;
}

struct read_task {
	struct binary_job *job;
	struct binary_sources sources;
	uint32_t gaps;
	struct error *hash_failure;
};

static struct error *read_tables(struct read_task *work)
{
	struct binary_job *job = work->job;
	struct index_tables *tables = &job->tables;
	TRY(binary_read(&work->sources, &job->entry, tables));
	VEC_EACH (unit, &tables->units)
		work->gaps += (unit->flags & UNIT_INCOMPLETE) != 0;
	VEC_EACH (note, &tables->notes)
		VEC_PUSH(&job->notes,
		         arena_string(&job->entry.arena, string_pool_get(&tables->strings, *note)));
	SCOPED(text_free) struct text gaps = { 0 };
	sources_describe_gaps(tables, &gaps);
	if (gaps.length)
		VEC_PUSH(&job->notes, arena_string(&job->entry.arena, gaps.data));
	return NULL;
}

static void hash_file(void *context, size_t task, unsigned worker)
{
	(void)task, (void)worker;
	struct read_task *work = context;
	work->hash_failure = binary_job_hash(work->job);
}

static struct error *read_and_hash(struct read_task *work)
{
	struct binary_job *job = work->job;
	struct backlog backlog = { 0 };
	if (!job->hashed)
		backlog_add(&backlog, hash_file, work, 0);
	work->sources.backlog = &backlog;
	struct error *err = read_tables(work);
	backlog_finish(&backlog);
	work->sources.backlog = NULL;
	if (work->hash_failure) {
		error_free(err);
		return work->hash_failure;
	}
	TRY(err);
	if (!job->member)
		TRY(file_stamp_confirm(job->path, &job->identity.stamp));
	job->entry.sha256 = job->identity.sha256;
	job->entry.indexed_at = time(NULL);
	VEC_PUSH(&job->entry.paths, job->path);
	job->was_read = true;
	return NULL;
}

static struct error *open_binary(struct archives *archives, const char *path,
                                 struct elf_file *binary)
{
	TRY(archives_open_elf(archives, path, false, binary));
	if (debug_file_recognise(binary))
		return error_hint(error_new(ERR_INPUT, "holds only debug info, and no code"),
		                  "Name the binary that it was split from.");
	return NULL;
}

static struct error *search_and_read(const struct debug_places *places,
                                     const struct index_options *options, const struct held *held,
                                     struct binary_job *job)
{
	SCOPED(elf_file_close) struct elf_file binary = { 0 };
	SCOPED(debug_files_close) struct debug_files files = { 0 };
	struct debug_request request = { places, options->debuginfod, options->symbols_only };
	TRY(open_binary(places->archives, job->path, &binary));
	TRY(debug_files_open(&binary, &request, &job->trail, &files));
	job->searched = !options->symbols_only;
	if (held->part == HELD_CODE && !files.debug.mapped)
		return NULL;

	SCOPED(text_free) struct text absent = { 0 };
	struct read_task work = { job,
		                  { .code = &binary,
		                    .built_ns = job->identity.stamp.modified_ns,
		                    .debug = files.debug.elf ? &files.debug : NULL,
		                    .alt = files.alt.elf ? &files.alt : NULL,
		                    .symbols_only = options->symbols_only,
		                    .split_directories = &places->split_directories,
		                    .archives = places->archives,
		                    .absent_split_files = &absent } };
	TRY(read_and_hash(&work));
	job->bytes_read = binary.size + files.debug.size;
	job->fills_gaps = work.gaps < held->gaps;
	return debug_files_await_split(places, job->path, &absent, &job->trail);
}

struct error *binary_job_read(const struct debug_places *places,
                              const struct index_options *options, struct binary_job *job)
{
	struct held held = { HELD_NOTHING };
	if (job->hashed)
		TRY(find_held(places->store, options, &job->identity.sha256, &held));
	if (held.part != HELD_NOTHING && source_places_given())
		TRY(source_amend(places->store, &job->identity.sha256));
	if (held.part == HELD_ALL)
		return NULL;
	enum trail_state trail = TRAIL_UNKNOWN;
	if (held.part != HELD_NOTHING && !options->debuginfod)
		TRY(debug_trail_check(places, job->path, &job->identity.sha256, &trail));
	if (trail == TRAIL_SAME)
		return NULL;
	TRY(search_and_read(places, options, &held, job));
	// Here, with the files unmapped, so that the one writer only copies.
	if (job->was_read)
		workers_run(INDEX_TABLE_COUNT, index_tables_pack_task, &job->tables);
	if (job->was_read && job->entry.debug_level < held.stale_level)
		warning("%s: its stale index is kept, because the debug info that it was made from is "
		        "missing; name that with --debug-dir",
		        job->path);
	return NULL;
}

struct error *binary_jobs_store(struct store *store, const vec_string *tags,
                                struct binary_job *const *jobs, size_t count)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) VEC(struct binary_put) puts = { 0 };
	SCOPED(vec_free) VEC(struct binary_label) labels = { 0 };
	SCOPED(vec_free) VEC(struct memo) memos = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct binary_job *job = jobs[i];
		const struct sha256 *sha256 = &job->identity.sha256;
		if (job->was_read)
			VEC_PUSH(&puts,
			         (struct binary_put){ &job->entry, &job->tables, job->fills_gaps });
		VEC_PUSH(&labels, (struct binary_label){ *sha256, job->path, tags });
		if (job->settled && !job->recalled)
			VEC_PUSH(&memos, file_memo(&arena, job->path, &job->identity));
		if (job->searched && !(job->was_read && job->entry.debug_level > DEBUG_PARTIAL))
			VEC_PUSH(&memos, debug_trail_memo(&job->trail, &arena, job->path, sha256));
	}
	TRY(store_put_binaries(store, puts.items, puts.count, labels.items, labels.count,
	                       memos.items, memos.count));
	for (size_t i = 0, put = 0; i < count; i++) {
		if (jobs[i]->was_read)
			jobs[i]->outcome = puts.items[put++].outcome;
		index_tables_free(&jobs[i]->tables);
	}
	return NULL;
}

void binary_job_free(struct binary_job *job)
{
	debug_trail_free(&job->trail);
	binary_entry_free(&job->entry);
	index_tables_free(&job->tables);
	vec_free(&job->notes);
}
