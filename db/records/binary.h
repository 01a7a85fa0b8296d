// What the index holds about a binary's functions and source. Addresses are link-time. The
// largest tables hold 32-bit offsets from `binary_facts.code_base` instead.
#pragma once

#include "db/records/table.h"

enum debug_level {
	DEBUG_NONE,    // dynamic symbols at most
	DEBUG_SYMBOLS, // a symbol table, no DWARF
	DEBUG_PARTIAL, // DWARF for some of the program's own code, or a part of it is missing
	DEBUG_LINES,   // line tables only: inlined copies have bare names
	DEBUG_FULL,
};

enum binary_flag {
	BINARY_EXECUTABLE = 1 << 0, // a program, PIE or not; else a shared object
	BINARY_PIE = 1 << 1,        // ET_DYN: loaded at a bias
	BINARY_STATIC = 1 << 2,     // a program without an interpreter
	BINARY_BIG_ENDIAN = 1 << 3,
	BINARY_64_BIT = 1 << 4,
	BINARY_XRAY_RUNTIME = 1 << 5, // has the runtime, or as a library registers with it
	BINARY_SYMBOLS_ONLY = 1 << 6, // indexed in passing; DWARF and code were not read
	BINARY_LTO = 1 << 7, // it shows signs of link-time optimisation, which inlines across units
};

// The only row of its table.
struct binary_facts {
	uint64_t code_base; // the lowest address of code
	uint64_t code_end;
	uint64_t entry_point;
	uint32_t machine; // e_machine
	uint32_t flags;   // enum binary_flag
	uint32_t soname;
	uint32_t build_root; // the directory that `source_file.relative` starts from
};

// A PT_LOAD segment.
struct segment {
	uint64_t address, file_offset, file_size;
	uint32_t executable;
	uint32_t reserved;
};

enum file_flag {
	FILE_TOOLCHAIN = 1 << 0,  // a system header, Rust's library, the compiler's runtime
	FILE_DEPENDENCY = 1 << 1, // of a package that the project fetches
	FILE_TEST = 1 << 2,       // its path says that it holds tests
};

// Each path once. Row 0 is the unknown file, with empty paths.
struct source_file {
	uint32_t path;     // normalised; absolute if the debug info allows
	uint32_t relative; // to the build root; as `path` when outside it
	uint32_t flags;
};

enum unit_flag {
	UNIT_HAS_SLEDS = 1 << 0,
	UNIT_LINES_ONLY = 1 << 1,
	UNIT_INCOMPLETE = 1 << 2,  // its .dwo or alt file is missing, or its DWARF is damaged
	UNIT_UNOPTIMISED = 1 << 3, // its producer is known to have folded no call
	UNIT_PSEUDO_PROBES = 1 << 4,
};

// A compilation unit.
struct unit {
	uint32_t file;
	uint32_t producer;
	uint32_t language; // DW_LANG_*
	uint32_t flags;
};

enum function_flag {
	FUNCTION_INTERNAL = 1 << 0,  // internal linkage: its file is part of its identity
	FUNCTION_TOOLCHAIN = 1 << 1, // hidden unless --all
	// It may have inlined copies that the index does not hold: debug info is missing or thin
	// for its own code, or for code that could have inlined it.
	FUNCTION_COPIES_UNKNOWN = 1 << 2,
	FUNCTION_ARTIFICIAL = 1 << 3,      // written by the compiler
	FUNCTION_DECLARED_INLINE = 1 << 4, // `inline`, or defined in a header
	FUNCTION_UNNAMED = 1 << 5,         // no symbol; `symbol` is "0x..."
	// The debug info says that it was inlined somewhere, if only to no instruction or into code
	// that was dropped.
	FUNCTION_INLINED = 1 << 6,
	FUNCTION_CODE_DROPPED = 1 << 7, // the linker dropped or folded a body of it
	// `name` is only the last part, as the debug info has it: "parse<u32>" or "{closure#1}".
	// Rust's legacy symbols lack those arguments and numbers.
	FUNCTION_NAME_IS_LEAF = 1 << 8,
	// With either of these, its unknown copies can be only in BODY_BLIND or in BODY_MERGED
	// bodies.
	FUNCTION_UNKNOWN_IN_BLIND = 1 << 9,
	FUNCTION_UNKNOWN_IN_MERGED = 1 << 10,
	FUNCTION_DEPENDENCY = 1 << 11,  // from a package that the project fetches
	FUNCTION_TEST = 1 << 12,        // a test, or code that is compiled only for tests
	FUNCTION_FROM_SOURCE = 1 << 13, // the binary has no record of it; `symbol` is its name
	FUNCTION_FOREIGN = FUNCTION_TOOLCHAIN | FUNCTION_DEPENDENCY,
};

