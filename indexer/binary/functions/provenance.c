// Where each function comes from: the program or the toolchain, a header or a source file.
#include "db/io/path.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/naming/toolchain.h"

static void classify_by_file(struct index_builder *builder)
{
	const struct index_tables *tables = builder->tables;
	SCOPED(free_pointer)
	uint32_t *file_flags = xcalloc(tables->files.count, sizeof *file_flags);
	for (uint32_t file = 1; file < tables->files.count; file++) {
		if (tables->files.items[file].flags & FILE_TOOLCHAIN)
			file_flags[file] |= FUNCTION_TOOLCHAIN;
		if (!path_is_compiled(builder_path(builder, file)))
			file_flags[file] |= FUNCTION_DECLARED_INLINE;
	}
	VEC_EACH (draft, &builder->functions.drafts) {
		draft->flags |= file_flags[draft->file];
		if (draft->flags & FUNCTION_ARTIFICIAL) // such as an implicit destructor
			draft->flags |= FUNCTION_TOOLCHAIN;
		if ((draft->flags & FUNCTION_INTERNAL) && !starts_with(draft->key.text, "_ZN") &&
		    symbol_is_initialiser(draft->key.text))
			draft->flags |= FUNCTION_TOOLCHAIN;
	}
}

// What the whole binary tells about code without debug info.
struct surroundings {
	bool starts_in_rust, has_go, has_googletest, starts_in_googletest;
	uint64_t libc_start; // in a static program, where the C library's objects begin
};

static struct surroundings survey(const struct index_builder *builder)
{
	struct surroundings found = { .libc_start = UINT64_MAX };
	bool is_static = builder->tables->facts.items[0].flags & BINARY_STATIC;
	VEC_EACH (symbol, &builder->symbols.code) {
		const char *name = symbol->name.text;
		found.starts_in_rust |= strstr(name, "lang_start") != NULL;
		found.has_googletest |= !strcmp(name, "_ZN7testing8UnitTest3RunEv");
		if (is_static && starts_with(name, "__libc_start_"))
			found.libc_start = LESSER(found.libc_start, symbol->address);
	}
	VEC_EACH (source, &builder->symbols.sources)
		found.starts_in_googletest |= starts_with(*source, "gtest_main.cc") ||
		                              starts_with(*source, "gmock_main.cc");
	VEC_EACH (scan, &builder->units.scans)
		found.has_go |= unit_is_go(scan);
	return found;
}

// A sanitizer's stand-in for a function of the C library has that function's name too.
static bool is_interceptor(const struct index_builder *builder, const struct body *body)
{
	struct span symbols = symbols_at(&builder->symbols, body->address);
	for (uint32_t i = 0; i < symbols.count; i++)
		if (strstr(builder->symbols.code.items[symbols.first + i].name.text,
		           "__interceptor_"))
			return true;
	return false;
}

static bool is_toolchain_code(const struct index_builder *builder,
                              const struct surroundings *surroundings, const struct body *body,
                              const struct symbol *symbol)
{
	const char *name = symbol->name.text, *source = symbol_source(&builder->symbols, symbol);
	if (toolchain_has_library_symbol(name))
		return true;
	// rustc writes a `main` that only hands the program's own to the runtime.
	if (surroundings->starts_in_rust && !strcmp(name, "main"))
		return true;
	// It also links its own `floor` and the like, which give way to anyone else's.
	if (surroundings->starts_in_rust && (symbol->flags & SYMBOL_WEAK) &&
	    (symbol->flags & SYMBOL_HIDDEN) && !starts_with(name, "_Z") && !starts_with(name, "_R"))
		return true;
	// Go describes all that its users write. The rest is the linker's, or cgo's.
	if (surroundings->has_go &&
	    (strpbrk(name, ".:") || strstr(name, "cgo") || starts_with(name, "crosscall") ||
	     !strcmp(name, "fatalf") || !strcmp(name, "threadentry")))
		return true;
	// Sleds mean that it was compiled with the program.
	if (body->xray_id && !symbol_is_glue(name))
		return false;
	if (toolchain_has_object(source) || is_interceptor(builder, body))
		return true;
	// Distributions ship it as a static library.
	if (surroundings->has_googletest &&
	    (symbol_is_of_googletest(name) ||
	     (surroundings->starts_in_googletest && !strcmp(name, "main"))))
		return true;
	if (surroundings->libc_start != UINT64_MAX &&
	    (body->address >= surroundings->libc_start || ends_with(source, ".o") ||
	     !strcmp(name, "abort")))
		return true;
	return toolchain_has_symbol(name);
}

