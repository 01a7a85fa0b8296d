// The statements of Go. Its line tables have no columns, so a row never starts inside a line unless
// a whole statement does.
#include "db/base/map.h"
#include "indexer/binary/source/statement_graph.h"

struct parser {
	struct statement_graph *graph;
	const struct token *list;
	// Of the outermost function. Each `goto` waits until its end.
	struct map labels; // rows, by the entry of their function and their name
	VEC(struct pending_goto {
		uint64_t label;
		struct jumps jumps;
	}) gotos;
};

static uint32_t read_statement(struct parser *parser, uint32_t at, uint32_t end);

static void read_statements(struct parser *parser, uint32_t at, uint32_t end)
{
	if (!statement_graph_descend(parser->graph))
		return;
	while (at < end)
		at = parser->list[at].kind == ';' ? at + 1 : read_statement(parser, at, end);
	parser->graph->depth--;
}

// Goes on at `at` if no block is there.
static uint32_t read_block(struct parser *parser, uint32_t at, uint32_t end)
{
	if (at >= end || parser->list[at].kind != '{')
		return at;
	read_statements(parser, at + 1, parser->list[at].partner);
	return parser->list[at].partner + 1;
}

// The brace of the function whose `func` is at `at`, or 0 if that is only a type.
static uint32_t find_function_body(const struct token *list, uint32_t at, uint32_t end)
{
	for (at++; at < end && list[at].kind != ';' && list[at].kind != ',' &&
	           list[at].kind != '=' && !token_closes(&list[at]);
	     at = token_skip(list, at))
		if (list[at].kind == '{' && list[at - 1].keyword != KEY_CLASS)
			return at;
	return 0;
}

static uint32_t read_function(struct parser *parser, uint32_t head, uint32_t body)
{
	struct statement_graph *graph = parser->graph;
	struct function_state outer = function_begin(graph, head);
	uint32_t first = statement_count(graph), close = parser->list[body].partner;
	read_statements(parser, body + 1, close);
	statement_close_block(graph, close, first);
	function_end(graph, outer);
	return close + 1;
}

// `[]func(){...}` and `map[K]func(){...}` are literals of other types.
static uint32_t read_closure(struct parser *parser, uint32_t at, uint32_t end)
{
	uint32_t body =
	        parser->list[at - 1].kind == ']' ? 0 : find_function_body(parser->list, at, end);
	if (!body)
		return at + 1;
	uint32_t after = read_function(parser, at, body);
	statement_begin(parser->graph, after,
	                STATEMENT_NO_PROOF | STATEMENT_TRAILS | STATEMENT_MAY_STOP);
	return after;
}

// An operand of && or || that starts a line may be skipped. With `is_lazy`, so may any.
static void read_expression(struct parser *parser, uint32_t at, uint32_t end, bool is_lazy)
{
	struct statement_graph *graph = parser->graph;
	if (!statement_graph_descend(graph))
		return;
	const struct token *list = parser->list;
	struct jumps skips = { 0 };
	statement_flag(graph, STATEMENT_MAY_STOP); // nearly any operator can panic or wait
	for (uint32_t first = at; at < end;) {
		const struct token *token = &list[at];
		if (is_lazy && at > first && token[-1].line != token->line) {
			jumps_add(graph, &skips, jumps_copy_open(graph));
			statement_begin(graph, at, STATEMENT_COMPOUND | STATEMENT_MAY_STOP);
		}
		if (token->kind == TOKEN_AND || token->kind == TOKEN_OR) {
			statement_flag(graph, STATEMENT_COMPOUND);
			is_lazy = true;
		}
		if (token_opens(token))
			read_expression(parser, at + 1, token->partner, false);
		at = token->keyword == KEY_FUNCTION ? read_closure(parser, at, end)
		                                    : token_skip(list, at);
	}
	jumps_reopen(graph, skips);
	graph->depth--;
}

