#include "indexer/binary/dwarf/die_walk.h"

#include <dwarf.h>

// Compilers number a unit's abbreviations from 1, and need a few hundred.
enum { MOST_ABBREVIATIONS = 1 << 18, MOST_ATTRIBUTES = 256 };

struct attribute_step {
	uint16_t name, form;
	int8_t size;   // or FORM_SIZE_VARIES
	uint8_t field; // FIELD_COUNT if it is of no interest
	uint32_t constant;
};

struct abbreviation {
	uint32_t tag; // 0 until it is first met
	uint32_t first_step;
	uint16_t step_count;
	int16_t size; // of all its attributes, or FORM_SIZE_VARIES
	bool has_children, wanted;
};

static enum field field_of(unsigned attribute)
{
	switch (attribute) {
	case DW_AT_decl_file:
		return FIELD_DECL_FILE;
	case DW_AT_decl_line:
		return FIELD_DECL_LINE;
	case DW_AT_call_file:
		return FIELD_CALL_FILE;
	case DW_AT_call_line:
		return FIELD_CALL_LINE;
	case DW_AT_call_column:
		return FIELD_CALL_COLUMN;
	case DW_AT_inline:
		return FIELD_INLINE;
	case DW_AT_external:
		return FIELD_EXTERNAL;
	case DW_AT_artificial:
		return FIELD_ARTIFICIAL;
	case DW_AT_declaration:
		return FIELD_DECLARATION;
	case DW_AT_name:
		return FIELD_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return FIELD_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return FIELD_ORIGIN;
	case DW_AT_low_pc:
		return FIELD_LOW_PC;
	case DW_AT_high_pc:
		return FIELD_HIGH_PC;
	case DW_AT_ranges:
		return FIELD_RANGES;
	default:
		return FIELD_COUNT;
	}
}

static bool is_wanted(const struct die_walk *walk, uint32_t tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       (walk->with_scopes && (tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
	                              tag == DW_TAG_class_type || tag == DW_TAG_union_type));
}

// Learns from libdw the abbreviation of the DIE at `address`, whose code is `code`.
static const struct abbreviation *learn(struct die_walk *walk, const uint8_t *address,
                                        uint64_t code)
{
	Dwarf_Die handle = { .addr = (void *)address, .cu = walk->unit };
	int tag = dwarf_tag(&handle);
	if (tag <= 0 || code >= MOST_ABBREVIATIONS)
		return NULL;
	struct abbreviation learnt = {
		.tag = (uint32_t)tag,
		.first_step = (uint32_t)walk->steps.count,
		.has_children = dwarf_haschildren(&handle) > 0,
		.wanted = is_wanted(walk, (uint32_t)tag),
	};
	unsigned name, form;
	Dwarf_Sword constant;
	while (!dwarf_getabbrevattr_data(handle.abbrev, learnt.step_count, &name, &form, &constant,
	                                 NULL)) {
		if (++learnt.step_count > MOST_ATTRIBUTES || form > UINT16_MAX)
			return NULL;
		int size = form_size(form, &walk->encoding);
		VEC_PUSH(&walk->steps,
		         (struct attribute_step){
		                 (uint16_t)name, (uint16_t)form, (int8_t)size,
		                 (uint8_t)field_of(name),
		                 form == DW_FORM_flag_present ? 1 : (uint32_t)constant });
		learnt.size = (int16_t)(size < 0 || learnt.size < 0 ? FORM_SIZE_VARIES
		                                                    : learnt.size + size);
	}
	while (walk->abbreviations.count <= code)
		VEC_PUSH(&walk->abbreviations, (struct abbreviation){ 0 });
	walk->abbreviations.items[code] = learnt;
	return &walk->abbreviations.items[code];
}

static inline const struct abbreviation *abbreviation_of(struct die_walk *walk,
                                                         const uint8_t *address, uint64_t code)
{
	if (LIKELY(code < walk->abbreviations.count && walk->abbreviations.items[code].tag))
		return &walk->abbreviations.items[code];
	return learn(walk, address, code);
}

static int take_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct die *die = context;
	enum field field = field_of(attribute->code);
	Dwarf_Word number;
	bool flag;
	if (field == FIELD_COUNT)
		return DWARF_CB_OK;
	if (field >= FIELD_NUMBERS)
		die->attributes[field - FIELD_NUMBERS] = *attribute;
	else if (!dwarf_formudata(attribute, &number))
		die->numbers[field] = (uint32_t)number;
	else
		die->numbers[field] = !dwarf_formflag(attribute, &flag) && flag;
	die->present |= 1U << field;
	return DWARF_CB_OK;
}

bool die_read_slowly(const Dwarf_Die *handle, struct die *die)
{
	die->handle = *handle;
	die->present = 0;
	int tag = dwarf_tag(&die->handle);
	die->tag = (uint32_t)tag;
	return tag > 0 && dwarf_getattrs(&die->handle, take_attribute, die, 0) == 1;
}

static inline void skip_value(const struct die_walk *walk, struct cursor *bytes,
                              const struct attribute_step *step)
{
	if (step->size >= 0)
		cursor_skip(bytes, (uint64_t)step->size);
	else
		form_skip(bytes, step->form, &walk->encoding);
}

static inline uint32_t read_number(struct cursor *bytes, const struct attribute_step *step)
{
	switch (step->size) {
	case 0:
		return step->constant;
	case 1:
		return cursor_u8(bytes);
	case 2:
		return cursor_u16(bytes);
	default:
		return cursor_u32(bytes);
	}
}

