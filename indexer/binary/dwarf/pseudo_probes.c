#include "indexer/binary/dwarf/pseudo_probes.h"

#include "indexer/binary/dwarf/form.h"

#include <nettle/md5.h>

enum {
	PROBE_SENTINEL =
	        1 << 5, // no probe: its value is the GUID of the symbol that deltas start from
	PROBE_HAS_DISCRIMINATOR = 1 << 6,
	PROBE_IS_DELTA = 1 << 7,
};

struct probe_reader {
	struct cursor bytes;
	const struct symbols *symbols;
	struct map names, code; // by GUID: rows of the listing's names, and of the symbols
	uint64_t address;       // of the last probe
	bool is_placed;         // false while that is in code that the linker dropped
	struct probe_listing *listing;
};

static uint64_t guid_of(const char *name)
{
	struct md5_ctx state;
	uint64_t guid;
	md5_init(&state);
	md5_update(&state, strlen(name), (const uint8_t *)name);
	md5_digest(&state, sizeof guid, (uint8_t *)&guid);
	return guid;
}

static struct cursor section_bytes(const struct elf_file *file, const struct elf_section *section)
{
	struct cursor bytes =
	        cursor_over(section->bytes, section->bytes ? section->header.sh_size : 0);
	bytes.big_endian = file->big_endian;
	return bytes;
}

static bool read_names(struct probe_reader *reader, struct cursor bytes)
{
	struct probe_listing *listing = reader->listing;
	while (cursor_left(&bytes)) {
		uint64_t guid = cursor_u64(&bytes);
		cursor_skip(&bytes, sizeof(uint64_t)); // the hash of its control flow
		uint64_t length = cursor_uleb(&bytes);
		const char *name = (const char *)cursor_bytes(&bytes, length);
		uint32_t fresh = (uint32_t)listing->names.count;
		if (name && map_intern(&reader->names, guid, fresh) == fresh)
			VEC_PUSH(&listing->names, arena_substring(&listing->arena, name, length));
	}
	return !bytes.overrun;
}

static void start_from(struct probe_reader *reader, uint64_t guid)
{
	uint32_t symbol = map_get(&reader->code, guid);
	reader->is_placed = symbol != NONE;
	reader->address = reader->is_placed ? reader->symbols->code.items[symbol].address : 0;
}

static void read_probe(struct probe_reader *reader, uint32_t name)
{
	struct cursor *bytes = &reader->bytes;
	(void)cursor_uleb(bytes); // its number in the function
	uint8_t flags = cursor_u8(bytes);
	if (flags & PROBE_IS_DELTA) {
		reader->address += (uint64_t)cursor_sleb(bytes);
	} else if (flags & PROBE_SENTINEL) {
		start_from(reader, cursor_u64(bytes));
	} else { // before LLVM 16
		reader->address = cursor_u64(bytes);
		reader->is_placed = true;
	}
	if (flags & PROBE_HAS_DISCRIMINATOR)
		(void)cursor_uleb(bytes);
	if (!(flags & PROBE_SENTINEL) && reader->is_placed && name != NONE)
		VEC_PUSH(&reader->listing->probes, (struct listed_probe){ reader->address, name });
}

// A function's record is followed by those of the functions inlined in it, as a preorder walk.
static void read_tree(struct probe_reader *reader)
{
	struct cursor *bytes = &reader->bytes;
	for (uint64_t waiting = 1, done = 0; waiting && !bytes->overrun; waiting--, done++) {
		if (done)
			(void)cursor_uleb(bytes); // the probe of its call
		uint64_t guid = cursor_u64(bytes), probes = cursor_uleb(bytes);
		uint64_t inlined = cursor_uleb(bytes);
		waiting += LESSER(inlined, bytes->size);
		if (!done)
			start_from(reader, guid);
		for (uint32_t name = map_get(&reader->names, guid); probes && !bytes->overrun;
		     probes--)
			read_probe(reader, name);
	}
}

bool probe_listing_read(const struct elf_file *file, const struct symbols *symbols,
                        struct probe_listing *listing)
{
	const struct elf_section *names = elf_file_section(file, ".pseudo_probe_desc");
	const struct elf_section *probes = elf_file_section(file, ".pseudo_probe");
	if (!names || !probes)
		return true;
	struct probe_reader reader = { section_bytes(file, probes), symbols, .listing = listing };
	bool is_whole = read_names(&reader, section_bytes(file, names));
	for (uint32_t row = 0; row < symbols->code.count; row++)
		map_put(&reader.code, guid_of(symbols->code.items[row].name.text), row);
	while (cursor_left(&reader.bytes))
		read_tree(&reader);
	map_free(&reader.names);
	map_free(&reader.code);
	return is_whole && !reader.bytes.overrun;
}

void probe_listing_free(struct probe_listing *listing)
{
	vec_free(&listing->names);
	vec_free(&listing->probes);
	arena_free(&listing->arena);
}
