#include "indexer/binary/dwarf/die_walk.h"

#include <dwarf.h>

// Compilers number a unit's abbreviations from 1, and need a few hundred.
enum { MOST_ABBREVIATIONS = 1 << 18, MOST_ATTRIBUTES = 256 };

// The usual kinds of value whose size varies, and then all others.
enum varying_size { SIZE_OF_NUMBER = -3, SIZE_OF_BLOCK = -2, SIZE_OF_OTHER = FORM_SIZE_VARIES };

// An attribute that is of interest, or whose size varies.
struct attribute_step {
	uint16_t skip; // the bytes of other attributes before it
	uint16_t form;
	int8_t size;   // or one of enum varying_size
	uint8_t field; // FIELD_COUNT if it is of no interest
	uint32_t constant;
};

struct abbreviation {
	uint32_t tag; // 0 until it is first met
	uint32_t present;
	uint32_t first_step;
	uint16_t step_count;
	uint16_t tail; // the bytes after its last step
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
	case DW_AT_call_all_calls:
	case DW_AT_GNU_all_call_sites:
		return FIELD_ALL_CALLS;
	case DW_AT_entry_pc:
		return FIELD_ENTRY_PC;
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
	int tag = code && code < MOST_ABBREVIATIONS ? dwarf_tag(&handle) : 0;
	if (tag <= 0)
		return NULL;
	struct abbreviation learnt = {
		.tag = (uint32_t)tag,
		.first_step = (uint32_t)walk->steps.count,
		.has_children = dwarf_haschildren(&handle) > 0,
		.wanted = is_wanted(walk, (uint32_t)tag),
	};
	unsigned name, form;
	Dwarf_Sword constant;
	bool has_fields =
	        learnt.wanted || tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit;
	for (size_t i = 0;
	     !dwarf_getabbrevattr_data(handle.abbrev, i, &name, &form, &constant, NULL); i++) {
		if (i == MOST_ATTRIBUTES || form > UINT16_MAX)
			return NULL;
		int size = form == DW_FORM_exprloc ? SIZE_OF_BLOCK
		           : form_is_uleb(form)    ? SIZE_OF_NUMBER
		                                   : form_size(form, &walk->encoding);
		enum field field = has_fields && size <= 8 ? field_of(name) : FIELD_COUNT;
		if (field == FIELD_COUNT && size >= 0) {
			learnt.tail = (uint16_t)(learnt.tail + size);
			continue;
		}
		VEC_PUSH(&walk->steps,
		         (struct attribute_step){
		                 learnt.tail, (uint16_t)form, (int8_t)size, (uint8_t)field,
		                 form == DW_FORM_flag_present ? 1 : (uint32_t)constant });
		learnt.step_count++;
		learnt.tail = 0;
		learnt.present |= field == FIELD_COUNT ? 0 : 1U << field;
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
	if (field == FIELD_COUNT || (field >= FIELD_LOW_PC && field <= FIELD_RANGES))
		return DWARF_CB_OK;
	bool flag;
	die->values[field] = 0;
	if (field < FIELD_LOW_PC && dwarf_formudata(attribute, &die->values[field]))
		die->values[field] = !dwarf_formflag(attribute, &flag) && flag;
	die->forms[field] = (uint16_t)attribute->form;
	die->places[field] = attribute->valp;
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

// The walk's inner loops check bounds once for each step, and keep their place in a register. They
// give the position after the DIE's attributes, which is past the unit's end if it is damaged.

// Any value, at any place. Replaces DW_FORM_indirect by the form it names.
static size_t read_carefully(const struct die_walk *walk, size_t position,
                             const struct attribute_step *step, struct die *die)
{
	struct cursor bytes = walk->bytes;
	bytes.position = LESSER(position, bytes.size);
	bytes.overrun = position > bytes.size;
	uint64_t form = step->form == DW_FORM_indirect ? cursor_uleb(&bytes) : step->form;
	const uint8_t *place = bytes.data + bytes.position;
	uint64_t value = form_read(&bytes, form, &walk->encoding);
	if (die && step->field != FIELD_COUNT) {
		die->forms[step->field] = (uint16_t)form;
		die->values[step->field] = step->size ? value : step->constant;
		die->places[step->field] = place;
	}
	return bytes.overrun ? bytes.size + 1 : bytes.position;
}

// `die` is NULL to pass over them.
__attribute__((always_inline)) static inline size_t
read_fields(const struct die_walk *walk, size_t position, const struct abbreviation *abbreviation,
            struct die *die)
{
	const uint8_t *data = walk->bytes.data;
	const size_t quick_end = walk->quick_end;
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct attribute_step step = walk->steps.items[abbreviation->first_step + i];
		position += step.skip;
		uint64_t value = 0;
		if (LIKELY(position < quick_end))
			memcpy(&value, data + position, sizeof value);
		size_t size = (size_t)step.size;
		if (UNLIKELY(position >= quick_end || step.size == SIZE_OF_OTHER ||
		             (step.size < 0 && (value & 0x8080) == 0x8080))) {
			position = read_carefully(walk, position,
			                          &walk->steps.items[abbreviation->first_step + i],
			                          die);
			continue;
		}
		if (step.size < 0) {
			size = 1 + (value >> 7 & 1);
			value = (value & 0x7f) | (size == 2 ? value >> 1 & 0x3f80 : 0);
			size += step.size == SIZE_OF_BLOCK ? value : 0;
		} else {
			value = size ? value & UINT64_MAX >> (64 - 8 * size) : step.constant;
		}
		if (die && step.field != FIELD_COUNT) {
			die->forms[step.field] = step.form;
			die->values[step.field] = value;
			die->places[step.field] = data + position;
		}
		position += size;
	}
	if (die) {
		die->tag = abbreviation->tag;
		die->present = abbreviation->present;
	}
	return position + abbreviation->tail;
}

// Reads the code at `*position`, which is inside the unit.
static inline uint64_t read_code(const struct die_walk *walk, size_t *position)
{
	if (LIKELY(walk->bytes.data[*position] < 0x80))
		return walk->bytes.data[(*position)++];
	struct cursor bytes =
	        cursor_over(walk->bytes.data + *position, walk->bytes.size - *position);
	uint64_t code = cursor_uleb(&bytes);
	*position += bytes.position;
	return bytes.overrun ? UINT64_MAX : code;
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
	if ((encoding->address_size != 4 && encoding->address_size != 8) ||
	    end <= start + header_size || !dwarf_offdie(dwarf, end - 1, &last))
		return;
	walk->bytes = cursor_over((const uint8_t *)unit->addr - header_size, end - start);
	walk->bytes.big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
	cursor_skip(&walk->bytes, header_size);
	walk->first_die = unit->addr;
	if (!walk->bytes.big_endian && walk->bytes.size > sizeof(uint64_t))
		walk->quick_end = walk->bytes.size - sizeof(uint64_t);
}

void die_walk_free(struct die_walk *walk)
{
	vec_free(&walk->abbreviations);
	vec_free(&walk->steps);
}

bool die_walk_next(struct die_walk *walk, struct die *die, uint32_t *lowest_depth)
{
	size_t position = walk->bytes.position;
	const size_t size = walk->bytes.overrun ? 0 : walk->bytes.size;
	uint32_t depth = walk->depth, lowest = depth;
	while (position < size) {
		const uint8_t *address = walk->bytes.data + position;
		uint64_t code = read_code(walk, &position);
		if (!code) {
			depth -= depth > 0;
			lowest = LESSER(lowest, depth);
			continue;
		}
		const struct abbreviation *abbreviation = abbreviation_of(walk, address, code);
		// A second DIE at the top means that the tree's shape is lost.
		if (UNLIKELY(!abbreviation || (!depth && address != walk->first_die))) {
			position = size + 1;
			break;
		}
		depth += abbreviation->has_children;
		if (!abbreviation->wanted) {
			position = read_fields(walk, position, abbreviation, NULL);
			continue;
		}
		position = read_fields(walk, position, abbreviation, die);
		if (position > size)
			break;
		die->handle = (Dwarf_Die){ .addr = (void *)address, .cu = walk->unit };
		die->depth = depth - abbreviation->has_children;
		walk->bytes.position = position;
		walk->depth = depth;
		*lowest_depth = lowest;
		return true;
	}
	walk->bytes.overrun |= position > size;
	walk->bytes.position = walk->bytes.size;
	return false;
}

bool die_read(struct die_walk *walk, const Dwarf_Die *handle, struct die *die)
{
	size_t position = (uintptr_t)handle->addr - (uintptr_t)walk->bytes.data;
	if (handle->cu != walk->unit || position >= walk->bytes.size)
		return die_read_slowly(handle, die);
	const struct abbreviation *abbreviation =
	        abbreviation_of(walk, handle->addr, read_code(walk, &position));
	die->handle = *handle;
	return abbreviation && read_fields(walk, position, abbreviation, die) <= walk->bytes.size;
}

static Dwarf_Attribute attribute_of(const struct die *die, enum field field, unsigned name)
{
	return (Dwarf_Attribute){ name, die->forms[field], (uint8_t *)die->places[field],
		                  die->handle.cu };
}

const char *die_string(const struct die *die, enum field field)
{
	if (!die_has(die, field))
		return NULL;
	Dwarf_Attribute attribute = attribute_of(die, field, DW_AT_name);
	return dwarf_formstring(&attribute);
}

bool die_origin(const struct die *die, Dwarf_Die *origin)
{
	// A type signature names no function, and libdw would search every unit for it.
	if (!die_has(die, FIELD_ORIGIN) || die->forms[FIELD_ORIGIN] == DW_FORM_ref_sig8)
		return false;
	Dwarf_Attribute attribute = attribute_of(die, FIELD_ORIGIN, DW_AT_abstract_origin);
	return dwarf_formref_die(&attribute, origin) != NULL;
}
