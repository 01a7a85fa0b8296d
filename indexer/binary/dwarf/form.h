// How many bytes DWARF's attribute forms take.
#pragma once

#include "db/base/cursor.h"

struct encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

enum { FORM_SIZE_VARIES = -1 };

// The size of a form's values, or FORM_SIZE_VARIES.
int form_size(uint64_t form, const struct encoding *encoding);

// Passes over one value. An unknown form is an overrun.
void form_skip(struct cursor *bytes, uint64_t form, const struct encoding *encoding);

// Reads the length that a unit or a line table starts with, and ends the cursor where that ends.
// Returns the size of its offsets.
uint8_t cursor_enter_unit(struct cursor *bytes);

int64_t cursor_sleb(struct cursor *bytes);
