#include "indexer/binary/dwarf/die_walk.h"

#include <dwarf.h>

// Compilers number a unit's abbreviations from 1, and need a few hundred.
enum { MOST_ABBREVIATIONS = 1 << 18, MOST_ATTRIBUTES = 256 };

// An attribute that is of interest, or whose size varies.
struct attribute_step {
	uint16_t skip; // the bytes of other attributes before it
	uint16_t form;
	int8_t size;   // or FORM_SIZE_VARIES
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
	bool has_fields =
	        learnt.wanted || tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit;
	for (size_t i = 0;
	     !dwarf_getabbrevattr_data(handle.abbrev, i, &name, &form, &constant, NULL); i++) {
		if (i == MOST_ATTRIBUTES || form > UINT16_MAX)
			return NULL;
		int size = form_size(form, &walk->encoding);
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

// Reads a value whose size varies, and replaces DW_FORM_indirect by the form it names.
static uint64_t read_varying(const struct die_walk *walk, struct cursor *bytes, uint16_t *form,
                             const uint8_t **place)
{
	if (UNLIKELY(*form == DW_FORM_indirect))
		*form = (uint16_t)cursor_uleb(bytes);
	*place = bytes->data + bytes->position;
	return form_read(bytes, *form, &walk->encoding);
}

static inline void skip_fields(const struct die_walk *walk, struct cursor *bytes,
                               const struct abbreviation *abbreviation)
{
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct attribute_step *step =
		        &walk->steps.items[abbreviation->first_step + i];
		cursor_skip(bytes, step->skip);
		if (step->size >= 0)
			cursor_skip(bytes, (uint64_t)step->size);
		else
			(void)read_varying(walk, bytes, &(uint16_t){ step->form },
			                   &(const uint8_t *){ NULL });
	}
	cursor_skip(bytes, abbreviation->tail);
}

static inline void read_fields(const struct die_walk *walk, struct cursor *bytes,
                               const struct abbreviation *abbreviation, struct die *die)
{
	die->tag = abbreviation->tag;
	die->present = abbreviation->present;
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct attribute_step *step =
		        &walk->steps.items[abbreviation->first_step + i];
		cursor_skip(bytes, step->skip);
		uint16_t form = step->form;
		const uint8_t *place = bytes->data + bytes->position;
		uint64_t value = step->size > 0    ? cursor_fixed(bytes, (unsigned)step->size)
		                 : step->size == 0 ? step->constant
		                                   : read_varying(walk, bytes, &form, &place);
		if (step->field != FIELD_COUNT) {
			die->forms[step->field] = form;
			die->values[step->field] = value;
			die->places[step->field] = place;
		}
	}
	cursor_skip(bytes, abbreviation->tail);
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
		uint64_t code = cursor_small_uleb(bytes);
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
		skip_fields(walk, bytes, abbreviation);
	}
	return false;
}

bool die_read(struct die_walk *walk, const Dwarf_Die *handle, struct die *die)
{
	struct cursor bytes = walk->bytes;
	bytes.position = (uintptr_t)handle->addr - (uintptr_t)bytes.data;
	bytes.overrun = false;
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
