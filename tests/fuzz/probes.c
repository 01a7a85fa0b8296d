// clang's two sections of pseudo-probes. The input is the size of the first, in two bytes, and then
// both. The target `elf` goes on from these to the index, but seldom mutates them.
#include "indexer/binary/dwarf/pseudo_probes.h"
#include "tests/fuzz/target.h"

// In a block of its own, so that a read past its end is seen.
static void add_section(struct elf_file *file, const char *name, const uint8_t *bytes, size_t size)
{
	VEC_PUSH(&file->sections,
	         (struct elf_section){ .name = name,
	                               .header.sh_size = size,
	                               .bytes = memcpy(xmalloc(size), bytes, size) });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	size_t names_size = cursor_u16(&input);
	const uint8_t *names = cursor_bytes(&input, names_size);
	if (!names)
		return 0;
	struct elf_file file = { 0 };
	add_section(&file, ".pseudo_probe_desc", names, names_size);
	add_section(&file, ".pseudo_probe", names + names_size, cursor_left(&input));
	SCOPED(symbols_free) struct symbols symbols = { 0 };
	VEC_PUSH(&symbols.code, (struct symbol){ .address = 0x1000, .name = linkage_of("main") });

	SCOPED(probe_listing_free) struct probe_listing listing = { 0 };
	(void)probe_listing_read(&file, &symbols, &listing);
	VEC_EACH (probe, &listing.probes)
		if (probe->node >= listing.nodes.count || listing.probes.count > size ||
		    probe_call_follows(&listing, probe, probe->node) != (probe->site != 0))
			abort();
	VEC_EACH (section, &file.sections)
		free((void *)section->bytes);
	vec_free(&file.sections);
	return 0;
}
