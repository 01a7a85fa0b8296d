#include "query/analysis/selection/mapped_paths.h"

#include "db/base/bitmap.h"
#include "db/io/path.h"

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

// A file that was read at its absolute path is that file, however it has been edited.
static bool are_two_files(struct compiled_file one, struct compiled_file other, bool are_units)
{
	return !(path_of(one)[0] == '/' && file_was_read(one) && file_was_read(other)) &&
	       one.binary != other.binary &&
	       ((are_units && !ends_with(path_of(one), ".rs") && files_are_unrelated(one, other)) ||
	        files_are_strangers(one, other, are_units));
}

// Returns a row of `variants`.
static uint32_t variant_of(struct mapped_paths *mapped, struct map *last_by_path,
                           struct compiled_file file, bool is_unit)
{
	uint64_t path = hash_string(path_of(file));
	uint32_t last = map_get(last_by_path, path), row = last;
	bool repeats_name = false;
	for (int tried = 0; row != NONE && tried < MOST_VARIANTS_TRIED; tried++) {
		const struct path_variant *known = &mapped->variants.items[row];
		if (!are_two_files(file, known->file, is_unit))
			return row;
		repeats_name |= !strcmp(known->file.binary->name, file.binary->name);
		row = known->earlier;
	}
	struct path_variant fresh = { file, last };
	if (last != NONE) {
		struct path_variant *earlier = &mapped->variants.items[last];
		fresh.number = earlier->number + 1;
		fresh.label = repeats_name || row != NONE
		                      ? arena_format(&mapped->arena, "%s-%u", file.binary->name,
		                                     fresh.number + 1)
		                      : file.binary->name;
		earlier->label = earlier->label ? earlier->label : earlier->file.binary->name;
	}
	VEC_PUSH(&mapped->variants, fresh);
	map_put(last_by_path, path, (uint32_t)mapped->variants.count - 1);
	return (uint32_t)mapped->variants.count - 1;
}

static void part_files(struct named_index *binary, struct map *last_by_path,
                       struct mapped_paths *mapped)
{
	const struct index *index = binary->index;
	SCOPED(bitmap_free) struct bitmap units = bitmap_new(index_file_count(index));
	for (uint32_t row = 0; row < index_unit_count(index); row++)
		bitmap_add(&units, index_unit(index, row)->file);
	for (uint32_t row = 0; row < units.size; row++) {
		struct compiled_file file = { binary, row };
		if (is_own(file))
			map_put(&mapped->variant_rows, key_of(index, row),
			        variant_of(mapped, last_by_path, file, bitmap_has(&units, row)));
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
	SCOPED(map_free) struct map last_by_path = { 0 }; // rows of `variants`
	SCOPED(map_free) struct map fullest = { 0 }; // rows of `spellings`, by function and line
	for (size_t i = 0; i < count; i++) {
		part_files(&binaries[i], &last_by_path, mapped);
		if (!has_build_root(&binaries[i]))
			note_spellings(&binaries[i], &fullest, mapped);
	}
	for (size_t i = 0; i < count; i++)
		if (!has_build_root(&binaries[i]))
			note_aliases(&binaries[i], &fullest, mapped);
}

void mapped_paths_free(struct mapped_paths *mapped)
{
	vec_free(&mapped->variants);
	map_free(&mapped->variant_rows);
	arena_free(&mapped->arena);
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
	uint32_t variant = map_get(&mapped->variant_rows, key_of(*index, *row));
	return variant == NONE ? 0 : mapped->variants.items[variant].number;
}

const char *mapped_paths_label(const struct mapped_paths *mapped, const struct index *index,
                               uint32_t row, const char *path, struct text *scratch)
{
	uint32_t variant = map_get(&mapped->variant_rows, key_of(index, row));
	const char *label = variant == NONE ? NULL : mapped->variants.items[variant].label;
	if (!label || !path)
		return path;
	SCOPED(free_string) char *labelled = xformat("[%s]/%s", label, path + (*path == '/'));
	text_truncate(scratch, 0);
	text_add(scratch, labelled);
	return text_string(scratch);
}
