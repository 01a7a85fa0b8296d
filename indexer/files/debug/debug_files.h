// Finds and opens the files that hold a binary's debug info. A file is used only once it is shown
// to belong to that very build, since debug info of another build would give wrong answers.
#pragma once

#include "indexer/binary/elf/elf_file.h"
#include "indexer/files/debug/debug_trail.h"

struct debug_request {
	const struct debug_places *places;
	bool debuginfod;   // ask the servers of $DEBUGINFOD_URLS for what is not on disk
	bool symbols_only; // the dwz file is not needed
};

// A zeroed one is empty. A file that was not found has no `elf`.
struct debug_files {
	struct elf_file debug, alt;
	vec_u8 embedded; // the bytes of `debug`, if it is the binary's own MiniDebugInfo
};

// `binary` was opened by its absolute path. Finding nothing is no error; a file that has the right
// name and the wrong content is warned of.
MUST_USE struct error *debug_files_open(const struct elf_file *binary,
                                        const struct debug_request *request,
                                        struct debug_trail *trail, struct debug_files *files);
void debug_files_close(struct debug_files *files);

// Adds to the trail the .dwo files that the reader missed, and the package that could hold them.
// `absent` has their paths, each ending in a NUL.
MUST_USE struct error *debug_files_await_split(const struct debug_places *places,
                                               const char *binary_path, const struct text *absent,
                                               struct debug_trail *trail);
