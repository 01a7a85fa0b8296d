#include "indexer/binary/dwarf/split_unit.h"

#include "db/io/path.h"
#include "indexer/files/archive/archives.h"

#include <dwarf.h>

static bool open_source(const struct split_places *places, const char *path, struct elf_file *file)
{
	struct error *err = archives_open_elf(places->archives, path, true, file);
	error_free(err);
	return !err;
}

static void add_directory_of(const struct elf_file *file, struct split_places *places)
{
	size_t length = (size_t)(path_name(file->path) - file->path);
	VEC_PUSH(&places->directories,
	         length ? arena_substring(&places->arena, file->path, length) : ".");
}

void split_places_init(const struct binary_sources *sources, const struct elf_file *debug,
                       struct split_places *places)
{
	const struct elf_file *code = sources->code;
	const vec_string *more = sources->split_directories;
	places->archives = sources->archives;
	add_directory_of(code, places);
	if (debug != code)
		add_directory_of(debug, places);
	if (more)
		VEC_APPEND(&places->directories, more->items, more->count);
	const char *names[] = { path_name(code->path), path_name(debug->path) };
	VEC_EACH (directory, &places->directories)
		for (size_t i = 0; i < (debug != code ? 2U : 1U); i++) {
			SCOPED(free_string) char *path = xformat("%s/%s.dwp", *directory, names[i]);
			if (open_source(places, path, &places->package))
				return;
		}
}

void split_places_free(struct split_places *places)
{
	vec_free(&places->directories);
	elf_file_close(&places->package);
	arena_free(&places->arena);
}

static uint64_t unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	Dwarf_Attribute attribute;
	// DWARF 5 has it in the unit's header.
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_GNU_dwo_id, &attribute), &id))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static bool begin_unit(struct dwarf_file *file, uint64_t id, struct split_unit *unit)
{
	unit->file = file;
	unit->dwarf = dwarf_file_begin(file);
	for (Dwarf_CU *at = NULL;
	     unit->dwarf && !dwarf_get_units(unit->dwarf, at, &at, NULL, NULL, &unit->die, NULL);)
		if (unit->die.cu && dwarf_tag(&unit->die) == DW_TAG_compile_unit &&
		    unit_id(&unit->die) == id)
			return true;
	return false;
}

static bool try_file(const struct split_places *places, const char *directory, const char *name,
                     uint64_t id, struct split_unit *unit)
{
	SCOPED(free_string)
	char *path =
	        name[0] == '/' || !*directory ? xstrdup(name) : xformat("%s/%s", directory, name);
	if (open_source(places, path, &unit->own_source) &&
	    dwarf_file_open(&unit->own_source, true, &unit->own) &&
	    begin_unit(&unit->own, id, unit))
		return true;
	split_unit_close(unit);
	return false;
}

// The row of `id` in a package's index, counting from 1; or 0. `slots` is at its hash table.
static uint32_t package_row(struct cursor slots, uint32_t slot_count, uint64_t id)
{
	uint64_t mask = slot_count - 1, step = (id >> 32 & mask) | 1;
	for (uint64_t tries = 0, slot = id & mask; tries < slot_count;
	     tries++, slot = (slot + step) & mask) {
		struct cursor ids = slots, rows = slots;
		cursor_skip(&ids, slot * 8);
		cursor_skip(&rows, (uint64_t)slot_count * 8 + slot * 4);
		uint32_t row = cursor_u32(&rows);
		if (!row || cursor_u64(&ids) == id)
			return row;
	}
	return 0;
}

static enum dwarf_section package_section(uint32_t number, bool is_dwarf_5)
{
	enum { INFO = 1, ABBREV = 3, STR_OFFSETS = 6, RNGLISTS = 8 };
	return number == INFO                     ? SECTION_INFO
	       : number == ABBREV                 ? SECTION_ABBREV
	       : number == STR_OFFSETS            ? SECTION_STR_OFFSETS
	       : number == RNGLISTS && is_dwarf_5 ? SECTION_RNGLISTS
	                                          : SECTION_COUNT;
}

// Cuts each section down to the unit's share, which makes the package look like its .dwo file.
static bool cut_package(struct dwarf_file *package, uint64_t id)
{
	struct cursor index = package->sections[SECTION_CU_INDEX];
	bool is_dwarf_5 = cursor_u16(&index) == 5;
	cursor_skip(&index, 2);
	uint64_t columns = cursor_u32(&index), rows = cursor_u32(&index);
	uint32_t slot_count = cursor_u32(&index);
	uint32_t row = package_row(index, slot_count, id);
	cursor_skip(&index, (uint64_t)slot_count * 12);
	if (!row || row > rows || columns > cursor_left(&index))
		return false;
	struct cursor offsets = index, sizes = index;
	cursor_skip(&offsets, row * columns * 4);
	cursor_skip(&sizes, (rows + row) * columns * 4);
	for (bool whole = true; columns--;) {
		enum dwarf_section section = package_section(cursor_u32(&index), is_dwarf_5);
		uint32_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);
		if (section != SECTION_COUNT)
			whole = dwarf_file_cut(package, section, offset, size);
		if (!whole || sizes.overrun)
			return false;
	}
	return true;
}

static bool try_package(const struct elf_file *source, uint64_t id, struct split_unit *unit)
{
	if (!source->elf || (!unit->package.elf && !dwarf_file_open(source, true, &unit->package)))
		return false;
	if (cut_package(&unit->package, id) && begin_unit(&unit->package, id, unit))
		return true;
	split_unit_close(unit);
	return false;
}

bool split_unit_open(const struct split_places *places, Dwarf_Die *skeleton, const char *name,
                     const char *compiled_in, struct split_unit *unit)
{
	uint64_t id = unit_id(skeleton);
	if (try_package(&places->package, id, unit) ||
	    try_file(places, compiled_in, name, id, unit))
		return true;
	VEC_EACH (directory, &places->directories)
		if (try_file(places, *directory, path_name(name), id, unit) ||
		    (name[0] != '/' && name != path_name(name) &&
		     try_file(places, *directory, name, id, unit)))
			return true;
	return false;
}

void split_unit_close(struct split_unit *unit)
{
	dwarf_end(unit->dwarf);
	unit->dwarf = NULL;
	dwarf_file_close(&unit->own);
	elf_file_close(&unit->own_source);
}

void split_unit_free(struct split_unit *unit)
{
	split_unit_close(unit);
	dwarf_file_close(&unit->package);
}
