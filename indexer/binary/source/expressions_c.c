// The expressions of C and C++, as far as they hold lambdas, or operands that may be skipped.
#include "db/base/limits.h"
#include "indexer/binary/source/c_parser.h"
#include "indexer/binary/source/shapes_c.h"

// A lambda's body or a statement expression, as opposed to a list of values.
static bool is_body(const struct token *list, uint32_t brace)
{
	if (c_block_holds_statements(list, brace))
		return true;
	if (list[brace - 1].kind != ')')
		return false;
	// The brackets of a compound literal follow nothing that takes any.
	const struct token *before = &list[list[brace - 1].partner - 1];
	return before->kind == ']' || before->kind == '>' || before->kind == TOKEN_NAME ||
	       before->keyword == KEY_UNEVALUATED || before->keyword == KEY_ATTRIBUTE;
}

// The bracket that ends a lambda's captures; its brace if it is something else.
static uint32_t find_captures(const struct token *list, uint32_t brace)
{
	for (uint32_t at = brace - 1; at && !token_opens(&list[at]); at--) {
		if (list[at].kind == ']')
			return at;
		if (list[at].kind == ';' || list[at].kind == '}' || list[at].kind == '=')
			break;
		at = list[at].kind == ')' ? list[at].partner : at;
	}
	return brace;
}

// Goes on with the statement in which a function or a class ended at `last`.
static void read_rest(struct c_parser *parser, uint32_t last, uint32_t end)
{
	const struct token *list = parser->list;
	if (last + 1 >= end)
		return;
	bool only_closes = only_closes_line(&list[last]) && list[last - 1].line != list[last].line;
	statement_begin(parser->graph, last + 1,
	                STATEMENT_MAY_STOP | STATEMENT_TRAILS |
	                        (only_closes ? STATEMENT_PUNCTUATION : 0));
	uint32_t next = last + 1;
	while (next < end && (token_closes(&list[next]) || list[next].kind == ','))
		next++;
	if (only_closes && next < end && list[next].kind != ';')
		statement_begin(parser->graph, next, STATEMENT_MAY_STOP);
}

// Compilers declare a lambda on the line of its captures. Returns its last token.
static uint32_t read_lambda(struct c_parser *parser, uint32_t brace, uint32_t end)
{
	const struct token *list = parser->list;
	struct statement_graph *graph = parser->graph;
	uint32_t head = find_captures(list, brace);
	if (list[head].line == list[brace].line ||
	    list[head].line < statement_at(graph, statement_count(graph) - 1)->line)
		head = brace;
	struct function_state outer = function_begin(graph, head);
	if (list[head].line != list[brace].line && list[brace + 1].line != list[brace].line)
		statement_begin(graph, brace, STATEMENT_PUNCTUATION);
	c_read_block(parser, brace);
	function_end(graph, outer);
	read_rest(parser, list[brace].partner, end);
	return list[brace].partner;
}

// Returns its last token.
static uint32_t read_local_class(struct c_parser *parser, uint32_t brace, uint32_t end)
{
	uint32_t rows = statement_count(parser->graph), last = parser->list[brace].partner;
	c_read_members(parser, brace);
	if (statement_count(parser->graph) > rows)
		read_rest(parser, last, end);
	return last;
}

// Whether the token ends the operand that follows `sign`, where nothing in that operand is open.
static bool ends_operand(uint16_t sign, const struct token *token)
{
	if (token->kind == ';' || token->kind == ',' || token->kind == ':' || token_closes(token))
		return true;
	return (sign == TOKEN_AND || sign == TOKEN_OR) &&
	       (token->kind == sign || token->kind == TOKEN_OR || token->kind == '?' ||
	        token->kind == '=');
}

// A comparison mostly has a space before its sign.
static bool opens_template_arguments(const struct token *token)
{
	return token->kind == '<' && token[-1].kind == TOKEN_NAME &&
	       token->offset == token[-1].offset + token[-1].length;
}

// The token after the operand that the sign at `at` may skip, which is the next if there is none.
static uint32_t skipped_operand_end(const struct token *list, uint32_t at, uint32_t end)
{
	uint16_t sign = list[at++].kind;
	if (sign != TOKEN_AND && sign != TOKEN_OR && sign != '?' && sign != ':')
		return at;
	if (list[at].kind == '>' || list[at].kind == SIGN('.', '.')) // of a reference's type
		return at;
	for (uint32_t choices = 0, angles = 0; at < end; at = token_skip(list, at)) {
		const struct token *token = &list[at];
		if (choices && token->kind == ':')
			choices--;
		else if (ends_operand(sign, token) && !(angles && token->kind == ','))
			break;
		choices += token->kind == '?';
		angles +=
		        (uint32_t)opens_template_arguments(token) - (angles && token->kind == '>');
	}
	return LESSER(at, end);
}

