// The functions of Rust's that may have been called and have no code, since rustc may have merged
// each with another. Only a likeness of their source says with which.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

// All are definitions.
struct lost_twins {
	struct doubts *doubts;
	struct row_lists by_look;
	struct row_lists entries; // those that a table may hold, by a rougher look
	struct bitmap followed;
};

enum likeness { LIKE_NAMESAKE, LIKE_ANY };

void lost_twins_init(struct lost_twins *twins, struct doubts *doubts);
void lost_twins_free(struct lost_twins *twins);

// Of a function or a closure; false for NONE.
bool definition_is_of_rust(const struct outline_map *map, uint32_t row);

// Whether some look like the definition. It casts doubt on those.
bool lost_twins_resemble(struct lost_twins *twins, uint32_t row, enum likeness likeness);

// The same for one that a vtable or another table holds, perhaps in the place of a function that
// has another name or is written differently.
bool lost_twins_share_entry(struct lost_twins *twins, uint32_t row);
