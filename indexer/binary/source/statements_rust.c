// The statements of Rust, where control flow may stand anywhere in an expression. Each function
// takes the first token of something and the end of the group around it, and returns the token
// after it.
#include "db/base/text.h"
#include "indexer/binary/source/rust_conditions.h"
#include "indexer/binary/source/statement_graph.h"

struct parser {
	struct statement_graph *graph;
	const struct token *list;
	const struct token *first; // of the expression that began last
	bool flow_split;           // control has parted or met since the last row began
};

// Besides at a comma, a semicolon and an arrow, where an expression ends.
enum context { IN_GROUP, IN_CONDITION, IN_STATEMENT };

static uint32_t read_expression(struct parser *parser, uint32_t at, uint32_t end,
                                enum context context);

static uint32_t begin_row(struct parser *parser, uint32_t at, unsigned flags)
{
	parser->flow_split = false;
	return statement_begin(parser->graph, at, flags);
}

static bool opens_macro_arguments(const struct token *bracket)
{
	return bracket[-1].kind == '!' && bracket[-2].kind == TOKEN_NAME;
}

// The block of an `if` or a loop can only follow a whole expression.
static bool follows_expression(const struct parser *parser, const struct token *brace)
{
	const struct token *last = brace - 1;
	return last->keyword != KEY_IF && last->keyword != KEY_WHILE &&
	       last->keyword != KEY_MATCH && !token_awaits_block(parser->graph->tokens, last);
}

static bool ends_expression(const struct parser *parser, const struct token *token,
                            enum context context)
{
	if (token->kind == '{')
		return context == IN_CONDITION && follows_expression(parser, token);
	return token->kind == ';' || token->kind == ',' || token->kind == TOKEN_FAT_ARROW;
}

static uint32_t count_sure_arguments(const struct parser *parser, uint32_t opener)
{
	const struct token *bracket = &parser->list[opener];
	return opens_macro_arguments(bracket)
	               ? rust_macro_sure_arguments(parser->graph->tokens, bracket - 2)
	               : NONE;
}

// A macro may skip such an argument, whether it takes the others or not. Returns the token after.
static uint32_t read_optional_argument(struct parser *parser, uint32_t at, uint32_t end,
                                       enum context context, struct jumps *taken)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	if (parser->flow_split)
		begin_row(parser, at, STATEMENT_NO_PROOF | STATEMENT_TRAILS);
	uint32_t rows = statement_count(graph);
	struct jumps skips = jumps_copy_open(graph);
	parser->flow_split = !token_opens(&list[at - 1]) && list[at - 1].line != list[at].line;
	// The macro's own syntax may go on after a block, and choose between it and the rest.
	at = read_expression(parser, at, end, list[at].kind == '{' ? IN_STATEMENT : context);
	if (statement_count(graph) == rows && !parser->flow_split) {
		jumps_land(graph, skips, NONE);
		return at;
	}
	jumps_add(graph, taken, jumps_take_open(graph));
	jumps_reopen(graph, skips);
	parser->flow_split = false;
	return at;
}

static bool has_cfg(const struct parser *parser, uint32_t at)
{
	const struct token *list = parser->list;
	for (; list[at].kind == '#' && list[at + 1].kind == '['; at = list[at + 1].partner + 1)
		if (token_is(parser->graph->tokens, &list[at + 2], "cfg"))
			return true;
	return false;
}

static uint32_t read_optional_statement(struct parser *parser, uint32_t at, uint32_t end)
{
	struct jumps skips = jumps_copy_open(parser->graph);
	at = read_expression(parser, at, end, IN_STATEMENT);
	jumps_reopen(parser->graph, skips);
	return at;
}

