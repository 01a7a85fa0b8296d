// Which functions of different binaries, or of one, are the same. `scratch` is working space.
#pragma once

#include "db/base/text.h"
#include "query/analysis/selection/mapped_paths.h"

// A hash of the name without suffixes and Rust hashes, and of the declaring file relative to the
// build root. It is equal across builds, and needs no other binary: for export.
uint64_t function_identity(const struct index *index, uint32_t function, struct text *scratch);

// What binaries that are compared show about each other. Alone, each has to guess:
// - its build root, which is a/ for a program of one module and the top for a program of two;
// - the parameters of a static C++ function that gcc inlined away, which has no linkage name.
//
// Push the binaries, then call identities_settle(). Threads may then share it. A zeroed one knows
// nothing, and gives what function_identity() does.
struct identities {
	VEC(struct named_index) binaries;
	struct map projects; // as projects_find() gives them
	struct mapped_paths mapped;
	struct map relatives;     // every relative path, by hash; to a row of `fuller`, or SAME
	vec_u64 fuller;           // the hash of a longer path that some binary has for the file
	struct map parameterless; // the families of such functions that must match as a whole
};

void identities_settle(struct identities *identities);
void identities_free(struct identities *identities);

// Equal for a file in all the checkouts of its project.
uint64_t identity_of_file(const struct identities *identities, const struct index *index,
                          uint32_t row);

typedef uint64_t function_key_maker(const struct identities *identities, const struct index *index,
                                    uint32_t function, struct text *scratch);

// As function_identity(), and equal in more cases. Use it to join binaries.
function_key_maker identity_of_function;

// Shared by the instances of one template or generic.
function_key_maker identity_of_definition;

// Shared by those and by overloads, and unlike a definition's, the same after lines have moved.
function_key_maker identity_of_family;
