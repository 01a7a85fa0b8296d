#include "query/analysis/lines/file_numbering.h"

#include "db/io/path.h"
#include "db/tables/index_search.h"
#include "query/analysis/lines/reached_sources.h"

// NULL if it was not read.
static const struct source_facts *source_of(struct file_version version)
{
	const struct source_facts *source = version.file < index_source_count(version.index)
	                                            ? index_source(version.index, version.file)
	                                            : NULL;
	return source && source_was_read(source) ? source : NULL;
}

static const char *label_path(const struct file_numbering *numbering, struct file_version version,
                              const char *path, struct text *scratch)
{
	return mapped_paths_label(&numbering->identities->mapped, version.index, version.file, path,
	                          scratch);
}

static uint64_t hash_unmapped(const struct file_numbering *numbering, struct file_version version,
                              const char *path)
{
	SCOPED(text_free) struct text scratch = { 0 };
	return hash_string(label_path(numbering, version, path, &scratch));
}

void file_numbering_learn(struct file_numbering *numbering, const struct index *index)
{
	for (uint32_t row = 1; row < index_file_count(index); row++) {
		struct file_version own = { index, row };
		if (!source_of(own))
			continue;
		uint32_t fresh = (uint32_t)numbering->known.count;
		uint32_t known = map_intern(
		        &numbering->newest,
		        hash_unmapped(numbering, own, index_file_path(index, row)), fresh);
		if (known == fresh)
			VEC_PUSH(&numbering->known, own);
		else if (source_of(own)->built_ns >
		         source_of(numbering->known.items[known])->built_ns)
			numbering->known.items[known] = own;
	}
}

// An edit moves lines, so those of two versions of a file must not be joined. False for an old one.
static bool take_newest(struct file_numbering *numbering, const char *path,
                        struct file_version *version)
{
	uint32_t known = map_get(&numbering->newest, hash_unmapped(numbering, *version, path));
	if (known == NONE)
		return true;
	struct file_version *newest = &numbering->known.items[known];
	bool is_old =
	        source_of(*version)
	                ? source_of(*version)->content_hash != source_of(*newest)->content_hash
	                : version->file < index_source_count(version->index) &&
	                          index_source(version->index, version->file)->status ==
	                                  SOURCE_EDITED;
	numbering->list->outdated += is_old && !newest->has_older;
	newest->has_older |= is_old;
	*version = *newest;
	return !is_old;
}

uint32_t file_numbering_add(struct file_numbering *numbering, const struct index *index,
                            uint32_t row)
{
	const struct filter *filter = numbering->filter;
	bool is_file = row < index_file_count(index);
	uint32_t name = is_file ? 0 : index_source(index, row)->path;
	const struct source_file *file =
	        is_file ? index_file(index, row) : &(struct source_file){ name, name };
	if (!row || filter_hides(filter, owner_of_file(file) & ~(uint32_t)FUNCTION_TEST))
		return NONE;
	SCOPED(text_free) struct text mapped = { 0 };
	const char *given = index_string(index, file->path);
	const char *path = filter_map_path(filter, given, &mapped);
	struct file_version version = { index, row };
	if (!filter_passes_path(filter, path) || !take_newest(numbering, given, &version))
		return NONE;
	struct line_list *list = numbering->list;
	SCOPED(text_free) struct text labelled = { 0 };
	const char *bare = path;
	path = label_path(numbering, (struct file_version){ index, row }, bare, &labelled);
	bool is_renamed = mapped.data || labelled.data;
	const char *relative = is_renamed ? path : index_string(index, file->relative);
	uint32_t fresh = (uint32_t)list->files.count;
	uint32_t number = map_get(&numbering->numbers, hash_string(path));
	// Two checkouts of a project have the same file under different paths.
	if (number == NONE && is_file && source_of(version) && numbering->newest.count)
		number =
		        map_intern(&numbering->numbers,
		                   hash_combine(is_renamed ? hash_string(path)
		                                           : identity_of_file(numbering->identities,
		                                                              index, row),
		                                source_of(version)->content_hash),
		                   fresh);
	number =
	        map_intern(&numbering->numbers, hash_string(path), number == NONE ? fresh : number);
	if (number == fresh) {
		VEC_PUSH(&numbering->versions, version);
		VEC_PUSH(&numbering->spots->graphs, source_graph_of(version.index, version.file));
		VEC_PUSH(&list->files, (struct listed_file){ arena_string(&list->arena, path),
		                                             arena_string(&list->arena, relative),
		                                             source_of(version) != NULL });
		if (path_past_label(path)) {
			const char *inner = path_past_label(bare); // the index gave it that label
			VEC_LAST(&list->files).shared_path =
			        arena_string(&list->arena, inner ? inner : bare);
			VEC_LAST(&list->files).facts =
			        row < index_source_count(index) ? index_source(index, row) : NULL;
		}
	}
	return number;
}

void file_numbering_free(struct file_numbering *numbering)
{
	map_free(&numbering->newest);
	vec_free(&numbering->known);
	vec_free(&numbering->versions);
	map_free(&numbering->numbers);
}
