// Go's debug info gives an inlined function no file, and before Go 1.20 no function a line. Their
// code has both, and the source, if it was read, says where the function around that line begins.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/dwarf/units.h"

// Fills in the declarations of Go's units, and marks the compiler's wrappers as artificial. Needs
// the tables `lines` and `definitions`.
void go_place_declarations(const struct index_tables *tables, struct units *units);
