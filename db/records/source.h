// What the index holds about the source that a binary was compiled from. It keeps no text.
#pragma once

#include "db/records/table.h"

enum source_status {
	SOURCE_NOT_FOUND,
	SOURCE_EDITED,   // its MD5 differs from the debug info's, or it is newer than the binary
	SOURCE_LIBRARY,  // a language's standard library, which is never read
	SOURCE_FOUND,    // read: the debug info has no MD5, and it is no newer than the binary
	SOURCE_VERIFIED, // read: it has the debug info's MD5, or was embedded there
};

enum source_language { LANGUAGE_UNKNOWN, LANGUAGE_C, LANGUAGE_RUST, LANGUAGE_GO }; // C++ is as C

enum source_flag {
	SOURCE_HAS_MD5 = 1 << 0,
	SOURCE_TOOLCHAIN = 1 << 1, // as FILE_TOOLCHAIN
	SOURCE_NAMESAKE = 1 << 2,  // it has the name of a header, but may not be that
	SOURCE_OPTIMISES = 1 << 3, // it asks gcc to, whatever the command line said
};

// Row N belongs to file N. The rows after those are headers that only an #include names.
struct source_facts {
	uint64_t content_hash; // XXH3-64 of its bytes, once it is read
	uint64_t built_ns;     // when the binary was last modified
	uint8_t md5[16];       // from the debug info
	uint32_t path;
	uint8_t status;   // enum source_status
	uint8_t language; // enum source_language
	uint16_t flags;
	struct span includes, statements, successors, exclusions;
};

static inline bool source_was_read(const struct source_facts *source)
{
	return source->status >= SOURCE_FOUND;
}

enum include_flag {
	INCLUDE_QUOTED = 1 << 0,
	INCLUDE_CONDITIONAL = 1 << 1, // under an #if other than the include guard
	INCLUDE_SYSTEM = 1 << 2,      // it names one of the system's headers
	INCLUDE_CRATE = 1 << 3,       // the start of a path of Rust's, which may be a crate
	INCLUDE_NEXT = 1 << 4,        // #include_next
	INCLUDE_ELSEWHERE = 1 << 5,   // a module of Rust's for another target, or in a macro
	INCLUDE_FOR_TESTS = 1 << 6,   // one under #[cfg(test)]
};

// An #include directive.
struct include {
	uint32_t name;
	uint32_t source; // or NONE
	uint32_t flags;
};

// Whether the compiler must have read a header of the program's own, which was not found.
static inline bool include_is_missing(const struct include *include)
{
	return include->source == NONE && include->flags == INCLUDE_QUOTED;
}

enum definition_kind {
	DEFINITION_FUNCTION,
	DEFINITION_CLOSURE,   // named by a hash of its place
	DEFINITION_MACRO,     // also a second name that Rust's `use` gives
	DEFINITION_VARIABLE,  // outside any function
	DEFINITION_CLASS,     // the head of a class, struct, union or enum; nameless in a macro
	DEFINITION_TYPE,      // an alias; or a field, under the name of its class
	DEFINITION_PROTOTYPE, // a function without its body
	DEFINITION_NAMESPACE, // only its name; see also DEFINITION_BORROWED
};

enum definition_flag {
	// It is called without being named: a constructor, an operator, a trait's method.
	DEFINITION_IMPLICIT = 1 << 0,
	DEFINITION_GENERATED = 1 << 1,   // a macro writes its head, so its name is not known
	DEFINITION_RUNS_ANYWAY = 1 << 2, // at start-up, or for reasons that cannot be followed
	DEFINITION_CONSTEXPR = 1 << 3,
	DEFINITION_STRAIGHT = 1 << 4, // a macro, or the use of one, that spells no test or jump
	DEFINITION_NOINLINE = 1 << 5, // a function whose head says so, or a macro that spells it
	DEFINITION_VIRTUAL = 1 << 6,
	// A `using` that brings a name into a class or a function. On a DEFINITION_NAMESPACE:
	// an alias or a template's parameter, which may hide a class; with DEFINITION_STATIC, in
	// any file.
	DEFINITION_BORROWED = 1 << 7,
	// A macro that may put some argument into code, or a variable that code may initialise.
	DEFINITION_EVALUATES = 1 << 8,
	DEFINITION_FORCED = 1 << 9, // a Rust function that is #[inline(always)]
	// A function whose head may say that it has no effects, or a macro that does under NDEBUG.
	DEFINITION_PURE = 1 << 10,
	DEFINITION_STATIC = 1 << 11,       // a member that needs no object, or an inline variable
	DEFINITION_FINAL = 1 << 12,        // a member that nothing can override
	DEFINITION_DERIVED = 1 << 13,      // a class that has bases
	DEFINITION_RECORDED = 1 << 14,     // pseudo-probes show that no instance of it lacks a row
	DEFINITION_TEST = 1 << 15,         // a test of Rust's, or compiled only for those
	DEFINITION_HOOK = 1 << 16,         // a macro just above the #include of a library
	DEFINITION_ASKS_TYPES = 1 << 17,   // a function with an `if` about types
	DEFINITION_CONCRETE = 1 << 18,     // a method of Rust's that has only one instance
	DEFINITION_FRIEND = 1 << 19,       // a function in a class, but no member
	DEFINITION_CROWDED = 1 << 20,      // its lines hold other code too, or a part of an #if
	DEFINITION_HAS_RECEIVER = 1 << 21, // a method of Go's
	DEFINITION_INLINE = 1 << 22,       // a Rust function that is #[inline]
};

