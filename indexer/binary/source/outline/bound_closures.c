// A closure that is given to a local variable, which is then only called, is called by name.
#include "indexer/binary/source/outline/outliner.h"

enum { MOST_TOKENS_SEARCHED = 1 << 15 };

// The variable in `auto name = [...` or `let name = |...`, or 0.
static uint32_t variable_of(const struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list;
	at -= list[at - 1].keyword == KEY_MOVE;
	if (at < 4 || list[at - 1].kind != '=' || list[at - 2].kind != TOKEN_NAME)
		return 0;
	uint32_t before = at - 3 - token_is(outliner->tokens, &list[at - 3], "mut");
	const char *keyword = outliner->language == LANGUAGE_RUST ? "let" : "auto";
	return token_is(outliner->tokens, &list[before], keyword) ? at - 2 : 0;
}

static bool is_in_some_macro(struct outliner *outliner, uint32_t name)
{
	if (!outliner->macro_words.count)
		VEC_EACH (token, &outliner->tokens->directives)
			map_put(&outliner->macro_words, token->kind == TOKEN_NAME ? token->hash : 0,
			        0);
	return map_get(&outliner->macro_words, name) != NONE;
}

// In C++, a namesake may be declared with parentheses, and hide the variable.
static bool is_plain_call(const struct token *name)
{
	return name[1].kind == '(' && name[-1].kind != TOKEN_NAME && name[-1].kind != '.' &&
	       name[-1].kind != TOKEN_ARROW && name[-1].kind != TOKEN_SCOPE &&
	       name[-1].kind != '>' && name[-1].keyword != KEY_OTHER &&
	       name[-1].keyword != KEY_FUNCTION;
}

bool closure_bind(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t variable = outliner->is_in_body ? variable_of(outliner, at) : 0;
	if (!variable || list[end].kind != ';' || is_in_some_macro(outliner, list[variable].hash))
		return false;
	SCOPED(vec_free) vec_u32 calls = { 0 };
	uint32_t next = end;
	for (uint32_t depth = 0; depth || !token_closes(&list[next]); next++) {
		if (!list[next].kind || next - end == MOST_TOKENS_SEARCHED ||
		    outliner->binding_work++ > LIMIT_MACRO_STEPS + outliner->tokens->size)
			return false;
		depth += (uint32_t)token_opens(&list[next]) - token_closes(&list[next]);
		if (list[next].kind != TOKEN_NAME || list[next].hash != list[variable].hash)
			continue;
		if (!is_plain_call(&list[next]))
			return false;
		VEC_PUSH(&calls, next);
	}
	// One that the head of an `if` declares is seen beyond its parentheses.
	if (list[next].kind != '}')
		return false;
	VEC_EACH (call, &calls)
		map_put(&outliner->closure_calls, *call, name_of_place(outliner, at));
	return true;
}
