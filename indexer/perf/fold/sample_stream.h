// What a decoder of perf's formats produces. Samples are folded into a call tree as they come, by
// their frames as the input has them. Binaries are chosen only at the end, when every build id
// and all the evidence is in, and each distinct frame is then resolved once.
#pragma once

#include "db/base/limits.h"
#include "db/base/search.h"
#include "indexer/run/ingest.h"

// Where a mapping of a file began, for text that prints runtime addresses.
struct sample_mapping {
	uint64_t start, size, file_offset;
};

// What the kernel said of a file when it was mapped. Zero is unknown.
struct mapped_file {
	struct build_id build_id;
	uint64_t device, inode, generation;
};

// A file or a region, such as "[vdso]", that frames lie in.
struct sample_object {
	const char *path;
	struct mapped_file file;
	bool deleted; // `path` named something else by then
	bool several; // text met more than one file under this path
	bool is_kernel;
	VEC(struct sample_mapping) mappings;
};

enum sample_frame_flag {
	SAMPLE_RETURN = 1 << 0,  // a return address, and not where the thread was interrupted
	SAMPLE_UNWOUND = 1 << 1, // found through DWARF
	// From text: the address is a file offset or a runtime address, and in an unwound stack a
	// return address is less 1. Otherwise it is a file offset, or the kernel's runtime address.
	SAMPLE_PRINTED = 1 << 2,
	SAMPLE_INLINE_LABEL = 1 << 3, // perf's name for something inlined in the next frame
	SAMPLE_LOOSE_NAME = 1 << 4,   // the name comes from DWARF, and may be no symbol's
	SAMPLE_UNNAMED = 1 << 5,      // perf looked for a name and printed [unknown]
};

struct sample_frame {
	uint64_t address;
	uint32_t object;        // NONE if the input does not say, or nothing was mapped there
	uint32_t name;          // in `names`; 0 if none
	uint32_t symbol_offset; // of `address` in the named function, or NONE
	uint32_t flags;
};

// The kernel stops a frame-pointer walk here, without a mark, unless it is told otherwise.
enum { USUAL_STACK_LIMIT = 127 };

struct sample {
	uint32_t thread, measure;
	uint64_t weight;
	const uint32_t *frames; // leaf first
	size_t depth;
	bool cut; // the stack stops short of its root
	// Optional: a hash of all in the input that made the sample but for its weight, by which
	// sample_stream_repeat() will know it.
	uint64_t fingerprint;
};

// A sample on its way into the call tree.
struct waiting_sample {
	struct sample sample;
	uint64_t callers_hash;
	uint32_t node; // how far down the tree it has come
};

// A zeroed one, with `ingest` set, is empty.
struct sample_stream {
	struct ingest *ingest; // until the end, the `site` of its nodes is a row of `frames`
	VEC(struct sample_object) objects;
	VEC(struct sample_frame) frames;
	struct string_pool names;
	uint64_t lost_records, cut_stacks;
	bool has_chains[LIMIT_PERF_EVENTS];         // for each measure: the user stack was walked
	bool has_branch_stacks, has_hardware_trace; // which are not read

	uint64_t samples_past_limit;
	struct map object_rows, frame_rows, thread_rows, root_rows, node_rows;
	VEC(struct waiting_sample) waiting;
	vec_u32 waiting_frames; // theirs, end to end
	struct known_stack {
		uint64_t hash;
		uint32_t node;
		bool cut;
	} *known_stacks; // a cache: most samples repeat a stack, or at least its callers
	struct sample_binding *binding; // from sample_stream_bind() on
	struct arena arena;
};

void sample_stream_free(struct sample_stream *stream);

// Each of these gives the row of what it is passed, adding it if it is new.

// `file` may be NULL. A " (deleted)" after the path is understood.
uint32_t sample_stream_object(struct sample_stream *stream, const char *path, size_t length,
                              const struct mapped_file *file);
uint32_t sample_stream_frame(struct sample_stream *stream, struct sample_frame frame);

// A thread that changes its name, as it does on exec, gets a row for each name.
uint32_t sample_stream_thread(struct sample_stream *stream, uint32_t pid, uint32_t tid,
                              const char *name, size_t length);

// In `entry.measures`. It may be renamed until the end. NONE past the limit on events.
uint32_t sample_stream_measure(struct sample_stream *stream, const char *name, size_t length);

// A sample without frames goes to an unknown function. The caller counts `entry.records`.
void sample_stream_add(struct sample_stream *stream, const struct sample *sample);

// Adds a sample without its frames, if one with that fingerprint is remembered.
bool sample_stream_repeat(struct sample_stream *stream, uint64_t fingerprint, uint64_t weight);

// Asks for the memory that sample_stream_repeat() will read.
void sample_stream_expect(const struct sample_stream *stream, uint64_t fingerprint);

// Puts the latest samples into the call tree. Finishing does so first.
void sample_stream_flush(struct sample_stream *stream);

// Binds the objects to binaries, after the last sample. Finishing does so, unless it is done.
MUST_USE struct error *sample_stream_bind(struct sample_stream *stream);

// Completes the entry and the tables.
MUST_USE struct error *sample_stream_finish(struct sample_stream *stream);
