// Chooses the indexed binary for each object of a profile: by build id, else by path where the
// file's age and the frames themselves bear that out. docs/reference/perf.md has the rules.
#pragma once

#include "indexer/perf/fold/sample_addresses.h"
#include "indexer/perf/fold/sample_files.h"

struct object_binding {
	vec_u32 frames; // the rows of the stream's frames that lie in it
	enum match match;
	struct index *index; // NULL unless it is bound; the best twin's
	struct sha256 sha256;
	struct elf_file file; // open if the file on disk is that binary
	bool system;
};

struct sample_binding {
	VEC(struct object_binding) objects; // for each of the stream's
	struct placement *placements;       // for each of its frames
};

// Frames that the text gave no object get one here, if they fit a bound binary.
MUST_USE struct error *sample_binding_make(struct sample_stream *stream,
                                           struct sample_binding *binding);
void sample_binding_free(struct sample_binding *binding); // and its memory; NULL is fine
