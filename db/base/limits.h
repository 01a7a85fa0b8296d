// Bounds on what input may ask of us, far above real use. docs/reference/limits.md says what
// happens past each.
#pragma once

enum {
	LIMIT_NAME_BYTES = 1 << 20,
	// The C++ demangler takes about 100 bytes of stack for each byte of symbol.
	LIMIT_MANGLED_BYTES = 16 << 10,
	// Back-references let 230 bytes of symbol stand for 142 MB of text.
	LIMIT_DEMANGLED_BYTES = 64 << 10,
	LIMIT_MINI_DEBUG_BYTES = 256 << 20, // .gnu_debugdata, unpacked
	// Compressed debug sections may grow to the allowance plus this many times their size.
	LIMIT_DEBUG_EXPANSION = 100,
	LIMIT_DEBUG_ALLOWANCE_BYTES = 64 << 20,
	LIMIT_INLINE_DEPTH = 65535,
	LIMIT_STACK_DEPTH = 1 << 20,
	LIMIT_CALL_PATHS = 1 << 24,
	LIMIT_LINE_BYTES = 4 << 20,
	LIMIT_DIFF_BYTES = 256 << 20,
	LIMIT_IGNORE_FILE_BYTES = 4 << 20,
	LIMIT_REPORT_SOURCE_BYTES = 32 << 20, // about a million lines, all that browsers lay out
	LIMIT_SOURCE_BYTES = 64 << 20,
	LIMIT_SOURCE_FILES = 1 << 20,
	LIMIT_TREE_ENTRIES = 1 << 15,
	LIMIT_MACRO_STEPS = 1 << 20,
	LIMIT_SOURCE_NESTING = 200,
	LIMIT_YAML_DEPTH = 64,
	LIMIT_RECORDING_BYTES = 256 << 20,
	LIMIT_PLAN_BYTES = 64 << 20, // unpacked
	LIMIT_WATCHED_FILES = 256,
	// Compressed input may grow to the allowance plus this many times its size.
	LIMIT_EXPANSION = 2000,
	LIMIT_EXPANSION_ALLOWANCE_BYTES = 256 << 20,
	LIMIT_ARCHIVE_DEPTH = 8,
	LIMIT_ARCHIVE_LISTING_BYTES = 256 << 20, // the entries of one, with names and manifests
	LIMIT_IMAGE_MANIFEST_BYTES = 4 << 20,
	LIMIT_IMAGE_MANIFESTS = 1024,
	LIMIT_IMAGE_LAYERS = 1024,
	LIMIT_TRACED_PATHS = 1 << 22,
	LIMIT_TRACED_PATH_DEPTH = 8192,
	LIMIT_TRACED_SITES = 1 << 22, // pairs of a function and a thread
	LIMIT_EVENT_PAYLOAD_BYTES = 16 << 20,
	LIMIT_KEPT_EVENTS = 1 << 30,
	LIMIT_KEPT_PAYLOAD_BYTES = 1 << 30,
	LIMIT_SAMPLE_FRAMES = 8192,
	LIMIT_PERF_EVENTS = 1024,
	LIMIT_PERF_SECTION_BYTES = 64 << 20,
	LIMIT_PERF_QUEUE_BYTES = 16 << 20, // records held back to put them in time order
};
