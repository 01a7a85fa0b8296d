#include "indexer/binary/source/source_reader.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/io/source_places.h"
#include "db/records/source_match.h"
#include "db/system/workers.h"
#include "indexer/binary/source/includes.h"
#include "indexer/binary/source/jumping_macros.h"
#include "indexer/binary/source/source_scan.h"

struct source_round {
	const char *const *embedded;
	struct index_tables *tables;
	size_t first; // in `sources`
	struct source_scan *scans;
};

static enum source_language language_of(const char *path)
{
	static const char *const others[] = { ".s",   ".S",   ".asm", ".ada",  ".adb", ".ads",
		                              ".d",   ".f",   ".f90", ".f95",  ".nim", ".pas",
		                              ".pyx", ".zig", ".F90", ".swift" };
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (ends_with(path, others[i]))
			return LANGUAGE_UNKNOWN;
	// Such as the name of a Go package.
	if (!strchr(path_name(path), '.') && !is_named_as_source(path))
		return LANGUAGE_UNKNOWN;
	if (ends_with(path, ".rs"))
		return LANGUAGE_RUST;
	return ends_with(path, ".go") ? LANGUAGE_GO : LANGUAGE_C;
}

void source_add(struct index_tables *tables, const struct source_file *file, const uint8_t *md5,
                uint64_t built_ns)
{
	bool is_toolchain = file->flags & FILE_TOOLCHAIN;
	const char *text = string_pool_get(&tables->strings, file->path);
	struct source_facts source = { .path = file->path, .built_ns = built_ns };
	source.language = (uint8_t)language_of(text);
	source.flags = (is_toolchain ? SOURCE_TOOLCHAIN : 0) | (md5 ? SOURCE_HAS_MD5 : 0);
	if (md5)
		memcpy(source.md5, md5, sizeof source.md5);
	// Other libraries in the system's headers are read. "<built-in>" and its like are no files.
	bool is_standard = source.language != LANGUAGE_C || strstr(text, "/c++/") ||
	                   !starts_with(text, "/usr/include/");
	if ((is_toolchain && is_standard) || *path_name(text) == '<')
		source.status = SOURCE_LIBRARY;
	VEC_PUSH(&tables->sources, source);
}

static enum source_status check_file(const struct source_facts *source, const char *path,
                                     struct text *content)
{
	uint64_t modified_ns;
	if (source_file_read(path, content, &modified_ns) != READ_DONE)
		return SOURCE_NOT_FOUND;
	if (!source_matches(source, content, modified_ns))
		return SOURCE_EDITED;
	return source->flags & SOURCE_HAS_MD5 ? SOURCE_VERIFIED : SOURCE_FOUND;
}

static enum source_status find_file(const struct source_round *round, size_t row,
                                    struct text *content)
{
	const struct index_tables *tables = round->tables;
	const struct source_facts *source = &tables->sources.items[row];
	if (round->embedded && row < tables->files.count && round->embedded[row]) {
		text_add(content, round->embedded[row]);
		return SOURCE_VERIFIED;
	}
	const char *path = string_pool_get(&tables->strings, source->path);
	SCOPED(text_free) struct text paths = { 0 };
	source_places_list(path, source_relative_path(tables, path), &paths);
	enum source_status best = SOURCE_NOT_FOUND;
	for (size_t at = 0; at < paths.length && best < SOURCE_FOUND;
	     at += strlen(paths.data + at) + 1) {
		enum source_status status = check_file(source, paths.data + at, content);
		best = GREATER(best, status);
	}
	return best;
}

// Compilers take a NUL, at least in a comment or a string.
static void blank_nuls(struct text *content)
{
	for (size_t at = 0; (at += strlen(content->data + at)) < content->length;)
		content->data[at] = ' ';
}

// C compilers end a line at a carriage return that stands alone.
static void mend_line_ends(struct text *content)
{
	for (char *at = content->data; at && (at = strchr(at, '\r')); at++)
		if (at[1] != '\n')
			*at = '\n';
}

static void read_source(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct source_round *round = context;
	struct source_facts *source = &round->tables->sources.items[round->first + task];
	SCOPED(text_free) struct text content = { 0 };
	source->status = (uint8_t)find_file(round, round->first + task, &content);
	if (!source_was_read(source))
		return;
	source->content_hash = hash_bytes(content.data, content.length);
	blank_nuls(&content);
	if (source->language == LANGUAGE_C)
		mend_line_ends(&content);
	if (source->language)
		source_scan_run(content.data, content.length, source->language,
		                &round->scans[task]);
}

static void read_if_wanted(void *context, size_t task, unsigned worker)
{
	const struct source_round *round = context;
	if (round->tables->sources.items[round->first + task].status <= SOURCE_EDITED)
		read_source(context, task, worker);
}

// Reads the rows from `round->first` on, and returns how many were new.
static size_t read_round(struct source_round *round)
{
	struct index_tables *tables = round->tables;
	size_t count = tables->sources.count - round->first, fresh = 0;
	SCOPED(free_pointer) bool *was_read = xcalloc(count, sizeof *was_read);
	for (size_t i = 0; i < count; i++)
		was_read[i] = source_was_read(&tables->sources.items[round->first + i]);
	round->scans = xcalloc(count, sizeof *round->scans);
	workers_run(count, read_if_wanted, round);
	for (size_t i = 0; i < count; i++) {
		if (!was_read[i] && source_was_read(&tables->sources.items[round->first + i])) {
			source_scan_store(&round->scans[i], (uint32_t)(round->first + i), tables);
			fresh++;
		}
		source_scan_free(&round->scans[i]);
	}
	free(round->scans);
	round->first += count;
	return fresh;
}

size_t sources_read(const char *const *embedded, const vec_string *build_directories,
                    struct index_tables *tables)
{
	struct source_round round = { embedded, tables, .first = 1 };
	size_t fresh = 0;
	while (round.first < tables->sources.count) {
		fresh += read_round(&round);
		includes_resolve(build_directories, tables);
	}
	jumping_macros_mark(tables);
	return fresh;
}

struct gap {
	size_t count;
	const char *example;
};

static void gap_add(struct gap *gap, const char *path)
{
	if (!gap->count++)
		gap->example = path;
}

void sources_describe_gaps(const struct index_tables *tables, struct text *note)
{
	struct gap missing = { 0 }, edited = { 0 };
	VEC_EACH (source, &tables->sources)
		if (source->path && source->language && source->status <= SOURCE_EDITED &&
		    !(source->flags & (SOURCE_TOOLCHAIN | SOURCE_NAMESAKE)))
			gap_add(source->status == SOURCE_EDITED ? &edited : &missing,
			        string_pool_get(&tables->strings, source->path));
	SCOPED(map_free) struct map headers = { 0 };
	VEC_EACH (source, &tables->sources)
		for (uint32_t i = 0;
		     !(source->flags & SOURCE_NAMESAKE) && i < source->includes.count; i++) {
			const struct include *include =
			        &tables->includes.items[source->includes.first + i];
			const char *name = string_pool_get(&tables->strings, include->name);
			uint32_t fresh = (uint32_t)headers.count;
			if (include_is_missing(include) &&
			    map_intern(&headers, hash_string(name), fresh) == fresh)
				gap_add(&missing, name);
		}
	if (missing.count)
		text_format(note, "%zu source file%s not found, such as %s; ", missing.count,
		            plural(missing.count), missing.example);
	if (edited.count)
		text_format(note, "%zu source file%s edited since the build, such as %s; ",
		            edited.count, plural(edited.count), edited.example);
	if (missing.count || edited.count)
		text_add(note, "--source-dir or --path-map says where the compiled source is");
}
