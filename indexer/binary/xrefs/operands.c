#include "indexer/binary/xrefs/operands.h"

#include "db/names/symbol_name.h"
#include "indexer/binary/flow/pointers.h"

struct operand_reader {
	const struct code_map *map;
	const struct data_map *data;
	struct index_tables *tables;
	struct text name;
};

static uint32_t hash_name(struct operand_reader *reader, const char *symbol)
{
	if (!symbol_is_rust(symbol))
		return (uint32_t)hash_bytes(symbol, symbol_stem_length(symbol));
	text_truncate(&reader->name, 0);
	symbol_add_demangled(&reader->name, symbol);
	return (uint32_t)hash_string(text_string(&reader->name));
}

// The source never names what C++ makes for it, such as a vtable or a guard.
static uint32_t hash_short_name(struct operand_reader *reader, const char *symbol)
{
	if (starts_with(symbol, "_ZT") || starts_with(symbol, "_ZG"))
		return 0;
	text_truncate(&reader->name, 0);
	symbol_add_demangled(&reader->name, symbol);
	return name_short_hash(text_string(&reader->name));
}

// Some symbols only number what has no name: rustc's constants, and Go's pools of strings or types.
static bool has_lasting_name(const struct data_piece *symbol)
{
	return !starts_with(symbol->name, "anon.") && !starts_with(symbol->name, ".L") &&
	       !ends_with(symbol->name, "*") && !strstr(symbol->name, "..stmp_");
}

static bool aim_at_data(const struct operand_reader *reader, uint64_t address,
                        struct operand *operand)
{
	size_t count = ROWS_UP_TO(&reader->data->symbols, address);
	const struct data_piece *symbol = count ? &reader->data->symbols.items[count - 1] : NULL;
	if (!symbol || address >= symbol->end || !has_lasting_name(symbol))
		return false;
	operand->target = (uint32_t)count - 1;
	operand->offset = (uint32_t)(address - symbol->start);
	return true;
}

// The digest has a function's own labels.
static bool aim_at_code(struct operand_reader *reader, uint64_t address, struct operand *operand)
{
	const struct code_map *map = reader->map;
	const struct call_target *stub = code_map_target(map, &map->entries, address);
	if (stub && stub->body == NONE) {
		operand->kind = OPERAND_LINKED;
		operand->target =
		        hash_name(reader, string_pool_get(&reader->tables->strings, stub->import));
		return true;
	}
	operand->kind = OPERAND_CODE;
	operand->target = code_map_body_at(map, address);
	if (operand->target == NONE)
		return false;
	operand->offset = (uint32_t)(address - map->bodies[operand->target].address);
	return !operand->offset ||
	       code_map_leader(map, operand->target) != code_map_leader(map, operand->body);
}

static bool aim(struct operand_reader *reader, uint64_t address, struct operand *operand)
{
	return aim_at_data(reader, address, operand) ||
	       (code_map_holds(reader->map, address) && aim_at_code(reader, address, operand));
}

// Offset 0 may also ask for the start of the library's block, which the code then counts from. Only
// a request for one variable is padded with a prefix.
static bool aim_at_thread_local(const struct operand_reader *reader, const struct address_use *use,
                                const struct pointer *slot, struct operand *operand)
{
	enum { PADDING = 0x66, WORD = 8 };
	const struct elf_file *file = reader->map->file;
	struct cursor next = elf_file_at(file, slot->place + WORD);
	struct cursor code = elf_file_at(file, reader->map->code_base + use->offset);
	uint64_t offset =
	        slot->thread_slot == THREAD_MODULE ? cursor_u64(&next) : slot->thread_offset;
	operand->kind = OPERAND_READS;
	return (offset || slot->thread_slot == THREAD_OFFSET || cursor_u8(&code) == PADDING) &&
	       aim_at_data(reader, THREAD_SPACE + offset, operand);
}

// A slot of the GOT stands for what it holds.
static bool aim_through_slot(struct operand_reader *reader, const struct address_use *use,
                             struct operand *operand)
{
	uint64_t slot = use->address;
	size_t count = ROWS_UP_TO(&reader->map->pointers, slot);
	const struct pointer *pointer = count ? &reader->map->pointers.items[count - 1] : NULL;
	if (!pointer || pointer->place != slot)
		return false;
	if (pointer->thread_slot && !pointer->symbol)
		return aim_at_thread_local(reader, use, pointer, operand);
	if (pointer->value || !pointer->symbol)
		return aim(reader, pointer->value, operand);
	operand->kind = OPERAND_LINKED;
	operand->target = hash_name(reader, pointer->symbol);
	return true;
}

static void add_thread_offset(const struct operand_reader *reader,
                              const struct thread_offset *offset)
{
	struct operand operand = { offset->body, offset->position, offset->kind, NONE };
	uint64_t distance = (uint64_t)(int64_t)offset->value;
	bool is_named = aim_at_data(reader, THREAD_SPACE + distance, &operand);
	// It may stop past the end of the last variable.
	if (!is_named && operand.kind == OPERAND_NUMBER)
		aim_at_data(reader, THREAD_SPACE + distance - 1, &operand);
	if (operand.kind == OPERAND_NUMBER)
		operand.offset = (uint32_t)offset->value;
	if (is_named || operand.kind == OPERAND_NUMBER)
		VEC_PUSH(&reader->tables->operands, operand);
}

static int compare_operands(const void *left, const void *right)
{
	const struct operand *one = left, *other = right;
	return COMPARE(map_key(one->body, one->position), map_key(other->body, other->position));
}

void operands_read(const struct code_map *map, const struct data_map *data,
                   const address_use_list *uses, const thread_offset_list *offsets,
                   struct index_tables *tables)
{
	struct operand_reader reader = { map, data, tables };
	VEC_EACH (symbol, &data->symbols)
		VEC_PUSH(&tables->data_symbols,
		         (struct data_symbol){ symbol->start, hash_name(&reader, symbol->name),
		                               hash_short_name(&reader, symbol->name),
		                               (symbol->flags & DATA_DYNAMIC) != 0 });
	// The linker names the bounds of such a section, and any symbol may lie there.
	SCOPED(map_free) struct map bounds = { 0 };
	VEC_EACH (section, &map->file->sections)
		if (*section->name != '.') {
			map_put(&bounds, section->header.sh_addr, 0);
			map_put(&bounds, section->header.sh_addr + section->header.sh_size, 0);
		}
	VEC_EACH (offset, offsets)
		add_thread_offset(&reader, offset);
	const struct elf_section *descriptors = elf_file_section(map->file, ".got.plt");
	VEC_EACH (use, uses) {
		if (use->kind > USE_INDEXES || use->position == NONE ||
		    (use->kind != USE_READS && map_get(&bounds, use->address) != NONE))
			continue;
		struct operand operand = { use->body, use->position,
			                   use->kind == USE_READS ? OPERAND_READS
			                                          : OPERAND_POINTS };
		bool is_slot = use->address - map->got_start < map->got_size ||
		               (descriptors && use->address - descriptors->header.sh_addr <
		                                       descriptors->header.sh_size);
		if (is_slot ? aim_through_slot(&reader, use, &operand)
		            : aim(&reader, use->address, &operand))
			VEC_PUSH(&tables->operands, operand);
	}
	VEC_SORT(&tables->operands, compare_operands);
	text_free(&reader.name);
}
