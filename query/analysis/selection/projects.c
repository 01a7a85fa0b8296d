#include "query/analysis/selection/projects.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

#include <dwarf.h>

enum {
	USUAL_NAMESAKES = 3,      // as main(), usage() and version()
	MOST_FILES_COMPARED = 16, // each takes a pass over all functions
};

struct compiled_file {
	const struct named_index *binary;
	uint32_t row;
};

struct sorter {
	struct map of_likeness; // projects, by a binary's stem, alone and with its root's name
	struct map file_rows;   // by project and relative path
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
	const struct index *index = file.binary->index;
	return hash_combine(hash_string(index_string(index, index_file(index, file.row)->relative)),
	                    project);
}

// 0 if it was not read.
static uint64_t content_of(struct compiled_file file)
{
	const struct index *index = file.binary->index;
	const struct source_facts *source =
	        file.row < index_source_count(index) ? index_source(index, file.row) : NULL;
	return source && source_was_read(source) ? source->content_hash : 0;
}

// Returns how many of them are also in `others`.
static size_t list_names(struct compiled_file file, struct map *names, const struct map *others)
{
	const struct index *index = file.binary->index;
	size_t shared = 0;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		if (index_function(index, row)->file != file.row)
			continue;
		uint32_t name = index_function_short_name(index, row);
		shared += map_intern(names, name, row) == row && map_get(others, name) != NONE;
	}
	return shared;
}

// Nothing speaks against their being two releases of one program.
static bool may_be_releases(const struct named_index *one, const struct named_index *other)
{
	return hash_of_stem(one->name) == hash_of_stem(other->name) &&
	       (one->release != other->release || !one->command || one->command != other->command);
}

enum likeness {
	ALIKE,
	EDITED, // or a test's stub of the other, which has the same functions
	UNLIKE,
	OTHER_PROGRAM,
	LIKENESS_COUNT
};

// Two versions of a file have most of their functions in common. Any two small programs do too.
static enum likeness compare_files(struct compiled_file one, struct compiled_file other)
{
	bool are_read = content_of(one) && content_of(other);
	if (are_read && content_of(one) == content_of(other))
		return ALIKE;
	SCOPED(map_free) struct map names = { 0 }, others = { 0 };
	list_names(one, &names, &others);
	size_t shared = list_names(other, &others, &names);
	bool is_unlike = 2 * shared < LESSER(names.count, others.count);
	if (may_be_releases(one.binary, other.binary))
		return is_unlike ? UNLIKE : ALIKE;
	if (map_get(&others, name_short_hash("main")) != NONE &&
	    (is_unlike || (are_read && shared <= USUAL_NAMESAKES)))
		return OTHER_PROGRAM;
	return is_unlike ? UNLIKE : are_read ? EDITED : ALIKE;
}

// Rust's names hold their crate, and so never clash.
static bool is_own_unit(const struct index *index, const struct unit *unit)
{
	const struct source_file *file = index_file(index, unit->file);
	return file->relative != file->path && unit->language != DW_LANG_Rust &&
	       !(file->flags & (FILE_TOOLCHAIN | FILE_DEPENDENCY));
}

// Checkouts of one project have most of their files alike.
static bool clashes(const struct sorter *sorter, const struct named_index *binary, uint32_t project)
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
		counts[compare_files(own, sorter->files.items[known])]++;
		compared++;
	}
	return counts[OTHER_PROGRAM] || (counts[UNLIKE] && counts[UNLIKE] >= counts[ALIKE]) ||
	       (counts[EDITED] && !counts[ALIKE]);
}

static void add_files(struct sorter *sorter, const struct named_index *binary, uint32_t project)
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
static uint32_t choose_project(struct sorter *sorter, const struct named_index *binary,
                               const char *root)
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

void projects_find(const struct named_index *binaries, size_t count, struct map *projects)
{
	struct sorter sorter = { 0 };
	for (const struct named_index *binary = binaries; binary < binaries + count; binary++) {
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
