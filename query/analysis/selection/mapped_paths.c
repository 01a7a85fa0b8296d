#include "query/analysis/selection/mapped_paths.h"

#include "db/io/path.h"

#include <dwarf.h>

enum { MOST_VARIANTS_TRIED = 16 }; // so that thousands of programs with a main.c stay cheap

static uint64_t key_of(const struct index *index, uint32_t row)
{
	return hash_combine((uintptr_t)index, row);
}

static const char *path_of(struct compiled_file file)
{
	return index_string(file.binary->index, index_file(file.binary->index, file.row)->path);
}

static bool is_own(struct compiled_file file)
{
	return file.row && !(index_file(file.binary->index, file.row)->flags &
	                     (FILE_TOOLCHAIN | FILE_DEPENDENCY));
}

// Two files with one path

struct variants {
	struct map last; // rows, by path
	VEC(struct variant {
		struct compiled_file file;
		uint32_t earlier;
		uint32_t number;
	}) rows;
};

// A file that was read at its absolute path is that file, however it has been edited.
static bool are_two_files(struct compiled_file one, struct compiled_file other)
{
	return !(path_of(one)[0] == '/' && file_was_read(one) && file_was_read(other)) &&
	       one.binary != other.binary && files_are_unrelated(one, other);
}

static uint32_t variant_of(struct variants *variants, struct compiled_file file)
{
	uint64_t path = hash_string(path_of(file));
	uint32_t last = map_get(&variants->last, path), row = last;
	for (int tried = 0; row != NONE && tried < MOST_VARIANTS_TRIED; tried++) {
		if (!are_two_files(file, variants->rows.items[row].file))
			return variants->rows.items[row].number;
		row = variants->rows.items[row].earlier;
	}
	uint32_t number = last == NONE ? 0 : variants->rows.items[last].number + 1;
	map_put(&variants->last, path, (uint32_t)variants->rows.count);
	VEC_PUSH(&variants->rows, (struct variant){ file, last, number });
	return number;
}

// Rust's names hold their crate, and so never clash.
static void part_units(struct named_index *binary, struct variants *variants,
                       struct mapped_paths *mapped)
{
	for (uint32_t row = 0; row < index_unit_count(binary->index); row++) {
		const struct unit *unit = index_unit(binary->index, row);
		struct compiled_file file = { binary, unit->file };
		uint32_t number = is_own(file) && unit->language != DW_LANG_Rust
		                          ? variant_of(variants, file)
		                          : 0;
		if (number)
			map_put(&mapped->variants, key_of(binary->index, file.row), number);
	}
}

// One file with two paths

// A function on one line of both is taken as given. Unless the text confirms it, the paths must
// show that they start from different directories, as when only one leads to the file.
static bool is_spelled_by(struct compiled_file file, struct compiled_file fuller)
{
	if (file.binary == fuller.binary || !path_may_shorten(path_of(file), path_of(fuller)))
		return false;
	enum text_match match = files_match_texts(file, fuller);
	if (match != TEXT_UNKNOWN)
		return match == TEXT_SAME;
	return file_was_read(file) != file_was_read(fuller) ||
	       path_count_parents(path_of(file)) != path_count_parents(path_of(fuller));
}

// 0 unless it is at a relative path of the project's.
static uint64_t place_of(struct named_index *binary, uint32_t row, struct compiled_file *file)
{
	const struct function *function = index_function(binary->index, row);
	*file = (struct compiled_file){ binary, function->file };
	if (!function->line || !is_own(*file) || path_of(*file)[0] == '/')
		return 0;
	return hash_combine(hash_string(index_string(binary->index, function->symbol)),
	                    hash_string(path_name(path_of(*file))) + function->line);
}

static bool has_build_root(const struct named_index *binary)
{
	return *index_string(binary->index, index_facts(binary->index)->build_root);
}

static void note_spellings(struct named_index *binary, struct map *fullest,
                           struct mapped_paths *mapped)
{
	for (uint32_t row = 0; row < index_function_count(binary->index); row++) {
		struct compiled_file file;
		uint64_t place = place_of(binary, row, &file);
		if (!place)
			continue;
		uint32_t fresh = (uint32_t)mapped->spellings.count;
		uint32_t known = map_intern(fullest, place, fresh);
		if (known == fresh)
			VEC_PUSH(&mapped->spellings, file);
		else if (is_spelled_by(mapped->spellings.items[known], file))
			mapped->spellings.items[known] = file;
	}
}

static void note_aliases(struct named_index *binary, const struct map *fullest,
                         struct mapped_paths *mapped)
{
	for (uint32_t row = 0; row < index_function_count(binary->index); row++) {
		struct compiled_file file;
		uint64_t place = place_of(binary, row, &file);
		uint32_t known = place ? map_get(fullest, place) : NONE;
		if (known != NONE && is_spelled_by(file, mapped->spellings.items[known]))
			map_intern(&mapped->aliases, key_of(binary->index, file.row), known);
	}
}

void mapped_paths_find(struct named_index *binaries, size_t count, struct mapped_paths *mapped)
{
	struct variants variants = { 0 };
	SCOPED(map_free) struct map fullest = { 0 }; // rows of `spellings`, by function and line
	for (size_t i = 0; i < count; i++) {
		part_units(&binaries[i], &variants, mapped);
		if (!has_build_root(&binaries[i]))
			note_spellings(&binaries[i], &fullest, mapped);
	}
	for (size_t i = 0; i < count; i++)
		if (!has_build_root(&binaries[i]))
			note_aliases(&binaries[i], &fullest, mapped);
	map_free(&variants.last);
	vec_free(&variants.rows);
}

void mapped_paths_free(struct mapped_paths *mapped)
{
	map_free(&mapped->variants);
	map_free(&mapped->aliases);
	vec_free(&mapped->spellings);
}

uint32_t mapped_paths_resolve(const struct mapped_paths *mapped, const struct index **index,
                              uint32_t *row)
{
	uint32_t alias = map_get(&mapped->aliases, key_of(*index, *row));
	if (alias != NONE) {
		*index = mapped->spellings.items[alias].binary->index;
		*row = mapped->spellings.items[alias].row;
	}
	uint32_t variant = map_get(&mapped->variants, key_of(*index, *row));
	return variant == NONE ? 0 : variant;
}
