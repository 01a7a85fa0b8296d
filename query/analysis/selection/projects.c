#include "query/analysis/selection/projects.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

#include <dwarf.h>

// As main(), usage() and version().
enum { USUAL_NAMESAKES = 3 };

struct compiled_file {
	const struct index *index;
	uint32_t row;
};

struct sorter {
	struct map of_stem;   // projects
	struct map file_rows; // by project and relative path
	VEC(struct compiled_file) files;
	uint32_t count;
};

uint64_t hash_of_stem(const char *name)
{
	enum { CARGO_HASH_DIGITS = 16 };
	const char *dash = strrchr(name, '-'), *end = name + strlen(name);
	if (dash && strspn(dash + 1, "0123456789abcdef") == CARGO_HASH_DIGITS)
		end = dash;
	uint64_t hash = 0;
	for (; name < end; name++)
		if (!strchr("0123456789.-_", *name))
			hash = hash_combine(hash, (uint8_t)*name);
	return hash;
}

static uint64_t key_of(uint32_t project, struct compiled_file file)
{
	return hash_combine(
	        hash_string(index_string(file.index, index_file(file.index, file.row)->relative)),
	        project);
}

// 0 if it was not read.
static uint64_t content_of(struct compiled_file file)
{
	const struct source_facts *source = file.row < index_source_count(file.index)
	                                            ? index_source(file.index, file.row)
	                                            : NULL;
	return source && source_was_read(source) ? source->content_hash : 0;
}

static void list_names(struct compiled_file file, struct map *names)
{
	for (uint32_t row = 0; row < index_function_count(file.index); row++)
		if (index_function(file.index, row)->file == file.row)
			map_put(names, index_function_short_name(file.index, row), 0);
}

// Two versions of a file have most of their functions in common.
static bool are_other_files(struct compiled_file one, struct compiled_file other)
{
	uint64_t contents[] = { content_of(one), content_of(other) };
	if (contents[0] && contents[0] == contents[1])
		return false;
	SCOPED(map_free) struct map names = { 0 };
	SCOPED(map_free) struct map others = { 0 };
	list_names(one, &names);
	list_names(other, &others);
	size_t own = names.count;
	list_names(other, &names);
	size_t shared = own + others.count - names.count;
	return 2 * shared < LESSER(own, others.count) ||
	       (contents[0] && contents[1] && shared <= USUAL_NAMESAKES &&
	        map_get(&others, name_short_hash("main")) != NONE);
}

// Rust's names hold their crate, and so never clash.
static bool is_own_unit(const struct index *index, const struct unit *unit)
{
	const struct source_file *file = index_file(index, unit->file);
	return file->relative != file->path && unit->language != DW_LANG_Rust &&
	       !(file->flags & (FILE_TOOLCHAIN | FILE_DEPENDENCY));
}

static bool clashes(const struct sorter *sorter, const struct index *index, uint32_t project)
{
	for (uint32_t row = 0; row < index_unit_count(index); row++) {
		struct compiled_file own = { index, index_unit(index, row)->file };
		uint32_t known = is_own_unit(index, index_unit(index, row))
		                         ? map_get(&sorter->file_rows, key_of(project, own))
		                         : NONE;
		if (known != NONE && are_other_files(own, sorter->files.items[known]))
			return true;
	}
	return false;
}

static void add_files(struct sorter *sorter, const struct index *index, uint32_t project)
{
	for (uint32_t row = 0; row < index_unit_count(index); row++) {
		struct compiled_file own = { index, index_unit(index, row)->file };
		uint32_t fresh = (uint32_t)sorter->files.count;
		if (is_own_unit(index, index_unit(index, row)) &&
		    map_intern(&sorter->file_rows, key_of(project, own), fresh) == fresh)
			VEC_PUSH(&sorter->files, own);
	}
}

void projects_find(const struct named_index *binaries, size_t count, struct map *projects)
{
	struct sorter sorter = { 0 };
	for (const struct named_index *binary = binaries; binary < binaries + count; binary++) {
		const struct index *index = binary->index;
		uint64_t root = hash_string(index_string(index, index_facts(index)->build_root));
		uint32_t project = map_get(projects, root);
		if (project == NONE)
			project = map_get(&sorter.of_stem, hash_of_stem(binary->name));
		if (project == NONE)
			project = clashes(&sorter, index, 0) ? ++sorter.count : 0;
		map_put(projects, root, project);
		map_intern(&sorter.of_stem, hash_of_stem(binary->name), project);
		add_files(&sorter, index, project);
	}
	map_free(&sorter.of_stem);
	map_free(&sorter.file_rows);
	vec_free(&sorter.files);
}
