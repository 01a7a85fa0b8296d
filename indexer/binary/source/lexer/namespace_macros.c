#include "indexer/binary/source/lexer/namespace_macros.h"

// Whether the name has a type before it, and parameters and a body behind it.
static bool names_function(const struct token *list, uint32_t at)
{
	const struct token *before = &list[at - 1];
	bool follows_type = (before->kind == TOKEN_NAME && !(before->flags & TOKEN_UPPER_CASE)) ||
	                    before->keyword == KEY_OTHER || before->kind == TOKEN_SCOPE ||
	                    before->kind == '*' || before->kind == '&' || before->kind == '>';
	if (list[at].kind != TOKEN_NAME || list[at + 1].kind != '(' || !follows_type)
		return false;
	at = token_skip(list, at + 1);
	while (list[at].keyword == KEY_OTHER || list[at].keyword == KEY_UNEVALUATED)
		at++;
	return list[at].kind == '{';
}

// The body of a function defines no others, and that of a class ends in a semicolon.
static bool holds_namespace(const struct tokens *tokens, uint32_t name, uint32_t open)
{
	const struct token *list = tokens->code.items;
	uint32_t close = list[open].partner;
	bool defines = memmem(tokens->text + list[name].offset, list[name].length, "NAMESPACE",
	                      strlen("NAMESPACE"));
	for (uint32_t at = open + 1; at < close; at = token_skip(list, at)) {
		bool is_defaulted = list[at].keyword == KEY_CASE && list[at - 1].kind == '=';
		if (list[at].keyword >= KEY_IF && list[at].keyword <= KEY_AWAIT && !is_defaulted)
			return false;
		defines |= names_function(list, at);
	}
	return defines && list[close + 1].kind != ';';
}

void namespace_macros_mark(struct tokens *tokens)
{
	struct token *list = tokens->code.items;
	for (uint32_t at = 1; at + 1 < tokens->code.count; at++) {
		if (list[at].kind != TOKEN_NAME || !(list[at].flags & TOKEN_UPPER_CASE) ||
		    list[at - 1].line == list[at].line || list[at - 1].keyword)
			continue;
		uint32_t open = list[at + 1].kind == '(' ? token_skip(list, at + 1) : at + 1;
		uint16_t before = list[at - 1].kind;
		bool starts_declaration = before == TOKEN_END || before == ';' || before == '{' ||
		                          before == '}' || (list[at - 1].flags & TOKEN_UPPER_CASE);
		if (starts_declaration && list[open].kind == '{' &&
		    holds_namespace(tokens, at, open)) {
			list[at].kind = TOKEN_KEYWORD;
			list[at].keyword = KEY_NAMESPACE;
		}
	}
}