// Linkers take the objects that LLVM's LTO made last, behind the one that ends the C runtime's
// code. bfd leaves their names out.
static bool has_late_objects(const struct index_builder *builder)
{
	SCOPED(map_free) struct map early = { 0 };
	unsigned runtime_objects = 0;
	VEC_EACH (source, &builder->symbols.sources)
		if (!strcmp(*source, "crtstuff.c"))
			runtime_objects++;
		else if (runtime_objects < 2)
			map_put(&early, hash_string(path_name(*source)), 0);
	VEC_EACH (scan, &builder->units.scans) {
		const struct source_file *file = &builder->tables->files.items[scan->file];
		const char *path = string_pool_get(&builder->tables->strings, file->path);
		if (runtime_objects == 2 && scan->code.count && scan->lists_calls &&
		    !unit_is_gcc(scan) && !(file->flags & FILE_TOOLCHAIN) &&
		    path_is_compiled(path) && map_get(&early, hash_string(path_name(path))) == NONE)
			return true;
	}
	return false;
}

// ThinLTO may show only in what it did to symbols.
static bool is_link_time_optimised(const struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans)
		if (scan->link_time_optimised && !unit_is_rust(scan) && !unit_is_go(scan))
			return true;
	VEC_EACH (source, &builder->symbols.sources)
		if (!strcmp(*source, "ld-temp.o"))
			return true;
	if (has_late_objects(builder))
		return true;
	bool executable = builder->tables->facts.items[0].flags & BINARY_EXECUTABLE;
	VEC_EACH (symbol, &builder->symbols.code) {
		const struct function_draft *draft = builder_draft(builder, symbol->function);
		const char *suffix = symbol->name.text + symbol->name.length;
		if (draft->flags & FUNCTION_TOOLCHAIN)
			continue;
		if (strstr(suffix, ".llvm.") || strstr(suffix, ".lto_priv."))
			return true;
		bool made_local =
		        (symbol->flags & (SYMBOL_LOCAL | SYMBOL_HIDDEN)) == SYMBOL_LOCAL &&
		        !(draft->flags & FUNCTION_INTERNAL) && draft->line && !*suffix;
		if (executable && made_local &&
		    path_is_compiled(symbol_source(&builder->symbols, symbol)))
			return true;
	}
	return false;
}

// Sanitizers have functions with plain names too. Linkers keep a library's objects together, so
// those lie between others that are surely the runtime's. Start-up code has sections of its own,
// where the program's and the runtime's do meet.
static void classify_within_runtimes(struct index_builder *builder)
{
	const struct body *bodies = builder->tables->bodies.items;
	for (uint32_t row = 0, last_sure = NONE; row < builder->tables->bodies.count; row++) {
		const struct symbol *symbol = builder->body_claims.items[row].symbol;
		const char *name = symbol ? symbol->name.text : "";
		if (bodies[row].unit != NONE || bodies[row].xray_id || !strcmp(name, "main"))
			last_sure = NONE;
		else if (toolchain_has_runtime_namespace(name)) {
			for (; last_sure < row; last_sure++)
				builder_draft(builder, bodies[last_sure].function)->flags |=
				        FUNCTION_TOOLCHAIN;
			builder_draft(builder, bodies[row].function)->flags |= FUNCTION_TOOLCHAIN;
			last_sure = row;
		}
	}
}

void builder_classify(struct index_builder *builder)
{
	classify_by_file(builder);
	struct surroundings surroundings = survey(builder);
	bool after_toolchain = false;
	VEC_EACH (body, &builder->tables->bodies) {
		struct function_draft *draft = builder_draft(builder, body->function);
		const struct symbol *symbol =
		        builder->body_claims.items[body - builder->tables->bodies.items].symbol;
		// The compiler writes it for a function with variants.
		if (symbol && (body->flags & BODY_RESOLVER) &&
		    strstr(symbol->name.text, ".resolver"))
			draft->flags |= FUNCTION_TOOLCHAIN | FUNCTION_ARTIFICIAL;
		if (draft->file || !(body->flags & BODY_NO_DEBUG_INFO)) {
			after_toolchain = false;
			continue;
		}
		if (symbol && symbol_is_glue(draft->key.text))
			draft->flags |= FUNCTION_ARTIFICIAL;
		// Runtimes are shipped without the symbols of their static functions.
		bool toolchain =
		        symbol ? is_toolchain_code(builder, &surroundings, body, symbol)
		               : after_toolchain && builder->symbols.has_table && !body->xray_id;
		if (toolchain)
			draft->flags |= FUNCTION_TOOLCHAIN;
		after_toolchain = toolchain;
	}
	classify_within_runtimes(builder);
	if (is_link_time_optimised(builder))
		builder->tables->facts.items[0].flags |= BINARY_LTO;
}
