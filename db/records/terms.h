// What the source of C, C++ and Rust says about types: enough to tell which of several namesakes a
// call means. Each file is read alone, so a name is looked up only when a query asks.
#pragma once

#include "db/records/table.h"

enum term_kind {
	// A type, or a value of that type.
	TERM_TYPE,      // `name`, qualified by `scope` or imported from it
	TERM_SELF,      // that of which the function is a member: `name`, or 0 in a trait
	TERM_PARAMETER, // a generic parameter, at position `least`
	TERM_HOLDER,    // a pointer of C's or a standard container, which holds `operand`
	TERM_BOX,       // a smart pointer of Rust's, which has the methods of `operand` too
	TERM_ELEMENT,   // what `operand` holds
	TERM_MEMBER,    // the field, variant or inner type `name` of `operand`
	// Calls of `name`, which stand for their results too.
	TERM_CALL, // `scope` is the module that Rust imports it from, or the C++ class around it
	TERM_METHOD_CALL,    // on the value `operand`
	TERM_QUALIFIED_CALL, // through the type, namespace or module `operand`
	TERM_CONSTRUCTION,   // of the type `operand`
	// Declarations.
	TERM_SIGNATURE, // of a member of `scope` that returns `operand`; the last of its function
	TERM_DECLARES,  // `name`, in the type `scope` or in none, is or has the type `operand`
};

enum term_flag {
	TERM_LIBRARY = 1 << 0,  // a built-in type, or a name from the standard library
	TERM_OF_OWNER = 1 << 1, // a parameter of the type, and not of the function
	// A call that may not have been compiled: it is under an #if, in a macro's arguments, or
	// behind a test of constants.
	TERM_UNSURE = 1 << 2,
	TERM_INDIRECT = 1 << 3, // a call of a local variable
	TERM_VIRTUAL = 1 << 4,
	TERM_IN_TRAIT = 1 << 5,   // a signature in a trait, which other types inherit
	TERM_FOR_TRAIT = 1 << 6,  // a signature in `impl Trait for Type`
	TERM_IN_DERIVED = 1 << 7, // a signature in a C++ class that has bases
};

enum { TERM_ANY_NUMBER = UINT8_MAX };

// Names are hashed as in struct definition.
struct term {
	uint32_t name, scope;
	uint32_t line;    // of a call; 0 for one that belongs to the function around a closure
	uint32_t operand; // how many rows before it; 0 if it is not known
	uint8_t kind;     // enum term_kind
	uint8_t flags;
	uint8_t least, most; // the arguments that a call gives, or that a function takes
};

// clang-format off
#define TERM_TABLES(X) \
	X(INDEX_TERM_SPANS, term_spans, terms_of, struct span, 0, 1) /* for each definition */ \
	X(INDEX_TERMS, terms, term, struct term, 0, 0)
// clang-format on
