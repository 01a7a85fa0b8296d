// A variable of C or C++ hides the functions of its name. Only plain declarations are taken for
// one, since a mistake would hide a call.
#include "indexer/binary/source/outline/outliner.h"

static bool may_be_in_type(const struct token *token, const struct token *first)
{
	return token->kind == TOKEN_NAME || token->keyword == KEY_OTHER ||
	       token->keyword == KEY_CLASS || token->keyword == KEY_ENUM ||
	       token->kind == TOKEN_SCOPE ||
	       (token > first &&
	        (token->kind == '*' || token->kind == '&' || token->kind == TOKEN_AND)) ||
	       (token->kind == '{' && first->keyword == KEY_CLASS);
}

static bool is_declarator(const struct token *name)
{
	uint16_t next = name[1].kind;
	// In `CALL name;` a macro may do anything with the name.
	bool follows_macro = (name[-1].flags & TOKEN_UPPER_CASE) && next == ';';
	return name->kind == TOKEN_NAME && !(name->flags & TOKEN_UPPER_CASE) &&
	       name[-1].kind != TOKEN_SCOPE && name[-1].keyword != KEY_CLASS &&
	       name[-1].keyword != KEY_ENUM && !follows_macro &&
	       (name[-1].kind != '&' || next != ';') &&
	       (next == '=' || next == ';' || next == ',' || next == ')' || next == '[');
}

static void add_local(struct outliner *outliner, uint32_t at, uint32_t scope_end)
{
	uint32_t name = outliner->list[at].hash, outer = map_get(&outliner->last_locals, name);
	while (outer != NONE && outliner->locals.items[outer].end <= at)
		outer = outliner->locals.items[outer].outer;
	map_put(&outliner->last_locals, name, (uint32_t)outliner->locals.count);
	VEC_PUSH(&outliner->locals, (struct local_name){ at, scope_end, outer });
}

void local_note(struct outliner *outliner, uint32_t at, uint32_t scope_end)
{
	enum { LONGEST_TYPE = 16 };
	const struct token *list = outliner->list, *first = &list[at];
	if (outliner->language != LANGUAGE_C || list != outliner->tokens->code.items)
		return;
	if (first->keyword == KEY_USING)
		map_put(&outliner->last_locals,
		        list[find_token(outliner, at, scope_end, ';') - 1].hash, NONE);
	for (unsigned steps = 0;
	     steps < LONGEST_TYPE && at < scope_end && may_be_in_type(&list[at], first); steps++) {
		if (steps && is_declarator(&list[at])) {
			// Another branch of an #if may lack it.
			if (list[at].conditions <= list[scope_end - 1].conditions)
				add_local(outliner, at, scope_end);
			return;
		}
		uint32_t past =
		        list[at + 1].kind == '<' ? skip_angles(outliner, at + 1, scope_end) : 0;
		at = past ? past : token_skip(list, at);
	}
}

bool name_is_local(const struct outliner *outliner, uint32_t at)
{
	if (outliner->list != outliner->tokens->code.items)
		return false;
	uint32_t row = map_get(&outliner->last_locals, outliner->list[at].hash);
	for (unsigned steps = 0; row != NONE && steps < LIMIT_SOURCE_NESTING; steps++) {
		const struct local_name *local = &outliner->locals.items[row];
		if (local->begin <= at && at < local->end)
			return true;
		row = local->outer;
	}
	return false;
}
