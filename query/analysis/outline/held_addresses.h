// The addresses that code and data of C hold, by the names that the source gives them.
#pragma once

#include "db/base/map.h"
#include "db/tables/index.h"

uint32_t name_of_node(const struct index *index, uint32_t node);

// Whether a function or a macro of the C library lets a compiler see the call of an argument.
bool name_calls_back(uint32_t name);

// A compiler that finds a variable to be constant moves it to read-only memory. So it has not
// looked into the tables that are left.
struct map entries_of_variable_tables(const struct index *index);

// Each value is 1 more than how often the data has the entry, less how often the source has it.
static inline bool variable_table_holds(const struct map *entries, uint32_t table, uint32_t entry)
{
	uint32_t left = map_get(entries, map_key(table, entry));
	return left != NONE && left;
}
