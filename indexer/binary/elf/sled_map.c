#include "indexer/binary/elf/sled_map.h"

#include "indexer/binary/elf/layout.h"

#include <inttypes.h>

enum { ENTRY_WORDS = 4, RELATIVE_VERSION = 2, NEWEST_VERSION = 2 };

struct sled_map {
	const struct elf_file *file;
	const struct elf_section *section;
	vec_u64 relocated; // its words after relocation; read when an old entry needs them
};

// The address that the map's Nth word stands for.
static uint64_t address_in(struct sled_map *map, size_t word, uint64_t value, unsigned version)
{
	const GElf_Shdr *header = &map->section->header;
	if (version >= RELATIVE_VERSION) {
		uint64_t address = header->sh_addr + word * map->file->word_size + value;
		return map->file->word_size == 4 ? (uint32_t)address : address;
	}
	if (!map->relocated.count)
		layout_read_pointers(map->file, header->sh_addr, header->sh_size, &map->relocated);
	return word < map->relocated.count ? map->relocated.items[word] : value;
}

static struct error *check_sled(const struct sled *sled, size_t number)
{
	if (sled->version <= NEWEST_VERSION && sled->kind <= SLED_TYPED)
		return NULL;
	bool version = sled->version > NEWEST_VERSION;
	return error_hint(error_new(ERR_INPUT, "xray_instr_map: sled %zu has the unknown %s %u",
	                            number, version ? "version" : "kind",
	                            version ? sled->version : sled->kind),
	                  "The file is damaged, or from a compiler newer than this sledmap.");
}

static struct error *read_entries(struct sled_map *map, struct index_tables *tables,
                                  vec_u64 *function_addresses)
{
	size_t word_size = map->file->word_size;
	struct cursor bytes = cursor_over(map->section->bytes, map->section->header.sh_size);
	bytes.big_endian = map->file->big_endian;
	VEC_RESERVE(&tables->sleds, bytes.size / (ENTRY_WORDS * word_size));
	for (size_t number = 0; cursor_left(&bytes); number++) {
		uint64_t site = cursor_uint(&bytes, word_size);
		uint64_t function = cursor_uint(&bytes, word_size);
		struct sled sled = { .body = NONE, .kind = cursor_u8(&bytes) };
		sled.always_instrument = cursor_u8(&bytes) != 0;
		sled.version = cursor_u8(&bytes);
		cursor_skip(&bytes, 2 * word_size - 3);
		TRY(check_sled(&sled, number));
		sled.address = address_in(map, number * ENTRY_WORDS, site, sled.version);
		function = address_in(map, number * ENTRY_WORDS + 1, function, sled.version);
		// The runtime's rule: a new id whenever the function differs from the one before.
		if (!function_addresses->count || VEC_LAST(function_addresses) != function) {
			VEC_PUSH(function_addresses, function);
			VEC_PUSH(&tables->xray_functions,
			         (struct xray_function){ NONE, 0, { (uint32_t)number, 0 } });
		}
		sled.xray_id = (uint32_t)function_addresses->count;
		VEC_LAST(&tables->xray_functions).kinds |= 1U << sled.kind;
		VEC_LAST(&tables->xray_functions).sleds.count++;
		VEC_PUSH(&tables->sleds, sled);
	}
	return NULL;
}

struct error *sled_map_read(const struct elf_file *file, struct index_tables *tables,
                            vec_u64 *function_addresses)
{
	struct sled_map map = { file, elf_file_section(file, "xray_instr_map") };
	if (!map.section || !map.section->bytes)
		return NULL;
	uint64_t size = map.section->header.sh_size;
	unsigned entry_size = ENTRY_WORDS * file->word_size;
	if (size % entry_size)
		return error_hint(error_new(ERR_INPUT,
		                            "xray_instr_map: its size, %" PRIu64
		                            " bytes, is not a whole number of %u-byte sleds",
		                            size, entry_size),
		                  "The file is damaged. Copy or build it again.");
	struct error *err = read_entries(&map, tables, function_addresses);
	vec_free(&map.relocated);
	elf_file_release(file, map.section->bytes, size);
	return err;
}