// One function of the source, or one instance of a template. It may have neither bodies nor copies.
struct function {
	uint32_t symbol; // the linkage name, without clone suffix; in C, the name
	uint32_t name;   // set only where demangling `symbol` cannot give it
	uint32_t file;   // of the declaration; 0 if unknown
	uint32_t line;   // 0 if unknown
	uint32_t flags;
	struct span symbols; // in `function_symbols`: every symbol it has, `symbol` first
	struct span bodies;  // in `function_bodies`: the main body first, cold parts last
	struct span copies;  // in `function_copies`, ascending
};

enum body_flag {
	BODY_COLD = 1 << 0, // split off `owner`, and entered only from it
	BODY_CLONE =
	        1 << 1, // .part, .constprop, .isra, a thunk or the like: has an entry of its own
	// A neighbouring row has the same address and another function; or, if it is alone, the
	// debug info gives two functions one name.
	BODY_FOLDED = 1 << 2,
	BODY_ENTRY_SLED = 1 << 3,
	BODY_EXIT_SLED = 1 << 4,     // an exit or tail sled
	BODY_SIZE_GUESSED = 1 << 5,  // its symbol has no size: it reaches to the next one
	BODY_NO_DEBUG_INFO = 1 << 6, // what is inlined in it is unknown
	BODY_CONSTRUCTOR = 1 << 7,   // in .preinit_array or .init_array, or DT_INIT
	BODY_DESTRUCTOR = 1 << 8,    // in .fini_array, or DT_FINI
	BODY_RESOLVER = 1 << 9,      // an IFUNC resolver
	BODY_EXPORTED = 1 << 10,     // in .dynsym
	// An assembler's label without a type, of which nothing shows that it names instructions.
	BODY_MAYBE_DATA = 1 << 11,
	// Each may hold copies of the program's functions that the index lacks.
	BODY_BLIND = 1 << 12,  // it was compiled without enough debug info
	BODY_MERGED = 1 << 13, // gcc copied it from another body, and described only that
};

// A contiguous stretch of out-of-line code, sorted by address. Bodies overlap only by being
// folded, and then each has the whole stretch and the same sled flags.
struct body {
	uint64_t address;
	uint32_t size;
	uint32_t function;
	uint32_t owner;   // the body whose entry leads here: itself, unless cold
	uint32_t symbol;  // as in the symbol table, with suffix; "" if it has none
	uint32_t unit;    // or NONE
	uint32_t xray_id; // 0 if none; of two ids for one address, the one that is logged
	uint32_t flags;
	struct span copies; // in `copies`. A cold part's are listed with its owner.
	uint32_t reserved;
};

enum copy_flag {
	// It has no ranges: the compiler left no instruction for it, or the linker folded its host
	// into another function and dropped the addresses.
	COPY_UNPLACED = 1 << 0,
};

// A function inlined at one call site. Ordered by body, then as a preorder walk of the tree, so
// a copy's parent is the nearest earlier row of smaller depth.
struct inline_copy {
	uint32_t function;
	uint32_t body;        // the host; never a cold part
	uint32_t first_range; // in `ranges`; they end where the next copy's begin
	uint16_t depth;       // 1 when inlined straight into the body's function
	uint16_t flags;
};

