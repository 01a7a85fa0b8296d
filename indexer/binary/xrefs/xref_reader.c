#include "indexer/binary/xrefs/xref_reader.h"

#include "indexer/binary/flow/pointers.h"
#include "indexer/binary/go/runtime_tables.h"
#include "indexer/binary/xrefs/xref_tables.h"

// How far before a table its indexed address may lie: `handlers[c - '{']`, with two words a row.
enum { WORD = 8, LARGEST_BIAS = 128 * 2 * WORD };

struct xref_reader {
	const struct code_map *map;
	struct string_pool *strings;
	const struct data_map *data;
	address_range_list got;
	bool *named; // for each piece: an address in code or data lies in it
	xref_list found;
};

static void add_node(struct xref_reader *reader, struct xref from, uint32_t target)
{
	from.target = target;
	if (target != NONE && target != from.holder)
		VEC_PUSH(&reader->found, from);
}

static void add_import(struct xref_reader *reader, struct xref from, uint32_t import)
{
	from.target = NONE;
	from.import = import;
	if (import)
		VEC_PUSH(&reader->found, from);
}

static struct xref doubted(struct xref from, enum xref_doubt doubt)
{
	from.doubt = from.doubt ? from.doubt : doubt;
	return from;
}

static const struct xref UNSEEN = { .holder = NONE, .doubt = XREF_UNSEEN };

// An address inside a function is one of its own labels, if a switch or its own code has it.
static void add_code(struct xref_reader *reader, struct xref from, uint64_t address)
{
	const struct code_map *map = reader->map;
	const struct call_target *target = code_map_target(map, &map->entries, address);
	if (target && target->body == NONE) {
		add_import(reader, from, target->import);
		return;
	}
	uint32_t body = target ? target->body : code_map_body_at(map, address);
	if (body == NONE)
		return;
	uint32_t leader = code_map_leader(map, body);
	bool from_code = from.holder < map->body_count;
	if (from_code && code_map_leader(map, from.holder) == leader)
		return;
	if (target && leader == body)
		add_node(reader, from, body);
	else if (from_code || !(map->body_flags[leader] & CODE_DISPATCHES))
		add_node(reader, doubted(from, XREF_NEARBY), body);
}

// A pointer may stop just past the end of an object, or be made to count from before its start.
// One to the very start of a named object is taken at its word, unless that is so small that it
// may just happen to lie there.
static void add_neighbours(struct xref_reader *reader, struct xref from, uint64_t address,
                           enum use_kind kind)
{
	const struct data_piece *pieces = reader->data->pieces.items;
	uint32_t next = (uint32_t)ROWS_UP_TO(&reader->data->pieces, address);
	uint32_t first_node = reader->map->body_count,
	         ending = data_map_find(reader->data, address - 1);
	const struct data_piece *own =
	        next && address < pieces[next - 1].end ? &pieces[next - 1] : NULL;
	bool at_name = own && own->name && own->start == address;
	if (at_name && kind != USE_INDEXES && own->end - own->start > WORD)
		return;
	from = doubted(from, XREF_NEARBY);
	if (!at_name && ending != NONE && pieces[ending].end == address && pieces[ending].name)
		add_node(reader, from, first_node + ending);
	for (; next < reader->data->pieces.count; next++) {
		uint64_t bias = pieces[next].start - address;
		if (bias > LARGEST_BIAS)
			return;
		if (!pieces[next].name)
			continue;
		if (kind == USE_INDEXES || bias <= pieces[next].end - pieces[next].start)
			add_node(reader, from, first_node + next);
		if (kind != USE_INDEXES)
			return;
	}
}

static void add_address(struct xref_reader *reader, struct xref from, uint64_t address,
                        enum use_kind kind)
{
	if (code_map_holds(reader->map, address) && data_map_find(reader->data, address) == NONE) {
		add_code(reader, from, address);
		return;
	}
	uint32_t piece = data_map_find(reader->data, address);
	if (piece != NONE) {
		reader->named[piece] |= !from.doubt;
		add_node(reader, from, reader->map->body_count + piece);
	}
	if (kind != USE_READS && address != reader->data->dso_handle &&
	    address != reader->data->clone_table_end)
		add_neighbours(reader, from, address, kind);
}

