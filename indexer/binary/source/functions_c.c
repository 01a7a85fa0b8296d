// Finds the functions of C and C++ whose statements are to be read.
#include "indexer/binary/source/c_parser.h"

// The colon before a constructor's initialisers, or else its brace.
static uint32_t find_initialisers(const struct token *list, uint32_t head, uint32_t brace)
{
	uint32_t colon = find_sign(list, head, brace, ':');
	while (colon < brace && list[colon - 1].keyword == KEY_ACCESS)
		colon = find_sign(list, colon + 1, brace, ':');
	return colon;
}

// Initialisers call things, and a macro such as TEST() defines more functions than the one.
static bool head_may_stop(const struct token *head, bool has_initialisers)
{
	return (head->flags & TOKEN_UPPER_CASE && head[1].kind == '(') || has_initialisers;
}

// A function whose body is a `try` goes on to the end of its last handler.
static uint32_t find_last_brace(const struct token *list, uint32_t brace)
{
	uint32_t last = list[brace].partner;
	while (list[last + 1].keyword == KEY_CATCH && list[last + 2].kind == '(' &&
	       list[list[last + 2].partner + 1].kind == '{')
		last = list[list[last + 2].partner + 1].partner;
	return last;
}

// A parameter's default may be a lambda.
static void read_defaults(struct c_parser *parser, uint32_t head, uint32_t end)
{
	const struct token *list = parser->list;
	for (uint32_t at = head + 1; at < end; at++) {
		if (list[at].kind != '[' || list[at - 1].kind != '=')
			continue;
		uint32_t brace = find_sign(list, at, end, '{');
		if (brace >= end)
			return;
		at = list[brace].partner;
		c_read_expression(parser, brace, at + 2);
	}
}

static void read_function(struct c_parser *parser, uint32_t head, uint32_t brace)
{
	struct function_state outer = function_begin(parser->graph, head);
	// Each branch of an #if may have a head for the one body.
	parser->graph->function.conditions =
	        LESSER(parser->list[head].conditions,
	               parser->list[parser->list[brace].partner].conditions);
	uint32_t colon = find_initialisers(parser->list, head, brace);
	if (head_may_stop(&parser->list[head], colon < brace))
		statement_flag(parser->graph, STATEMENT_MAY_STOP);
	read_defaults(parser, head, colon);
	c_read_expression(parser, colon, brace);
	c_read_handlers(parser, parser->graph->function.entry, c_read_block(parser, brace),
	                find_last_brace(parser->list, brace) + 1);
	function_end(parser->graph, outer);
}

static void read_included_switch(struct c_parser *parser, uint32_t keyword, uint32_t brace)
{
	struct function_state outer = function_begin(parser->graph, keyword);
	c_read_statement(parser, keyword, parser->list[brace].partner + 1);
	function_end(parser->graph, outer);
}

static void read_outermost(struct c_parser *parser, uint32_t head, uint32_t brace)
{
	enum keyword keyword = parser->list[head].keyword;
	// Such statements are of a file that is included in a function. Its other lines are
	// unknown, and only the arms of a switch can be told apart without them.
	if (keyword >= KEY_IF && keyword <= KEY_FOR)
		return;
	(keyword == KEY_SWITCH ? read_included_switch : read_function)(parser, head, brace);
	VEC_EACH (jump, &parser->gotos) {
		uint32_t row = map_get(&parser->labels, jump->label);
		if (row == NONE)
			jumps_exit(parser->graph, jump->jumps);
		else
			jumps_land(parser->graph, jump->jumps, row);
	}
	parser->gotos.count = 0;
	map_free(&parser->labels);
	statement_graph_finish(parser->graph, find_last_brace(parser->list, brace));
}

// What has been seen of a declaration, outside any function.
struct head {
	uint32_t first;
	bool names_scope, has_parentheses, has_parameters, has_initialisers;
};

// After the brackets of a type such as that in `function<void(int)>`.
static bool ends_template_argument(const struct token *token)
{
	while (token->keyword == KEY_OTHER || token->keyword == KEY_UNEVALUATED ||
	       token->kind == '&')
		token++;
	return token->kind == '>' || token->kind == ',';
}

static bool opens_body(const struct token *list, const struct token *brace, const struct head *head)
{
	if (brace[-1].kind == ']' && list[brace[-1].partner - 1].kind == '=')
		return true; // a lambda's
	bool initialises_member =
	        head->has_initialisers && (brace[-1].kind == TOKEN_NAME || brace[-1].kind == '>');
	return !initialises_member && brace[-1].kind != '=' &&
	       (head->has_parameters || (head->has_parentheses && !head->names_scope));
}

// Such a macro may define functions of its own, and needs no semicolon.
static bool ends_macro_line(const struct token *close)
{
	return close[1].line != close->line &&
	       (close[1].kind == TOKEN_NAME || close[1].kind == TOKEN_KEYWORD);
}

static void read_functions(struct c_parser *parser, uint32_t first, uint32_t end,
                           void (*read)(struct c_parser *, uint32_t head, uint32_t brace))
{
	const struct token *list = parser->list;
	struct head head = { first };
	for (uint32_t at = first; at < end; at++) {
		const struct token *token = &list[at];
		if (token->kind == '{' && opens_body(list, token, &head)) {
			read(parser, head.first, at);
			at = find_last_brace(list, at);
			head = (struct head){ at + 1 };
		} else if (token->kind == ';' || token->kind == '}' ||
		           (token->kind == '{' && !head.has_initialisers &&
		            token[-1].kind != '=')) {
			head = (struct head){ at + 1 };
		} else if (token->kind == '(' &&
		           ends_template_argument(&list[token->partner + 1])) {
			at = token->partner;
		} else if (token_opens(token)) {
			// The arguments of a macro or an attribute may stand in the head of a
			// class.
			head.has_parentheses |= token->kind == '(';
			head.has_parameters |= token->kind == '(' &&
			                       !(token[-1].flags & TOKEN_UPPER_CASE) &&
			                       token[-1].keyword != KEY_ATTRIBUTE &&
			                       token[-1].keyword != KEY_UNEVALUATED;
			at = token->partner;
			if (!head.has_parameters && !head.names_scope && ends_macro_line(&list[at]))
				head = (struct head){ at + 1 };
		} else if (at == head.first && (token->flags & TOKEN_UPPER_CASE) &&
		           ends_macro_line(token)) {
			head.first++; // such as END_TEST, which has code of the function above
		} else if (token->keyword == KEY_CLASS || token->keyword == KEY_ENUM ||
		           token->keyword == KEY_NAMESPACE) {
			head.names_scope = true;
			head.has_parameters = false;
		} else if (token->kind == ':') {
			head.has_initialisers = head.has_parameters;
		}
	}
}

void c_read_members(struct c_parser *parser, uint32_t brace)
{
	if (!statement_graph_descend(parser->graph))
		return;
	read_functions(parser, brace + 1, parser->list[brace].partner, read_function);
	parser->graph->depth--;
}

void statements_read_c(struct statement_graph *graph)
{
	struct c_parser parser = { graph, graph->list };
	read_functions(&parser, 1, (uint32_t)graph->tokens->code.count - 1, read_outermost);
	vec_free(&parser.gotos);
}
