// One line of `perf script`. The text names neither its fields nor its separators, and thread
// names, symbols and paths may hold anything, so each field is told by its shape and its width.
#pragma once

#include "indexer/perf/decode/slice.h"
#include "indexer/perf/fold/sample_stream.h"

// "ADDRESS symbol+0xOFFSET (object)", of which only the address must be there.
struct script_frame {
	uint64_t address;
	struct slice symbol, object;
	uint32_t symbol_offset; // or NONE
	bool inlined;
};

bool script_frame_parse(struct slice line, struct script_frame *frame);

enum script_field {
	SCRIPT_NAME = 1 << 0,
	SCRIPT_TID = 1 << 1,
	SCRIPT_TIME = 1 << 2,
	SCRIPT_PERIOD = 1 << 3,
	SCRIPT_EVENT = 1 << 4,
};

// "name pid/tid [cpu] time: period event:", any of it, and without -g the one frame.
struct script_sample {
	unsigned fields; // enum script_field
	struct slice name, event;
	uint32_t pid, tid;
	uint64_t period;    // 1 if it is not printed
	struct slice frame; // empty if there is none
};

// Any text is at least a thread's name, so the caller judges by `fields`.
void script_sample_parse(struct slice line, struct script_sample *sample);

// A mapping of code, as --show-mmap-events prints it.
struct script_mapping {
	struct sample_mapping mapping;
	struct mapped_file file;
	struct slice path;
};

// `record` is what follows "PERF_RECORD_MMAP".
bool script_mapping_parse(struct slice record, struct script_mapping *mapping);

// Whether a line could hardly be from any other kind of file.
bool script_line_is_telling(struct slice line);
