// Where each function comes from: the program or the toolchain, a header or a source file.
#include "db/base/path.h"
#include "indexer/binary/reading.h"
#include "indexer/binary/toolchain.h"

static void classify_by_file(struct reading *reading)
{
	const struct index_tables *tables = reading->tables;
	SCOPED(vec_free) vec_u32 file_flags = { 0 };
	for (uint32_t file = 0; file < tables->files.count; file++)
		VEC_PUSH(&file_flags,
		         (tables->files.items[file].flags & FILE_TOOLCHAIN ? FUNCTION_TOOLCHAIN
		                                                           : 0U) |
		                 (file && !path_is_compiled(reading_path(reading, file))
		                          ? FUNCTION_DECLARED_INLINE
		                          : 0U));
	VEC_EACH (draft, &reading->functions.drafts)
		draft->flags |= file_flags.items[draft->file];
}

// What the whole binary tells about code without debug info.
struct surroundings {
	bool has_rust;
	uint64_t libc_start; // in a static program, where the C library's objects begin
};

static struct surroundings survey(const struct reading *reading)
{
	struct surroundings found = { .libc_start = UINT64_MAX };
	bool is_static = reading->tables->facts.items[0].flags & BINARY_STATIC;
	VEC_EACH (symbol, &reading->symbols.code) {
		const char *name = symbol->name.text;
		found.has_rust |= !strcmp(name, "rust_eh_personality");
		if (is_static && starts_with(name, "__libc_start_"))
			found.libc_start = LESSER(found.libc_start, symbol->address);
	}
	VEC_EACH (scan, &reading->units.scans)
		found.has_rust |= unit_is_rust(scan);
	return found;
}

static bool is_toolchain_code(const struct reading *reading,
                              const struct surroundings *surroundings, const struct body *body,
                              const struct symbol *symbol)
{
	const char *name = symbol->name.text, *source = symbol_source(&reading->symbols, symbol);
	if (toolchain_has_library_symbol(name) || toolchain_has_object(source))
		return true;
	// rustc writes a `main` that only hands the program's own to the runtime.
	if (surroundings->has_rust && !strcmp(name, "main"))
		return true;
	// Sleds mean that it was compiled with the program.
	if (body->xray_id && !symbol_is_glue(name))
		return false;
	if (surroundings->libc_start != UINT64_MAX &&
	    (body->address >= surroundings->libc_start || ends_with(source, ".o") ||
	     !strcmp(name, "abort")))
		return true;
	return toolchain_has_symbol(name);
}

// ThinLTO may show only in what it did to symbols.
static bool is_link_time_optimised(const struct reading *reading)
{
	VEC_EACH (scan, &reading->units.scans)
		if (scan->link_time_optimised && !unit_is_rust(scan))
			return true;
	VEC_EACH (source, &reading->symbols.sources)
		if (!strcmp(*source, "ld-temp.o"))
			return true;
	bool executable = reading->tables->facts.items[0].flags & BINARY_EXECUTABLE;
	VEC_EACH (symbol, &reading->symbols.code) {
		const struct function_draft *draft = reading_draft(reading, symbol->function);
		const char *suffix = symbol->name.text + symbol->name.length;
		if (draft->flags & FUNCTION_TOOLCHAIN)
			continue;
		if (strstr(suffix, ".llvm.") || strstr(suffix, ".lto_priv."))
			return true;
		bool made_local =
		        (symbol->flags & (SYMBOL_LOCAL | SYMBOL_HIDDEN)) == SYMBOL_LOCAL &&
		        !(draft->flags & FUNCTION_INTERNAL) && draft->line && !*suffix;
		if (executable && made_local &&
		    path_is_compiled(symbol_source(&reading->symbols, symbol)))
			return true;
	}
	return false;
}

void reading_classify(struct reading *reading)
{
	classify_by_file(reading);
	struct surroundings surroundings = survey(reading);
	bool after_toolchain = false;
	VEC_EACH (body, &reading->tables->bodies) {
		struct function_draft *draft = reading_draft(reading, body->function);
		const struct symbol *symbol =
		        reading->body_claims.items[body - reading->tables->bodies.items].symbol;
		if (draft->file || !(body->flags & BODY_NO_DEBUG_INFO)) {
			after_toolchain = false;
			continue;
		}
		if (symbol && symbol_is_glue(symbol->name.text))
			draft->flags |= FUNCTION_ARTIFICIAL;
		// Runtimes are shipped without the symbols of their static functions.
		bool toolchain =
		        symbol ? is_toolchain_code(reading, &surroundings, body, symbol)
		               : after_toolchain && reading->symbols.has_table && !body->xray_id;
		if (toolchain)
			draft->flags |= FUNCTION_TOOLCHAIN;
		after_toolchain = toolchain;
	}
	if (is_link_time_optimised(reading))
		reading->tables->facts.items[0].flags |= BINARY_LTO;
}