// A pointer with a symbol names that object for certain.
static void add_pointee(struct xref_reader *reader, struct xref from, const struct pointer *pointer)
{
	if (pointer->guessed)
		from = doubted(from, XREF_UNSEEN);
	if (pointer->value)
		add_address(reader, from, pointer->value,
		            pointer->symbol || pointer->guessed ? USE_READS : USE_FORMS);
	else
		add_import(reader, from, string_pool_add(reader->strings, pointer->symbol));
}

static void add_use(struct xref_reader *reader, const struct address_use *use)
{
	const struct code_map *map = reader->map;
	struct xref from = { use->body, use->offset,
		             .doubt = use->kind == USE_UNDECODED ? XREF_UNDECODED
		                      : use->kind == USE_GUESSED ? XREF_UNSEEN
		                                                 : XREF_SURE };
	if (!address_range_find(&reader->got, use->address)) {
		add_address(reader, from, use->address, use->kind);
		return;
	}
	size_t count = ROWS_UP_TO(&map->pointers, use->address);
	if (count && map->pointers.items[count - 1].place == use->address)
		add_pointee(reader, from, &map->pointers.items[count - 1]);
}

// The loader calls every resolver. An A64 load from the GOT may be far from its page.
static void add_pointer(struct xref_reader *reader, const struct pointer *pointer)
{
	const struct code_map *map = reader->map;
	uint32_t piece = data_map_find(reader->data, pointer->place);
	if (piece != NONE) {
		uint64_t offset = pointer->place - reader->data->pieces.items[piece].start;
		add_pointee(reader, (struct xref){ map->body_count + piece, (uint32_t)offset },
		            pointer);
	}
	bool in_got = address_range_find(&reader->got, pointer->place);
	if (in_got && !pointer->value) // now, as the order of the uses varies with the threads
		string_pool_add(reader->strings, pointer->symbol);
	bool loaded_unseen =
	        in_got && map->file->header.e_machine != EM_X86_64 && !pointer->for_plt;
	if (pointer->resolved_late || loaded_unseen ||
	    (piece == NONE && code_map_holds(map, pointer->place)))
		add_pointee(reader, UNSEEN, pointer);
}

// Returns whether `address` starts a function or a named object.
static bool add_if_start(struct xref_reader *reader, struct xref from, uint64_t address)
{
	uint32_t piece = data_map_find(reader->data, address);
	bool starts = piece != NONE ? reader->data->pieces.items[piece].start == address &&
	                                      reader->data->pieces.items[piece].name
	                            : map_get(&reader->map->entries, address) != NONE;
	if (starts)
		add_address(reader, doubted(from, XREF_UNSEEN), address, USE_READS);
	return starts;
}

// A table of 32-bit distances needs no relocation. clang makes them of switches that choose a
// constant, and of vtables on request; hand-written ones often count from each entry.
static void add_relative_table(struct xref_reader *reader, uint64_t table, uint64_t limit,
                               bool own_section)
{
	struct cursor words = elf_file_at(reader->map->file, table);
	words.size = LESSER(words.size, limit - table);
	for (bool from_entry = true; cursor_left(&words) >= 4;) {
		uint64_t entry = table + words.position;
		uint64_t distance = (uint64_t)(int32_t)cursor_u32(&words);
		if (!own_section && !code_map_in_image(reader->map, table + distance))
			return;
		if (distance)
			add_if_start(reader, UNSEEN, table + distance);
		if (distance && from_entry)
			from_entry = add_if_start(reader, UNSEEN, entry + distance) || own_section;
	}
}

