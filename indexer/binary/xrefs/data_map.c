#include "indexer/binary/xrefs/data_map.h"

#include "db/base/limits.h"
#include "indexer/binary/elf/symbols.h"
#include "indexer/binary/flow/pointers.h"
#include "indexer/binary/xrefs/thread_offsets.h"

bool section_is_plain_data(const struct elf_section *section)
{
	static const char *const names[] = { ".bss",   ".bss.rel.ro", ".data",  ".data.rel.ro",
		                             ".ldata", ".lrodata",    ".rodata" };
	return bsearch(&section->name, names, COUNT_OF(names), sizeof *names, compare_string);
}

// The bodies that constructors' arrays name have flags of their own, and what a GOT slot holds
// counts for the code that reads it.
static bool holds_pointers(const struct code_map *map, const struct elf_section *section)
{
	const GElf_Shdr *header = &section->header;
	bool copied_into = header->sh_type == SHT_NOBITS && section_is_plain_data(section);
	if (!copied_into && (header->sh_type != SHT_PROGBITS || !section_is_program_data(section) ||
	                     section_is_got(section)))
		return false;
	size_t before = ROWS_UP_TO(&map->pointers, header->sh_addr + header->sh_size - 1);
	return header->sh_size && before &&
	       map->pointers.items[before - 1].place >= header->sh_addr;
}

