// A build may reach one source file by several paths, through symbolic links.
#pragma once

#include "indexer/binary/naming/source_paths.h"

// Respells each path that passes through a link, as far as the files are there to look at. Links
// above `compiled_in`, such as a home directory on another disk, keep the build's own spelling.
void source_links_resolve(struct source_paths *paths, const char *compiled_in);
