// Finds the definitions inside a function's body: closures, and local types and functions.
#include "indexer/binary/source/lexer/class_heads.h"
#include "indexer/binary/source/outline/outliner.h"

uint32_t name_of_place(const struct outliner *outliner, uint32_t at)
{
	return (uint32_t)hash_combine(outliner->tokens->size, outliner->list[at].offset) | 1;
}

static uint32_t defer_closure(struct outliner *outliner, uint32_t at, uint32_t body, uint32_t end)
{
	VEC_PUSH(&outliner->waiting, (struct nested_range){ at, end, body });
	mentions_add(
	        outliner,
	        (struct mention){ .name = name_of_place(outliner, at),
	                          .line = outliner->list[at].line,
	                          .flags = MENTION_CLOSURE |
	                                   (closure_bind(outliner, at, end) ? MENTION_BOUND : 0) });
	return end;
}

static uint32_t defer_declaration(struct outliner *outliner, uint32_t at, uint32_t end)
{
	// What only looks like one is met again when it is read, and would wait for ever.
	if (map_get(&outliner->deferred, at) != NONE)
		return 0;
	map_put(&outliner->deferred, at, 0);
	VEC_PUSH(&outliner->waiting, (struct nested_range){ at, end });
	// A local type is in use wherever its function is.
	if (outliner->language == LANGUAGE_C)
		mentions_add(outliner,
		             (struct mention){ .name = outliner->list[at + 1].kind == TOKEN_NAME
		                                               ? outliner->list[at + 1].hash
		                                               : name_of_place(outliner, at),
		                               .line = outliner->list[at].line });
	return end;
}

// The brace that ends the head at `at`, or 0 if a sign that no head has comes first.
static uint32_t find_brace(const struct outliner *outliner, uint32_t at, uint32_t end,
                           const char *stops)
{
	const struct token *list = outliner->list;
	// Without a bound, a file of heads that never end would take cubic time.
	enum { MOST_WORK = 1024, WORK_OF_ANGLES = 32 };
	for (unsigned work = 0; at < end && list[at].kind != '{'; work++) {
		if (work > MOST_WORK ||
		    (list[at].kind >= ' ' && list[at].kind < 128 && strchr(stops, list[at].kind)))
			return 0;
		work += list[at].kind == '<' ? WORK_OF_ANGLES : 0;
		uint32_t past = list[at].kind == '<' ? skip_angles(outliner, at, end) : 0;
		at = past ? past : token_skip(list, at);
	}
	return at < end ? at : 0;
}

static bool ends_operand(const struct token *token)
{
	return token->kind == TOKEN_NAME || token->kind == TOKEN_LITERAL || token_closes(token) ||
	       token->kind == '?' || token->kind == '>' || token->keyword == KEY_OTHER ||
	       token->keyword == KEY_OPERATOR;
}

static uint32_t defer_in_c(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (list[at].keyword == KEY_CLASS) {
		uint32_t brace = find_brace(outliner, at, end, ";=(*");
		return brace && !braces_hold_object(list, at, brace)
		               ? defer_declaration(outliner, at, list[brace].partner + 1)
		               : 0;
	}
	if (list[at].kind != '[' || ends_operand(&list[at - 1]) || list[at + 1].kind == '[')
		return 0;
	uint32_t brace = find_brace(outliner, at, end, ";=,:");
	// Captures such as `[size = items.size()]` run where the lambda is made.
	if (brace)
		mentions_of_group(outliner, at);
	return brace ? defer_closure(outliner, at, brace, list[brace].partner + 1) : 0;
}

static uint32_t defer_rust_closure(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t body = (list[at].kind == '|' ? find_token(outliner, at + 1, end, '|') : at) + 1;
	if (body < end && list[body].kind == TOKEN_ARROW)
		body = find_token(outliner, body, end, '{');
	if (body >= end)
		return 0;
	uint32_t stop = body;
	while (stop < end && list[stop].kind != ',' && list[stop].kind != ';') {
		bool has_arguments = list[stop].kind == '<' && list[stop - 1].kind == TOKEN_SCOPE;
		uint32_t past = has_arguments ? skip_angles(outliner, stop, end) : 0;
		stop = past ? past : token_skip(list, stop);
	}
	return defer_closure(outliner, at, body, stop);
}

static uint32_t defer_in_rust(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list, *token = &list[at];
	if (token->kind == '|' || token->kind == TOKEN_OR) {
		// A `|` can also lead the patterns of an arm.
		bool leads_patterns = token->kind == '|' && token[1].line == token->line &&
		                      token[-1].line != token->line &&
		                      token[1].offset > token->offset + 1;
		bool is_operator =
		        ends_operand(token - 1) && !token_is(outliner->tokens, token - 1, "async");
		return is_operator || leads_patterns ? 0 : defer_rust_closure(outliner, at, end);
	}
	if (token->kind == '{' &&
	    (token[-1].keyword == KEY_MOVE || token_is(outliner->tokens, token - 1, "async")))
		return defer_closure(outliner, at, at, token->partner + 1);
	bool starts_item = (token->keyword == KEY_FUNCTION && token[1].kind != '(') ||
	                   (token->kind == TOKEN_NAME && token[1].kind == '!' &&
	                    token_is(outliner->tokens, token, "macro_rules")) ||
	                   (token->keyword == KEY_IMPL &&
	                    (token[-1].kind == ';' || token[-1].kind == '{' ||
	                     token_closes(token - 1) || token[-1].keyword == KEY_UNSAFE));
	uint32_t brace = starts_item ? find_brace(outliner, at, end, ";") : 0;
	return brace ? defer_declaration(outliner, at, list[brace].partner + 1) : 0;
}

static uint32_t defer_in_go(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (list[at].keyword != KEY_FUNCTION || list[at - 1].kind == ']')
		return 0;
	uint32_t brace = find_brace(outliner, at, end, ";,=");
	while (brace && list[brace - 1].keyword == KEY_CLASS)
		brace = find_brace(outliner, list[brace].partner + 1, end, ";,=");
	return brace ? defer_closure(outliner, at, brace, list[brace].partner + 1) : 0;
}

uint32_t defer_nested(struct outliner *outliner, uint32_t at, uint32_t end)
{
	// What a #define spells has the lines of each use, and so is no definition of its own.
	if (outliner->list != outliner->tokens->code.items)
		return 0;
	if (outliner->language == LANGUAGE_C)
		return defer_in_c(outliner, at, end);
	return outliner->language == LANGUAGE_RUST ? defer_in_rust(outliner, at, end)
	                                           : defer_in_go(outliner, at, end);
}