static void add_relative_tables(struct xref_reader *reader, const address_use_list *uses)
{
	const struct elf_file *file = reader->map->file;
	SCOPED(vec_free) vec_u64 tables = { 0 };
	VEC_EACH (use, uses) {
		if (use->kind == USE_READS || use->address % 4 ||
		    code_map_holds(reader->map, use->address))
			continue;
		struct cursor first = elf_file_at(file, use->address);
		uint64_t distance = (uint64_t)(int32_t)cursor_u32(&first);
		if (distance && code_map_in_image(reader->map, use->address + distance))
			VEC_PUSH(&tables, use->address);
	}
	vec_u64_sort_unique(&tables);
	VEC_EACH (section, &file->sections) {
		uint64_t start = section->header.sh_addr, end = start + section->header.sh_size;
		if (!section_is_program_data(section) || section->header.sh_type != SHT_PROGBITS ||
		    section_is_got(section))
			continue;
		if (!section_is_plain_data(section)) {
			add_relative_table(reader, start, end, true);
			continue;
		}
		if (section->header.sh_flags & SHF_WRITE)
			continue;
		for (size_t i = first_at_least(&tables, start);
		     i < tables.count && tables.items[i] < end; i++)
			add_relative_table(reader, tables.items[i],
			                   i + 1 < tables.count ? LESSER(tables.items[i + 1], end)
			                                        : end,
			                   false);
	}
}

// The optimiser deletes a static object that nothing uses, so one that is left has some user.
static void add_unseen_users(struct xref_reader *reader)
{
	const struct code_map *map = reader->map;
	for (uint32_t row = 0; row < reader->data->pieces.count; row++) {
		uint32_t flags = reader->data->pieces.items[row].flags;
		if (flags & DATA_OPEN || (flags & DATA_LOCAL && !reader->named[row]))
			add_node(reader, UNSEEN, map->body_count + row);
	}
	// The unwinder's tables name these.
	for (uint32_t body = 0; body < map->body_count; body++)
		if (map->targets.items[body].flags & TARGET_PERSONALITY)
			add_node(reader, UNSEEN, body);
}

// Go's types list their methods as 32-bit offsets from the start of its code, for the runtime to
// build interfaces from. The linker blanks those that no interface or reflection can call.
static void add_go_methods(struct xref_reader *reader, uint64_t text)
{
	VEC_EACH (section, &reader->map->file->sections) {
		if (!section_is_plain_data(section) || !section->bytes)
			continue;
		struct cursor words = cursor_over(section->bytes, section->header.sh_size);
		while (cursor_left(&words) >= 4) {
			uint32_t offset = cursor_u32(&words);
			if (offset)
				add_node(reader, UNSEEN,
				         map_get(&reader->map->entries, text + offset));
		}
	}
}

void xrefs_read(const struct code_map *map, const struct data_map *data,
                const address_use_list *uses, struct index_tables *tables)
{
	struct go_tables go;
	bool is_go = elf_file_section(map->file, ".gopclntab") ||
	             elf_file_section(map->file, ".data.rel.ro.gopclntab");
	if (!map->pointers_known || (is_go && !go_tables_find(map->file, &go)))
		return;
	xrefs_set_omitted(tables, false);
	struct xref_reader reader = { map, &tables->strings, data };
	reader.named = xcalloc(reader.data->pieces.count, sizeof *reader.named);
	VEC_EACH (section, &map->file->sections)
		if (section_is_got(section))
			VEC_PUSH(&reader.got,
			         (struct address_range){ section->header.sh_addr,
			                                 section->header.sh_addr +
			                                         section->header.sh_size });
	VEC_SORT(&reader.got, compare_address_ranges);
	VEC_EACH (pointer, &map->pointers)
		add_pointer(&reader, pointer);
	VEC_EACH (use, uses)
		add_use(&reader, use);
	add_relative_tables(&reader, uses);
	add_unseen_users(&reader);
	if (is_go)
		add_go_methods(&reader, go.text);
	xref_tables_fill(map, reader.data, &reader.found, tables);
	vec_free(&reader.got);
	vec_free(&reader.found);
	free(reader.named);
}
