#include "indexer/binary/functions/binary_reader.h"

#include "db/base/workers.h"
#include "indexer/binary/code/code_reader.h"
#include "indexer/binary/elf/sled_map.h"
#include "indexer/binary/elf/unwind_table.h"
#include "indexer/binary/functions/reading.h"

void reading_add_note(struct reading *reading, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	VEC_PUSH(&reading->tables->notes, string_pool_add(&reading->tables->strings, text));
}

static void reading_free(struct reading *reading)
{
	layout_free(&reading->layout);
	symbols_free(&reading->symbols);
	vec_free(&reading->unwound);
	vec_free(&reading->xray_addresses);
	source_paths_free(&reading->paths);
	units_free(&reading->units);
	function_set_free(&reading->functions);
	vec_free(&reading->claims);
	vec_free(&reading->body_claims);
	vec_free(&reading->hosts);
}

// A stripped binary still holds the names of the runtime's options, or imports its entry points.
static bool has_xray_runtime(const struct reading *reading)
{
	static const char option[] = "xray_logfile_base";
	const struct elf_section *data = elf_file_section(reading->file, ".rodata");
	return reading->symbols.names_xray_runtime ||
	       (reading->xray_addresses.count && data && data->bytes &&
	        memmem(data->bytes, data->header.sh_size, option, sizeof option));
}

static void note_sleds(struct reading *reading)
{
	struct binary_facts *facts = reading->tables->facts.items;
	if (has_xray_runtime(reading))
		facts->flags |= BINARY_XRAY_RUNTIME;
	if (!reading->xray_addresses.count)
		reading_add_note(
		        reading,
		        "no XRay sleds; for XRay logs build with -fxray-instrument -fxray-instruction-threshold=1 (`sledmap record` and perf need none)");
	else if (!(facts->flags & BINARY_XRAY_RUNTIME))
		reading_add_note(
		        reading,
		        "sleds but no XRay runtime, so it writes no XRay log; link with -fxray-instrument%s",
		        facts->flags & BINARY_EXECUTABLE ? ""
		                                         : " -fxray-shared (clang 20 and later)");
}

// The first unit that is the program's own.
static const struct unit_scan *main_unit(const struct reading *reading)
{
	const struct unit_scan *first = NULL;
	VEC_EACH (scan, &reading->units.scans) {
		const char *path = reading_path(reading, scan->file);
		if (!scan->file ||
		    (reading->tables->files.items[scan->file].flags & FILE_TOOLCHAIN) ||
		    strstr(path, "/.cargo/"))
			continue;
		first = first ? first : scan;
	}
	return first;
}

static struct error *read_debug_info(struct reading *reading, const struct binary_sources *sources)
{
	if (!sources->symbols_only)
		units_scan(sources, &reading->layout, &reading->paths, &reading->units);
	VEC_EACH (scan, &reading->units.scans)
		if (scan->name_too_long)
			return error_name_too_long();
	source_paths_finish(&reading->paths, reading->tables);
	units_finish(&reading->units, &reading->paths, reading->tables);
	const struct unit_scan *unit = main_unit(reading);
	if (unit)
		source_paths_relate(&reading->paths, unit->file, unit->compiled_in,
		                    reading->tables);
	return NULL;
}

static void describe_binary(const struct reading *reading, struct binary_entry *entry)
{
	const struct index_tables *tables = reading->tables;
	entry->build_id = reading->file->build_id;
	entry->code_digest = layout_code_digest(reading->file, &reading->layout);
	entry->file_size = reading->file->size;
	entry->arch = layout_arch_name(reading->file);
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

// The stages that join the units run on one core. Meanwhile the others pack finished tables, which
// also keeps the peak of memory low.
static void make_copies_beside_packing(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct reading *reading = context;
	if (task == 0)
		index_tables_pack(reading->tables, INDEX_LINES);
	else
		reading_make_copies(reading);
}

static void make_functions_beside_packing(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct reading *reading = context;
	if (task == 0) {
		index_tables_pack(reading->tables, INDEX_CALL_SITES);
		index_tables_pack(reading->tables, INDEX_RANGES);
	} else {
		reading_make_functions(reading);
	}
}

static struct error *read_functions(const struct binary_sources *sources,
                                    struct binary_entry *entry, struct index_tables *tables)
{
	SCOPED(reading_free)
	struct reading reading = { sources->code, tables, .paths = SOURCE_PATHS_INIT };
	TRY(sled_map_read(sources->code, tables, &reading.xray_addresses));
	layout_read(sources->code, &reading.layout, tables);
	if (sources->symbols_only)
		tables->facts.items[0].flags |= BINARY_SYMBOLS_ONLY;
	TRY(symbols_read(sources->code, sources->debug, &reading.layout, &reading.symbols));
	unwind_table_read(sources->code, &reading.unwound);
	note_sleds(&reading);
	TRY(read_debug_info(&reading, sources));
	reading_guess_files(&reading);
	reading_claim_code(&reading);
	reading_make_bodies(&reading);
	workers_run(2, make_copies_beside_packing, &reading);
	reading_classify(&reading);
	entry->debug_level = reading_find_blind_spots(&reading);
	workers_run(2, make_functions_beside_packing, &reading);
	index_tables_pack(tables, INDEX_COPIES);
	describe_binary(&reading, entry);
	return NULL;
}

// Queries may still ask for any body's or sled's row.
static void leave_code_unread(struct index_tables *tables)
{
	for (size_t row = 0; row < tables->bodies.count; row++)
		VEC_PUSH(&tables->body_code, (struct body_code){ 0 });
	for (size_t row = 0; row < tables->sleds.count; row++)
		VEC_PUSH(&tables->sled_code, (struct sled_code){ .jump = NONE });
}

struct error *binary_read(const struct binary_sources *sources, struct binary_entry *entry,
                          struct index_tables *tables)
{
	TRY(read_functions(sources, entry, tables));
	if (sources->symbols_only)
		leave_code_unread(tables);
	else
		code_read(sources->code, tables);
	return NULL;
}
