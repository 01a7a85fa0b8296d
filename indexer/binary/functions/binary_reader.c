#include "indexer/binary/functions/binary_reader.h"

#include "db/tables/late_packing.h"
#include "indexer/binary/code/code_reader.h"
#include "indexer/binary/elf/sled_map.h"
#include "indexer/binary/elf/unwind_table.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/go/function_table.h"
#include "indexer/binary/go/places.h"
#include "indexer/binary/naming/packages.h"
#include "indexer/binary/naming/source_links.h"
#include "indexer/binary/naming/toolchain.h"
#include "indexer/binary/source/source_reader.h"
#include "indexer/binary/xrefs/xref_reader.h"

void builder_add_note(struct index_builder *builder, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	VEC_PUSH(&builder->tables->notes, string_pool_add(&builder->tables->strings, text));
}

static void builder_free(struct index_builder *builder)
{
	layout_free(&builder->layout);
	symbols_free(&builder->symbols);
	vec_free(&builder->unwound);
	vec_free(&builder->xray_addresses);
	source_paths_free(&builder->paths);
	units_free(&builder->units);
	function_set_free(&builder->functions);
	vec_free(&builder->claims);
	vec_free(&builder->body_claims);
	vec_free(&builder->hosts);
}

// A stripped binary still holds the names of the runtime's options, or imports its entry points.
static bool has_xray_runtime(const struct index_builder *builder)
{
	static const char option[] = "xray_logfile_base";
	const struct elf_section *data = elf_file_section(builder->file, ".rodata");
	return builder->symbols.names_xray_runtime ||
	       (builder->xray_addresses.count && data && data->bytes &&
	        memmem(data->bytes, data->header.sh_size, option, sizeof option));
}

static void note_sleds(struct index_builder *builder)
{
	struct binary_facts *facts = builder->tables->facts.items;
	if (has_xray_runtime(builder))
		facts->flags |= BINARY_XRAY_RUNTIME;
	if (!builder->xray_addresses.count)
		builder_add_note(
		        builder,
		        "no XRay sleds; for XRay logs build with -fxray-instrument -fxray-instruction-threshold=1 (`sledmap record` and perf need none)");
	else if (!(facts->flags & BINARY_XRAY_RUNTIME))
		builder_add_note(
		        builder,
		        "sleds but no XRay runtime, so it writes no XRay log; link with -fxray-instrument%s",
		        facts->flags & BINARY_EXECUTABLE ? ""
		                                         : " -fxray-shared (clang 20 and later)");
}

// The first unit that is the program's own.
static const struct unit_scan *main_unit(const struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans)
		if (scan->file && !(builder->tables->files.items[scan->file].flags &
		                    (FILE_TOOLCHAIN | FILE_DEPENDENCY)))
			return scan;
	return NULL;
}

// Where the project was compiled, or "". If all its units seem to be dependencies', as when it was
// built from a registry, the first is taken for its own.
static const char *build_directory(const struct index_builder *builder)
{
	const char *fallback = NULL;
	VEC_EACH (scan, &builder->units.scans) {
		const struct source_paths *paths = &builder->paths;
		const char *path =
		        scan->file ? string_pool_get(&paths->pool,
		                                     paths->paths.items[scan->file - 1].text)
		                   : NULL;
		if (unit_is_go(scan))
			return ""; // its units do not say
		if (!path || toolchain_has_path(path))
			continue;
		if (!path_is_dependency(path))
			return scan->compiled_in;
		fallback = fallback ? fallback : scan->compiled_in;
	}
	return fallback ? fallback : "";
}

static void read_go_without_dwarf(struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans)
		if (unit_is_go(scan))
			return;
	struct unit_scan scan = { 0 };
	if (go_function_table_read(builder->file, &builder->layout, &builder->paths, &scan))
		VEC_PUSH(&builder->units.scans, scan);
}

static void read_source(struct index_builder *builder, uint64_t built_ns)
{
	struct index_tables *tables = builder->tables;
	const struct source_paths *paths = &builder->paths;
	SCOPED(free_pointer) const uint8_t **md5s = xcalloc(tables->files.count, sizeof *md5s);
	SCOPED(free_pointer) const char **texts = xcalloc(tables->files.count, sizeof *texts);
	for (size_t id = 1; id < paths->rows.count; id++) {
		md5s[paths->rows.items[id]] = paths->paths.items[id - 1].origin.md5;
		texts[paths->rows.items[id]] = paths->paths.items[id - 1].origin.text;
	}
	for (size_t row = 0; row < tables->files.count; row++)
		source_add(tables, &tables->files.items[row], md5s[row], built_ns);
	SCOPED(vec_free) vec_string directories = { 0 };
	VEC_EACH (scan, &builder->units.scans)
		VEC_PUSH(&directories, scan->compiled_in);
	SCOPED(map_free) struct map met = { 0 };
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (directory, &scan->header_directories)
			if (map_intern(&met, hash_string(*directory),
			               (uint32_t)directories.count) == directories.count)
				VEC_PUSH(&directories, *directory);
	sources_read(texts, &directories, tables);
}

