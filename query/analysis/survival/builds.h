// How each unit was compiled, and so what can have vanished into its code.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/outline/outline_map.h"

// What may have become of the code that runs before and after main().
enum start_up {
	START_UP_PLAIN,
	START_UP_EVALUATED,   // LLVM runs what it can of it while it compiles
	START_UP_UNDESCRIBED, // gcc's LTO makes one function of it, and writes no debug info for
	                      // that
};

struct builds {
	const struct index *index;
	struct bitmap optimised, unoptimised_rust; // units
	struct bitmap main_files; // sources that are compiled, and that no other includes
	atomic_uchar *inlinable;  // for each function: builds_may_inline() plus 1, once it is known
	bool crosses_units;       // inlining does: under LTO, and in Rust and Go
	bool all_c;
	// Every optimised unit leaves a record of each function that it inlines.
	bool has_inline_flags, has_pseudo_probes;
	bool describes_all; // and of each that its code refers to, before it is optimised
	enum start_up start_up;
	struct bitmap without_purity; // as sources_without_purity() gives them
	struct map variable_entries;  // in C, as entries_of_variable_tables() gives them
};

// The units that are known to have been compiled without optimisation.
struct bitmap units_unoptimised(const struct index *index);

void builds_init(struct builds *builds, const struct index *index);
void builds_free(struct builds *builds);

// False if the compiler would have said so, had it inlined a call of it.
bool builds_may_inline(const struct builds *builds, const struct outline_map *map,
                       uint32_t function);

// Whether each instance of the definition that was compiled has a function in the index.
bool builds_record_all_of(const struct builds *builds, const struct outline_map *map,
                          uint32_t definition);

// Whether it is a function that may have been compiled, though the index has no instance of it.
bool builds_may_have_lost(const struct builds *builds, const struct outline_map *map,
                          uint32_t definition);

// Whether code of one source can have had a function of the other inlined in it.
bool builds_share_unit(const struct builds *builds, uint32_t caller, uint32_t callee);
