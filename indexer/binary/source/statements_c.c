// The statements of C and C++. Each function takes the first token of something and the end of the
// block around it, and returns the token after it.
#include "indexer/binary/source/c_parser.h"
#include "indexer/binary/source/shapes_c.h"

uint32_t c_read_block(struct c_parser *parser, uint32_t brace)
{
	uint32_t first = statement_count(parser->graph), end = parser->list[brace].partner;
	for (uint32_t at = brace + 1; at < end;)
		at = c_read_statement(parser, at, end);
	statement_close_block(parser->graph, end, first);
	return end + 1;
}

// The parentheses after a keyword, which may be missing where a macro supplies them.
static uint32_t read_condition(struct c_parser *parser, uint32_t keyword, uint32_t end,
                               unsigned flags)
{
	const struct token *list = parser->list;
	statement_begin(parser->graph, keyword, flags);
	uint32_t at = keyword + 1;
	while (at < end && (list[at].kind == TOKEN_NAME || list[at].keyword == KEY_OTHER) &&
	       !(list[at].flags & TOKEN_AFTER_UNEVEN))
		at++;
	if (at >= end || list[at].kind != '(')
		return at;
	for (uint32_t part = at + 1; part < list[at].partner; part++)
		part = c_read_expression(parser, part, list[at].partner);
	return list[at].partner + 1;
}

// Call after a statement whose first row is `head`, and which ends before `at`.
static void close_bare_scope(struct c_parser *parser, uint32_t at, uint32_t end, uint32_t head)
{
	if (at <= end && parser->list[at - 1].kind == ';')
		statement_close_scope(parser->graph, at - 1, head);
}

// A chain of `else if` can be long, so it is no recursion.
static uint32_t read_if(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct jumps done = { 0 };
	uint32_t head = statement_count(graph);
	bool may_declare = false;
	for (;;) {
		may_declare |= c_head_may_declare_object(graph->tokens, at);
		at = read_condition(parser, at, end, 0);
		struct jumps otherwise = jumps_copy_open(graph);
		at = c_read_statement(parser, at, end);
		jumps_add(graph, &done, jumps_take_open(graph));
		jumps_reopen(graph, otherwise);
		if (at >= end || parser->list[at].keyword != KEY_ELSE)
			break;
		bool is_cut_off = parser->list[at + 1].line != parser->list[at].line;
		statement_begin(graph, at,
		                STATEMENT_NO_PROOF | (is_cut_off ? STATEMENT_TRAILS : 0));
		if (parser->list[++at].keyword != KEY_IF) {
			at = c_read_statement(parser, at, end);
			break;
		}
	}
	jumps_reopen(graph, done);
	if (may_declare)
		close_bare_scope(parser, at, end, head);
	return at;
}

// Call at the end of the loop that starts at `head`. A macro in it may hold a `break`.
static void allow_hidden_break(struct statement_graph *graph, uint32_t head, bool has_macro)
{
	if (has_macro)
		VEC_PUSH(&graph->hidden, (struct edge){ head, statement_count(graph) });
}

static uint32_t read_loop_body(struct c_parser *parser, uint32_t at, uint32_t end,
                               struct jumps exits, uint32_t again)
{
	struct breakable loop = { .is_loop = true, .breaks = exits };
	breakable_enter(parser->graph, &loop);
	at = c_read_statement(parser, at, end);
	loop_leave(parser->graph, again);
	allow_hidden_break(parser->graph, again, loop.has_macro && !exits.first);
	return at;
}

static uint32_t read_while(struct c_parser *parser, uint32_t keyword, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	uint32_t head = statement_count(graph);
	uint32_t at = read_condition(parser, keyword, end, STATEMENT_LOOP);
	struct jumps exits = c_head_is_endless(graph->tokens, keyword) ? (struct jumps){ 0 }
	                                                               : jumps_copy_open(graph);
	return read_loop_body(parser, at, end, exits, head);
}

