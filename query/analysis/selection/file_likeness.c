#include "query/analysis/selection/file_likeness.h"

#include "db/names/crate_name.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

enum { USUAL_NAMESAKES = 3 }; // as main(), usage() and version()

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

static const struct source_facts *source_of(struct compiled_file file)
{
	static const struct source_facts unknown;
	const struct index *index = file.binary->index;
	return file.row < index_source_count(index) ? index_source(index, file.row) : &unknown;
}

bool file_was_read(struct compiled_file file)
{
	return source_was_read(source_of(file));
}

enum text_match files_match_texts(struct compiled_file one, struct compiled_file other)
{
	const struct source_facts *first = source_of(one), *second = source_of(other);
	if (source_was_read(first) && source_was_read(second))
		return first->content_hash == second->content_hash ? TEXT_SAME : TEXT_OTHER;
	if (first->flags & second->flags & SOURCE_HAS_MD5)
		return memcmp(first->md5, second->md5, sizeof first->md5) ? TEXT_OTHER : TEXT_SAME;
	return TEXT_UNKNOWN;
}

// The short names of a file's functions, each with its line, and those that other files can call.
struct contents {
	struct map names, places, exports;
};

static void contents_free(struct contents *contents)
{
	map_free(&contents->names);
	map_free(&contents->places);
	map_free(&contents->exports);
}

struct overlap {
	size_t names, places, exports;
};

// Returns how many of them are also in `others`.
static struct overlap list_contents(struct compiled_file file, struct contents *contents,
                                    const struct contents *others)
{
	const struct index *index = file.binary->index;
	struct row_lists *functions = &file.binary->functions;
	for (uint32_t row = (uint32_t)functions->links.count; row < index_function_count(index);
	     row++)
		row_lists_add(functions, index_function(index, row)->file, row);
	struct overlap shared = { 0 };
	ROWS_EACH (link, functions, file.row) {
		uint32_t name = index_function_short_name(index, link->row);
		uint64_t place = map_key(name, index_function(index, link->row)->line);
		shared.names += map_intern(&contents->names, name, link->row) == link->row &&
		                map_get(&others->names, name) != NONE;
		shared.places += map_get(&others->places, place) != NONE;
		map_put(&contents->places, place, 0);
		if (index_function(index, link->row)->flags & FUNCTION_INTERNAL)
			continue;
		shared.exports += map_get(&others->exports, name) != NONE;
		map_put(&contents->exports, name, 0);
	}
	return shared;
}

// Nothing speaks against their being two releases of one program.
static bool may_be_releases(const struct named_index *one, const struct named_index *other)
{
	return hash_of_stem(one->name) == hash_of_stem(other->name) &&
	       (one->release != other->release || !one->command || one->command != other->command);
}

// Two versions of a file have most of their functions in common. Any two small programs do too.
// Whatever the macros, one text has most functions on the same line.
static enum likeness compare(struct compiled_file one, struct compiled_file other,
                             bool *texts_differ)
{
	enum text_match match = files_match_texts(one, other);
	*texts_differ = false;
	if (match == TEXT_SAME)
		return ALIKE;
	SCOPED(contents_free) struct contents first = { 0 }, second = { 0 };
	list_contents(one, &first, &second);
	struct overlap shared = list_contents(other, &second, &first);
	*texts_differ = match == TEXT_OTHER || (shared.names && 2 * shared.places <= shared.names);
	bool is_unlike = 2 * shared.names < LESSER(first.names.count, second.names.count);
	if (may_be_releases(one.binary, other.binary))
		return is_unlike ? UNLIKE : ALIKE;
	// Static functions of two files often have the same few names, such as init() and check().
	is_unlike |=
	        *texts_differ && first.exports.count && second.exports.count && !shared.exports;
	if (map_get(&second.names, name_short_hash("main")) != NONE &&
	    (is_unlike || (*texts_differ && shared.names <= USUAL_NAMESAKES)))
		return OTHER_PROGRAM;
	return is_unlike ? UNLIKE : match == TEXT_OTHER ? EDITED : ALIKE;
}

enum likeness files_compare(struct compiled_file one, struct compiled_file other)
{
	bool texts_differ;
	return compare(one, other, &texts_differ);
}

bool files_are_unrelated(struct compiled_file one, struct compiled_file other)
{
	bool texts_differ;
	return !may_be_releases(one.binary, other.binary) &&
	       compare(one, other, &texts_differ) >= UNLIKE && texts_differ;
}

// After list_contents(). 0 for a file that has no function of Rust's.
static uint64_t hash_crate(struct compiled_file file)
{
	const struct index *index = file.binary->index;
	ROWS_EACH (link, &file.binary->functions, file.row) {
		if (!symbol_is_rust(index_string(index, index_function(index, link->row)->symbol)))
			continue;
		SCOPED(text_free) struct text name = { 0 };
		index_add_function_name(index, link->row, &name);
		struct crate_name crate =
		        crate_of_function(text_string(&name), index_file_path(index, file.row));
		return crate.length ? hash_bytes(crate.text, crate.length) : 0;
	}
	return 0;
}

// The names of Rust's functions hold their crate, so those of two crates are never the same. One
// module can be in both, as tests share it.
bool files_are_strangers(struct compiled_file one, struct compiled_file other, bool are_units)
{
	enum text_match match = files_match_texts(one, other);
	if (match == TEXT_SAME || may_be_releases(one.binary, other.binary))
		return false;
	SCOPED(contents_free) struct contents first = { 0 }, second = { 0 };
	list_contents(one, &first, &second);
	struct overlap shared = list_contents(other, &second, &first);
	if (!first.names.count || !second.names.count)
		return false;
	uint64_t crate = hash_crate(one), other_crate = hash_crate(other);
	if (crate && other_crate && crate != other_crate)
		return are_units || match == TEXT_OTHER ||
		       shared.places < LESSER(first.places.count, second.places.count);
	return !shared.names && ((are_units && !crate) || match == TEXT_OTHER);
}
