// In a build tree, libtool puts a script where a program would be, and a .la file for a library.
#pragma once

#include "db/base/text.h"

// The binary in .libs/ that such a file stands for, or else a copy of `path`.
ALLOCATES char *libtool_unwrap(const char *path);
