// libiberty's demanglers. Include it last: it declares functions of its own under the names of
// memory.h's macros.
#pragma once

#undef xmalloc
#undef xcalloc
#undef xstrdup
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
