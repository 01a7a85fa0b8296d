#include "indexer/binary/flow/pointers.h"

#include "indexer/binary/flow/known_names.h"

enum { SECTION_RELR = 19, WORD = 8 };

struct pointer_reader {
	struct code_map *map;
	struct string_pool *strings;
	const struct elf_section *got, *plt_got; // or NULL
};

// What a word will hold once it is relocated.
struct pointer {
	uint64_t place;
	uint64_t value;     // 0 if another object defines it
	const char *symbol; // or NULL
	bool resolved_late; // an IFUNC: `value` is only its resolver
};

static bool section_holds(const struct elf_section *section, uint64_t address)
{
	return section && address - section->header.sh_addr < section->header.sh_size;
}

static void add_slot(struct pointer_reader *reader, const struct pointer *pointer, uint32_t body)
{
	struct code_map *map = reader->map;
	struct call_target target = { pointer->resolved_late ? NONE : body, 0, TARGET_IMPORT };
	if (pointer->symbol && *pointer->symbol)
		target.import = string_pool_add(reader->strings, pointer->symbol);
	else if (body != NONE)
		target.import = map->bodies[body].symbol;
	else
		return;
	target.flags |=
	        body != NONE ? map->targets.items[body].flags : known_name_flags(pointer->symbol);
	if (map_intern(&map->slots, pointer->place, (uint32_t)map->targets.count) ==
	    map->targets.count)
		VEC_PUSH(&map->targets, target);
}

static void add_pointer(struct pointer_reader *reader, const struct pointer *pointer)
{
	struct code_map *map = reader->map;
	bool in_code = code_map_holds(map, pointer->value);
	uint32_t body = in_code ? map_get(&map->entries, pointer->value) : NONE;
	bool for_plt = section_holds(reader->plt_got, pointer->place);
	bool in_got = for_plt || section_holds(reader->got, pointer->place);
	if (in_got)
		add_slot(reader, pointer, body);
	else if (body != NONE)
		VEC_PUSH(&map->data_pointers, (struct data_pointer){ pointer->place, body });
	else if (in_code)
		VEC_PUSH(&map->labels, pointer->value);
	// An x86 instruction names its slot, so the code tells whether it calls or takes the
	// address.
	if (!in_got || (!for_plt && map->file->header.e_machine != EM_X86_64))
		code_map_flag(map, body, CODE_ADDRESS_TAKEN);
}

static struct cursor section_cursor(const struct elf_file *file, size_t number)
{
	struct cursor cursor = { .big_endian = file->big_endian };
	if (number < file->sections.count && file->sections.items[number].bytes) {
		cursor.data = file->sections.items[number].bytes;
		cursor.size = file->sections.items[number].header.sh_size;
	}
	return cursor;
}

static void apply_symbol(const struct elf_file *file, size_t table, uint32_t number,
                         struct pointer *pointer)
{
	struct cursor symbol = section_cursor(file, table);
	cursor_skip(&symbol, number * sizeof(Elf64_Sym));
	uint32_t name = cursor_u32(&symbol);
	uint8_t info = cursor_u8(&symbol);
	cursor_skip(&symbol, 1);
	uint16_t section = cursor_u16(&symbol);
	uint64_t value = cursor_u64(&symbol);
	pointer->value = section == SHN_UNDEF ? 0 : pointer->value + value;
	if (symbol.overrun)
		return;
	struct cursor names = section_cursor(file, file->sections.items[table].header.sh_link);
	cursor_skip(&names, name);
	pointer->symbol = cursor_string(&names);
	pointer->resolved_late = ELF64_ST_TYPE(info) == STT_GNU_IFUNC;
}

static void read_relocations(struct pointer_reader *reader, size_t section)
{
	const struct elf_file *file = reader->map->file;
	uint32_t ifunc =
	        file->header.e_machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
	struct cursor cursor = section_cursor(file, section);
	while (cursor_left(&cursor) >= sizeof(Elf64_Rela)) {
		struct pointer pointer = { .place = cursor_u64(&cursor) };
		uint64_t info = cursor_u64(&cursor);
		pointer.value = cursor_u64(&cursor);
		pointer.resolved_late = ELF64_R_TYPE(info) == ifunc;
		if (ELF64_R_SYM(info))
			apply_symbol(file, file->sections.items[section].header.sh_link,
			             (uint32_t)ELF64_R_SYM(info), &pointer);
		add_pointer(reader, &pointer);
	}
}

static void read_words(struct pointer_reader *reader, size_t section)
{
	uint64_t address = reader->map->file->sections.items[section].header.sh_addr;
	struct cursor cursor = section_cursor(reader->map->file, section);
	cursor_skip(&cursor, -address % WORD);
	while (cursor_left(&cursor) >= WORD) {
		struct pointer pointer = { .place = address + cursor.position };
		pointer.value = cursor_u64(&cursor);
		if (code_map_holds(reader->map, pointer.value))
			add_pointer(reader, &pointer);
	}
}

// The tables of XRay and of the unwinder name every function without ever calling one.
static bool is_program_data(const struct elf_section *section)
{
	uint32_t type = section->header.sh_type;
	return (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY ||
	        type == SHT_PREINIT_ARRAY) &&
	       (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
	       !starts_with(section->name, "xray_") && !starts_with(section->name, ".eh_frame") &&
	       !starts_with(section->name, ".gcc_except_table");
}

void pointers_read(struct code_map *map, struct string_pool *strings)
{
	const struct elf_file *file = map->file;
	struct pointer_reader reader = { map, strings, elf_file_section(file, ".got"),
		                         elf_file_section(file, ".got.plt") };
	bool fixed = file->header.e_type == ET_EXEC, addends_in_place = false;
	for (size_t number = 0; number < file->sections.count; number++) {
		const GElf_Shdr *header = &file->sections.items[number].header;
		if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC)
			read_relocations(&reader, number);
		addends_in_place |= header->sh_type == SECTION_RELR || header->sh_type == SHT_REL;
	}
	for (size_t number = 0; number < file->sections.count; number++) {
		const struct elf_section *section = &file->sections.items[number];
		if (is_program_data(section) &&
		    (fixed || (addends_in_place && section->header.sh_flags & SHF_WRITE)))
			read_words(&reader, number);
	}
	code_map_flag(map, map_get(&map->entries, file->header.e_entry), CODE_ADDRESS_TAKEN);
	vec_u64_sort_unique(&map->labels);
}
