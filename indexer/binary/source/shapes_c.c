#include "indexer/binary/source/shapes_c.h"

#include "db/base/text.h"
#include "indexer/binary/source/lexer/class_heads.h"

uint32_t c_find_class_body(const struct token *list, uint32_t at, uint32_t end)
{
	enum { LONGEST_HEAD = 64 };
	if (list[at].keyword != KEY_CLASS)
		return 0;
	bool has_bases = false;
	for (uint32_t part = at + 1; part < LESSER(end, at + LONGEST_HEAD);
	     part = token_skip(list, part)) {
		uint16_t kind = list[part].kind;
		has_bases |= kind == ':';
		if (kind == '{')
			return braces_hold_object(list, at, part) ? 0 : part;
		if (kind == ';' || token_closes(&list[part]) || (!has_bases && kind != TOKEN_NAME))
			break;
	}
	return 0;
}

bool c_block_holds_statements(const struct token *list, uint32_t brace)
{
	for (uint32_t at = brace + 1; at < list[brace].partner; at = token_skip(list, at))
		if (list[at].kind == ';' ||
		    (list[at].keyword >= KEY_IF && list[at].keyword <= KEY_SWITCH))
			return true;
	return false;
}

bool c_block_holds_directive(const struct token *list, uint32_t brace)
{
	for (uint32_t at = brace + 1; list[brace].kind == '{' && at <= list[brace].partner;
	     at = token_skip(list, at))
		if (list[at].flags & TOKEN_AFTER_DIRECTIVE)
			return true;
	return false;
}

bool c_block_declares_variable_array(const struct token *list, uint32_t brace)
{
	for (uint32_t at = brace + 1; at < list[brace].partner; at = token_skip(list, at)) {
		if (list[at].kind != '[' || list[at - 1].kind != TOKEN_NAME ||
		    list[at - 2].keyword == KEY_RETURN)
			continue;
		uint16_t next = list[list[at].partner + 1].kind;
		bool follows_type = list[at - 2].kind == TOKEN_NAME ||
		                    list[at - 2].kind == TOKEN_KEYWORD || list[at - 2].kind == '*';
		for (uint32_t part = at + 1;
		     follows_type && (next == ';' || next == '[' || next == ',') &&
		     part < list[at].partner;
		     part++)
			if (list[part].kind == TOKEN_NAME && !(list[part].flags & TOKEN_UPPER_CASE))
				return true;
	}
	return false;
}

bool c_head_may_declare_object(const struct tokens *tokens, uint32_t keyword)
{
	const struct token *list = tokens->code.items;
	uint32_t open = keyword + 1 + (list[keyword + 1].keyword == KEY_OTHER);
	if (list[keyword].keyword < KEY_IF || list[keyword].keyword > KEY_SWITCH ||
	    list[open].kind != '(')
		return false;
	for (uint32_t at = open + 2; at < list[open].partner; at = token_skip(list, at)) {
		const struct token *type = &list[at - 1];
		uint16_t next = list[token_skip(list, at)].kind;
		if (list[at].kind == ':' ||
		    ((list[at].kind == TOKEN_NAME || list[at].kind == '[') &&
		     (next == '=' || next == '(' || next == '{') &&
		     ((type->kind == TOKEN_NAME && list[at].kind != '[') || type->kind == '>' ||
		      type->kind == '&' || type->kind == TOKEN_AND ||
		      token_is(tokens, type, "auto"))))
			return true;
	}
	return false;
}

bool c_head_is_endless(const struct tokens *tokens, uint32_t keyword)
{
	const struct token *condition = &tokens->code.items[keyword + 1];
	return condition->kind == '(' && condition->partner == keyword + 3 &&
	       (token_is(tokens, condition + 1, "1") || token_is(tokens, condition + 1, "true"));
}

// Whether a statement can start with it, and an expression cannot go on with it.
static bool is_word_or_brace(const struct token *token)
{
	return token->kind == TOKEN_NAME || token->kind == TOKEN_KEYWORD || token->kind == '{';
}

// Either can, but an expression seldom goes on so on a new line.
static bool starts_line_with_operand(const struct token *token)
{
	return token->line != token[-1].line &&
	       (token->kind == '(' || token->kind == '*' || token->kind == SIGN('+', '+') ||
	        token->kind == SIGN('-', '-') || token->kind == TOKEN_SCOPE);
}

bool c_is_control_macro(const struct token *list, uint32_t at)
{
	if (list[at].kind != TOKEN_NAME)
		return false;
	bool has_arguments = list[at + 1].kind == '(';
	uint32_t after = has_arguments ? list[at + 1].partner + 1 : at + 1;
	const struct token *next = &list[after];
	if (next->keyword >= KEY_IF && next->keyword <= KEY_THROW)
		return true;
	if (has_arguments)
		return is_word_or_brace(next) || starts_line_with_operand(next);
	if (!(list[at].flags & TOKEN_UPPER_CASE))
		return false;
	if (next->kind == '{') // unless it makes a value, as in `T{}.run()`
		return c_block_holds_statements(list, after) ||
		       is_word_or_brace(&list[next->partner + 1]) ||
		       list[next->partner + 1].kind == '}';
	return next->line != list[at].line && next->kind != '=' && next->kind != '.' &&
	       next->kind != TOKEN_ARROW;
}

bool c_is_label(const struct token *list, uint32_t at)
{
	if (list[at].kind != TOKEN_NAME)
		return list[at].keyword == KEY_CASE;
	return list[list[at + 1].kind == '(' ? list[at + 1].partner + 1 : at + 1].kind == ':';
}

uint32_t c_find_stream_macro_end(const struct token *list, uint32_t at)
{
	if (list[at].kind != TOKEN_NAME ||
	    (list[at + 1].kind != '(' && !(list[at].flags & TOKEN_UPPER_CASE)))
		return 0;
	at = list[at + 1].kind == '(' ? list[at + 1].partner + 1 : at + 1;
	return list[at].kind == SIGN('<', '<') ? at : 0;
}

bool c_is_of_googletest(const struct tokens *tokens, const struct token *name)
{
	const char *text = tokens->text + name->offset;
	return starts_with(text, "EXPECT_") || starts_with(text, "ASSERT_") ||
	       starts_with(text, "GTEST_");
}
