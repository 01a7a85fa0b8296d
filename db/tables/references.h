// Checks the rows of an item against each other. Private to db/.
#pragma once

#include "db/tables/packed.h"

// Unpacks every chunk of a loaded item. Gives NULL if sorted tables are sorted and each field that
// names a row or a string names one that is there; else what is wrong, to be freed.
char *references_check(const struct item_schema *schema, const struct packed_item *item);
