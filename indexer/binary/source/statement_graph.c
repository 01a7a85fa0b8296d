#include "indexer/binary/source/statement_graph.h"

#include "db/base/limits.h"
#include "db/base/map.h"

#include <strings.h>

static uint32_t add_row(struct statement_graph *graph, uint32_t token, unsigned flags)
{
	const struct token *at = &graph->list[token];
	uint16_t column = at[-1].line == at->line ? at->column : 0;
	flags |= at->conditions > graph->function.conditions ? STATEMENT_OPTIONAL : 0;
	VEC_PUSH(&graph->out->rows, (struct statement){ at->line, column, .flags = flags });
	return graph->function.current = statement_count(graph) - 1;
}

struct jumps jumps_from(struct statement_graph *graph, uint32_t row)
{
	VEC_PUSH(&graph->graph.edges, (struct edge){ row, 0 });
	uint32_t edge = (uint32_t)graph->graph.edges.count;
	return (struct jumps){ edge, edge };
}

static struct edge *edge_at(struct statement_graph *graph, uint32_t link)
{
	return &graph->graph.edges.items[link - 1];
}

struct jumps jumps_take_open(struct statement_graph *graph)
{
	struct jumps open = graph->function.open;
	graph->function.open = (struct jumps){ 0 };
	return open;
}

// Copies come back among the open jumps, so a long list is thinned, or it would double each time.
struct jumps jumps_copy_open(struct statement_graph *graph)
{
	enum { MOST_COPIED_BLINDLY = 16 };
	struct jumps copies = { 0 };
	SCOPED(map_free) struct map copied = { 0 };
	uint32_t count = 0;
	for (uint32_t link = graph->function.open.first; link; link = edge_at(graph, link)->to) {
		uint32_t from = edge_at(graph, link)->from;
		if (count++ < MOST_COPIED_BLINDLY || map_intern(&copied, from, link) == link)
			jumps_add(graph, &copies, jumps_from(graph, from));
	}
	return copies;
}

void jumps_add(struct statement_graph *graph, struct jumps *to, struct jumps more)
{
	if (!more.first)
		return;
	if (to->first)
		edge_at(graph, to->last)->to = more.first;
	else
		to->first = more.first;
	to->last = more.last;
}

void jumps_reopen(struct statement_graph *graph, struct jumps jumps)
{
	jumps_add(graph, &graph->function.open, jumps);
}

void jumps_land(struct statement_graph *graph, struct jumps jumps, uint32_t row)
{
	for (uint32_t link = jumps.first, next; link; link = next) {
		next = edge_at(graph, link)->to;
		edge_at(graph, link)->to = row;
	}
}

void jumps_exit(struct statement_graph *graph, struct jumps jumps)
{
	for (uint32_t link = jumps.first; link; link = edge_at(graph, link)->to)
		statement_at(graph, edge_at(graph, link)->from)->flags |= STATEMENT_EXITS;
	jumps_land(graph, jumps, NONE);
}

uint32_t statement_begin_apart(struct statement_graph *graph, uint32_t token, unsigned flags)
{
	uint32_t row = add_row(graph, token, flags);
	graph->function.open = jumps_from(graph, row);
	return row;
}

uint32_t statement_begin(struct statement_graph *graph, uint32_t token, unsigned flags)
{
	// What seems out of reach has a label that a macro hides, or follows a jump that an #if
	// drops.
	graph->orphans += !graph->function.open.first;
	struct jumps open = graph->function.open.first ? graph->function.open
	                                               : jumps_from(graph, graph->function.entry);
	jumps_land(graph, open, statement_count(graph));
	return statement_begin_apart(graph, token, flags);
}

void statement_resume(struct statement_graph *graph, uint32_t token)
{
	bool trails = graph->list[token].line == graph->list[token - 1].line;
	statement_begin(graph, token,
	                STATEMENT_RESUMES | STATEMENT_COMPOUND | STATEMENT_NO_PROOF |
	                        (trails ? STATEMENT_TRAILS : 0));
}

void statement_echo(struct statement_graph *graph, uint32_t token, uint32_t row)
{
	uint32_t echo = add_row(graph, token, STATEMENT_ECHO);
	statement_at(graph, echo)->dominator = (int32_t)(row - echo);
}

// The code of a brace is also that of the jumps out of its block, and in Rust of any way out.
void statement_close_block(struct statement_graph *graph, uint32_t token, uint32_t first)
{
	bool is_reached = graph->function.open.first || first == statement_count(graph);
	if (is_reached)
		statement_begin(graph, token, STATEMENT_NO_PROOF);
	else
		statement_echo(graph, token, first);
	if (!is_reached || graph->function.last_jump >= first ||
	    graph->tokens->language == LANGUAGE_RUST)
		statement_flag(graph, STATEMENT_PUNCTUATION);
	if (graph->tokens->language == LANGUAGE_RUST)
		statement_flag(graph, STATEMENT_TRAILS);
}

void statement_close_scope(struct statement_graph *graph, uint32_t token, uint32_t head)
{
	// An endless loop's hidden way out is meant for the next statement.
	for (size_t i = graph->hidden.count;
	     i && graph->hidden.items[i - 1].to == statement_count(graph); i--)
		graph->hidden.items[i - 1].to++;
	statement_echo(graph, token, head);
	statement_flag(graph, STATEMENT_PUNCTUATION | STATEMENT_TRAILS);
}

