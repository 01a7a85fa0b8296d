#include "query/analysis/lines/changed_lines.h"

#include "db/io/path.h"
#include "db/io/source_places.h"
#include "db/records/source_match.h"

#include <unistd.h>

static bool holds(const char *directory, const char *path)
{
	SCOPED(free_string) char *joined = xformat("%s/%s", directory, path);
	return !access(joined, F_OK);
}

char *find_checkout(const struct patched_file *file)
{
	SCOPED(free_string) char *directory = path_absolute(".");
	char *found = NULL;
	for (char *end = directory + strlen(directory); end; end = strrchr(directory, '/')) {
		*end = 0;
		bool is_top = file->from_git && holds(directory, ".git");
		if ((!found || is_top) && holds(directory, file->path)) {
			free(found);
			found = xstrdup(directory);
		}
		if (found && (is_top || !file->from_git))
			break;
	}
	return found;
}

static void remove_carriage_returns(struct text *text)
{
	size_t kept = 0;
	for (size_t at = 0; at < text->length; at++)
		if (text->data[at] != '\r')
			text->data[kept++] = text->data[at];
	text_truncate(text, kept);
}

bool patched_file_differs(const struct patched_file *file, const struct source_facts *source)
{
	if (!source_has_digest(source))
		return source->status == SOURCE_EDITED;
	SCOPED(free_string) char *checkout = find_checkout(file);
	SCOPED(free_string) char *path = xformat("%s/%s", checkout ? checkout : "", file->path);
	SCOPED(text_free) struct text content = { 0 };
	uint64_t modified_ns;
	if (!checkout || source_file_read(path, &content, &modified_ns) != READ_DONE ||
	    source_matches(source, &content, modified_ns))
		return false;
	remove_carriage_returns(&content); // which git may have added to this checkout
	return !source_matches(source, &content, modified_ns);
}

static bool ends_with_path(const char *path, const char *tail)
{
	size_t before = strlen(path) - strlen(tail);
	return ends_with(path, tail) && (!before || path[before - 1] == '/');
}

enum fit { FIT_NONE, FIT_WITHIN, FIT_UNPREFIXED, FIT_TAIL, FIT_RELATIVE, FIT_SAME_FILE };

static enum fit fit_of(const struct patched_file *patched, const char *checkout,
                       const struct listed_file *file)
{
	SCOPED(text_free) struct text joined = { 0 };
	path_add_normalised(&joined, checkout, patched->path);
	SCOPED(free_string) char *changed = path_absolute(text_string(&joined));
	SCOPED(free_string) char *built = path_absolute(file->path);
	if (!strcmp(changed, built))
		return FIT_SAME_FILE;
	if (patched->from_git && checkout && path_below(built, checkout) && !access(built, F_OK))
		return FIT_NONE; // another file of this checkout
	if (!strcmp(file->relative, patched->path))
		return FIT_RELATIVE;
	if (ends_with_path(file->path, patched->path))
		return FIT_TAIL;
	const char *slash = strchr(patched->path, '/');
	if (!patched->from_git && slash && ends_with_path(file->path, slash + 1))
		return FIT_UNPREFIXED;
	// A path that the compiler made relative may start from a directory within the checkout.
	return file->path[0] != '/' && ends_with_path(patched->path, file->path) ? FIT_WITHIN
	                                                                         : FIT_NONE;
}

struct matching {
	const struct line_list *list;
	struct map last_named; // by the hash of a file's name
	vec_u32 previous_named, fits;
	vec_u32 *patched;
};

// Of the files that fit alike, the one with the shortest path has the fewest directories that the
// diff does not name. Those that share a path all count, but for any whose text rules it out.
static void match_file(struct matching *matching, const struct patched_file *patched, uint32_t row)
{
	const struct listed_file *files = matching->list->files.items;
	uint32_t last = map_get(&matching->last_named, hash_string(path_name(patched->path)));
	SCOPED(free_string) char *checkout = last == NONE ? NULL : find_checkout(patched);
	SCOPED(vec_free) vec_u32 best = { 0 };
	enum fit best_fit = FIT_NONE;
	const char *best_path = "";
	for (uint32_t file = last; file != NONE; file = matching->previous_named.items[file]) {
		struct listed_file bare = files[file];
		if (bare.facts && patched_file_differs(patched, bare.facts))
			continue;
		if (bare.shared_path)
			bare.path = bare.relative = bare.shared_path;
		enum fit fit = fit_of(patched, checkout, &bare);
		bool is_loose = fit == best_fit && fit < FIT_RELATIVE;
		if (!fit || fit < best_fit || (is_loose && strlen(bare.path) > strlen(best_path)))
			continue;
		if (fit > best_fit || (is_loose && strcmp(bare.path, best_path) != 0))
			best.count = 0;
		best_path = bare.path;
		best_fit = fit;
		VEC_PUSH(&best, file);
	}
	VEC_EACH (file, &best) {
		if (best_fit > matching->fits.items[*file]) {
			matching->fits.items[*file] = best_fit;
			matching->patched->items[*file] = row;
		}
	}
}

void patch_match_files(const struct patch *patch, const struct line_list *list, vec_u32 *patched)
{
	struct matching matching = { list, .patched = patched };
	for (uint32_t file = 0; file < list->files.count; file++) {
		uint64_t name = hash_string(path_name(list->files.items[file].path));
		VEC_PUSH(&matching.previous_named, map_get(&matching.last_named, name));
		map_put(&matching.last_named, name, file);
		VEC_PUSH(&matching.fits, FIT_NONE);
		VEC_PUSH(patched, NONE);
	}
	for (uint32_t row = 0; row < patch->files.count; row++)
		match_file(&matching, &patch->files.items[row], row);
	map_free(&matching.last_named);
	vec_free(&matching.previous_named);
	vec_free(&matching.fits);
}

void changed_lines(const struct line_list *all, const struct patch *patch,
                   struct line_list *changed)
{
	*changed = (struct line_list){ .measured = all->measured, .last_lines = all->last_lines };
	SCOPED(vec_free) vec_u32 patched = { 0 };
	patch_match_files(patch, all, &patched);
	for (size_t i = 0; i < patched.count; i++) {
		if (patched.items[i] == NONE)
			continue;
		const struct listed_file *file = &all->files.items[i];
		struct listed_file kept = { file->path, file->relative, file->has_source,
			                    .shared_path = file->shared_path,
			                    .facts = file->facts };
		VEC_EACH (change, &patch->files.items[patched.items[i]].changes) {
			const struct listed_line *first = listed_line_from(file, change->first);
			VEC_APPEND(&kept.lines, first,
			           (size_t)(listed_line_from(file, change->first + change->count) -
			                    first));
		}
		if (kept.lines.count)
			VEC_PUSH(&changed->files, kept);
	}
}

void keep_changed_functions(struct function_list *functions, const struct line_list *changed)
{
	SCOPED(function_text_free) struct function_text text = { 0 };
	size_t kept = 0;
	VEC_EACH (row, &functions->functions) {
		function_describe_for_lines(functions, row, &text);
		const struct listed_file *file =
		        text.path ? line_list_file(changed, text.path) : NULL;
		if (file &&
		    listed_line_from(file, text.function->line) <
		            listed_line_from(file, function_last_line(changed, functions, row) + 1))
			functions->functions.items[kept++] = *row;
	}
	functions->functions.count = kept;
}