static bool is_defined(const GElf_Sym *entry)
{
	return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

// The unwinder's tables name the types that are caught.
static uint32_t flags_of(const GElf_Sym *entry, const char *name)
{
	return (GELF_ST_BIND(entry->st_info) == STB_LOCAL ? DATA_LOCAL : 0U) |
	       (starts_with(name, "_ZTI") ? DATA_OPEN : 0U);
}

static void read_symbols(struct symbol_table table, uint64_t thread_base, struct data_map *data)
{
	Elf_Data *entries = table.section ? elf_getdata(table.section->handle, NULL) : NULL;
	if (!entries)
		return;
	const struct elf_section *names =
	        &table.file->sections.items[table.section->header.sh_link];
	bool dynamic = table.section->header.sh_type == SHT_DYNSYM;
	size_t budget = LIMIT_DEBUG_EXPANSION * table.file->size; // names may share their endings
	GElf_Sym entry;
	for (int number = 0; gelf_getsym(entries, number, &entry); number++) {
		unsigned type = GELF_ST_TYPE(entry.st_info);
		bool is_object = type == STT_OBJECT || type == STT_TLS;
		if (!is_defined(&entry) || (!is_object && !dynamic))
			continue;
		struct cursor text =
		        cursor_over(names->bytes, names->bytes ? names->header.sh_size : 0);
		cursor_skip(&text, entry.st_name);
		text.size = LESSER(text.size, text.position + LESSER(budget, LIMIT_NAME_BYTES + 1));
		size_t most = cursor_left(&text);
		const char *name = cursor_string(&text);
		budget -= text.overrun ? most : strlen(name);
		if (type == STT_TLS)
			entry.st_value += thread_base;
		else if (dynamic)
			VEC_PUSH(&data->exports, (struct dynamic_symbol){ entry.st_value, name });
		if (!entry.st_size && !strcmp(name, "__dso_handle"))
			data->dso_handle = entry.st_value;
		else if (!entry.st_size && !strcmp(name, "__TMC_END__"))
			data->clone_table_end = entry.st_value;
		else if (is_object && entry.st_size)
			VEC_PUSH(&data->symbols,
			         (struct data_piece){
			                 entry.st_value, entry.st_value + entry.st_size, name,
			                 flags_of(&entry, name) | (dynamic ? DATA_DYNAMIC : 0U) });
	}
	elf_file_release(table.file, table.section->bytes, table.section->header.sh_size);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct data_piece *one = left, *other = right;
	if (one->start != other->start)
		return COMPARE(one->start, other->start);
	return one->flags != other->flags ? COMPARE(one->flags, other->flags)
	                                  : strcmp(one->name, other->name);
}

struct cutter {
	struct data_map *data;
	vec_u64 cuts;
};

static void add_unnamed(struct cutter *cutter, uint64_t start, uint64_t end)
{
	for (size_t i = first_at_least(&cutter->cuts, start + 1); start < end; i++) {
		uint64_t cut = i < cutter->cuts.count ? LESSER(cutter->cuts.items[i], end) : end;
		VEC_PUSH(&cutter->data->pieces, (struct data_piece){ start, cut, NULL, DATA_OPEN });
		start = cut;
	}
}

// Symbols that overlap become one piece.
static void cut_section(struct cutter *cutter, const struct address_range *section, uint32_t flags)
{
	uint64_t done = section->start;
	for (size_t i = done ? ROWS_UP_TO(&cutter->data->symbols, done - 1) : 0;
	     i < cutter->data->symbols.count && cutter->data->symbols.items[i].start < section->end;
	     i++) {
		struct data_piece piece = cutter->data->symbols.items[i];
		piece.end =
		        piece.end < piece.start ? section->end : LESSER(piece.end, section->end);
		piece.flags |= flags;
		if (piece.start < done) {
			done = VEC_LAST(&cutter->data->pieces).end = GREATER(done, piece.end);
			continue;
		}
		add_unnamed(cutter, done, piece.start);
		VEC_PUSH(&cutter->data->pieces, piece);
		done = piece.end;
	}
	add_unnamed(cutter, done, section->end);
}

struct cut_section {
	struct address_range range;
	uint32_t flags;
};

typedef VEC(struct cut_section) section_list;

static void add_cut(struct cutter *cutter, const section_list *sections, uint64_t address)
{
	size_t count = ROWS_UP_TO(sections, address);
	if (count && address < sections->items[count - 1].range.end)
		VEC_PUSH(&cutter->cuts, address);
}

// On AArch64, compilers reach many objects from one anchor that lies among them.
static void list_sections(const struct code_map *map, section_list *sections)
{
	bool anchored = map->file->header.e_machine != EM_X86_64;
	VEC_EACH (section, &map->file->sections) {
		uint64_t start = section->header.sh_addr;
		uint32_t flags = (anchored || !section_is_plain_data(section) ? DATA_OPEN : 0U) |
		                 (strcmp(section->name, ".data") ? 0U : DATA_WRITABLE);
		if (holds_pointers(map, section))
			VEC_PUSH(sections,
			         (struct cut_section){ { start, start + section->header.sh_size },
			                               flags });
	}
	VEC_SORT(sections, compare_address_ranges);
}

void data_map_build(const struct code_map *map, const struct elf_file *debug,
                    const struct binary_facts *facts, const address_use_list *uses,
                    struct data_map *data)
{
	struct cutter cutter = { data };
	uint64_t thread_base = thread_symbols_base(map->file, facts->flags & BINARY_EXECUTABLE);
	read_symbols(symbol_table_full(map->file, debug), thread_base, data);
	read_symbols(symbol_table_dynamic(map->file), thread_base, data);
	VEC_SORT(&data->symbols, compare_pieces);
	SCOPED(vec_free) section_list sections = { 0 };
	list_sections(map, &sections);
	VEC_EACH (use, uses)
		if (use->kind <= USE_INDEXES)
			add_cut(&cutter, &sections, use->address);
	VEC_EACH (pointer, &map->pointers)
		if (!pointer->guessed)
			add_cut(&cutter, &sections, pointer->value);
	vec_u64_sort_unique(&cutter.cuts);
	VEC_EACH (section, &sections)
		if (!data->pieces.count || section->range.start >= VEC_LAST(&data->pieces).end)
			cut_section(&cutter, &section->range, section->flags);
	vec_free(&cutter.cuts);
}

void data_map_free(struct data_map *data)
{
	vec_free(&data->pieces);
	vec_free(&data->symbols);
	vec_free(&data->exports);
}

uint32_t data_map_find(const struct data_map *data, uint64_t address)
{
	size_t count = ROWS_UP_TO(&data->pieces, address);
	return count && address < data->pieces.items[count - 1].end ? (uint32_t)count - 1 : NONE;
}
