#include "indexer/binary/dwarf/form.h"

#include <dwarf.h>

int form_size(uint64_t form, const struct encoding *encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding->offset_size;
	default:
		return FORM_SIZE_VARIES;
	}
}

bool form_is_uleb(uint64_t form)
{
	return form == DW_FORM_udata || form == DW_FORM_ref_udata || form == DW_FORM_strx ||
	       form == DW_FORM_addrx || form == DW_FORM_loclistx || form == DW_FORM_rnglistx ||
	       form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index;
}

uint64_t form_read(struct cursor *bytes, uint64_t form, const struct encoding *encoding)
{
	if (form_is_uleb(form))
		return cursor_uleb(bytes);
	switch (form) {
	case DW_FORM_sdata:
		return (uint64_t)cursor_sleb(bytes);
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_skip(bytes, cursor_small_uleb(bytes));
		return 0;
	case DW_FORM_block1:
		cursor_skip(bytes, cursor_u8(bytes));
		return 0;
	case DW_FORM_block2:
		cursor_skip(bytes, cursor_u16(bytes));
		return 0;
	case DW_FORM_block4:
		cursor_skip(bytes, cursor_u32(bytes));
		return 0;
	case DW_FORM_string:
		(void)cursor_string(bytes);
		return 0;
	default:
		break;
	}
	int size = form_size(form, encoding);
	if (size > 0 && size <= 8)
		return cursor_fixed(bytes, (unsigned)size);
	cursor_skip(bytes, size < 0 ? UINT64_MAX : (uint64_t)size);
	return form == DW_FORM_flag_present;
}

uint8_t cursor_enter_unit(struct cursor *bytes)
{
	uint64_t length = cursor_u32(bytes);
	uint8_t offset_size = length == UINT32_MAX ? 8 : 4;
	if (offset_size == 8)
		length = cursor_u64(bytes);
	if (length > cursor_left(bytes))
		bytes->overrun = true;
	else if (!bytes->overrun)
		bytes->size = bytes->position + length;
	return offset_size;
}

int64_t cursor_sleb(struct cursor *bytes)
{
	size_t start = bytes->position;
	uint64_t value = cursor_uleb(bytes);
	size_t bits = 7 * (bytes->position - start);
	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}
