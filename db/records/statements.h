// The control flow of the source, statement by statement, and the lines that it asks coverage
// tools to leave out. Lines that the optimiser moved, merged or deleted are judged by it.
#pragma once

#include "db/base/search.h"
#include "db/records/binary.h"

enum statement_flag {
	// Not a statement: no function's flow is known from here to the next row. The rows between
	// two of these make one graph, of a function and those that are nested in it.
	STATEMENT_OUTSIDE = 1 << 0,
	STATEMENT_ENTRY = 1 << 1,    // a function's head
	STATEMENT_EXITS = 1 << 2,    // control may leave the function from here
	STATEMENT_LOOP = 1 << 3,     // part of a loop's head
	STATEMENT_MAY_STOP = 1 << 4, // it calls something, or is a macro: control may not come back
	// Its code proves nothing. That of a closing brace is also that of jumps past it, and the
	// step of a loop may be done ahead.
	STATEMENT_NO_PROOF = 1 << 5,
	// It has no place in the flow, and ran if the row of `dominator` did: a brace that follows
	// a jump, or the pattern of a match arm, whose code runs whichever arm is taken.
	STATEMENT_ECHO = 1 << 6,
	STATEMENT_PUNCTUATION = 1 << 7, // its code is that of other statements: it makes no line
	// It has &&, || or ?:, so several jumps may lead on from it. Or it is a pattern with a
	// guard.
	STATEMENT_COMPOUND = 1 << 8,
	// It ends what earlier lines began, so that it ran does not make its line run: the rest of
	// a statement after a lambda, or a brace in Rust.
	STATEMENT_TRAILS = 1 << 9,
	STATEMENT_IDLE = 1 << 10,    // it only passes control on, as a label or a `break` does
	STATEMENT_ASSERTS = 1 << 11, // by its name, it tests something and stops only if that fails
	// What follows an operand that may be skipped. Its code is that of its dominator's
	// statement.
	STATEMENT_RESUMES = 1 << 12,
	// Some builds leave it out: it is under an #if in its function, or heads a function that is
	// under one. In Rust, it is for another target, or in a macro.
	STATEMENT_OPTIONAL = 1 << 13,
	STATEMENT_ALTERNATIVES = 1 << 14, // a pattern that has a `|` at the end or start of a line
	STATEMENT_SUSPENDS = 1 << 15,     // it surely comes to co_await, co_yield or co_return
	STATEMENT_MACRO = 1 << 16,        // it is spelled as the use of one
	STATEMENT_MAY_JUMP = 1 << 17,     // by a macro, in a way that has no edge
	STATEMENT_LEAVES = 1 << 18, // a `break`, `continue`, `goto` or bare `return` of C or C++
	// The head of an outermost function, in the same branch of an #if as the one before.
	STATEMENT_SAME_SECTION = 1 << 19,
};

// A statement, or a part of one that may run without the rest. It holds until the next row. Other
// rows are named by their distance from this one.
struct statement {
	uint32_t line;
	uint16_t column; // 0 if it starts its line
	// How many lines its text takes, from its own on. 0 if that does nothing at run time.
	uint16_t active_lines;
	uint32_t flags;
	int32_t dominator;   // the nearest row that runs before it on every path; 0 if none
	uint32_t successors; // how many rows of `successors` are its own; they follow in order
};

// Which of a file's statements holds the start of the line; NONE if all come later.
static inline uint32_t first_row_on(const struct statement *rows, uint32_t count, uint32_t line)
{
	uint32_t row = rows_below(rows, count, sizeof *rows, line);
	return row - (row == count || rows[row].line != line || rows[row].column);
}

// A row of `markers` is where gcc says that a statement begins. Several may share an address, and
// unlike instructions, they stay on their side of a branch.

// clang-format off
#define STATEMENT_TABLES(X) \
	X(INDEX_STATEMENTS, statements, statement, struct statement, 0, DELTA(statement, line)) \
	X(INDEX_SUCCESSORS, successors, successor, int32_t, 0, 0) \
	X(INDEX_EXCLUSIONS, exclusions, exclusion, struct span, 0, 0) /* lines, ascending */ \
	X(INDEX_MARKERS, markers, marker, struct line, 4, DELTA(line, offset))
// clang-format on