static uint32_t read_list(struct parser *parser, uint32_t opener)
{
	const struct token *list = parser->list;
	uint32_t end = list[opener].partner, sure = count_sure_arguments(parser, opener),
	         commas = 0;
	bool is_block = list[opener].kind == '{';
	enum context context = is_block ? IN_STATEMENT : IN_GROUP;
	struct jumps taken = { 0 };
	for (uint32_t at = opener + 1, after; at < end; at = GREATER(after, at + 1)) {
		commas += list[at - 1].kind == ',';
		if (commas >= sure && !ends_expression(parser, &list[at], context)) {
			uint32_t first = statement_count(parser->graph);
			after = read_optional_argument(parser, at, end, context, &taken);
			// The message of an assertion is no statement that a test should reach.
			if (sure && statement_count(parser->graph) > first)
				statement_flag(parser->graph, STATEMENT_IDLE);
			continue;
		}
		parser->flow_split |= is_block && commas < sure && list[at - 1].kind != ',';
		after = is_block && has_cfg(parser, at) ? read_optional_statement(parser, at, end)
		                                        : read_expression(parser, at, end, context);
	}
	parser->flow_split |= taken.first != 0;
	jumps_reopen(parser->graph, taken);
	return end + 1;
}

// Goes on at `at` if no block is there, as in a macro's pattern.
static uint32_t read_block(struct parser *parser, uint32_t at, uint32_t end)
{
	if (at >= end || parser->list[at].kind != '{')
		return at;
	uint32_t first = statement_count(parser->graph), after = read_list(parser, at);
	statement_close_block(parser->graph, after - 1, first);
	parser->flow_split = true;
	return after;
}

static uint32_t read_if(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	struct jumps done = { 0 };
	for (;;) {
		at = read_expression(parser, at + 1, end, IN_CONDITION);
		struct jumps otherwise = jumps_copy_open(graph);
		at = read_block(parser, at, end);
		jumps_add(graph, &done, jumps_take_open(graph));
		jumps_reopen(graph, otherwise);
		if (at >= end || parser->list[at].keyword != KEY_ELSE)
			break;
		begin_row(parser, at, STATEMENT_NO_PROOF);
		if (parser->list[++at].keyword != KEY_IF) {
			at = read_block(parser, at, end);
			break;
		}
		begin_row(parser, at, 0);
	}
	jumps_reopen(graph, done);
	return at;
}

static uint32_t read_loop(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *keyword = &parser->list[at];
	struct breakable loop = { .is_loop = true,
		                  .label = keyword[-1].kind == ':' ? keyword - 2 : NULL };
	uint32_t head = begin_row(parser, at++, STATEMENT_LOOP);
	while (keyword->keyword == KEY_FOR && at < end && parser->list[at].kind != ';' &&
	       !token_is(graph->tokens, &parser->list[at], "in"))
		at = token_skip(parser->list, at);
	if (keyword->keyword != KEY_DO) {
		at = read_expression(parser, at, end, IN_CONDITION);
		loop.breaks = jumps_copy_open(graph);
	}
	breakable_enter(graph, &loop);
	at = read_block(parser, at, end);
	loop_leave(graph, head);
	return at;
}

// A string or a range is compared in its turn. Other patterns are all one jump on a discriminant.
static bool is_compared(const struct parser *parser, const struct token *token)
{
	const char *text = parser->graph->tokens->text + token->offset;
	return token->kind == TOKEN_LITERAL ? *text == '"' : starts_with(text, "..=");
}

static bool is_unit(const struct token *token)
{
	return token->kind == '(' && token[1].kind == ')';
}

// How control comes to the next arm of a match.
struct choice {
	uint32_t last_test;
	struct jumps refused; // by a guard
};

