#include "indexer/xray/bind/trace_binding.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/xray/bind/sled_check.h"
#include "indexer/xray/bind/trace_libraries.h"

#define DEFAULT_BASE "xray-log."

uint32_t binding_find(const struct trace_binding *binding, const struct sha256 *sha256)
{
	for (uint32_t row = 0; row < binding->catalog.count; row++)
		if (!memcmp(&binding->catalog.items[row].sha256, sha256, sizeof *sha256))
			return row;
	return NONE;
}

struct error *binding_candidate(struct trace_binding *binding, uint32_t row,
                                const struct candidate **candidate)
{
	if (row == NONE)
		return error_new(ERR_INPUT, "its binary was removed from the store meanwhile");
	struct candidate *opened = &binding->candidates[row];
	*candidate = opened;
	if (opened->index)
		return NULL;
	const struct binary_entry *best = opened->entry = &binding->catalog.items[row];
	VEC_EACH (twin, &binding->catalog)
		if (twin->debug_level > best->debug_level &&
		    binaries_are_twins(twin, opened->entry))
			best = twin;
	return index_open(binding->ingest->store, &best->sha256, &opened->index);
}

void binding_add_build(const struct trace_binding *binding, uint32_t row, vec_u32 *rows)
{
	const struct binary_entry *entries = binding->catalog.items;
	VEC_EACH (other, rows)
		if (binaries_are_twins(&entries[*other], &entries[row]))
			return;
	VEC_PUSH(rows, row);
}

// A log is named <base><program>.<random>. Gives "<base><program>", or "".
static char *name_stem(const char *path)
{
	char *stem =
	        xformat("%.*s", (int)length_without_compression(path_name(path)), path_name(path));
	if (ends_with(stem, ".yaml") || ends_with(stem, ".xray"))
		*strrchr(stem, '.') = 0;
	char *random = strrchr(stem, '.');
	*(random ?: stem) = 0;
	return stem;
}

// The base may be anything, but after the default one "myapp" is surely not "app".
static bool stem_names(const char *stem, const char *program)
{
	if (!ends_with(stem, program))
		return false;
	size_t base = strlen(stem) - strlen(program);
	return !starts_with(stem, DEFAULT_BASE) || !base || stem[base - 1] == '.';
}

// The builds of the longest indexed name that fits the log's.
static void programs_by_name(const struct trace_binding *binding, vec_u32 *rows)
{
	SCOPED(free_string) char *stem = name_stem(binding->ingest->path);
	size_t longest = 1;
	for (uint32_t row = 0; row < binding->catalog.count; row++) {
		const struct binary_entry *entry = &binding->catalog.items[row];
		VEC_EACH (path, &entry->paths) {
			const char *name = path_name(*path);
			if (!(entry->flags & BINARY_EXECUTABLE) || strlen(name) < longest ||
			    !stem_names(stem, name))
				continue;
			if (strlen(name) > longest)
				rows->count = 0;
			longest = strlen(name);
			binding_add_build(binding, row, rows);
		}
	}
}

static struct error *bind_program(struct trace_binding *binding, uint32_t row,
                                  enum binding_basis basis, const struct run_entry *earlier)
{
	memset((void *)binding->objects, 0, sizeof binding->objects);
	binding->unwatched.count = 0;
	binding->bases[0] = basis;
	TRY(binding_candidate(binding, row, &binding->objects[0]));
	return libraries_propose(binding, earlier);
}

static struct error *bind_captured(struct trace_binding *binding)
{
	const struct captured_binary *program = &binding->capture->binaries.items[0];
	const struct sha256 *given = binding->ingest->options->binary;
	uint32_t row = binding_find(binding, &program->sha256);
	uint32_t given_row = given ? binding_find(binding, given) : NONE;
	char digits[SHA256_HEX_SIZE];
	hex_encode(program->sha256.bytes, SHA256_SIZE, digits);
	bool agree = row != NONE &&
	             (given_row == NONE || binaries_are_twins(&binding->catalog.items[row],
	                                                      &binding->catalog.items[given_row]));
	if (agree || (given && binding->force)) {
		binding->other_build = !agree;
		return bind_program(binding, given ? given_row : row, BASIS_GIVEN, NULL);
	}
	struct error *err =
	        error_new(ERR_INPUT, "it was recorded from %s (sha256:%.12s), %s", program->path,
	                  digits, given ? "and --binary is another build" : "which is not indexed");
	return error_hint(err,
	                  given ? "name that build, or bind it all the same with --force"
	                        : "add that build with `sledmap index`, or ingest with --unbound");
}

