// Names the programs and debug files that unpacking an archive would leave. The layers of an image
// are laid over one another, so a file that a later layer replaces or deletes is left out.
#pragma once

#include "indexer/files/archive/entry_tree.h"

// Fills `listing->members`. Errors do not name the archive.
MUST_USE struct error *members_list(const struct entry_tree *root, struct archive_listing *listing);