static uint32_t read_arm(struct parser *parser, uint32_t at, uint32_t end, struct choice *choice)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	// Several tests may lead to an arm that takes the rest, or has alternatives.
	bool joins = list[at + 1].kind == TOKEN_FAT_ARROW, compares = false, calls = false;
	bool is_spread = false;
	uint32_t pattern = at;
	for (; at < end && list[at].kind != TOKEN_FAT_ARROW && list[at].keyword != KEY_IF;
	     at = token_skip(list, at)) {
		joins |= list[at].kind == '|';
		is_spread |= list[at].kind == '|' && at > pattern &&
		             list[at - 1].line != list[at + 1].line;
		compares |= is_compared(parser, &list[at]);
	}
	uint32_t guard = at;
	for (; at < end && list[at].kind != TOKEN_FAT_ARROW; at = token_skip(list, at))
		calls |= list[at].kind == '(';
	jumps_reopen(graph, jumps_from(graph, choice->last_test));
	jumps_reopen(graph, choice->refused);
	choice->refused = (struct jumps){ 0 };
	if (compares)
		choice->last_test = begin_row(parser, pattern, 0);
	else
		statement_echo(graph, pattern, statement_count(graph) + 1);
	if (is_spread)
		statement_flag(graph, STATEMENT_ALTERNATIVES);
	if (joins)
		jumps_reopen(graph, jumps_copy_open(graph));
	// A guard that calls nothing is one more test of the pattern.
	if (guard < at && !calls)
		statement_flag(graph, STATEMENT_COMPOUND);
	if (calls) {
		begin_row(parser, guard, 0);
		at = read_expression(parser, guard + 1, end, IN_GROUP);
		choice->refused = jumps_copy_open(graph);
	}
	bool is_idle = at < end && (list[at + 1].kind == '{' || is_unit(&list[at + 1]));
	begin_row(parser, at, is_idle ? STATEMENT_IDLE : 0);
	at = read_expression(parser, at + 1, end, IN_STATEMENT);
	return at + (at < end && list[at].kind == ',');
}

static uint32_t read_match(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	at = read_expression(parser, at + 1, end, IN_CONDITION);
	if (at >= end || parser->list[at].kind != '{')
		return at;
	uint32_t head = parser->flow_split ? begin_row(parser, at, 0) : graph->function.current;
	uint32_t close = parser->list[at].partner;
	struct jumps done = { 0 };
	jumps_land(graph, jumps_take_open(graph), NONE);
	struct choice choice = { head };
	for (at++; at < close;) {
		at = read_arm(parser, at, close, &choice);
		jumps_add(graph, &done, jumps_take_open(graph));
	}
	jumps_land(graph, choice.refused, NONE);
	jumps_reopen(graph, done);
	statement_close_block(graph, close, head);
	parser->flow_split = true;
	return close + 1;
}

static bool is_label(const struct parser *parser, const struct token *token)
{
	const char *text = parser->graph->tokens->text + token->offset;
	return token->kind == TOKEN_LITERAL && *text == '\'' && text[token->length - 1] != '\'';
}

static uint32_t read_labelled_block(struct parser *parser, uint32_t label, uint32_t end)
{
	struct breakable block = { .label = &parser->list[label] };
	breakable_enter(parser->graph, &block);
	uint32_t after = read_block(parser, label + 2, end);
	parser->graph->function.breakable = block.outer;
	jumps_reopen(parser->graph, block.breaks);
	return after;
}

// The compiler refuses a jump without a label that would leave a labelled block.
static struct breakable *find_loop(const struct parser *parser, const struct token *label)
{
	const char *text = parser->graph->tokens->text;
	struct breakable *loop = parser->graph->function.breakable;
	while (loop && is_label(parser, label) &&
	       !(loop->label && loop->label->length == label->length &&
	         !memcmp(text + loop->label->offset, text + label->offset, label->length)))
		loop = loop->outer;
	return loop;
}

static uint32_t read_jump(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *keyword = &parser->list[at];
	struct breakable *loop = find_loop(parser, keyword + 1);
	at = read_expression(parser, at + 1, end, IN_GROUP);
	if (keyword->keyword == KEY_RETURN)
		jumps_exit(graph, jumps_take_open(graph));
	else if (loop)
		jumps_add(graph, keyword->keyword == KEY_BREAK ? &loop->breaks : &loop->continues,
		          jumps_take_open(graph));
	else // out of a loop that a macro writes
		jumps_exit(graph, jumps_copy_open(graph));
	parser->flow_split = true;
	return at;
}