struct error *trace_binding_open(struct ingest *ingest, const struct capture *capture,
                                 struct trace_binding *binding)
{
	const struct ingest_options *options = ingest->options;
	*binding = (struct trace_binding){ .ingest = ingest,
		                           .capture = capture,
		                           .partial = options->partial,
		                           .force = options->force };
	if (options->unbound)
		return NULL;
	TRY(store_list_binaries(ingest->store, &binding->catalog));
	binding->candidates = xcalloc(binding->catalog.count, sizeof *binding->candidates);
	if (capture->binaries.count)
		return bind_captured(binding);
	if (options->binary)
		return bind_program(binding, binding_find(binding, options->binary), BASIS_GIVEN,
		                    NULL);
	SCOPED(vec_free) vec_u32 rows = { 0 };
	programs_by_name(binding, &rows);
	return rows.count == 1 ? bind_program(binding, rows.items[0], BASIS_NAME, NULL) : NULL;
}

void trace_binding_close(struct trace_binding *binding)
{
	for (size_t row = 0; binding->candidates && row < binding->catalog.count; row++)
		index_close(&binding->candidates[row].index);
	free(binding->candidates);
	binary_list_free(&binding->catalog);
	vec_free(&binding->unwatched);
}

static struct error *no_program(const struct trace_binding *binding)
{
	SCOPED(free_string) char *stem = name_stem(binding->ingest->path);
	struct error *err =
	        starts_with(stem, DEFAULT_BASE)
	                ? error_new(ERR_INPUT, "no indexed program is named %s",
	                            stem + strlen(DEFAULT_BASE))
	                : error_new(ERR_INPUT, "nothing tells which program wrote this log");
	return error_hint(err, "name the program with --binary PATH, which also indexes it;\n"
	                       "if it is gone, --unbound keeps the run with functions named #ID");
}

static struct error *list_builds(struct error *err, const struct trace_binding *binding,
                                 const vec_u32 *rows)
{
	VEC_EACH (row, rows) {
		const struct binary_entry *entry = &binding->catalog.items[*row];
		SCOPED(text_free) struct text line = { 0 };
		text_add_hex(&line, entry->sha256.bytes, 6);
		text_format(&line, "  %s", binary_path(entry));
		VEC_EACH (tag, &entry->tags)
			text_format(&line, "  tag:%s", *tag);
		err = error_hint(err, "  --binary sha256:%s", line.data);
	}
	return err;
}

static struct error *choose_build(struct trace_binding *binding, const struct trace *trace,
                                  const vec_u32 *rows)
{
	SCOPED(vec_free) vec_u32 fitting = { 0 };
	SCOPED(text_free) struct text reasons = { 0 };
	const struct candidate *build = NULL;
	VEC_EACH (row, rows) {
		TRY(binding_candidate(binding, *row, &build));
		text_truncate(&reasons, 0);
		if (!sleds_contradicted(trace, 0, build->index, &reasons))
			VEC_PUSH(&fitting, *row);
	}
	if (fitting.count == 1 || rows->count == 1)
		return bind_program(binding, (fitting.count ? &fitting : rows)->items[0],
		                    BASIS_NAME, NULL);
	if (!build)
		return no_program(binding);
	struct error *err =
	        fitting.count ? error_new(ERR_INPUT, "%zu builds of %s fit this log equally",
	                                  fitting.count, binary_name(build->entry))
	                      : error_new(ERR_INPUT,
	                                  "it contradicts all %zu builds of %s; in the last, %s",
	                                  rows->count, binary_name(build->entry), reasons.data);
	err = error_hint(err, fitting.count
	                              ? "name the one that ran:"
	                              : "index the build that ran, or add --force to one of:");
	return list_builds(err, binding, fitting.count ? &fitting : rows);
}

static struct error *settle_program(struct trace_binding *binding, const struct trace *trace,
                                    const struct run_entry *earlier)
{
	// Two programs can write the same empty log.
	const struct run_object *was = earlier && earlier->objects.count && trace->fold.records
	                                       ? earlier->objects.items
	                                       : NULL;
	uint32_t earlier_row = was && was->bound ? binding_find(binding, &was->sha256) : NONE;
	bool given = binding->objects[0] && binding->bases[0] == BASIS_GIVEN;
	if (earlier_row != NONE &&
	    (!given || binding->objects[0] == &binding->candidates[earlier_row])) {
		binding->force |=
		        !given && earlier && run_has_caveat(earlier, CAVEAT_FORCED_BINDING);
		return bind_program(binding, earlier_row, BASIS_GIVEN, earlier);
	}
	if (binding->objects[0])
		return NULL;
	SCOPED(vec_free) vec_u32 rows = { 0 };
	programs_by_name(binding, &rows);
	return was && !rows.count ? NULL : choose_build(binding, trace, &rows);
}

