#include "query/analysis/selection/selector.h"

#include "db/catalog/archive_listing.h"
#include "db/io/libtool.h"
#include "db/io/path.h"
#include "db/io/source_places.h"

enum { SHORTEST_BARE_HASH = 8, MOST_LISTED = 20 };

uint32_t catalog_find(const binary_list *catalog, const struct sha256 *sha256)
{
	for (size_t low = 0, high = catalog->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = memcmp(&catalog->items[middle].sha256, sha256, sizeof *sha256);
		if (!order)
			return (uint32_t)middle;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NONE;
}

struct error *error_list_binary(struct error *err, const struct binary_entry *entry)
{
	char hash[SHA256_HEX_SIZE];
	hex_encode(entry->sha256.bytes, SHA256_SIZE, hash);
	SCOPED(text_free) struct text tags = { 0 };
	VEC_EACH (tag, &entry->tags)
		text_format(&tags, "  tag:%s", *tag);
	return error_hint(err, "  %.12s  %s%s", hash, binary_path(entry), text_string(&tags));
}

struct error *error_list_binaries(struct error *err, const binary_list *catalog,
                                  const vec_u32 *rows)
{
	for (size_t i = 0; i < LESSER(rows->count, MOST_LISTED); i++)
		err = error_list_binary(err, &catalog->items[rows->items[i]]);
	if (rows->count > MOST_LISTED)
		err = error_hint(err, "  and %zu more, which `sledmap binaries` lists",
		                 rows->count - MOST_LISTED);
	return err;
}

bool catalog_all_twins(const binary_list *catalog, const vec_u32 *rows)
{
	VEC_EACH (row, rows)
		if (!binaries_are_twins(&catalog->items[*row], &catalog->items[rows->items[0]]))
			return false;
	return true;
}

static bool hex_starts_with(const uint8_t *bytes, size_t size, const char *digits)
{
	char hex[2 * SHA256_SIZE + 1];
	size_t length = strlen(digits);
	if (!length || length > 2 * size)
		return false;
	hex_encode(bytes, (length + 1) / 2, hex);
	return !strncasecmp(hex, digits, length);
}

typedef bool binary_test(const struct binary_entry *entry, const char *value);

static bool has_tag(const struct binary_entry *entry, const char *tag)
{
	return vec_string_has(&entry->tags, tag);
}

static bool has_hash(const struct binary_entry *entry, const char *digits)
{
	return hex_starts_with(entry->sha256.bytes, SHA256_SIZE, digits);
}

static bool has_build_id(const struct binary_entry *entry, const char *digits)
{
	return hex_starts_with(entry->build_id.bytes, entry->build_id.size, digits);
}

static bool has_path(const struct binary_entry *entry, const char *path)
{
	return vec_string_has(&entry->paths, path);
}

static bool has_name(const struct binary_entry *entry, const char *name)
{
	VEC_EACH (path, &entry->paths)
		if (!strcmp(path_name(*path), name))
			return true;
	return false;
}

static bool collect(const binary_list *catalog, binary_test *test, const char *value, vec_u32 *rows)
{
	for (uint32_t row = 0; row < catalog->count; row++)
		if (test(&catalog->items[row], value))
			VEC_PUSH(rows, row);
	return rows->count != 0;
}

static bool is_member_of(const char *path, const char *archive)
{
	return starts_with(path, archive) && starts_with(path + strlen(archive), "!/");
}

static bool is_in_archive(const struct binary_entry *entry, const char *archive)
{
	VEC_EACH (path, &entry->paths)
		if (is_member_of(*path, archive))
			return true;
	return false;
}

// The binaries that an archive holds now, or its one `member` (or NULL). Of an archive that is
// gone, or was indexed on another machine, only the stored paths can tell.
static struct error *select_in_archive(struct store *store, const binary_list *catalog,
                                       const char *archive, const char *member, vec_u32 *rows)
{
	SCOPED(archive_listing_free) struct archive_listing listing = { 0 };
	bool found;
	TRY(archive_listing_recall(store, archive, &listing, &found));
	if (!found) {
		if (!member)
			collect(catalog, is_in_archive, archive, rows);
		return NULL;
	}
	struct file_stamp stamp = listing.stamp;
	error_free(archive_stamp_take(archive, &stamp));
	bool has_changed = memcmp(&stamp, &listing.stamp, sizeof stamp) != 0;
	if (has_changed && member)
		return error_hint(
		        error_new(ERR_INPUT, "%s: has changed since it was indexed", archive),
		        "Add it with `sledmap index %s`.", archive);
	if (has_changed)
		return NULL;
	VEC_EACH (each, &listing.members) {
		uint32_t row = catalog_find(catalog, &each->facts.sha256);
		if (row != NONE && (!member || !strcmp(member, each->name)))
			VEC_PUSH(rows, row);
	}
	vec_u32_sort_unique(rows);
	return NULL;
}

static struct error *select_file(struct store *store, const binary_list *catalog, const char *path,
                                 vec_u32 *rows)
{
	struct sha256 sha256;
	TRY(file_identify(store, path, &sha256));
	uint32_t row = catalog_find(catalog, &sha256);
	if (row != NONE) {
		VEC_PUSH(rows, row);
		return NULL;
	}
	SCOPED(free_string) char *absolute = path_absolute(path);
	bool was_indexed = collect(catalog, has_path, absolute, rows);
	if (!was_indexed && is_named_as_source(path))
		return error_hint(error_new(ERR_INPUT, "%s: is a source file, not a binary", path),
		                  "To ask about its code, use --file %s.", path);
	if (!was_indexed)
		return error_hint(error_new(ERR_INPUT, "%s: is not indexed", path),
		                  "Add it with `sledmap index %s`.", path);
	struct error *err = error_new(
	        ERR_INPUT,
	        "%s: has changed since it was indexed, and its present content is not indexed",
	        path);
	err = error_hint(
	        err, "Add it with `sledmap index %s`, or name an earlier build by its hash:", path);
	return error_list_binaries(err, catalog, rows);
}

static struct error *ambiguous(const char *selector, const binary_list *catalog,
                               const vec_u32 *rows)
{
	struct error *err =
	        error_new(ERR_USAGE, "'%s' fits %zu indexed binaries", selector, rows->count);
	return error_list_binaries(error_hint(err, "Name one by its hash:"), catalog, rows);
}

static struct error *find_by_path(struct store *store, const binary_list *catalog,
                                  const char *selector, vec_u32 *rows, bool *is_set)
{
	SCOPED(free_string) char *absolute = path_absolute(selector);
	size_t length = path_archive_length(absolute);
	SCOPED(free_string) char *archive = length ? xformat("%.*s", (int)length, absolute) : NULL;
	// An archive inside another, or one of several images.
	if (length && collect(catalog, is_in_archive, absolute, rows)) {
		*is_set = true;
		return NULL;
	}
	TRY(select_in_archive(store, catalog, length ? archive : absolute,
	                      length ? absolute + length + 1 : NULL, rows));
	*is_set = !length && rows->count;
	if (rows->count)
		return NULL;
	struct stat status;
	if (!stat(selector, &status) && S_ISREG(status.st_mode)) {
		SCOPED(free_string) char *binary = libtool_unwrap(selector);
		return select_file(store, catalog, binary, rows);
	}
	if (!collect(catalog, has_path, absolute, rows) &&
	    !collect(catalog, has_name, selector, rows) && strlen(selector) >= SHORTEST_BARE_HASH)
		collect(catalog, has_hash, selector, rows);
	if (!rows->count && !stat(selector, &status) && S_ISDIR(status.st_mode))
		return error_hint(
		        error_new(ERR_INPUT, "%s: is a directory, not a binary", selector),
		        "Give its binaries a tag with `sledmap index --tag NAME %s`, and name them as tag:NAME.\n"
		        "To ask about the source in it, use --file %s%s.",
		        selector, selector, ends_with(selector, "/") ? "" : "/");
	return NULL;
}

// `*is_set`: the selector stands for any number of binaries, as a tag or an archive does.
static struct error *find_binaries(struct store *store, const binary_list *catalog,
                                   const char *selector, vec_u32 *rows, bool *is_set)
{
	*is_set = starts_with(selector, "tag:");
	if (*is_set) {
		collect(catalog, has_tag, selector + strlen("tag:"), rows);
	} else if (starts_with(selector, "sha256:")) {
		collect(catalog, has_hash, selector + strlen("sha256:"), rows);
	} else if (starts_with(selector, "build-id:")) {
		collect(catalog, has_build_id, selector + strlen("build-id:"), rows);
	} else {
		TRY(find_by_path(store, catalog, selector, rows, is_set));
	}
	if (rows->count)
		return NULL;
	return error_hint(
	        error_new(ERR_INPUT, "no indexed binary matches '%s'", selector),
	        "`sledmap binaries` lists what the store holds, and `sledmap index` adds to it.");
}

struct error *list_binaries(struct store *store, const binary_list *catalog, const char *selector,
                            vec_u32 *rows)
{
	SCOPED(vec_free) vec_u32 found = { 0 };
	bool is_set;
	TRY(find_binaries(store, catalog, selector, &found, &is_set));
	VEC_APPEND(rows, found.items, found.count);
	return NULL;
}

struct error *select_binaries(struct store *store, const binary_list *catalog, const char *selector,
                              vec_u32 *rows)
{
	SCOPED(vec_free) vec_u32 found = { 0 };
	bool is_set;
	TRY(find_binaries(store, catalog, selector, &found, &is_set));
	if (!is_set && !catalog_all_twins(catalog, &found))
		return ambiguous(selector, catalog, &found);
	VEC_APPEND(rows, found.items, found.count);
	return NULL;
}

// Format 1 did not keep which path had which tag.
static void add_paths_of_tag(const struct binary_entry *entry, const char *tag, vec_string *paths)
{
	size_t before = paths->count;
	VEC_EACH (tagged, &entry->tagged_paths)
		if (starts_with(*tagged, tag) && starts_with(*tagged + strlen(tag), "\n/"))
			VEC_PUSH(paths, *tagged + strlen(tag) + 1);
	if (paths->count == before && has_tag(entry, tag))
		VEC_APPEND(paths, entry->paths.items, entry->paths.count);
}

void selector_add_paths(const char *selector, const struct binary_entry *entry, vec_string *paths)
{
	if (starts_with(selector, "tag:")) {
		add_paths_of_tag(entry, selector + strlen("tag:"), paths);
		return;
	}
	SCOPED(free_string) char *archive = path_absolute(selector);
	VEC_EACH (path, &entry->paths)
		if (is_member_of(*path, archive))
			VEC_PUSH(paths, *path);
}

struct error *select_one_binary(struct store *store, const char *selector, struct sha256 *sha256)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	SCOPED(vec_free) vec_u32 rows = { 0 };
	TRY(store_list_binaries(store, &catalog));
	TRY(select_binaries(store, &catalog, selector, &rows));
	if (!rows.count || !catalog_all_twins(&catalog, &rows))
		return ambiguous(selector, &catalog, &rows);
	*sha256 = catalog.items[rows.items[0]].sha256;
	return NULL;
}