static uint32_t read_for(struct c_parser *parser, uint32_t keyword, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	uint32_t close = list[keyword + 1].kind == '(' ? list[keyword + 1].partner : keyword;
	uint32_t test = find_sign(list, keyword + 2, close, ';') + 1;
	uint32_t step = find_sign(list, test, close, ';') + 1;
	if (step > close) // over a range
		return read_while(parser, keyword, end);
	statement_begin(graph, keyword, STATEMENT_LOOP);
	c_read_expression(parser, keyword + 2, close);
	uint32_t again = statement_begin(graph, test, STATEMENT_LOOP);
	c_read_expression(parser, test, close);
	struct jumps exits = test + 1 == step ? (struct jumps){ 0 } : jumps_copy_open(graph);
	struct jumps body = jumps_take_open(graph);
	// llvm-cov counts the line that a step starts with the loop's head.
	bool starts_line = step < close && list[step].line != list[step - 1].line;
	uint32_t step_row = statement_begin_apart(graph, step + starts_line,
	                                          STATEMENT_LOOP | STATEMENT_NO_PROOF);
	c_read_expression(parser, step, close);
	jumps_land(graph, jumps_take_open(graph), again);
	jumps_reopen(graph, body);
	return read_loop_body(parser, close + 1, end, exits, step_row);
}

static uint32_t read_do(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	uint32_t head = statement_begin(graph, at, 0);
	struct breakable loop = { .is_loop = true };
	breakable_enter(graph, &loop);
	at = c_read_statement(parser, at + 1, end);
	graph->function.breakable = loop.outer;
	jumps_reopen(graph, loop.continues);
	if (at < end && parser->list[at].keyword == KEY_WHILE) {
		bool is_reached = graph->function.open.first;
		// A brace that only jumps pass does not make the line of the test run.
		if (parser->list[at - 1].kind == '}' &&
		    (statement_at(graph, graph->function.current)->flags & STATEMENT_PUNCTUATION))
			statement_flag(graph, STATEMENT_TRAILS);
		at = read_condition(parser, at, end, STATEMENT_LOOP);
		jumps_land(graph, jumps_copy_open(graph), head);
		// clang gives the end of a scope to the last bracket, which is then all that has
		// code.
		if (!is_reached)
			statement_close_scope(graph, at - 1, head);
		at += at < end && parser->list[at].kind == ';';
	}
	jumps_reopen(graph, loop.breaks);
	allow_hidden_break(graph, head, loop.has_macro);
	return at;
}

uint32_t c_read_handlers(struct c_parser *parser, uint32_t head, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	while (at < end && parser->list[at].keyword == KEY_CATCH) {
		struct jumps done = jumps_take_open(graph);
		// Any call of the block may lead here, so paths join.
		for (int way = 0; way < 2; way++)
			jumps_reopen(graph, jumps_from(graph, head));
		// Its test runs even if it passes the exception on.
		at = read_condition(parser, at, end, STATEMENT_PUNCTUATION | STATEMENT_NO_PROOF);
		at = c_read_statement(parser, at, end);
		jumps_reopen(graph, done);
	}
	return at;
}

static uint32_t read_try(struct c_parser *parser, uint32_t at, uint32_t end)
{
	uint32_t head = statement_begin(parser->graph, at, 0);
	return c_read_handlers(parser, head, c_read_statement(parser, at + 1, end), end);
}

static uint32_t read_switch(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	at = read_condition(parser, at, end, 0);
	struct breakable choice = { .head = graph->function.current, .depth = graph->depth };
	struct jumps unmatched = jumps_take_open(graph);
	size_t orphans = graph->orphans;
	// An #include or a macro can hold more cases.
	bool may_hide_cases = c_block_holds_directive(parser->list, at);
	breakable_enter(graph, &choice);
	at = c_read_statement(parser, at, end);
	graph->function.breakable = choice.outer;
	jumps_reopen(graph, choice.breaks);
	if (choice.has_default && !may_hide_cases && orphans == graph->orphans)
		jumps_land(graph, unmatched, NONE);
	else
		jumps_reopen(graph, unmatched);
	return at;
}

static uint64_t label_key(const struct c_parser *parser, uint32_t name)
{
	return map_key(parser->graph->function.entry, parser->list[name].hash);
}

