#include "indexer/binary/flow/landing_pads.h"

#include "db/base/map.h"

#include <dwarf.h>

// A cursor that knows where it is loaded, as PC-relative pointers need.
struct placed {
	struct cursor cursor;
	uint64_t address; // of the cursor's first byte
};

// What a CIE says of the FDEs that refer to it.
struct encodings {
	uint8_t code, table;
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

static uint64_t read_pointer(struct placed *placed, uint8_t encoding)
{
	uint64_t here = placed->address + placed->cursor.position;
	uint64_t value = read_number(&placed->cursor, encoding);
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	if (encoding & 0xf0)
		placed->cursor.overrun = true;
	return value;
}

// `cursor` is past the CIE's id.
static struct encodings read_cie(struct cursor *cursor)
{
	struct encodings encodings = { DW_EH_PE_absptr, DW_EH_PE_omit };
	uint8_t version = cursor_u8(cursor);
	const char *augmentation = cursor_string(cursor);
	if (augmentation[0] != 'z')
		return encodings;
	cursor_uleb(cursor);                                            // code alignment
	cursor_uleb(cursor);                                            // data alignment
	(void)(version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor)); // return register
	cursor_uleb(cursor);                                            // augmentation length
	for (const char *letter = augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			encodings.code = cursor_u8(cursor);
		else if (*letter == 'L')
			encodings.table = cursor_u8(cursor);
		else if (*letter == 'P')
			read_number(cursor, cursor_u8(cursor));
	}
	return encodings;
}

static bool read_table(const struct elf_file *file, uint64_t address, uint64_t function,
                       uint64_t function_size, vec_u64 *pads)
{
	struct placed table = { elf_file_at(file, address), address };
	struct cursor *cursor = &table.cursor;
	uint8_t encoding = cursor_u8(cursor);
	uint64_t base = encoding == DW_EH_PE_omit ? function : read_pointer(&table, encoding);
	if (cursor_u8(cursor) != DW_EH_PE_omit)
		cursor_uleb(cursor); // where the types are
	encoding = cursor_u8(cursor);
	uint64_t size = cursor_uleb(cursor);
	if (size > cursor_left(cursor))
		return false;
	// With basic-block sections, `size` also spans the tables of the function's later parts.
	for (uint64_t end = cursor->position + size, covered = 0;
	     cursor->position < end && !cursor->overrun;) {
		uint64_t start = read_number(cursor, encoding);
		uint64_t length = read_number(cursor, encoding);
		uint64_t pad = read_number(cursor, encoding);
		cursor_uleb(cursor); // action
		if (start < covered || start > function_size || length > function_size - start)
			break;
		covered = start + length;
		if (pad && (!pads->count || VEC_LAST(pads) != base + pad))
			VEC_PUSH(pads, base + pad);
	}
	return !cursor->overrun;
}

// `entry` is past the FDE's pointer to its CIE.
static bool read_fde(const struct elf_file *file, struct placed *entry, struct encodings encodings,
                     vec_u64 *pads)
{
	if (encodings.table == DW_EH_PE_omit)
		return true;
	uint64_t function = read_pointer(entry, encodings.code);
	uint64_t size = read_number(&entry->cursor, encodings.code);
	cursor_uleb(&entry->cursor); // augmentation length
	uint64_t table = read_pointer(entry, encodings.table);
	// Damage could make many entries share one long table; each pad needs bytes of its own.
	if (entry->cursor.overrun || pads->count > file->size)
		return false;
	return !function || !table || read_table(file, table, function, size, pads);
}

bool landing_pads_read(const struct elf_file *file, vec_u64 *pads)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	if (!section || !section->bytes)
		return !elf_file_section(file, ".gcc_except_table");
	SCOPED(map_free) struct map cies = { 0 }; // encodings, by offset
	struct cursor all = cursor_over(section->bytes, section->header.sh_size);
	all.big_endian = file->big_endian;
	while (cursor_left(&all) >= 4) {
		size_t start = all.position;
		uint32_t length = cursor_u32(&all);
		struct placed entry = { all, section->header.sh_addr };
		if (!length)
			continue;
		if (!cursor_bytes(&all, length))
			return false;
		entry.cursor.size = all.position;
		uint32_t distance = cursor_u32(&entry.cursor);
		if (!distance) {
			struct encodings encodings = read_cie(&entry.cursor);
			map_put(&cies, start, (uint32_t)encodings.code << 8 | encodings.table);
			if (entry.cursor.overrun)
				return false;
			continue;
		}
		uint32_t known = map_get(&cies, start + 4 - distance);
		struct encodings encodings = { (uint8_t)(known >> 8), (uint8_t)known };
		if (known == NONE || !read_fde(file, &entry, encodings, pads))
			return false;
	}
	return true;
}
