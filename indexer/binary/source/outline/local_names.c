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

// A parameter that is declared as a function is a pointer.
static bool is_declarator(const struct token *name, enum local_place place)
{
	uint16_t next = name[1].kind;
	// In a head, `a && b)` is a test.
	bool is_ended = place == LOCAL_IN_HEAD
	                        ? next == '=' || next == ':'
	                        : next == '=' || next == ';' || next == ',' || next == ')' ||
	                                  next == '[' ||
	                                  (next == '(' && place == LOCAL_IN_PARAMETERS);
	// In `CALL name;` a macro may do anything with the name.
	bool follows_macro = (name[-1].flags & TOKEN_UPPER_CASE) && next == ';';
	return name->kind == TOKEN_NAME && !(name->flags & TOKEN_UPPER_CASE) &&
	       name[-1].kind != TOKEN_SCOPE && name[-1].keyword != KEY_CLASS &&
	       name[-1].keyword != KEY_ENUM && !follows_macro &&
	       (name[-1].kind != '&' || next != ';') && is_ended;
}

static void add_local(struct outliner *outliner, uint32_t at, uint32_t scope_end)
{
	uint32_t name = outliner->list[at].hash, outer = map_get(&outliner->last_locals, name);
	while (outer != NONE && outliner->locals.items[outer].end <= at)
		outer = outliner->locals.items[outer].outer;
	map_put(&outliner->last_locals, name, (uint32_t)outliner->locals.count);
	VEC_PUSH(&outliner->locals, (struct local_name){ at, scope_end, outer });
}

void local_note(struct outliner *outliner, enum local_place place, uint32_t at, uint32_t scope_end)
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
		if (steps && is_declarator(&list[at], place)) {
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

void local_name_table(struct outliner *outliner, uint32_t begin, uint32_t end, size_t first)
{
	const struct token *list = outliner->list;
	if (outliner->language != LANGUAGE_C || !token_is(outliner->tokens, &list[begin], "static"))
		return;
	uint32_t sign = find_token(outliner, begin, end, '='), name = sign - 1;
	if (sign + 1 >= end || list[sign + 1].kind != '{' || list[sign + 1].partner + 1 != end)
		return;
	while (list[name].kind == ']')
		name = list[name].partner - 1;
	for (size_t row = first;
	     list[name].kind == TOKEN_NAME && row < outliner->outline->mentions.count; row++) {
		struct mention *mention = &outliner->outline->mentions.items[row];
		if (mention->name && !mention->flags)
			mention->scope = list[name].hash;
	}
}

// The place of the type's name in `Type name(...)` or `Type name{...}`, or 0.
static uint32_t find_constructed_type(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	at += token_is(outliner->tokens, &list[at], "const");
	while (at < end && list[at].kind == TOKEN_NAME && !(list[at].flags & TOKEN_UPPER_CASE)) {
		uint32_t next =
		        list[at + 1].kind == '<' ? skip_angles(outliner, at + 1, end) : at + 1;
		if (!next || next >= end)
			break;
		if (list[next].kind == TOKEN_NAME)
			return (list[next + 1].kind == '(' || list[next + 1].kind == '{') &&
			                       list[next + 1].partner + 1 == end
			               ? at
			               : 0;
		at = list[next].kind == TOKEN_SCOPE ? next + 1 : end;
	}
	return 0;
}

// The code on its line may then be the argument's, and its own construction a plain copy.
static bool names_type_again(const struct token *list, uint32_t type, uint32_t end)
{
	for (uint32_t at = type + 1; at < end; at++)
		if (list[at].kind == TOKEN_NAME && list[at].hash == list[type].hash)
			return true;
	return false;
}

void local_add_construction(struct outliner *outliner, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t type =
	        outliner->language == LANGUAGE_C ? find_constructed_type(outliner, begin, end) : 0;
	if (type && !names_type_again(list, type, end))
		mentions_add(outliner,
		             (struct mention){ list[type].hash, list[type].hash,
		                               list[list[end - 1].partner - 1].line,
		                               .flags = MENTION_CALL | MENTION_QUALIFIED });
}