static void read_fields(const struct die_walk *walk, struct cursor *bytes,
                        const struct abbreviation *abbreviation, struct die *die)
{
	die->tag = abbreviation->tag;
	die->present = 0;
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct attribute_step *step =
		        &walk->steps.items[abbreviation->first_step + i];
		if (step->field < FIELD_NUMBERS && step->size >= 0 && step->size <= 4 &&
		    step->size != 3) {
			die->numbers[step->field] = read_number(bytes, step);
			die->present |= 1U << step->field;
			continue;
		}
		unsigned form = step->form;
		if (UNLIKELY(form == DW_FORM_indirect)) {
			struct cursor named = *bytes;
			form = (unsigned)cursor_uleb(&named);
			Dwarf_Attribute attribute = { step->name, form,
				                      (uint8_t *)named.data + named.position,
				                      walk->unit };
			skip_value(walk, bytes, step);
			if (!bytes->overrun)
				take_attribute(&attribute, die);
			continue;
		}
		Dwarf_Attribute attribute = { step->name, form,
			                      (uint8_t *)bytes->data + bytes->position,
			                      walk->unit };
		skip_value(walk, bytes, step);
		if (step->field != FIELD_COUNT && !bytes->overrun)
			take_attribute(&attribute, die);
	}
}

void die_walk_begin(struct die_walk *walk, Dwarf_Die *unit, bool with_scopes)
{
	*walk = (struct die_walk){ .unit = unit->cu,
		                   .with_scopes = with_scopes,
		                   .bytes.overrun = true };
	Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
	struct encoding *encoding = &walk->encoding;
	Dwarf_Off header_size = dwarf_cuoffset(unit), start = dwarf_dieoffset(unit) - header_size;
	Dwarf_Off end;
	Dwarf_Die last;
	if (dwarf_next_unit(dwarf, start, &end, NULL, &encoding->version, NULL,
	                    &encoding->address_size, &encoding->offset_size, NULL, NULL))
		return;
	// libdw does not check a unit's length against its section, but does check an offset.
	if (end <= start + header_size || !dwarf_offdie(dwarf, end - 1, &last))
		return;
	walk->bytes = cursor_over((const uint8_t *)unit->addr - header_size, end - start);
	walk->bytes.big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
	cursor_skip(&walk->bytes, header_size);
}

void die_walk_free(struct die_walk *walk)
{
	vec_free(&walk->abbreviations);
	vec_free(&walk->steps);
}

bool die_walk_next(struct die_walk *walk, struct die *die, uint32_t *lowest_depth)
{
	struct cursor *bytes = &walk->bytes;
	*lowest_depth = walk->depth;
	while (cursor_left(bytes)) {
		const uint8_t *address = bytes->data + bytes->position;
		uint64_t code = cursor_uleb(bytes);
		if (!code) {
			walk->depth -= walk->depth > 0;
			*lowest_depth = LESSER(*lowest_depth, walk->depth);
			continue;
		}
		const struct abbreviation *abbreviation = abbreviation_of(walk, address, code);
		// A second DIE at the top means that the tree's shape is lost.
		if (!abbreviation || (!walk->depth && walk->started)) {
			bytes->overrun = true;
			break;
		}
		walk->started = true;
		die->depth = walk->depth;
		walk->depth += abbreviation->has_children;
		if (abbreviation->wanted) {
			die->handle = (Dwarf_Die){ .addr = (void *)address, .cu = walk->unit };
			read_fields(walk, bytes, abbreviation, die);
			return !bytes->overrun;
		}
		if (abbreviation->size >= 0)
			cursor_skip(bytes, (uint64_t)abbreviation->size);
		else
			for (uint32_t i = 0; i < abbreviation->step_count; i++)
				skip_value(walk, bytes,
				           &walk->steps.items[abbreviation->first_step + i]);
	}
	return false;
}

bool die_read(struct die_walk *walk, const Dwarf_Die *handle, struct die *die)
{
	struct cursor bytes = walk->bytes;
	bytes.position = (uintptr_t)handle->addr - (uintptr_t)bytes.data;
	if (handle->cu != walk->unit || bytes.position >= bytes.size)
		return die_read_slowly(handle, die);
	const struct abbreviation *abbreviation =
	        abbreviation_of(walk, handle->addr, cursor_uleb(&bytes));
	if (!abbreviation)
		return false;
	die->handle = *handle;
	read_fields(walk, &bytes, abbreviation, die);
	return !bytes.overrun;
}

static Dwarf_Attribute *attribute_of(struct die *die, enum field field)
{
	return die_has(die, field) ? &die->attributes[field - FIELD_NUMBERS] : NULL;
}

const char *die_string(struct die *die, enum field field)
{
	return dwarf_formstring(attribute_of(die, field));
}

bool die_origin(struct die *die, Dwarf_Die *origin)
{
	return dwarf_formref_die(attribute_of(die, FIELD_ORIGIN), origin) != NULL;
}

bool die_ranges(struct die *die, extent_list *ranges)
{
	ranges->count = 0;
	Dwarf_Addr base, start, end;
	if (die_has(die, FIELD_LOW_PC) && die_has(die, FIELD_HIGH_PC)) {
		Dwarf_Attribute *high = attribute_of(die, FIELD_HIGH_PC);
		if (dwarf_formaddr(attribute_of(die, FIELD_LOW_PC), &start))
			return false;
		if (high->form != DW_FORM_addr && !dwarf_formudata(high, &end))
			end += start;
		else if (dwarf_formaddr(high, &end))
			return false;
		if (start < end)
			VEC_PUSH(ranges, (struct extent){ start, end });
		return true;
	}
	ptrdiff_t next = 0;
	if (die_has(die, FIELD_RANGES))
		while ((next = dwarf_ranges(&die->handle, next, &base, &start, &end)) > 0)
			if (start < end)
				VEC_PUSH(ranges, (struct extent){ start, end });
	return next == 0;
}