static uint32_t find_body(const struct token *list, uint32_t at, uint32_t end)
{
	while (at < end && list[at].kind != ';' &&
	       (list[at].kind != '{' || token_opens_generic_argument(list, at)))
		at = token_skip(list, at);
	return at;
}

// `head` is its `fn`, or a qualifier before that.
static bool is_async_function(const struct parser *parser, uint32_t head)
{
	const struct token *word = &parser->list[head];
	while (word->keyword && word->keyword != KEY_FUNCTION)
		word++;
	return word->keyword == KEY_FUNCTION &&
	       token_is(parser->graph->tokens, word - 1 - (word[-1].keyword == KEY_UNSAFE),
	                "async");
}

// A function, a closure or an async block.
static uint32_t read_function(struct parser *parser, uint32_t head, uint32_t body, uint32_t end)
{
	struct function_state outer = function_begin(parser->graph, head);
	// The call only makes a future, which may never be polled.
	if (is_async_function(parser, head))
		statement_flag(parser->graph, STATEMENT_EXITS);
	parser->flow_split = false;
	uint32_t after = parser->list[body].kind == '{'
	                         ? read_block(parser, body, end)
	                         : read_expression(parser, body, end, IN_GROUP);
	function_end(parser->graph, outer);
	parser->flow_split = true;
	return after;
}

static bool follows_operand(const struct parser *parser, const struct token *token)
{
	const struct token *last = token - 1;
	if (token == parser->first || token_is(parser->graph->tokens, last, "async"))
		return false;
	return last->kind == TOKEN_NAME || last->kind == TOKEN_LITERAL || last->kind == '?' ||
	       last->kind == '>' || token_closes(last) || last->keyword == KEY_OTHER ||
	       last->keyword == KEY_AWAIT;
}

static bool starts_closure(const struct parser *parser, const struct token *token)
{
	return (token->kind == '|' || token->kind == TOKEN_OR) && !follows_operand(parser, token);
}

static uint32_t read_closure(struct parser *parser, uint32_t bar, uint32_t end)
{
	const struct token *list = parser->list;
	uint32_t body = bar + 1;
	if (list[bar].kind == '|') {
		while (body < end && list[body].kind != '|')
			body = token_skip(list, body);
		body++;
	}
	if (body < end && list[body].kind == TOKEN_ARROW)
		body = find_body(list, body, end);
	return body < end ? read_function(parser, bar, body, end) : end;
}

static bool is_panic(const struct parser *parser, const struct token *token)
{
	static const char *const names[] = { "panic", "unreachable", "unimplemented", "todo" };
	for (size_t i = 0; token[1].kind == '!' && token_opens(token + 2) && i < COUNT_OF(names);
	     i++)
		if (token_is(parser->graph->tokens, token, names[i]))
			return true;
	return false;
}

// A pattern may hold braces and bars that are no blocks and no closures.
static uint32_t skip_pattern(const struct token *list, uint32_t at, uint32_t end)
{
	while (at < end && list[at].kind != '=' && list[at].kind != ';')
		at = token_skip(list, at);
	return at;
}

// Their commas end no expression.
static uint32_t skip_generic_arguments(const struct token *list, uint32_t at, uint32_t end)
{
	for (uint32_t depth = 0; at < end && list[at].kind != ';'; at = token_skip(list, at)) {
		depth += list[at].kind == '<';
		if (list[at].kind == '>' && !--depth)
			return at + 1;
	}
	return at;
}

static uint32_t read_optional_block(struct parser *parser, uint32_t at, uint32_t end)
{
	struct jumps skips = jumps_copy_open(parser->graph);
	at = read_block(parser, at, end);
	jumps_reopen(parser->graph, skips);
	return at;
}

