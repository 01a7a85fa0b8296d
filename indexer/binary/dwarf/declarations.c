#include "indexer/binary/dwarf/declarations.h"

#include "db/base/limits.h"
#include "db/base/text.h"

#include <dwarf.h>

// Real chains have three links: instance, abstract origin, specification. A longer one is a cycle.
enum { MOST_LINKS = 16 };

static struct unit_context *context_of(struct unit_reader *reader, Dwarf_Die *handle)
{
	if (handle->cu == reader->walk.unit)
		return &reader->context;
	struct scanner *scanner = reader->scanner;
	// Under LTO a split file can hold several units, which then share one line table.
	if (dwarf_cu_getdwarf(handle->cu) == scanner->split.dwarf)
		return &reader->context;
	uint32_t fresh = (uint32_t)scanner->other_units.count;
	uint32_t row = map_intern(&scanner->other_unit_rows, (uintptr_t)handle->cu, fresh);
	if (row != fresh)
		return scanner->other_units.items[row];
	struct unit_context *context = xcalloc(1, sizeof *context);
	VEC_PUSH(&scanner->other_units, context);
	Dwarf *dwarf = dwarf_cu_getdwarf(handle->cu);
	Dwarf_Die unit;
	if (dwarf_diecu(handle, &unit, NULL, NULL)) {
		context->language = (uint32_t)GREATER(dwarf_srclang(&unit), 0);

		line_program_open(dwarf == scanner->alt ? scanner->alt_file : scanner->file, &unit,
		                  scanner->paths, &context->files);
	}
	return context;
}

void unit_context_free(struct unit_context *context)
{
	line_program_free(&context->files);
	scope_names_free(&context->scopes);
}

static bool is_cxx(uint32_t language)
{
	enum { CXX_17 = 0x2a, CXX_20 = 0x2b };
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CXX_17 || language == CXX_20;
}

// A string or a reference could not be read.
static void fail_on(struct unit_reader *reader, const struct die *die, enum field field)
{
	unsigned form = die->forms[field];
	bool in_alt = form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt ||
	              form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8 ||
	              form == DW_FORM_strp_sup;
	unit_scan_fail(reader->scan,
	               in_alt && !reader->scanner->alt ? FAULT_NO_ALT_FILE : FAULT_DAMAGED);
}

static void take_string(struct unit_reader *reader, struct die *die, enum field field,
                        const char **string)
{
	if (*string || !die_has(die, field))
		return;
	const char *text = die_string(die, field);
	if (!text)
		fail_on(reader, die, field);
	else if (strnlen(text, LIMIT_NAME_BYTES + 1) > LIMIT_NAME_BYTES)
		reader->scan->name_too_long = reader->walk.bytes.overrun = true;
	else if (*text)
		*string = text;
}

// Takes what `declaration` still lacks: the DIE nearest to the code has the say.
static void take_fields(struct unit_reader *reader, struct die *die,
                        struct declaration *declaration)
{
	take_string(reader, die, FIELD_LINKAGE_NAME, &declaration->key.text);
	take_string(reader, die, FIELD_NAME, &declaration->name);
	if (!declaration->file && die_has(die, FIELD_DECL_FILE))
		declaration->file = line_program_path(&context_of(reader, &die->handle)->files,
		                                      die_number(die, FIELD_DECL_FILE));
	if (!declaration->line)
		declaration->line = die_number(die, FIELD_DECL_LINE);
	if (die_number(die, FIELD_EXTERNAL))
		declaration->flags |= DECLARED_EXTERNAL;
	if (die_number(die, FIELD_ARTIFICIAL))
		declaration->flags |= DECLARED_ARTIFICIAL;
	if (die_number(die, FIELD_INLINE) >= DW_INL_declared_not_inlined)
		declaration->flags |= DECLARED_INLINE;
	if (die_number(die, FIELD_INLINE) & DW_INL_inlined)
		declaration->flags |= DECLARED_INLINED;
}

