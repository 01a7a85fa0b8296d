#include "indexer/binary/dwarf/scope_names.h"

#include "indexer/binary/dwarf/die_walk.h"
#include "indexer/binary/elf/address_range.h"

#include <dwarf.h>

enum { MOST_SCOPES_IN_A_NAME = 32 };

struct scope {
	uint64_t address;       // of its DIE in memory
	const char *name;       // NULL if it has none
	uint64_t definition_of; // the address of its specification or origin, or 0
	uint32_t parent;
	uint32_t depth, tag;
	uint32_t ordinal;       // among its parent's unnamed types
	uint32_t unnamed_types; // how many it holds
	struct scope_place place;
};

static void read_scopes(struct scope_names *names, Dwarf_Die *unit)
{
	// Row 0 stands for the unit.
	VEC_PUSH(&names->scopes, (struct scope){ 0 });
	SCOPED(die_walk_free) struct die_walk walk = { 0 };
	die_walk_begin(&walk, unit, true);
	struct die die;
	for (uint32_t parent = 0, lowest; die_walk_next(&walk, &die, &lowest);) {
		while (parent && names->scopes.items[parent].depth >= lowest)
			parent = names->scopes.items[parent].parent;
		if (die.tag == DW_TAG_inlined_subroutine)
			continue;
		Dwarf_Die origin;
		struct scope scope = {
			.address = (uintptr_t)die.handle.addr,
			.name = die_string(&die, FIELD_NAME),
			.definition_of = die_origin(&die, &origin) ? (uintptr_t)origin.addr : 0,
			.parent = parent,
			.depth = die.depth,
			.tag = die.tag,
			.place = { die_number(&die, FIELD_DECL_FILE),
			           die_has(&die, FIELD_DECL_FILE)
			                   ? die_number(&die, FIELD_DECL_LINE)
			                   : 0 },
		};
		if (!scope.name && die.tag != DW_TAG_subprogram && die.tag != DW_TAG_namespace)
			scope.ordinal = ++names->scopes.items[parent].unnamed_types;
		parent = (uint32_t)names->scopes.count;
		VEC_PUSH(&names->scopes, scope);
	}
}

static const struct scope *scope_at(const struct scope_names *names, uint64_t address)
{
	const struct scope *scope = &names->scopes.items[ROWS_UP_TO(&names->scopes, address) - 1];
	return address && scope->address == address ? scope : NULL;
}

static void add_scope_name(const struct scope *scope, const struct scope *parent, struct text *out)
{
	if (scope->name)
		text_add(out, scope->name);
	else if (scope->tag == DW_TAG_namespace)
		text_add(out, "(anonymous namespace)");
	else
		text_format(out,
		            parent->tag == DW_TAG_subprogram ? "{lambda#%u}" : "{unnamed type#%u}",
		            scope->ordinal);
	text_add(out, "::");
}

struct scope_place scope_names_add(struct scope_names *names, Dwarf_Die *die, struct text *out)
{
	struct scope_place place = { 0 };
	Dwarf_Die unit;
	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return place;
	if (!names->scopes.count)
		read_scopes(names, &unit);
	const struct scope *chain[MOST_SCOPES_IN_A_NAME];
	size_t count = 0;
	const struct scope *scope = scope_at(names, (uintptr_t)die->addr);
	for (size_t steps = 0; scope && steps < COUNT_OF(chain); steps++) {
		const struct scope *declared = scope_at(names, scope->definition_of);
		if (steps && !declared)
			chain[count++] = scope;
		if (!place.line && scope->tag != DW_TAG_namespace)
			place = scope->place;
		scope = declared        ? declared
		        : scope->parent ? &names->scopes.items[scope->parent]
		                        : NULL;
	}
	while (count--)
		add_scope_name(chain[count], &names->scopes.items[chain[count]->parent], out);
	return place;
}

void scope_names_free(struct scope_names *names)
{
	vec_free(&names->scopes);
}