static uint32_t find_kind(const struct token *list, uint32_t at, uint32_t end, uint16_t kind)
{
	while (at < end && list[at].kind != kind)
		at = token_skip(list, at);
	return LESSER(at, end);
}

// Reads the head of the `if`, `for` or `switch` at `at`, and returns the brace of its block. That
// is the last before an `else` or an implied semicolon; the others belong to literals.
static uint32_t read_head(struct parser *parser, uint32_t at, uint32_t end)
{
	const struct token *list = parser->list;
	uint32_t body = find_kind(list, at, end, '{');
	for (uint32_t next = body;
	     next < end && list[next].keyword != KEY_ELSE && list[next].length;
	     next = token_skip(list, next))
		body = list[next].kind == '{' ? next : body;
	read_expression(parser, at + 1, body, false);
	return body;
}

static uint32_t read_if(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct jumps done = { 0 };
	statement_begin(graph, at, 0);
	for (;;) {
		at = read_head(parser, at, end);
		struct jumps otherwise = jumps_copy_open(graph);
		at = read_block(parser, at, end);
		jumps_add(graph, &done, jumps_take_open(graph));
		jumps_reopen(graph, otherwise);
		if (at >= end || parser->list[at].keyword != KEY_ELSE)
			break;
		if (parser->list[++at].keyword != KEY_IF) {
			at = read_block(parser, at, end);
			break;
		}
		statement_begin(graph, at - 2, 0); // the line starts with `} else`
	}
	jumps_reopen(graph, done);
	return at;
}

static const struct token *label_before(const struct token *keyword)
{
	return keyword[-1].kind == ':' && keyword[-2].kind == TOKEN_NAME ? keyword - 2 : NULL;
}

static uint32_t read_loop(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct breakable loop = { .is_loop = true, .label = label_before(&parser->list[at]) };
	uint32_t head = statement_begin(graph, at, STATEMENT_LOOP),
	         body = read_head(parser, at, end);
	if (body > at + 1)
		loop.breaks = jumps_copy_open(graph);
	breakable_enter(graph, &loop);
	uint32_t first = statement_count(graph);
	at = read_block(parser, body, end);
	// The body of a range over a function is a closure, and its brace has the code that
	// returns.
	if (at > body)
		statement_close_block(graph, at - 1, first);
	loop_leave(graph, head);
	return at;
}

static uint32_t find_case(const struct token *list, uint32_t at, uint32_t end)
{
	while (at < end && list[at].keyword != KEY_CASE)
		at = token_skip(list, at);
	return LESSER(at, end);
}

// The cases of `switch {` are tested in turn, like a row of `else if`. Others are in any order, and
// their line counts as run if their first statement does.
static void read_cases(struct parser *parser, uint32_t at, uint32_t end, bool are_tests,
                       struct jumps *done)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	struct jumps unmatched = jumps_take_open(graph), fallen = { 0 };
	bool has_default = false;
	for (uint32_t next; (at = find_case(list, at, end)) < end; at = next) {
		uint32_t colon = find_kind(list, at, end, ':');
		next = find_case(list, at + 1, end);
		bool is_default = colon == at + 1;
		has_default |= is_default;
		graph->function.open = unmatched;
		if (are_tests && !is_default) {
			statement_begin(graph, at, 0);
			read_expression(parser, at + 1, colon, true);
		} else {
			statement_echo(graph, at, statement_count(graph) + 1);
			statement_flag(graph, STATEMENT_COMPOUND);
		}
		unmatched = jumps_copy_open(graph);
		jumps_reopen(graph, fallen);
		fallen = (struct jumps){ 0 };
		if (colon + 1 >= next)
			statement_begin(graph, colon, STATEMENT_IDLE);
		read_statements(parser, colon + 1, next);
		bool falls = token_is(graph->tokens, &list[next - 2], "fallthrough");
		jumps_add(graph, falls ? &fallen : done, jumps_take_open(graph));
	}
	jumps_add(graph, done, fallen);
	if (has_default)
		jumps_land(graph, unmatched, NONE);
	else
		jumps_add(graph, done, unmatched);
}