static uint32_t read_label(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct breakable *choice = graph->function.breakable;
	while (choice && choice->is_loop)
		choice = choice->outer;
	bool is_case = choice && parser->list[at].keyword == KEY_CASE;
	uint32_t row = statement_count(graph);
	if (is_case) {
		jumps_reopen(graph, jumps_from(graph, choice->head));
		choice->has_default |= parser->list[at + 1].kind == ':';
	} else {
		map_put(&parser->labels, label_key(parser, at), row);
		if (choice && parser->list[at + 1].kind == '(') // as in `CASE(1):`
			jumps_reopen(graph, jumps_from(graph, choice->head));
		// A macro may hold a `goto`, or stand for `case`.
		VEC_PUSH(&graph->hidden, (struct edge){ graph->function.entry, row });
	}
	jumps_land(graph, jumps_take_open(graph), row);
	statement_begin_apart(graph, at, STATEMENT_IDLE);
	at = find_sign(parser->list, at, end, ':');
	return at + (at < end);
}

static uint32_t read_jump(struct c_parser *parser, uint32_t keyword, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	enum keyword kind = parser->list[keyword].keyword;
	bool is_idle = kind == KEY_GOTO || parser->list[keyword + 1].kind == ';';
	graph->function.last_jump = statement_begin(
	        graph, keyword,
	        is_idle && kind != KEY_THROW ? STATEMENT_IDLE | STATEMENT_LEAVES : 0);
	if (token_is(graph->tokens, &parser->list[keyword], "co_return"))
		statement_flag(graph, STATEMENT_SUSPENDS);
	uint32_t after = c_read_expression(parser, keyword + 1, end);
	after += after < end;
	// In one branch of an #if, it may not be there at all.
	bool is_optional = parser->list[after].flags & TOKEN_AFTER_DIRECTIVE;
	struct jumps jumps = is_optional ? jumps_copy_open(graph) : jumps_take_open(graph);
	struct breakable *target = graph->function.breakable;
	while (kind == KEY_CONTINUE && target && !target->is_loop)
		target = target->outer;
	if (kind == KEY_GOTO)
		VEC_PUSH(&parser->gotos,
		         (struct pending_goto){ label_key(parser, keyword + 1), jumps });
	else if (target && (kind == KEY_BREAK || kind == KEY_CONTINUE))
		jumps_add(graph, kind == KEY_BREAK ? &target->breaks : &target->continues, jumps);
	else
		jumps_exit(graph, jumps);
	return after;
}

static uint32_t read_control_macro(struct c_parser *parser, uint32_t at, uint32_t end)
{
	const struct token *list = parser->list;
	struct statement_graph *graph = parser->graph;
	uint32_t head = statement_begin(graph, at, STATEMENT_LOOP | STATEMENT_MAY_STOP);
	at = list[at + 1].kind == '(' ? list[at + 1].partner + 1 : at + 1;
	if (list[at].kind == '{')
		return read_loop_body(parser, at, end, jumps_copy_open(graph), head);
	struct jumps skips = jumps_copy_open(graph);
	at = c_read_statement(parser, at, end);
	jumps_reopen(graph, skips);
	return at;
}

// A statement of a switch that nothing leads to is a macro with a `case` in it. So then may others
// be.
static bool may_hide_case(struct statement_graph *graph, const struct token *token)
{
	struct breakable *choice = graph->function.breakable;
	if (!choice || choice->is_loop || token->kind != TOKEN_NAME)
		return false;
	if (!graph->function.open.first)
		choice->label = token;
	return choice->label && token[1].kind == '(' &&
	       (token->hash == choice->label->hash || (token->flags & TOKEN_UPPER_CASE));
}

static uint32_t read_expression_statement(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	bool is_macro =
	        (parser->list[at].flags & TOKEN_UPPER_CASE) && parser->list[at + 1].kind == '(';
	statement_begin(graph, at, is_macro ? STATEMENT_MACRO : 0);
	if (is_macro && graph->function.breakable)
		graph->function.breakable->has_macro = true;
	uint32_t stream = c_find_stream_macro_end(parser->list, at);
	if (!stream || stream >= end || c_is_of_googletest(graph->tokens, &parser->list[at]))
		return c_read_expression(parser, at, end) + 1;
	c_read_expression(parser, at, stream);
	statement_flag(graph, STATEMENT_MAY_STOP);
	struct jumps skips = jumps_copy_open(graph);
	statement_begin(graph, stream, STATEMENT_MAY_STOP);
	at = c_read_expression(parser, stream, end) + 1;
	jumps_reopen(graph, skips);
	return at;
}