static struct error *check_role(const struct candidate *object, uint32_t number)
{
	const struct binary_entry *entry = object->entry;
	bool is_program = entry->flags & BINARY_EXECUTABLE;
	if (is_program == !number)
		return NULL;
	return error_hint(error_new(ERR_INPUT, "%s is a %s, so it cannot be object %u",
	                            binary_path(entry), is_program ? "program" : "shared library",
	                            number),
	                  "give the program with --binary, and each library with --library N=PATH");
}

static struct error *check_object(struct trace_binding *binding, const struct trace *trace,
                                  uint32_t number)
{
	const struct candidate *object = binding->objects[number];
	SCOPED(text_free) struct text reasons = { 0 };
	size_t refuted = sleds_contradicted(trace, number, object->index, &reasons);
	if (binding->force) {
		binding->contradictions += refuted;
		return NULL;
	}
	TRY(check_role(object, number));
	if (!refuted)
		return NULL;
	struct error *err =
	        error_new(ERR_INPUT, "the log contradicts %s: %s", binary_path(object->entry),
	                  object->entry->sleds ? reasons.data : "that has no XRay sleds");
	return error_hint(err,
	                  "another build wrote it: name that with %s, or record again;\n"
	                  "--force binds it all the same",
	                  number ? "--library" : "--binary");
}

// Programs that share a library have much the same sleds, so a log may fit the wrong one. But a
// program may also have been renamed.
static void warn_of_other_name(const struct trace_binding *binding)
{
	const struct binary_entry *given = binding->objects[0]->entry;
	SCOPED(free_string) char *stem = name_stem(binding->ingest->path);
	if (!starts_with(stem, DEFAULT_BASE))
		return;
	VEC_EACH (twin, &binding->catalog)
		VEC_EACH (path, &twin->paths)
			if (stem_names(stem, path_name(*path)) && binaries_are_twins(twin, given))
				return;
	warning("%s is named after %s. If %s is another program, the run is wrong: ingest it again with the right --binary.",
	        binding->ingest->path, stem + strlen(DEFAULT_BASE), binary_name(given));
}

struct error *trace_binding_settle(struct trace_binding *binding, const struct trace *trace,
                                   const struct run_entry *earlier)
{
	// How the log was made does not change, and forgetting it could make the run complete.
	binding->partial |= earlier && run_has_caveat(earlier, CAVEAT_PARTLY_PATCHED);
	if (binding->ingest->options->unbound)
		return NULL;
	TRY(settle_program(binding, trace, earlier));
	for (uint32_t number = 0; number < XRAY_OBJECTS; number++)
		if (binding->objects[number] && (!number || binding->bases[number] == BASIS_GIVEN))
			TRY(check_object(binding, trace, number));
	if (binding->ingest->options->binary && binding->objects[0] && !binding->force)
		warn_of_other_name(binding);
	libraries_confirm(binding, trace);
	return NULL;
}

static void add_bound(struct run_entry *entry, const struct binary_entry *binary, uint32_t number,
                      enum watch watch)
{
	VEC_PUSH(&entry->objects,
	         (struct run_object){ .bound = true,
	                              .sha256 = binary->sha256,
	                              .name = arena_string(&entry->arena, binary_path(binary)),
	                              .number = number,
	                              .watch = watch });
}

static const char *unbound_name(const struct trace_binding *binding, uint32_t number,
                                struct arena *arena)
{
	if (number)
		return arena_format(arena, "[object %u]", number);
	SCOPED(free_string) char *stem = name_stem(binding->ingest->path);
	return starts_with(stem, DEFAULT_BASE) ? arena_string(arena, stem + strlen(DEFAULT_BASE))
	                                       : "[program]";
}

void trace_binding_add_objects(const struct trace_binding *binding, const struct trace *trace,
                               struct run_entry *entry)
{
	for (uint32_t number = 0; number < XRAY_OBJECTS; number++) {
		const struct candidate *object = binding->objects[number];
		bool has_records = trace->fold.has_object[number];
		if (object)
			add_bound(entry, object->entry, number,
			          !number || has_records || library_is_patchable(object->entry)
			                  ? WATCH_SLEDS
			                  : WATCH_NOTHING);
		else if (!number || has_records)
			VEC_PUSH(&entry->objects,
			         (struct run_object){
			                 .name = unbound_name(binding, number, &entry->arena),
			                 .number = number });
	}
	VEC_EACH (library, &binding->unwatched)
		add_bound(entry, (*library)->entry, NONE, WATCH_NOTHING);
}
