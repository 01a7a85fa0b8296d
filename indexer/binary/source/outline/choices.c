// An argument that is a constant on some path lets the optimiser fold the call on that path alone.
#include "indexer/binary/source/outline/outliner.h"

static bool is_constant(const struct outliner *outliner, const struct token *token)
{
	return token->kind == TOKEN_LITERAL || (token->flags & TOKEN_UPPER_CASE) ||
	       token_is(outliner->tokens, token, "nullptr") ||
	       token_is(outliner->tokens, token, "None") ||
	       token_is(outliner->tokens, token, "true") ||
	       token_is(outliner->tokens, token, "false");
}

// Whether it has `test ? value : 0`, or Rust's `if test { value } else { 0 }`.
static bool may_choose_constant(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	enum { LONGEST_CHOICE = 128 };
	bool is_c = outliner->language == LANGUAGE_C;
	for (const struct token *token = &outliner->list[at];
	     token < &outliner->list[LESSER(end, at + LONGEST_CHOICE)]; token++)
		if (is_constant(outliner, token) &&
		    (is_c ? token[-1].kind == '?' || token[-1].kind == ':'
		          : token[-1].kind == TOKEN_FAT_ARROW ||
		                     (token[-1].kind == '{' && token[1].kind == '}')))
			return true;
	return false;
}

// Whether a variable was given such a value shortly before, or a constant and then perhaps another.
static bool may_hold_choice(const struct outliner *outliner, uint32_t name)
{
	enum { MOST_TOKENS_BETWEEN = 160 };
	const struct token *list = outliner->list;
	for (uint32_t at = name - 1; at && name - at < MOST_TOKENS_BETWEEN; at--)
		if (list[at].kind == TOKEN_NAME && list[at].hash == list[name].hash &&
		    list[at + 1].kind == '=' &&
		    ((is_constant(outliner, &list[at + 2]) && list[at + 3].kind == ';') ||
		     may_choose_constant(outliner, at + 2, find_token(outliner, at, name, ';'))))
			return true;
	return false;
}

bool arguments_choose(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list;
	for (uint32_t at = open + 1; at < list[open].partner; at = token_skip(list, at))
		if (list[at].kind == TOKEN_NAME && (at == open + 1 || list[at - 1].kind == ',') &&
		    (at + 1 == list[open].partner || list[at + 1].kind == ',') &&
		    may_hold_choice(outliner, at))
			return true;
	return may_choose_constant(outliner, open + 1, list[open].partner);
}