// One that starts with no keyword of control, and so may be a macro.
static uint32_t read_plain_statement(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct breakable *choice = graph->function.breakable;
	bool hides_case = may_hide_case(graph, &parser->list[at]);
	graph->orphans += hides_case;
	if (hides_case)
		jumps_reopen(graph, jumps_from(graph, choice->head));
	else if (choice && !choice->is_loop && graph->depth == choice->depth + 2 &&
	         (parser->list[at].flags & TOKEN_UPPER_CASE))
		VEC_PUSH(&graph->hidden, (struct edge){ choice->head, statement_count(graph) });
	if (c_is_control_macro(parser->list, at))
		return read_control_macro(parser, at, end);
	at = read_expression_statement(parser, at, end);
	if (hides_case)
		jumps_add(graph, &choice->breaks, jumps_copy_open(graph));
	return at;
}

// Whether the token is the first of its line, and what follows `last` stands there too.
static bool leads_line(const struct token *token, const struct token *last)
{
	return token[-1].line != token->line && last[1].line == token->line;
}

// gcc marks the brace of a block that stands alone, and saves the stack pointer at one that has an
// array of variable length. Neither is code of the statement before, and nor is a line that starts
// with the brace.
static uint32_t read_inner_block(struct c_parser *parser, uint32_t brace)
{
	const struct token *token = &parser->list[brace];
	if (token[-1].kind == ';' || token[-1].kind == '}' || leads_line(token, token) ||
	    (token[-1].line != token->line && c_block_declares_variable_array(parser->list, brace)))
		statement_begin(parser->graph, brace, STATEMENT_PUNCTUATION | STATEMENT_IDLE);
	return c_read_block(parser, brace);
}

// That of a label or a statement, which starts at `at`. Returns its last token, or 0.
static uint32_t find_attribute(const struct token *list, uint32_t at)
{
	if (list[at].kind == '[' && list[at + 1].kind == '[')
		return list[at].partner;
	uint32_t last = list[at].keyword == KEY_ATTRIBUTE && list[at + 1].kind == '('
	                        ? list[at + 1].partner
	                        : 0;
	bool precedes_control = list[last + 1].kind == '{' || (list[last + 1].keyword >= KEY_IF &&
	                                                       list[last + 1].keyword <= KEY_THROW);
	return precedes_control ? last : 0;
}

static uint32_t read_unlabelled(struct c_parser *parser, uint32_t at, uint32_t end)
{
	const struct token *token = &parser->list[at];
	switch (token->keyword) {
	case KEY_IF:
		return read_if(parser, at, end);
	case KEY_WHILE:
		return read_while(parser, at, end);
	case KEY_FOR:
		return read_for(parser, at, end);
	case KEY_DO:
		return (token_is(parser->graph->tokens, token, "do") ? read_do : read_try)(parser,
		                                                                           at, end);
	case KEY_SWITCH:
		return read_switch(parser, at, end);
	case KEY_RETURN:
	case KEY_THROW:
	case KEY_BREAK:
	case KEY_CONTINUE:
	case KEY_GOTO:
		return read_jump(parser, at, end);
	case KEY_ELSE: // of an `if` that a macro or an #if hides
	case KEY_CATCH:
		jumps_reopen(parser->graph,
		             jumps_from(parser->graph, parser->graph->function.entry));
		return read_control_macro(parser, at, end);
	default:
		break;
	}
	if (token->kind == '{')
		return read_inner_block(parser, at);
	uint32_t attribute = find_attribute(parser->list, at);
	if (!attribute)
		return read_plain_statement(parser, at, end);
	if (leads_line(token, &parser->list[attribute]))
		statement_begin(parser->graph, at, STATEMENT_PUNCTUATION | STATEMENT_IDLE);
	return c_read_statement(parser, attribute + 1, end);
}

uint32_t c_read_statement(struct c_parser *parser, uint32_t at, uint32_t end)
{
	if (!statement_graph_descend(parser->graph))
		return end;
	while (at < end && c_is_label(parser->list, at))
		at = read_label(parser, at, end);
	if (at < end) {
		uint32_t first = at, head = statement_count(parser->graph);
		at = read_unlabelled(parser, at, end);
		if (parser->list[first].keyword != KEY_IF &&
		    c_head_may_declare_object(parser->graph->tokens, first))
			close_bare_scope(parser, at, end, head);
	}
	parser->graph->depth--;
	return LESSER(at, end);
}
