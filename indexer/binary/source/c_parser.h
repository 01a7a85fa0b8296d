// What functions_c.c, statements_c.c and expressions_c.c share.
#pragma once

#include "db/base/map.h"
#include "indexer/binary/source/statement_graph.h"

struct c_parser {
	struct statement_graph *graph;
	const struct token *list;
	struct map labels; // of the outermost function, by its entry and their name
	VEC(struct pending_goto {
		uint64_t label;
		struct jumps jumps;
	}) gotos;
};

static inline uint32_t find_sign(const struct token *list, uint32_t at, uint32_t end, uint16_t sign)
{
	while (at < end && list[at].kind != sign)
		at = token_skip(list, at);
	return at;
}

// Returns the token after it. `end` is that of the block around it.
uint32_t c_read_statement(struct c_parser *parser, uint32_t at, uint32_t end);

// Returns the token after its closing brace.
uint32_t c_read_block(struct c_parser *parser, uint32_t brace);

// Reads the functions of a class inside a function.
void c_read_members(struct c_parser *parser, uint32_t brace);

// Reads each `catch` from `at` on, of a block that starts at the row `head`. Returns the token
// after them.
uint32_t c_read_handlers(struct c_parser *parser, uint32_t head, uint32_t at, uint32_t end);

// Reads on to a semicolon, which it leaves, or to `end`.
uint32_t c_read_expression(struct c_parser *parser, uint32_t at, uint32_t end);
