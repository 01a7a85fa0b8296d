#include "indexer/binary/dwarf/range_lists.h"

#include <dwarf.h>

static uint64_t unit_offset(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	return dwarf_formudata(dwarf_attr(unit, name, &attribute), &offset) ? 0 : offset;
}

static inline uint64_t indexed_address(const struct range_lists *lists, uint64_t index,
                                       bool *damaged)
{
	struct cursor table = lists->addresses;
	cursor_skip(&table, LESSER(index, UINT32_MAX) * lists->encoding.address_size);
	uint64_t address = cursor_fixed(&table, lists->encoding.address_size);
	*damaged |= table.overrun;
	return address;
}

static bool is_address_index(unsigned form)
{
	return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_in(const struct range_lists *lists, const struct die *die, enum field field,
                           bool *damaged)
{
	uint64_t value = die->values[field];
	return is_address_index(die->forms[field]) ? indexed_address(lists, value, damaged) : value;
}

void range_lists_begin(const struct dwarf_file *file, const struct encoding *encoding,
                       struct die *unit, struct range_lists *lists)
{
	*lists = (struct range_lists){
		.encoding = *encoding,
		.addresses = file->sections[SECTION_ADDR],
		.lists = file->sections[encoding->version >= 5 ? SECTION_RNGLISTS : SECTION_RANGES],
		.index_base = unit_offset(&unit->handle, DW_AT_rnglists_base),
	};
	cursor_skip(&lists->addresses, unit_offset(&unit->handle, DW_AT_addr_base) |
	                                       unit_offset(&unit->handle, DW_AT_GNU_addr_base));
	if (die_has(unit, FIELD_LOW_PC))
		lists->base_address = address_in(lists, unit, FIELD_LOW_PC, &lists->lists.overrun);
}

void range_lists_enter_split(const struct dwarf_file *split, Dwarf_Die *skeleton,
                             struct range_lists *lists)
{
	enum { HEADER_SIZE_32 = 12, HEADER_SIZE_64 = 20 };
	if (lists->encoding.version < 5) {
		lists->offset_base = unit_offset(skeleton, DW_AT_GNU_ranges_base);
	} else if (split->sections[SECTION_RNGLISTS].size) {
		lists->lists = split->sections[SECTION_RNGLISTS];
		lists->index_base =
		        lists->encoding.offset_size == 8 ? HEADER_SIZE_64 : HEADER_SIZE_32;
	}
}

static inline void add_range(address_range_list *ranges, uint64_t start, uint64_t end)
{
	if (start < end)
		VEC_PUSH(ranges, (struct address_range){ start, end });
}

// Linkers mark a discarded base address with 0 or -1. Offsets from it would look like addresses.
static inline void add_offsets(address_range_list *ranges, uint64_t base, bool discarded,
                               uint64_t start, uint64_t end)
{
	if (!discarded)
		add_range(ranges, base + start, base + end);
}

static uint64_t highest_address(const struct range_lists *lists)
{
	return UINT64_MAX >> (64 - 8 * lists->encoding.address_size);
}

static bool read_old_list(const struct range_lists *lists, struct cursor list,
                          address_range_list *ranges)
{
	uint64_t base = lists->base_address;
	for (;;) {
		uint64_t start = cursor_fixed(&list, lists->encoding.address_size);
		uint64_t end = cursor_fixed(&list, lists->encoding.address_size);
		if (list.overrun || (!start && !end))
			return !list.overrun;
		if (start == highest_address(lists))
			base = end;
		else
			add_offsets(ranges, base, base >= highest_address(lists) - 1, start, end);
	}
}

static bool read_list(const struct range_lists *lists, struct cursor list,
                      address_range_list *ranges)
{
	unsigned size = lists->encoding.address_size;
	bool damaged = false;
	for (uint64_t base = lists->base_address, start; !damaged;) {
		switch (cursor_u8(&list)) {
		case DW_RLE_end_of_list:
			return !list.overrun;
		case DW_RLE_offset_pair:
			start = cursor_small_uleb(&list);
			add_offsets(ranges, base, base >= highest_address(lists) - 1, start,
			            cursor_small_uleb(&list));
			break;
		case DW_RLE_base_addressx:
			base = indexed_address(lists, cursor_uleb(&list), &damaged);
			break;
		case DW_RLE_base_address:
			base = cursor_fixed(&list, size);
			break;
		case DW_RLE_startx_endx:
			start = indexed_address(lists, cursor_uleb(&list), &damaged);
			add_range(ranges, start,
			          indexed_address(lists, cursor_uleb(&list), &damaged));
			break;
		case DW_RLE_startx_length:
			start = indexed_address(lists, cursor_uleb(&list), &damaged);
			add_range(ranges, start, start + cursor_uleb(&list));
			break;
		case DW_RLE_start_end:
			start = cursor_fixed(&list, size);
			add_range(ranges, start, cursor_fixed(&list, size));
			break;
		case DW_RLE_start_length:
			start = cursor_fixed(&list, size);
			add_range(ranges, start, start + cursor_uleb(&list));
			break;
		default:
			damaged = true;
		}
	}
	return false;
}

bool range_lists_read(const struct range_lists *lists, const struct die *die,
                      address_range_list *ranges)
{
	ranges->count = 0;
	if (die_has(die, FIELD_LOW_PC) && die_has(die, FIELD_HIGH_PC)) {
		bool damaged = false;
		unsigned form = die->forms[FIELD_HIGH_PC];
		uint64_t start = address_in(lists, die, FIELD_LOW_PC, &damaged);
		uint64_t end = address_in(lists, die, FIELD_HIGH_PC, &damaged);
		add_range(ranges, start,
		          form == DW_FORM_addr || is_address_index(form) ? end : start + end);
		return !damaged;
	}
	if (!die_has(die, FIELD_RANGES))
		return true;
	struct cursor list = lists->lists;
	uint64_t offset = die->values[FIELD_RANGES];
	if (die->forms[FIELD_RANGES] == DW_FORM_rnglistx) {
		cursor_skip(&list, lists->index_base);
		struct cursor table = list;
		cursor_skip(&table, LESSER(offset, UINT32_MAX) * lists->encoding.offset_size);
		offset = cursor_fixed(&table, lists->encoding.offset_size);
		list.overrun |= table.overrun;
	} else {
		cursor_skip(&list, lists->offset_base);
	}
	cursor_skip(&list, offset);
	return lists->encoding.version >= 5 ? read_list(lists, list, ranges)
	                                    : read_old_list(lists, list, ranges);
}

uint64_t range_lists_entry(const struct range_lists *lists, const struct die *die)
{
	if (!die_has(die, FIELD_ENTRY_PC))
		return 0;
	unsigned form = die->forms[FIELD_ENTRY_PC];
	bool damaged = form != DW_FORM_addr && !is_address_index(form);
	uint64_t address = damaged ? 0 : address_in(lists, die, FIELD_ENTRY_PC, &damaged);
	return damaged ? 0 : address;
}