static uint32_t read_operand(struct parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list, *token = &list[at];
	switch (token->keyword) {
	case KEY_IF:
		return read_if(parser, at, end);
	case KEY_ELSE: // of a `let`
		return read_optional_block(parser, at + 1, end);
	case KEY_WHILE:
	case KEY_FOR:
	case KEY_DO:
		return token[1].kind == '<' ? at + 1 : read_loop(parser, at, end);
	case KEY_MATCH:
		return read_match(parser, at, end);
	case KEY_RETURN:
	case KEY_BREAK:
	case KEY_CONTINUE:
		return read_jump(parser, at, end);
	case KEY_FUNCTION: {
		uint32_t body = token[1].kind == TOKEN_NAME ? find_body(list, at, end) : at;
		return list[body].kind == '{' ? read_function(parser, at, body, end) : body + 1;
	}
	case KEY_OTHER:
		if (token_is(graph->tokens, token, "let"))
			return skip_pattern(list, at, end);
		if (token_is(graph->tokens, token, "async") &&
		    token[1 + (token[1].keyword == KEY_MOVE)].kind == '{')
			return read_function(parser, at, find_body(list, at, end), end);
		return at + 1;
	default:
		break;
	}
	if (token->kind == TOKEN_SCOPE && token[1].kind == '<')
		return skip_generic_arguments(list, at + 1, end);
	if (is_label(parser, token) && token[1].kind == ':' && token[2].kind == '{')
		return read_labelled_block(parser, at, end);
	if (starts_closure(parser, token))
		return read_closure(parser, at, end);
	if (token->kind == '?' || is_panic(parser, token)) {
		// What is evaluated after it may stand to its left, as in `f(a?)`.
		if (token->kind == '?' && token[1].kind != ';')
			statement_flag(graph, STATEMENT_COMPOUND);
		at = token->kind == '?' ? at + 1 : read_list(parser, at + 2);
		jumps_exit(graph,
		           token->kind == '?' ? jumps_copy_open(graph) : jumps_take_open(graph));
		parser->flow_split = true;
		return at;
	}
	if (token->kind == TOKEN_NAME && token[1].kind == '!' &&
	    token_is(graph->tokens, token, "macro_rules"))
		return token_skip(list, LESSER(at + 3, end));
	if (token->kind == TOKEN_NAME && (token[1].kind == '(' || token[1].kind == '!'))
		statement_note_name(graph, token);
	if (token->kind == '(' || token->kind == '[' || token->kind == '!')
		statement_flag(graph, STATEMENT_MAY_STOP);
	if (token->kind == '{' && token[-1].kind != TOKEN_NAME && token[-1].keyword != KEY_OTHER &&
	    !opens_macro_arguments(token))
		return read_block(parser, at, end);
	if (!token_opens(token))
		return at + 1;
	at = read_list(parser, at);
	// The brace that ends a struct has the code that drops its fields, if a later one panics.
	if (token->kind == '{' && list[at].kind != '?' && list[at - 2].line != list[at - 1].line) {
		begin_row(parser, at - 1,
		          STATEMENT_NO_PROOF | STATEMENT_PUNCTUATION | STATEMENT_TRAILS);
		parser->flow_split = true;
	}
	// On a line of its own, `)?` has only the code that passes an error on.
	if (list[at].kind == '?' && list[at - 2].line != list[at - 1].line)
		begin_row(parser, at - 1, STATEMENT_NO_PROOF | STATEMENT_PUNCTUATION);
	else if (list[at].kind == '?' && parser->flow_split &&
	         list[at - 3].line != list[at - 2].line)
		begin_row(parser, at - 1, STATEMENT_TRAILS | STATEMENT_PUNCTUATION); // `})?`
	return at;
}

