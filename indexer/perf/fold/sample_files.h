// Whether the file that is at a recorded path now is the one that was mapped then.
#pragma once

#include "db/catalog/file_identity.h"
#include "indexer/binary/elf/elf_file.h"
#include "indexer/perf/fold/sample_stream.h"

enum match {
	MATCH_NONE,    // nothing to match: the kernel, a JIT's code, or --unbound
	MATCH_MISSING, // neither on disk nor in the store
	MATCH_CHANGED, // what is there is another build
	MATCH_BY_PATH, // nothing contradicts it, and nothing proves it
	MATCH_FORCED,  // it is another build, and --force was given
	MATCH_PROVEN,
};

// Whether a binary's build id is the recorded one, which old versions of perf pad with zeros.
bool build_id_was_recorded(const struct build_id *id, const struct build_id *recorded);

bool sample_object_is_file(const struct sample_object *object);

// Leaves `file` open if the result is MATCH_BY_PATH or MATCH_PROVEN, and else zeroed.
enum match sample_object_open(const struct sample_stream *stream,
                              const struct sample_object *object, struct elf_file *file);

// The link-time address of the code at a file offset. A zeroed file has none.
bool elf_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
