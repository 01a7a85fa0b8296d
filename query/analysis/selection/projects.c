#include "query/analysis/selection/projects.h"

#include "db/io/path.h"

#include <dwarf.h>

enum { MOST_FILES_COMPARED = 16 }; // so that thousands of programs stay cheap

struct sorter {
	struct map of_likeness; // projects, by a binary's stem, alone and with its root's name
	struct map file_rows;   // by project and relative path
	VEC(struct compiled_file) files;
	uint32_t count;
};

static uint64_t key_of(uint32_t project, struct compiled_file file)
{
	const struct index *index = file.binary->index;
	return hash_combine(hash_string(index_string(index, index_file(index, file.row)->relative)),
	                    project);
}

// Rust's names hold their crate, and so never clash.
static bool is_own_unit(const struct index *index, const struct unit *unit)
{
	const struct source_file *file = index_file(index, unit->file);
	return file->relative != file->path && unit->language != DW_LANG_Rust &&
	       !(file->flags & (FILE_TOOLCHAIN | FILE_DEPENDENCY));
}

// Checkouts of one project have most of their files alike.
static bool clashes(const struct sorter *sorter, struct named_index *binary, uint32_t project)
{
	unsigned counts[LIKENESS_COUNT] = { 0 }, compared = 0;
	for (uint32_t row = 0;
	     row < index_unit_count(binary->index) && compared < MOST_FILES_COMPARED; row++) {
		const struct unit *unit = index_unit(binary->index, row);
		struct compiled_file own = { binary, unit->file };
		uint32_t known = is_own_unit(binary->index, unit)
		                         ? map_get(&sorter->file_rows, key_of(project, own))
		                         : NONE;
		if (known == NONE)
			continue;
		counts[files_compare(own, sorter->files.items[known])]++;
		compared++;
	}
	return counts[OTHER_PROGRAM] || (counts[UNLIKE] && counts[UNLIKE] >= counts[ALIKE]) ||
	       (counts[EDITED] && !counts[ALIKE]);
}

static void add_files(struct sorter *sorter, struct named_index *binary, uint32_t project)
{
	for (uint32_t row = 0; row < index_unit_count(binary->index); row++) {
		const struct unit *unit = index_unit(binary->index, row);
		struct compiled_file own = { binary, unit->file };
		uint32_t fresh = (uint32_t)sorter->files.count;
		if (is_own_unit(binary->index, unit) &&
		    map_intern(&sorter->file_rows, key_of(project, own), fresh) == fresh)
			VEC_PUSH(&sorter->files, own);
	}
}

// It tries only the likeliest projects, so that thousands of programs stay cheap.
static uint32_t choose_project(struct sorter *sorter, struct named_index *binary, const char *root)
{
	uint64_t stem = hash_of_stem(binary->name),
	         placed = hash_combine(stem, hash_string(path_name(root)));
	uint32_t project = map_get(&sorter->of_likeness, placed);
	if (project == NONE || clashes(sorter, binary, project))
		project = map_get(&sorter->of_likeness, stem);
	if (project == NONE)
		project = 0;
	if (clashes(sorter, binary, project))
		project = ++sorter->count;
	map_intern(&sorter->of_likeness, placed, project);
	map_intern(&sorter->of_likeness, stem, project);
	return project;
}

void projects_find(struct named_index *binaries, size_t count, struct map *projects)
{
	struct sorter sorter = { 0 };
	for (struct named_index *binary = binaries; binary < binaries + count; binary++) {
		const char *root =
		        index_string(binary->index, index_facts(binary->index)->build_root);
		uint32_t project = map_get(projects, hash_string(root));
		if (project == NONE)
			project = choose_project(&sorter, binary, root);
		map_put(projects, hash_string(root), project);
		add_files(&sorter, binary, project);
	}
	map_free(&sorter.of_likeness);
	map_free(&sorter.file_rows);
	vec_free(&sorter.files);
}