// Where a copy was called from. Row N belongs to copy N.
struct call_site {
	uint32_t file, line, column;
};

// Code of an inlined copy, its own copies included. Never empty; ascending within a copy.
struct code_range {
	uint32_t offset, size;
};

enum line_flag {
	LINE_END = 1 << 0, // no line is known from here to the next row
};

// The line table, sorted by offset, at most one row each. A row holds until the next.
struct line {
	uint32_t offset;
	uint32_t file;
	uint32_t line;
	uint16_t column;
	uint16_t flags;
};

// Finds functions by name, sorted by hash and then function. Each function has a row for
// name_short_hash() of its name, and one for the low half of hash_string() of each symbol.
struct name_entry {
	uint32_t hash;
	uint32_t function;
};

enum sled_kind { SLED_ENTRY, SLED_EXIT, SLED_TAIL, SLED_ENTRY_ARGUMENT, SLED_CUSTOM, SLED_TYPED };

// An entry of xray_instr_map, in file order, which is by id.
struct sled {
	uint32_t xray_id;
	uint32_t body; // at the entry's function address; the first, if folded; or NONE
	uint64_t address;
	uint8_t kind; // enum sled_kind
	uint8_t always_instrument;
	uint8_t version;
	uint8_t reserved[5];
};

// What an XRay id stands for. Row N is id N + 1.
struct xray_function {
	uint32_t body;  // as in its sleds
	uint32_t kinds; // bit N: it has a sled of kind N
	struct span sleds;
};

// clang-format off
#define BINARY_TABLES(X) \
	X(INDEX_FACTS, facts, facts_row, struct binary_facts, 0, 0) \
	X(INDEX_SEGMENTS, segments, segment, struct segment, 0, 0) \
	X(INDEX_NEEDED, needed, needed, uint32_t, 0, 0) /* DT_NEEDED strings, in order */ \
	X(INDEX_NOTES, notes, note, uint32_t, 0, 0) /* strings: what is missing, and the remedy */ \
	X(INDEX_FILES, files, file, struct source_file, 0, 3) \
	X(INDEX_UNITS, units, unit, struct unit, 0, 0) \
	X(INDEX_FUNCTIONS, functions, function, struct function, 0, \
	  DELTA(function, symbol) | DELTA(function, symbols.first) | \
	  DELTA(function, bodies.first) | DELTA(function, copies.first)) \
	X(INDEX_FUNCTION_SYMBOLS, function_symbols, function_symbol, uint32_t, 0, 1) \
	X(INDEX_FUNCTION_BODIES, function_bodies, function_body, uint32_t, 0, 1) \
	X(INDEX_FUNCTION_COPIES, function_copies, function_copy, uint32_t, 0, 1) \
	X(INDEX_BODIES, bodies, body, struct body, 8, \
	  DELTA(body, address) | DELTA(body, function) | DELTA(body, owner) | \
	  DELTA(body, symbol) | DELTA(body, xray_id) | DELTA(body, copies.first)) \
	X(INDEX_COPIES, copies, copy, struct inline_copy, 0, \
	  DELTA(inline_copy, body) | DELTA(inline_copy, first_range)) \
	X(INDEX_CALL_SITES, call_sites, call_site, struct call_site, 0, 0) \
	X(INDEX_RANGES, ranges, range, struct code_range, 0, DELTA(code_range, offset)) \
	X(INDEX_LINES, lines, line, struct line, 4, DELTA(line, offset)) \
	X(INDEX_NAMES, names, name, struct name_entry, 4, DELTA(name_entry, hash)) \
	X(INDEX_SLEDS, sleds, sled, struct sled, 4, \
	  DELTA(sled, xray_id) | DELTA(sled, body) | DELTA(sled, address)) \
	X(INDEX_XRAY_FUNCTIONS, xray_functions, xray_function, struct xray_function, 0, \
	  DELTA(xray_function, body) | DELTA(xray_function, sleds.first))
// clang-format on