// A stretch of source that has a name. Names are hashed as by name_short_hash(), and 0 is none.
struct definition {
	uint32_t name;
	uint32_t scope; // the type that it is a member of
	uint32_t source;
	uint32_t first_line, last_line;
	uint32_t kind; // enum definition_kind
	uint32_t flags;
	struct span mentions;
	// Of a function of the project's that is surely compiled, in Rust or Go: its name and its
	// scopes in the file. Of a macro of C that mentions something: its name. Else "".
	uint32_t spelling;
	// Of a function, if they can be counted: its parameters plus 1, Rust's `self` included, and
	// how many of them have a default. A macro of C has an `arity` of 1 if it has parameters.
	uint16_t arity;
	union {
		uint16_t defaults;
		uint16_t uses; // of a macro of C: the most times that it evaluates one parameter
		// In Rust, hashes of the body that are equal for most functions that compile alike.
		struct {
			uint8_t strings; // of its string literals
			uint8_t shape;   // of its numbers, operators and keywords, in any order
		};
	};
	uint32_t attribute_lines; // in Rust, those above `first_line` with attributes or doc
	                          // comments
};

enum mention_flag {
	MENTION_CALL = 1 << 0,
	MENTION_MEMBER = 1 << 1,  // after `.` or `->`
	MENTION_MACRO = 1 << 2,   // it is spelled as the call of a macro
	MENTION_POINTER = 1 << 3, // what it calls may be a variable, or has no name
	// Those two without a call: `object.name` as a whole value.
	MENTION_PASSED_MEMBER = MENTION_MEMBER | MENTION_POINTER,
	MENTION_TYPE = 1 << 4,    // in a signature
	MENTION_CLOSURE = 1 << 5, // one is made here
	MENTION_PREFIX = 1 << 6,  // a macro pastes more to its end
	MENTION_SUFFIX = 1 << 7,  // or to its start
	// These have no name.
	MENTION_JUMP = 1 << 8,   // return, goto, throw, Rust's `?` and the like
	MENTION_LABEL = 1 << 9,  // any place in the definition may jump here
	MENTION_CASE = 1 << 10,  // the start of its block may jump here
	MENTION_THROW = 1 << 11, // a jump that no compiler folds: `throw`, or a panic
	MENTION_BREAK = 1 << 12, // a jump to the end of the nearest MENTION_BREAKABLE block
	MENTION_WRITE = 1 << 13, // an assignment
	// These have no name, and start the block that they describe. Any other may be a loop.
	MENTION_ARM = 1 << 14,       // of an `if`, a `match` or a `switch`
	MENTION_OTHERWISE = 1 << 15, // an arm after the first; one arm of such a row must be taken
	MENTION_COMPILED = 1 << 16,  // an arm of `if constexpr`; alone, a section under an #if
	MENTION_BREAKABLE = 1 << 17,
	MENTION_MARKS = MENTION_ARM | MENTION_OTHERWISE | MENTION_COMPILED | MENTION_BREAKABLE,
	// A call that passes on the caller's parameters, and has no template arguments.
	MENTION_FORWARDS = 1 << 18,
	MENTION_QUALIFIED = 1 << 19, // after `::`
	MENTION_OF_SELF = 1 << 20,   // after Rust's `Self::` or `self.`
	MENTION_INDEXED = 1 << 21,   // before `[`, which holds more than a literal
	MENTION_ADDRESSED = 1 << 22, // as in `&Class::name`, `(name)(...)` or `(type)name`
	MENTION_BOUND =
	        1 << 23, // a closure that is only called by its name, or the call of a local
	MENTION_CALLS_ENTRY = 1 << 24, // as in `table[i](...)`, or `table[i].field(...)`
	// Without a name: a macro pastes parameters into one word. Else as in `MACRO(a, b)(...)`.
	MENTION_JOINS = 1 << 25,
	MENTION_PASSES = 1 << 26, // a call in a macro that has a parameter for an argument
	// A call that stands for any number, as in the expansion of a pack or Rust's `$(...)*`.
	MENTION_REPEATED = 1 << 27,
	// A call with an argument that may be a constant on some path.
	MENTION_CHOOSES = 1 << 28,
	// Only the compiler uses it, as in `static_assert`, `decltype` or the value of an
	// enumerator.
	MENTION_UNEVALUATED = MENTION_TYPE | MENTION_ADDRESSED,
};

// A use of a name. They are in the order of evaluation, so a call follows its arguments. A name
// that is not called is left out where every path has met it already.
struct mention {
	uint32_t name;
	// The name before its `::`, or 0. Without flags: that of the static local table that it is
	// in.
	uint32_t scope;
	uint32_t line;
	uint32_t arguments; // of a call: how many of the rows before it are in its brackets
	uint32_t flags;
	union {
		uint16_t arity;  // of a call: its arguments plus 1, if they can be counted
		uint16_t column; // of a write: the one that compilers give its store
	};
	// A block is code that runs only under some condition. `depth` counts those around the
	// mention, and `kept` those of them that are also around the row before.
	uint8_t depth, kept;
};

// clang-format off
#define SOURCE_TABLES(X) \
	X(INDEX_SOURCES, sources, source, struct source_facts, 0, 0) \
	X(INDEX_INCLUDES, includes, include, struct include, 0, 0)
#define OUTLINE_TABLES(X) \
	X(INDEX_DEFINITIONS, definitions, definition, struct definition, 0, \
	  DELTA(definition, first_line) | DELTA(definition, last_line) | \
	  DELTA(definition, mentions.first)) \
	X(INDEX_MENTIONS, mentions, mention, struct mention, 0, DELTA(mention, line))
// clang-format on
