// Chooses the indexed binary for each object of a profile: by build id, else by path where the
// file's age and the frames themselves bear that out. docs/perf.md has the rules.
#pragma once

#include "indexer/binary/elf_file.h"
#include "indexer/run/sample_addresses.h"

enum match {
	MATCH_NONE,    // nothing to match: the kernel, a JIT's code, or --unbound
	MATCH_MISSING, // neither on disk nor in the store
	MATCH_CHANGED, // what is there is another build
	MATCH_BY_PATH, // nothing contradicts it, and nothing proves it
	MATCH_FORCED,  // it is another build, and --force was given
	MATCH_PROVEN,
};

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
void sample_binding_free(struct sample_binding *binding);

// Whether a binary's build id is the recorded one, which old versions of perf pad with zeros.
bool build_id_was_recorded(const struct build_id *id, const struct build_id *recorded);
