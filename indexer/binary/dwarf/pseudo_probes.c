#include "indexer/binary/dwarf/pseudo_probes.h"

#include "indexer/binary/dwarf/form.h"

#include <nettle/md5.h>

enum {
	PROBE_CALL_KINDS = 0xf,
	PROBE_SENTINEL =
	        1 << 5, // no probe: its value is the GUID of the symbol that deltas start from
	PROBE_HAS_DISCRIMINATOR = 1 << 6,
	PROBE_IS_DELTA = 1 << 7,
};

enum { DEEPEST_NODE = 1024 }; // no compiler inlines so deep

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

static void read_probe(struct probe_reader *reader, uint32_t node)
{
	struct cursor *bytes = &reader->bytes;
	uint32_t number = (uint32_t)cursor_uleb(bytes);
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
	if (!(flags & PROBE_SENTINEL) && reader->is_placed)
		VEC_PUSH(&reader->listing->probes,
		         (struct listed_probe){ reader->address, node,
		                                flags & PROBE_CALL_KINDS ? number : 0,
		                                number == 1 });
}

// A function's record is followed by those of the functions inlined in it, as a preorder walk.
static void read_tree(struct probe_reader *reader)
{
	struct cursor *bytes = &reader->bytes;
	struct probe_listing *listing = reader->listing;
	SCOPED(vec_free) vec_u32 waiting = { 0 }; // the inlined calls left, for each open node
	uint32_t parent = NONE;
	do {
		uint32_t site = parent == NONE ? 0 : (uint32_t)cursor_uleb(bytes);
		uint64_t guid = cursor_u64(bytes), probes = cursor_uleb(bytes),
		         inlined = cursor_uleb(bytes);
		if (parent == NONE)
			start_from(reader, guid);
		VEC_PUSH(&listing->nodes,
		         (struct probe_node){ map_get(&reader->names, guid), parent, site,
		                              (uint32_t)waiting.count });
		VEC_PUSH(&waiting, (uint32_t)LESSER(inlined, NONE));
		parent = (uint32_t)listing->nodes.count - 1;
		for (; probes && !bytes->overrun; probes--)
			read_probe(reader, parent);
		for (; waiting.count && !VEC_LAST(&waiting)--; waiting.count--)
			parent = listing->nodes.items[parent].parent;
		bytes->overrun |= waiting.count > DEEPEST_NODE;
	} while (waiting.count && !bytes->overrun);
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
	vec_free(&listing->nodes);
	vec_free(&listing->probes);
	arena_free(&listing->arena);
}

bool probe_call_follows(const struct probe_listing *listing, const struct listed_probe *call,
                        uint32_t node)
{
	const struct probe_node *nodes = listing->nodes.items;
	uint32_t holder = call->node, call_site = call->site, node_site = 0;
	while (holder != node) {
		bool is_deeper = nodes[holder].depth >= nodes[node].depth;
		if (is_deeper && !nodes[holder].depth)
			return false;
		if (is_deeper) {
			call_site = nodes[holder].site;
			holder = nodes[holder].parent;
		} else {
			node_site = nodes[node].site;
			node = nodes[node].parent;
		}
	}
	return call_site && call_site >= node_site;
}