// Only a scan shows where a unit belongs, and all the paths that it read depend on that.
static void scan_units(struct index_builder *builder, const struct binary_sources *sources)
{
	units_scan(sources, &builder->layout, &builder->paths, &builder->units);
	SCOPED(source_paths_free) struct source_paths placed = SOURCE_PATHS_INIT;
	// Under LTO, one unit's line table has the files of all.
	if (!builder->units.refer_to_each_other) {
		builder_place_units(builder, &placed);
		builder_label_units(builder, &placed);
	}
	if (placed.placed_units.count) {
		units_free(&builder->units);
		source_paths_free(&builder->paths);
		builder->units = (struct units){ 0 };
		builder->paths = placed;
		placed = (struct source_paths)SOURCE_PATHS_INIT;
		units_scan(sources, &builder->layout, &builder->paths, &builder->units);
	}
	builder_join_spellings(builder);
}

static struct error *read_debug_info(struct index_builder *builder,
                                     const struct binary_sources *sources)
{
	if (!sources->symbols_only)
		scan_units(builder, sources);
	VEC_EACH (scan, &builder->units.scans)
		if (scan->name_too_long)
			return error_name_too_long();
	if (!sources->symbols_only)
		read_go_without_dwarf(builder);
	const char *project = build_directory(builder);
	source_links_resolve(&builder->paths, project);
	source_paths_finish(&builder->paths, builder->tables);
	packages_mark_files(project, builder->tables);
	units_finish(&builder->units, &builder->paths, builder->tables);
	const struct unit_scan *unit = main_unit(builder);
	if (unit) {
		builder_find_checkouts(builder, unit);
		source_paths_relate(&builder->paths, unit->file, unit->compiled_in,
		                    builder->tables);
	}
	return NULL;
}

static void describe_binary(const struct index_builder *builder, struct binary_entry *entry)
{
	const struct index_tables *tables = builder->tables;
	entry->build_id = builder->file->build_id;
	entry->code_digest = layout_code_digest(builder->file, &builder->layout);
	entry->file_size = builder->file->size;
	entry->arch = layout_arch_name(builder->file);
	entry->flags = tables->facts.items[0].flags;
	entry->functions = (uint32_t)tables->functions.count;
	entry->sleds = (uint32_t)tables->sleds.count;
	entry->instrumented = 0;
	VEC_EACH (function, &tables->functions) {
		bool instrumented = false;
		for (uint32_t i = 0; i < function->bodies.count; i++)
			instrumented |= tables->bodies
			                        .items[tables->function_bodies
			                                       .items[function->bodies.first + i]]
			                        .xray_id != 0;
		entry->instrumented += instrumented;
	}
}

static struct error *read_functions(const struct binary_sources *sources,
                                    struct binary_entry *entry, struct index_tables *tables)
{
	SCOPED(builder_free)
	struct index_builder builder = { sources->code, tables, .paths = SOURCE_PATHS_INIT };
	TRY(sled_map_read(sources->code, tables, &builder.xray_addresses));
	layout_read(sources->code, &builder.layout, tables);
	if (sources->symbols_only)
		tables->facts.items[0].flags |= BINARY_SYMBOLS_ONLY;
	TRY(symbols_read(sources->code, sources->debug, &builder.layout, &builder.symbols));
	unwind_table_read(sources->code, &builder.unwound);
	note_sleds(&builder);
	TRY(read_debug_info(&builder, sources));
	read_source(&builder, sources->built_ns);
	builder_guess_files(&builder);
	builder_leave_prototypes(&builder);
	go_place_declarations(tables, &builder.units);
	builder_claim_code(&builder);
	builder_make_bodies(&builder);
	index_tables_pack_later(sources->backlog, tables, INDEX_LINES);
	builder_make_copies(&builder);
	builder_add_codeless(&builder);
	if (!sources->symbols_only)
		builder_add_pseudo_probes(&builder, sources->debug);
	builder_classify(&builder);
	builder_find_owners(&builder);
	builder_add_unrecorded(&builder);
	entry->debug_level = builder_find_blind_spots(&builder);
	index_tables_pack_later(sources->backlog, tables, INDEX_CALL_SITES);
	index_tables_pack_later(sources->backlog, tables, INDEX_RANGES);
	builder_make_functions(&builder);
	describe_binary(&builder, entry);
	static const enum index_table finished[] = { INDEX_COPIES, INDEX_FUNCTION_COPIES,
		                                     INDEX_FUNCTIONS, INDEX_NAMES, INDEX_MENTIONS };
	for (size_t i = 0; i < COUNT_OF(finished); i++)
		index_tables_pack_later(sources->backlog, tables, finished[i]);
	return NULL;
}

// Queries may still ask for any body's or sled's row.
static void leave_code_unread(struct index_tables *tables)
{
	code_tables_omit_compared(tables);
	for (size_t row = 0; row < tables->bodies.count; row++)
		VEC_PUSH(&tables->body_code, (struct body_code){ 0 });
	for (size_t row = 0; row < tables->sleds.count; row++)
		VEC_PUSH(&tables->sled_code, (struct sled_code){ .jump = NONE });
}

// What code calls is code.
static void confirm_called_labels(struct index_tables *tables)
{
	VEC_EACH (call, &tables->calls)
		if (call->callee != NONE && !(call->flags & CALL_INTERIOR) &&
		    !(tables->bodies.items[call->caller].flags & BODY_MAYBE_DATA))
			tables->bodies.items[call->callee].flags &= ~(uint32_t)BODY_MAYBE_DATA;
}

struct error *binary_read(const struct binary_sources *sources, struct binary_entry *entry,
                          struct index_tables *tables)
{
	TRY(read_functions(sources, entry, tables));
	xrefs_set_omitted(tables, true);
	if (sources->symbols_only)
		leave_code_unread(tables);
	else
		code_read(sources, tables);
	confirm_called_labels(tables);
	return NULL;
}
