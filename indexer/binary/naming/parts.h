// Compilers make several functions of one in the source, and name the others after it.
#pragma once

#include "db/base/arena.h"
#include "indexer/binary/naming/linkage.h"

// The name of the function that `name` is a part of: for a thunk, a deleting destructor, a piece of
// a coroutine or a parallel region. Any other name is returned as it is. The result borrows from
// `name` or from `arena`.
struct linkage linkage_of_whole(struct linkage name, struct arena *arena);