// gcc gives no linkage name to a C++ function of internal linkage, so its scopes must tell it
// from its namesakes. `last` is the DIE at the end of its chain, which sits in those scopes.
static void key_by_name(struct unit_reader *reader, Dwarf_Die *last,
                        struct declaration *declaration)
{
	struct unit_context *context = context_of(reader, last);
	uint32_t language = context->language ? context->language : reader->scan->language;
	if (!is_cxx(language) && language != DW_LANG_Rust) {
		declaration->key = linkage_of(declaration->name);
		return;
	}
	declaration->flags |= DECLARED_BY_NAME;
	// LLVM leaves the linkage name out only where there are no scopes either.
	if (!unit_is_gcc(reader->scan) || (declaration->flags & DECLARED_EXTERNAL)) {
		declaration->key = linkage_of_name(declaration->name);
		return;
	}
	SCOPED(text_free) struct text name = { 0 };
	scope_names_add(&context->scopes, last, &name);
	text_add(&name, declaration->name);
	declaration->key = linkage_of_name(arena_string(&reader->scan->arena, text_string(&name)));
}

// gcc gives a lambda's operator() no place of its own, but its class has one.
static void place_lambda(struct unit_reader *reader, Dwarf_Die *last,
                         struct declaration *declaration)
{
	struct unit_context *context = context_of(reader, last);
	SCOPED(text_free) struct text name = { 0 };
	struct scope_place place = scope_names_add(&context->scopes, last, &name);
	if (place.line) {
		declaration->file = line_program_path(&context->files, place.file);
		declaration->line = place.line;
	}
}

// gcc then gives a linkage name to the code of an internal function, but still none to its copies.
static bool is_made_public_by_lto(const struct declaration *declaration)
{
	return declaration->name && !(declaration->flags & DECLARED_EXTERNAL) &&
	       starts_with(declaration->key.text, "_Z") &&
	       strstr(declaration->key.text, ".lto_priv.");
}

static uint32_t add_declaration(struct unit_reader *reader, const struct die *first)
{
	struct declaration declaration = { .function = NONE };
	struct die die = *first;
	for (unsigned links = 0;; links++) {
		take_fields(reader, &die, &declaration);
		if (!die_has(&die, FIELD_ORIGIN))
			break;
		Dwarf_Die origin;
		struct die next;
		if (links == MOST_LINKS || !die_origin(&die, &origin) ||
		    !die_read(&reader->walk, &origin, &next) || next.tag != DW_TAG_subprogram) {
			fail_on(reader, &die, FIELD_ORIGIN);
			break;
		}
		die = next;
	}
	// gcc calls the body of a lambda artificial, though the programmer wrote it.
	if (declaration.name && starts_with(declaration.name, "operator()")) {
		declaration.flags &= ~(uint32_t)DECLARED_ARTIFICIAL;
		if (!declaration.file && unit_is_gcc(reader->scan))
			place_lambda(reader, &die.handle, &declaration);
	}
	if (declaration.key.text && !is_made_public_by_lto(&declaration))
		declaration.key = linkage_of(declaration.key.text);
	else if (declaration.name)
		key_by_name(reader, &die.handle, &declaration);
	VEC_PUSH(&reader->scan->declarations, declaration);
	return (uint32_t)reader->scan->declarations.count - 1;
}

uint32_t declaration_of(struct unit_reader *reader, struct die *die)
{
	// Copies and plain instances add nothing to their origin, so they share its row.
	Dwarf_Die handle = die->handle;
	bool adds = die_has(die, FIELD_LINKAGE_NAME) || die_has(die, FIELD_DECL_LINE) ||
	            die_has(die, FIELD_DECL_FILE) || die_has(die, FIELD_NAME);
	if (adds || !die_origin(die, &handle))
		handle = die->handle;
	uint32_t row = map_get(&reader->known, (uintptr_t)handle.addr);
	if (row != NONE)
		return row;
	if (handle.cu != die->handle.cu && die->tag == DW_TAG_inlined_subroutine) {
		Dwarf_Die unit;
		// dwz also moves origins out of their unit, but into partial ones.
		if (dwarf_diecu(&handle, &unit, NULL, NULL) &&
		    dwarf_tag(&unit) == DW_TAG_compile_unit)
			reader->scan->link_time_optimised = true;
	}
	row = add_declaration(reader, die);
	map_put(&reader->known, (uintptr_t)handle.addr, row);
	return row;
}