static void read_operand_row(struct c_parser *parser, uint32_t sign, uint32_t after)
{
	struct statement_graph *graph = parser->graph;
	const struct token *first = &parser->list[sign + 1];
	uint32_t row = statement_begin(graph, sign + 1, STATEMENT_COMPOUND);
	// The start of its own line is outside it, unless it is the first arm of `?:`.
	if (first[-1].kind != '?')
		statement_at(graph, row)->column = first->column;
	graph->depth++;
	c_read_expression(parser, sign + 1, after);
	graph->depth--;
}

// llvm-cov counts the lines of a statement together, but for those that start inside an operand
// that may be skipped. So such an operand gets a row. Returns the token after what it read.
static uint32_t read_operand(struct c_parser *parser, uint32_t sign, uint32_t after, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	struct jumps others = jumps_copy_open(graph);
	read_operand_row(parser, sign, after);
	// A second arm that starts on the last line of the first decides about that line too.
	if (list[sign].kind == '?' && after + 1 < end && list[after].kind == ':' &&
	    list[after + 1].line == list[after - 1].line) {
		struct jumps done = jumps_take_open(graph);
		jumps_reopen(graph, others);
		others = done;
		sign = after;
		after = skipped_operand_end(list, sign, end);
		read_operand_row(parser, sign, after);
	}
	jumps_reopen(graph, others);
	if (after < end && list[after].kind != ';')
		statement_resume(graph, after);
	return after;
}

// Whether the operand after `sign` decides about a line: one that starts in it, or in the last.
static bool needs_row(struct statement_graph *graph, const struct token *sign,
                      const struct token *last)
{
	const struct statement *row = statement_at(graph, graph->function.current);
	return (sign->kind == '?' ? sign : sign + 1)->line != last->line ||
	       ((row->flags & STATEMENT_RESUMES) && (row->flags & STATEMENT_TRAILS) &&
	        row->line == last->line);
}

// `new T[count]` constructs its elements in a loop, which may have no rounds.
static bool makes_array(const struct tokens *tokens, const struct token *token)
{
	if (!token_is(tokens, token, "new"))
		return false;
	do
		token = token_opens(token) ? &tokens->code.items[token->partner + 1] : token + 1;
	while (token->kind != TOKEN_END && token->kind != '[' && token->kind != ';' &&
	       !token_closes(token));
	return token->kind == '[';
}

uint32_t c_read_expression(struct c_parser *parser, uint32_t at, uint32_t end)
{
	struct statement_graph *graph = parser->graph;
	const struct token *list = parser->list;
	bool has_choice = false;
	for (uint32_t depth = 0, plain_end = 0, first = at;
	     at < end && (depth || list[at].kind != ';'); at++) {
		const struct token *token = &list[at];
		// The brackets of an earlier statement may have been dropped with a branch of an
		// #if.
		if ((token->flags & TOKEN_AFTER_UNEVEN) && at > first) {
			statement_flag(graph, STATEMENT_MAY_JUMP);
			statement_begin(graph, at, 0);
		}
		if (token->keyword == KEY_GOTO) // of `asm goto`
			statement_flag(graph, STATEMENT_MAY_STOP | STATEMENT_MAY_JUMP);
		uint32_t members = c_find_class_body(list, at, end);
		if (members) {
			at = read_local_class(parser, members, end);
			continue;
		}
		if (token->kind == '{' && is_body(list, at)) {
			at = read_lambda(parser, at, end);
			continue;
		}
		if (token->kind == TOKEN_NAME && token[1].kind == '(')
			statement_note_name(graph, token);
		depth += (uint32_t)token_opens(token) - (depth && token_closes(token));
		if (token->kind == TOKEN_NAME && (token[1].kind == '(' || token[1].kind == '<' ||
		                                  token[1].kind == ';' || token[1].kind == '{'))
			statement_flag(graph, STATEMENT_MAY_STOP);
		if (token_short_circuits(graph->tokens, token) || token->kind == '?' ||
		    makes_array(graph->tokens, token))
			statement_flag(graph, STATEMENT_COMPOUND);
		if (token->keyword == KEY_AWAIT &&
		    !(statement_at(graph, graph->function.current)->flags & STATEMENT_COMPOUND))
			statement_flag(graph, STATEMENT_SUSPENDS);
		has_choice |= token->kind == '?';
		uint32_t after = at < plain_end || (token->kind == ':' && !has_choice)
		                         ? at + 1
		                         : skipped_operand_end(list, at, end);
		if (after == at + 1)
			continue;
		if (!needs_row(graph, token, &list[after - 1]) ||
		    graph->depth >= LIMIT_SOURCE_NESTING / 2) {
			plain_end = after;
			continue;
		}
		at = read_operand(parser, at, after, end) - 1;
	}
	return at;
}