static uint32_t read_switch(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	struct breakable choice = { .label = label_before(&list[at]) };
	bool is_select = token_is(graph->tokens, &list[at], "select");
	statement_begin(graph, at, 0);
	uint32_t body = read_head(parser, at, end);
	if (body >= end)
		return end;
	breakable_enter(graph, &choice);
	read_cases(parser, body + 1, list[body].partner,
	           !is_select && (body == at + 1 || list[body - 1].kind == ';'), &choice.breaks);
	graph->function.breakable = choice.outer;
	graph->function.open = choice.breaks;
	return list[body].partner + 1;
}

static uint64_t key_of_label(const struct parser *parser, const struct token *label)
{
	return map_key(parser->graph->function.entry, label->hash);
}

static void read_jump(struct parser *parser, const struct token *keyword)
{
	struct statement_graph *graph = parser->graph;
	struct jumps jumps = jumps_take_open(graph);
	const struct token *label = keyword[1].kind == TOKEN_NAME ? keyword + 1 : NULL;
	struct breakable *target = graph->function.breakable;
	while (target && (label ? !target->label || target->label->hash != label->hash
	                        : keyword->keyword == KEY_CONTINUE && !target->is_loop))
		target = target->outer;
	if (keyword->keyword == KEY_GOTO && label)
		VEC_PUSH(&parser->gotos,
		         (struct pending_goto){ key_of_label(parser, label), jumps });
	else if (target)
		jumps_add(graph,
		          keyword->keyword == KEY_BREAK ? &target->breaks : &target->continues,
		          jumps);
	else
		jumps_exit(graph, jumps);
}

static uint32_t read_statement(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *token = &parser->list[at];
	if (token->kind == '{')
		return read_block(parser, at, end);
	if (token->keyword == KEY_IF)
		return read_if(parser, at, end);
	if (token->keyword == KEY_FOR)
		return read_loop(parser, at, end);
	if (token->keyword == KEY_SWITCH)
		return read_switch(parser, at, end);
	if (token->kind == TOKEN_NAME && token[1].kind == ':') {
		if (!graph->function.open.first)
			statement_begin_apart(graph, at, STATEMENT_IDLE);
		else
			statement_begin(graph, at, STATEMENT_IDLE);
		map_put(&parser->labels, key_of_label(parser, token), graph->function.current);
		return at + 2;
	}
	uint32_t stop = find_kind(parser->list, at, end, ';');
	bool jumps = token->keyword >= KEY_BREAK && token->keyword <= KEY_GOTO;
	bool returns = token->keyword == KEY_RETURN;
	statement_begin(graph, at, jumps || (returns && stop == at + 1) ? STATEMENT_IDLE : 0);
	read_expression(parser, at, stop, false);
	if (jumps)
		read_jump(parser, token);
	else if (returns || (token_is(graph->tokens, token, "panic") && token[1].kind == '('))
		jumps_exit(graph, jumps_take_open(graph));
	return stop;
}

void statements_read_go(struct statement_graph *graph)
{
	const struct token *list = graph->list;
	struct parser parser = { graph, list };
	uint32_t end = (uint32_t)graph->tokens->code.count - 1;
	for (uint32_t at = 1; at < end; at = token_skip(list, at)) {
		bool starts = list[at].keyword == KEY_FUNCTION && list[at - 1].kind == ';';
		uint32_t body = starts ? find_function_body(list, at, end) : 0;
		if (!body)
			continue;
		at = read_function(&parser, at, body) - 1;
		VEC_EACH (jump, &parser.gotos)
			jumps_land(graph, jump->jumps, map_get(&parser.labels, jump->label));
		statement_graph_finish(graph, at);
		parser.gotos.count = 0;
		map_free(&parser.labels);
	}
	vec_free(&parser.gotos);
}
