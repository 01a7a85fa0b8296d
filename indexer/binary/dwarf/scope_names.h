// The namespaces, types and functions around a DIE. DWARF has no link from a DIE to its parent,
// so a unit is walked once more, when the first such question is asked of it.
#pragma once

#include "db/base/text.h"
#include "db/base/vec.h"

#include <elfutils/libdw.h>

// A zeroed one has not been asked yet.
struct scope_names {
	VEC(struct scope) scopes; // in file order
};

// A file number of the unit, and a line. The line is 0 if there is no place.
struct scope_place {
	uint32_t file, line;
};

// Appends "outer::inner::" for the subprogram `die`, and gives the place of the nearest scope that
// has one.
struct scope_place scope_names_add(struct scope_names *names, Dwarf_Die *die, struct text *out);

void scope_names_free(struct scope_names *names);
