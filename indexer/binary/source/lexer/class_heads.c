#include "indexer/binary/source/lexer/class_heads.h"

static bool holds_only_values(const struct token *list, uint32_t brace)
{
	for (uint32_t at = brace + 1; at < list[brace].partner; at = token_skip(list, at))
		if (list[at].kind == ';' || list[at].keyword == KEY_ACCESS ||
		    (list[at].kind == '{' &&
		     (list[at - 1].kind == ')' || list[at - 1].kind == TOKEN_KEYWORD)))
			return false;
	return list[brace].partner > brace + 1;
}

bool braces_hold_object(const struct token *list, uint32_t key, uint32_t brace)
{
	uint32_t name = brace - 1 - (list[brace - 1].kind == ':'); // as in a `for` over a list
	if (name < key + 2 || list[key + 1].kind != TOKEN_NAME || list[name].kind != TOKEN_NAME ||
	    list[name - 1].kind == TOKEN_SCOPE)
		return false;
	for (uint32_t at = key; at < name; at++)
		if (list[at].kind == ':')
			return false;
	bool may_be_macro = (list[key + 1].flags | list[name].flags) & TOKEN_UPPER_CASE;
	if (may_be_macro &&
	    (list[key].keyword == KEY_ENUM || (list[brace + 1].flags & TOKEN_UPPER_CASE)))
		return false;
	return holds_only_values(list, brace);
}
