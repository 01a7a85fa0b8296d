#include "indexer/binary/flow/pointers.h"

#include "indexer/binary/flow/known_names.h"

#include <endian.h>

enum { SECTION_RELR = 19, SECTION_ANDROID_REL = 0x60000001, SECTION_ANDROID_RELA, WORD = 8 };

struct pointer_reader {
	struct code_map *map;
	struct string_pool *strings;
	const struct elf_section *got, *plt_got; // or NULL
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
	else if (body == NONE && in_code && pointer->guessed)
		return;
	else if (body == NONE && in_code)
		VEC_PUSH(&map->labels, pointer->value);
	VEC_PUSH(&map->pointers, *pointer);
	VEC_LAST(&map->pointers).for_plt = for_plt;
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

static enum thread_slot thread_slot_of(bool x86, uint32_t type)
{
	if (type == (x86 ? R_X86_64_TPOFF64 : R_AARCH64_TLS_TPREL) ||
	    type == (x86 ? R_X86_64_DTPOFF64 : R_AARCH64_TLS_DTPREL))
		return THREAD_OFFSET;
	if (type == (x86 ? R_X86_64_DTPMOD64 : R_AARCH64_TLS_DTPMOD))
		return THREAD_MODULE;
	return type == (x86 ? R_X86_64_TLSDESC : R_AARCH64_TLSDESC) ? THREAD_DESCRIPTOR
	                                                            : THREAD_NONE;
}

static void read_relocations(struct pointer_reader *reader, size_t section)
{
	const struct elf_file *file = reader->map->file;
	bool x86 = file->header.e_machine == EM_X86_64;
	uint32_t ifunc = x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
	uint32_t copy = x86 ? R_X86_64_COPY : R_AARCH64_COPY;
	struct cursor cursor = section_cursor(file, section);
	while (cursor_left(&cursor) >= sizeof(Elf64_Rela)) {
		struct pointer pointer = { .place = cursor_u64(&cursor) };
		uint64_t info = cursor_u64(&cursor);
		pointer.value = cursor_u64(&cursor);
		pointer.resolved_late = ELF64_R_TYPE(info) == ifunc;
		if (ELF64_R_SYM(info))
			apply_symbol(file, file->sections.items[section].header.sh_link,
			             (uint32_t)ELF64_R_SYM(info), &pointer);
		pointer.thread_slot = (uint8_t)thread_slot_of(x86, ELF64_R_TYPE(info));
		pointer.thread_offset = (uint32_t)pointer.value;
		if (ELF64_R_TYPE(info) == copy || pointer.thread_slot)
			pointer.value = 0;
		add_pointer(reader, &pointer);
	}
}

static void add_word_at(struct pointer_reader *reader, uint64_t place)
{
	struct cursor word = elf_file_at(reader->map->file, place);
	add_pointer(reader, &(struct pointer){ place, cursor_u64(&word) });
}

// An even entry is a place. An odd one is a bitmap of the 63 words that come next.
static void read_packed_relocations(struct pointer_reader *reader, size_t section)
{
	struct cursor cursor = section_cursor(reader->map->file, section);
	size_t most = reader->map->pointers.count + reader->map->file->size / WORD;
	for (uint64_t next = 0;
	     cursor_left(&cursor) >= WORD && reader->map->pointers.count < most;) {
		uint64_t entry = cursor_u64(&cursor);
		if (!(entry & 1)) {
			add_word_at(reader, entry);
			next = entry + WORD;
			continue;
		}
		for (unsigned bit = 1; bit < 64; bit++, next += WORD)
			if (entry >> bit & 1)
				add_word_at(reader, next);
	}
}

// Without relocations, any word that looks like an address may be one. A packed struct does not
// align it.
static void read_words(struct pointer_reader *reader, const struct elf_section *section)
{
	const struct code_map *map = reader->map;
	for (size_t at = 0; section->bytes && at + WORD <= section->header.sh_size; at++) {
		uint64_t value, place = section->header.sh_addr + at;
		memcpy(&value, section->bytes + at, WORD);
		value = map->file->big_endian ? be64toh(value) : le64toh(value);
		if (code_map_in_image(map, value) &&
		    (place % WORD == 0 || !section_is_got(section)))
			add_pointer(reader, &(struct pointer){ place, value,
			                                       .guessed = place % WORD != 0 });
	}
}

bool section_is_program_data(const struct elf_section *section)
{
	static const char *const tools[] = {
		"xray_",   ".eh_frame",    ".gcc_except_table",
		".sframe", "__mcount_loc", "__patchable_function_entries"
	};
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (starts_with(section->name, tools[i]))
			return false;
	uint32_t type = section->header.sh_type;
	return (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY ||
	        type == SHT_PREINIT_ARRAY) &&
	       (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

static void measure_image(struct code_map *map)
{
	map->image_start = UINT64_MAX;
	VEC_EACH (section, &map->file->sections) {
		const GElf_Shdr *header = &section->header;
		if (!(header->sh_flags & SHF_ALLOC) || !header->sh_addr)
			continue;
		map->image_start = LESSER(map->image_start, header->sh_addr);
		map->image_end = GREATER(map->image_end, header->sh_addr + header->sh_size);
	}
}

// Of two for one place, the relocation's comes last, where a search finds it.
static int compare_pointers(const void *left, const void *right)
{
	const struct pointer *one = left, *other = right;
	return one->place != other->place ? COMPARE(one->place, other->place)
	                                  : COMPARE(one->symbol != NULL, other->symbol != NULL);
}

void pointers_read(struct code_map *map, struct string_pool *strings)
{
	const struct elf_file *file = map->file;
	struct pointer_reader reader = { map, strings, elf_file_section(file, ".got"),
		                         elf_file_section(file, ".got.plt") };
	const struct elf_section *base = reader.plt_got ? reader.plt_got : reader.got;
	map->got_base = base ? base->header.sh_addr : 0;
	if (reader.got) {
		map->got_start = reader.got->header.sh_addr;
		map->got_size = reader.got->header.sh_size;
	}
	measure_image(map);
	bool unread = false;
	for (size_t number = 0; number < file->sections.count; number++) {
		const GElf_Shdr *header = &file->sections.items[number].header;
		if (!(header->sh_flags & SHF_ALLOC))
			continue;
		if (header->sh_type == SHT_RELA)
			read_relocations(&reader, number);
		else if (header->sh_type == SECTION_RELR)
			read_packed_relocations(&reader, number);
		unread |= header->sh_type == SHT_REL || header->sh_type == SECTION_ANDROID_REL ||
		          header->sh_type == SECTION_ANDROID_RELA;
	}
	map->pointers_known = file->sections.count && !unread;
	VEC_EACH (section, &file->sections)
		if (section_is_program_data(section) &&
		    (file->header.e_type == ET_EXEC ||
		     (unread && section->header.sh_flags & SHF_WRITE)))
			read_words(&reader, section);
	code_map_flag(map, map_get(&map->entries, file->header.e_entry), CODE_ADDRESS_TAKEN);
	vec_u64_sort_unique(&map->labels);
	VEC_SORT(&map->pointers, compare_pointers);
}