static struct error *mark_runs(const char *selector, const run_list *runs, bool *chosen)
{
	bool by_tag = starts_with(selector, "tag:");
	size_t matches = 0;
	for (size_t i = 0; i < runs->count; i++) {
		const struct run_entry *run = &runs->items[i];
		if (by_tag ? vec_string_has(&run->tags, selector + strlen("tag:"))
		           : hex_starts_with(run->id.bytes, RUN_ID_SIZE, selector)) {
			chosen[i] = true;
			matches++;
		}
	}
	if (!matches)
		return error_hint(error_new(ERR_INPUT,
		                            "no run of the selected binaries matches '%s'",
		                            selector),
		                  "`sledmap runs` lists ids and tags. A tag is written tag:NAME.");
	if (matches > 1 && !by_tag)
		return error_hint(
		        error_new(ERR_USAGE, "'%s' is the start of %zu run ids", selector, matches),
		        "Give more digits; `sledmap runs` lists the ids.");
	return NULL;
}

struct error *select_runs(const vec_string *selectors, run_list *runs)
{
	if (!selectors->count)
		return NULL;
	SCOPED(free_pointer) bool *chosen = xcalloc(runs->count, sizeof *chosen);
	VEC_EACH (selector, selectors)
		TRY(mark_runs(*selector, runs, chosen));
	size_t kept = 0;
	for (size_t i = 0; i < runs->count; i++) {
		if (chosen[i])
			runs->items[kept++] = runs->items[i];
		else
			run_entry_free(&runs->items[i]);
	}
	runs->count = kept;
	return NULL;
}