void statement_note_name(struct statement_graph *graph, const struct token *name)
{
	static const char *const words[] = { "assert", "check", "expect", "unwrap", "verify" };
	const char *text = graph->tokens->text + name->offset;
	// A function such as check_header() is not told from any other by its name.
	bool is_macro = (name->flags & TOKEN_UPPER_CASE) || name[1].kind == '!';
	if (name[1].kind == '!')
		statement_flag(graph, STATEMENT_MACRO);
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		size_t length = strlen(words[i]);
		for (size_t at = 0;
		     at + length <= name->length && (is_macro || length == name->length); at++)
			if ((text[at] | 0x20) == *words[i] &&
			    !strncasecmp(text + at, words[i], length))
				statement_flag(graph, STATEMENT_ASSERTS);
	}
}

bool only_closes_line(const struct token *token)
{
	uint32_t line = token->line;
	while (token->line == line && (token_closes(token) || token->kind == ';' ||
	                               token->kind == ',' || token->kind == '?'))
		token++;
	return token->line != line || !token->length;
}

void breakable_enter(struct statement_graph *graph, struct breakable *breakable)
{
	breakable->outer = graph->function.breakable;
	graph->function.breakable = breakable;
}

void loop_leave(struct statement_graph *graph, uint32_t again)
{
	struct breakable *loop = graph->function.breakable;
	jumps_reopen(graph, loop->continues);
	jumps_land(graph, jumps_take_open(graph), again);
	graph->function.open = loop->breaks;
	graph->function.breakable = loop->outer;
}

struct function_state function_begin(struct statement_graph *graph, uint32_t token)
{
	struct function_state outer = graph->function;
	graph->function = (struct function_state){ .entry = statement_count(graph),
		                                   .conditions = graph->list[token].conditions };
	statement_begin_apart(graph, token, STATEMENT_ENTRY);
	if (graph->function.conditions > outer.conditions)
		statement_flag(graph, STATEMENT_OPTIONAL);
	if (graph->function.entry)
		return outer;
	if (graph->last_section && graph->last_section == graph->list[token].section)
		statement_flag(graph, STATEMENT_SAME_SECTION);
	graph->last_section = graph->list[token].section;
	return outer;
}

void function_end(struct statement_graph *graph, struct function_state outer)
{
	jumps_exit(graph, graph->function.open);
	graph->function = outer;
}

bool statement_graph_descend(struct statement_graph *graph)
{
	graph->too_deep |= graph->depth >= LIMIT_SOURCE_NESTING;
	graph->depth += !graph->too_deep;
	return !graph->too_deep;
}

static void drop_exits(struct graph *flow)
{
	size_t kept = 0;
	VEC_EACH (edge, &flow->edges)
		if (edge->to != NONE)
			flow->edges.items[kept++] = *edge;
	flow->edges.count = kept;
}

// A counting sort of the edges, by the row that they leave.
static void store_successors(struct statement_graph *graph)
{
	struct graph *flow = &graph->graph;
	__auto_type successors = &graph->out->successors;
	VEC_EACH (edge, &flow->edges)
		statement_at(graph, edge->from)->successors++;
	VEC_RESERVE(successors, flow->edges.count);
	vec_u32 *next = &flow->scratch;
	next->count = 0;
	for (uint32_t row = 0; row < statement_count(graph); row++) {
		VEC_PUSH(next, (uint32_t)successors->count);
		successors->count += statement_at(graph, row)->successors;
	}
	VEC_EACH (edge, &flow->edges)
		successors->items[next->items[edge->from]++] = (int32_t)(edge->to - edge->from);
	next->count = 0;
}

static void store_dominators(struct statement_graph *graph)
{
	struct graph *flow = &graph->graph;
	uint32_t root = statement_count(graph);
	for (uint32_t row = 0; row < root; row++)
		if (statement_at(graph, row)->flags & STATEMENT_ENTRY)
			VEC_PUSH(&flow->edges, (struct edge){ root, row });
	VEC_APPEND(&flow->edges, graph->hidden.items, graph->hidden.count);
	flow->node_count = root + 1;
	graph_find_dominators(flow, root);
	for (uint32_t row = 0; row < root; row++)
		if (flow->dominators.items[row] < root)
			statement_at(graph, row)->dominator =
			        (int32_t)(flow->dominators.items[row] - row);
}

void statement_graph_finish(struct statement_graph *graph, uint32_t last_token)
{
	if (graph->too_deep) {
		graph->out->rows.count = graph->first;
	} else {
		drop_exits(&graph->graph);
		store_successors(graph);
		store_dominators(graph);
		const struct token *last = &graph->list[last_token];
		// Compilers put some of a function's last code one column past its brace.
		uint32_t column = last[1].line == last->line ? last[1].column : UINT16_MAX;
		VEC_PUSH(&graph->out->rows, (struct statement){ last->line, (uint16_t)column,
		                                                .flags = STATEMENT_OUTSIDE });
	}
	graph->first = graph->out->rows.count;
	graph->graph.edges.count = graph->hidden.count = 0;
	graph->too_deep = false;
	graph->depth = 0;
}

void statements_read(const struct tokens *tokens, struct statements *statements)
{
	struct statement_graph graph = { tokens, tokens->code.items, statements };
	graph.function.conditions = tokens->is_guarded;
	if (tokens->language == LANGUAGE_C && !tokens->unbalanced)
		statements_read_c(&graph);
	else if (tokens->language == LANGUAGE_RUST && !tokens->unbalanced)
		statements_read_rust(&graph);
	else if (tokens->language == LANGUAGE_GO && !tokens->unbalanced)
		statements_read_go(&graph);
	graph_free(&graph.graph);
	vec_free(&graph.hidden);
}

void statements_free(struct statements *statements)
{
	vec_free(&statements->rows);
	vec_free(&statements->successors);
}