// A statement that starts as a block or with a keyword needs no semicolon after its brace.
static bool ends_at_brace(const struct token *first, const struct token *next)
{
	return (first->kind == '{' || first->kind == TOKEN_LITERAL || first->kind == '#' ||
	        (first->keyword > KEY_OTHER && first->keyword != KEY_RETURN) ||
	        first[1].kind == '!') &&
	       next[-1].kind == '}' && next->kind != '.' && next->kind != '?';
}

static uint32_t read_expression(struct parser *parser, uint32_t at, uint32_t end,
                                enum context context)
{
	struct statement_graph *graph = parser->graph;
	if (!statement_graph_descend(graph))
		return end;
	const struct token *list = parser->list, *first = parser->first = &list[at];
	struct jumps if_true = { 0 }, if_false = { 0 }; // past the right side of || and of &&
	while (at < end && !ends_expression(parser, &list[at], context)) {
		bool is_lazy = (list[at].kind == TOKEN_AND || list[at].kind == TOKEN_OR) &&
		               follows_operand(parser, &list[at]);
		if (is_lazy)
			jumps_add(graph, list[at].kind == TOKEN_OR ? &if_true : &if_false,
			          jumps_copy_open(graph));
		if (is_lazy && list[at].kind == TOKEN_OR) {
			jumps_reopen(graph, if_false);
			if_false = (struct jumps){ 0 };
		}
		if (is_lazy || parser->flow_split)
			begin_row(parser, at,
			          !is_lazy && &list[at] != first ? STATEMENT_TRAILS : 0);
		uint32_t after = is_lazy ? at : read_operand(parser, at, end);
		at = GREATER(after, at + 1);
		if (context == IN_STATEMENT && at < end && ends_at_brace(first, &list[at]))
			break;
	}
	parser->flow_split |= if_true.first || if_false.first;
	jumps_reopen(graph, if_true);
	jumps_reopen(graph, if_false);
	graph->depth--;
	return LESSER(at, end);
}

// Returns `at` if no function starts there. `group` is the bracket around it, or the first token.
static uint32_t read_outermost(struct parser *parser, uint32_t at, const struct token *group,
                               uint32_t end)
{
	const struct tokens *tokens = parser->graph->tokens;
	const struct token *list = parser->list, *token = &list[at];
	if (token->keyword == KEY_FUNCTION && token[1].kind == TOKEN_NAME) {
		uint32_t body = find_body(list, at, end), head = at;
		while (list[head - 1].line == token->line && list[head - 1].kind == TOKEN_KEYWORD)
			head--;
		return list[body].kind == '{' ? read_function(parser, head, body, end) : body;
	}
	if (token->conditions) // the bars of a macro's own syntax are no closures
		return at;
	if (starts_closure(parser, token))
		return read_closure(parser, at, end);
	bool initialises = token[-1].kind == '=' && group > list && opens_macro_arguments(group) &&
	                   rust_macro_makes_statics(tokens, group - 2) &&
	                   !token_is(tokens, token, "const");
	return initialises ? read_function(parser, at, at, end) : at;
}

static bool is_separator(const struct token *token)
{
	return token->line == token[-1].line &&
	       (token->kind == ',' || token->kind == ';' || token->kind == ')');
}

void statements_read_rust(struct statement_graph *graph)
{
	const struct token *list = graph->list;
	struct parser parser = { graph, list };
	uint32_t end = (uint32_t)graph->tokens->code.count - 1;
	SCOPED(vec_free) vec_u32 groups = { 0 };
	for (uint32_t at = 1, after; at < end; at = GREATER(after, at + 1)) {
		while (groups.count && list[VEC_LAST(&groups)].partner <= at)
			groups.count--;
		const struct token *group = groups.count ? &list[VEC_LAST(&groups)] : list;
		after = read_outermost(&parser, at, group, groups.count ? group->partner : end);
		// A closure returns one column past its end, where a separator may stand.
		if (statement_count(graph))
			statement_graph_finish(graph,
			                       is_separator(&list[after]) ? after : after - 1);
		else if (after == at && token_opens(&list[at]))
			VEC_PUSH(&groups, at);
	}
}
