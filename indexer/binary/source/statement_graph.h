// Builds the graph of statements.h while a parser walks through a function. An edge is made before
// its target is known, and waits in a list until then.
#pragma once

#include "db/base/dominators.h"
#include "indexer/binary/source/statements.h"

// Edges that wait for the same target, linked through their `to`. A zeroed one is empty.
struct jumps {
	uint32_t first, last; // 1 more than the edge's row
};

// A loop, a switch or a labelled block.
struct breakable {
	struct breakable *outer;
	const struct token *label; // or NULL. Of a switch: the last macro that hid a `case`.
	bool is_loop;
	uint32_t head;  // of a switch
	unsigned depth; // of the parser, at a switch
	bool has_default, has_macro;
	struct jumps breaks, continues;
};

// What a nested function sets aside.
struct function_state {
	uint32_t entry;
	uint32_t current;  // the row that the last token belongs to
	struct jumps open; // lead to the next statement
	struct breakable *breakable;
	uint32_t last_jump; // the row of the last return, break or the like; 0 if there was none
	uint8_t conditions; // the #ifs around its head
};

struct statement_graph {
	const struct tokens *tokens;
	const struct token *list;
	struct statements *out;
	size_t first; // the row of `out` that is row 0 here
	struct function_state function;
	struct graph graph;
	VEC(struct edge) hidden; // edges that a macro may add: they only weaken the dominators
	size_t orphans;          // the statements so far that nothing seemed to lead to
	unsigned depth;          // of the parser's recursion
	uint8_t last_section;    // of the last outermost function
	bool too_deep;
};

// Starts a row at a token, and leads the open edges to it. Its own edge is then the open one.
uint32_t statement_begin(struct statement_graph *graph, uint32_t token, unsigned flags);

// The same for a row that only later edges lead to.
uint32_t statement_begin_apart(struct statement_graph *graph, uint32_t token, unsigned flags);

// Goes on with the statement that an operand with a row of its own has interrupted.
void statement_resume(struct statement_graph *graph, uint32_t token);

// Starts a row that takes no part in the flow.
void statement_echo(struct statement_graph *graph, uint32_t token, uint32_t row);

// Adds the closing brace of a block whose first row would be `first`.
void statement_close_block(struct statement_graph *graph, uint32_t token, uint32_t first);

// Adds the semicolon that ends a scope without braces, whose first row is `head`. g++ gives it the
// destructors of that scope.
void statement_close_scope(struct statement_graph *graph, uint32_t token, uint32_t head);

static inline struct statement *statement_at(struct statement_graph *graph, uint32_t row)
{
	return &graph->out->rows.items[graph->first + row];
}

static inline void statement_flag(struct statement_graph *graph, enum statement_flag flag)
{
	statement_at(graph, graph->function.current)->flags |= flag;
}

// Flags the present row if the macro or function that it calls is an assertion.
void statement_note_name(struct statement_graph *graph, const struct token *name);

// Whether the rest of the line, from a token on, is only punctuation such as `);`.
bool only_closes_line(const struct token *token);

static inline uint32_t statement_count(const struct statement_graph *graph)
{
	return (uint32_t)(graph->out->rows.count - graph->first);
}

struct jumps jumps_from(struct statement_graph *graph, uint32_t row);
struct jumps jumps_take_open(struct statement_graph *graph);
struct jumps jumps_copy_open(struct statement_graph *graph);
void jumps_add(struct statement_graph *graph, struct jumps *to, struct jumps more);
void jumps_reopen(struct statement_graph *graph, struct jumps jumps);
void jumps_land(struct statement_graph *graph, struct jumps jumps, uint32_t row);
void jumps_exit(struct statement_graph *graph, struct jumps jumps);

void breakable_enter(struct statement_graph *graph, struct breakable *breakable);

// Ends a loop's body: it and every `continue` lead to `again`, and every `break` is open.
void loop_leave(struct statement_graph *graph, uint32_t again);

// Starts a function's entry row, and returns what function_end() needs to go on with the outer one.
struct function_state function_begin(struct statement_graph *graph, uint32_t token);
void function_end(struct statement_graph *graph, struct function_state outer);

// Finishes the graph of an outermost function, whose last token is given.
void statement_graph_finish(struct statement_graph *graph, uint32_t last_token);

// Each level of recursion asks first, and lowers `depth` when it returns.
bool statement_graph_descend(struct statement_graph *graph);

void statements_read_c(struct statement_graph *graph);
void statements_read_rust(struct statement_graph *graph);
void statements_read_go(struct statement_graph *graph);
