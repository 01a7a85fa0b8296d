#include "indexer/binary/elf/unwind_table.h"

#include <dwarf.h>

static uint64_t read_relative(struct cursor *bytes, uint64_t base)
{
	return base + (uint64_t)(int64_t)(int32_t)cursor_u32(bytes);
}

// An FDE's encoding is named by its CIE. The usual one needs no CIE: it proves itself by giving
// the start that the search table gave.
static void add_function(const struct elf_file *file, uint64_t start, uint64_t description,
                         address_range_list *functions)
{
	struct cursor bytes = elf_file_at(file, description);
	cursor_skip(&bytes, 8); // length, CIE
	bool usual = read_relative(&bytes, description + 8) == start;
	uint64_t end = start + cursor_u32(&bytes);
	if (usual && !bytes.overrun && end > start)
		VEC_PUSH(functions, (struct address_range){ start, end });
}

void unwind_table_read(const struct elf_file *file, address_range_list *functions)
{
	static const uint8_t usual_header[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
		                                DW_EH_PE_udata4,
		                                DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	VEC_EACH (segment, &file->segments) {
		if (segment->p_type != PT_GNU_EH_FRAME)
			continue;
		struct cursor table = elf_file_at(file, segment->p_vaddr);
		const uint8_t *header = cursor_bytes(&table, sizeof usual_header);
		if (!header || memcmp(header, usual_header, sizeof usual_header) != 0)
			return;
		cursor_skip(&table, 4);
		for (uint32_t left = cursor_u32(&table); left && cursor_left(&table) >= 8; left--) {
			uint64_t start = read_relative(&table, segment->p_vaddr);
			add_function(file, start, read_relative(&table, segment->p_vaddr),
			             functions);
		}
		VEC_SORT(functions, compare_address_ranges);
		return;
	}
}
