#include "indexer/binary/source/outline/c_heads.h"

#include "indexer/binary/source/lexer/class_heads.h"

// As in `class Name FINAL`
static bool is_macro_after_class(const struct token *list, const struct head *head, uint32_t at)
{
	return head->class_name == at - 1 && (list[at].flags & TOKEN_UPPER_CASE) &&
	       !(list[at - 1].flags & TOKEN_UPPER_CASE) && list[at].length > strlen("IO") &&
	       (list[at + 1].kind == '{' || list[at + 1].kind == ':');
}

// Of several names with parentheses, those in capitals are attributes spelled as macros.
static void note_name(const struct outliner *outliner, struct head *head, uint32_t at,
                      uint32_t next)
{
	const struct token *list = outliner->list;
	if (head->names_ended || head->has_value)
		return;
	if (list[next].kind == '(' && list[next + 1].kind != '*') {
		if (head->function_name && (list[at].flags & TOKEN_UPPER_CASE))
			return;
		head->has_earlier_name |= head->function_name &&
		                          !(list[head->function_name].flags & TOKEN_UPPER_CASE);
		head->function_name = at;
	} else if (head->class_key && !token_is(outliner->tokens, &list[at], "final") &&
	           !is_macro_after_class(list, head, at)) {
		head->class_name = at;
	}
}

// As in `int (name) (int size)`, which keeps a macro of that name out. A macro that makes a name
// has no space before its bracket.
static bool encloses_function_name(const struct token *open)
{
	return open->kind == '(' && open[1].kind == TOKEN_NAME && open[2].kind == ')' &&
	       open[3].kind == '(' && !(open[-1].flags & TOKEN_UPPER_CASE) &&
	       (open[-1].kind != TOKEN_NAME || open[-1].offset + open[-1].length < open->offset);
}

// As in `void (*name(int size))(void)`.
static bool returns_function_pointer(const struct token *list, uint32_t open)
{
	return list[open].kind == '(' && list[open + 1].kind == '*' &&
	       list[open + 2].kind == TOKEN_NAME && list[open + 3].kind == '(' &&
	       list[open + 3].partner + 1 == list[open].partner &&
	       !(list[open + 2].flags & TOKEN_UPPER_CASE);
}

static bool is_requires(const struct outliner *outliner, uint32_t at)
{
	return token_is(outliner->tokens, &outliner->list[at], "requires");
}

// One operand of a requires-clause: brackets, `requires (parameters) { ... }`, or a name.
static uint32_t skip_constraint(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (is_requires(outliner, at)) {
		at = list[at + 1].kind == '(' ? token_skip(list, at + 1) : at + 1;
		return list[at].kind == '{' ? token_skip(list, at) : at;
	}
	if (list[at].kind == '(' || list[at].keyword == KEY_OTHER)
		return token_skip(list, at);
	do {
		at += list[at].kind == TOKEN_SCOPE;
		at += list[at].keyword == KEY_TEMPLATE;
		if (at >= end || list[at].kind != TOKEN_NAME)
			break;
		at++;
		uint32_t past = list[at].kind == '<' ? skip_angles(outliner, at, end) : 0;
		at = past ? past : at;
	} while (list[at].kind == TOKEN_SCOPE);
	return at;
}

// Its brackets are neither parameters nor a body. Elsewhere, and in C, the word is a name.
static bool starts_requires_clause(const struct outliner *outliner, const struct head *head,
                                   uint32_t at)
{
	return is_requires(outliner, at) && !head->has_value &&
	       (head->has_parameters || outliner->list[at - 1].kind == '>');
}

static uint32_t skip_requires_clause(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	do
		at = skip_constraint(outliner, at + 1, end);
	while (at < end && token_short_circuits(outliner->tokens, &outliner->list[at]));
	return LESSER(at, end);
}

// Gives the place after the token at `at`, and after what belongs to it.
static uint32_t read_head_token(const struct outliner *outliner, struct head *head, uint32_t at,
                                uint32_t end)
{
	const struct token *list = outliner->list, *token = &list[at];
	if (starts_requires_clause(outliner, head, at))
		return skip_requires_clause(outliner, at, end);
	uint32_t next = token_skip(list, at);
	if ((token->kind == TOKEN_NAME || token->keyword == KEY_TEMPLATE) &&
	    list[next].kind == '<') {
		uint32_t past = skip_angles(outliner, next, end);
		next = past ? past : next;
	}
	if (token->keyword == KEY_OPERATOR && !head->has_value) {
		head->function_name = at;
		head->names_ended = true;
		at = token_skip(list, LESSER(next, end - 1));
		// No parameters follow in `using base::operator<<;`.
		while (at < end && list[at].kind != '(' && list[at].kind != ';')
			at = token_skip(list, at);
		return LESSER(at, end);
	}
	if (token->kind == TOKEN_NAME)
		note_name(outliner, head, at, next);
	if (at > head->begin && encloses_function_name(token) && !head->names_ended &&
	    !head->has_value)
		head->function_name = at + 1;
	if (at > head->begin && returns_function_pointer(list, at) && !head->names_ended &&
	    !head->has_value && !head->function_name)
		head->function_name = at + 2;
	if ((token->keyword == KEY_CLASS || token->keyword == KEY_ENUM) && !head->class_key)
		head->class_key = at;
	if (token->kind == ':' && !head->colon)
		head->colon = at;
	head->has_parameters |= token->kind == '(' && token[-1].keyword != KEY_ATTRIBUTE;
	head->names_ended |= token->kind == ':' || token->kind == TOKEN_ARROW;
	head->has_value |= token->kind == '=';
	head->has_comma |= token->kind == ',' && !head->names_ended;
	head->is_namespace |=
	        token->keyword == KEY_NAMESPACE ||
	        (token->keyword == KEY_EXTERN && list[at + 2 < end ? at + 2 : at].kind == '{');
	head->is_alias |= token->keyword == KEY_TYPEDEF || token->keyword == KEY_USING;
	return next;
}

// Braces that hold a value, and no body.
static bool opens_value(const struct outliner *outliner, const struct head *head, uint32_t at)
{
	const struct token *list = outliner->list, *after = &list[list[at].partner + 1];
	if (head->has_value)
		return true;
	if (head->is_namespace)
		return false;
	if (head->class_key && !head->function_name)
		return head->class_name + 1 == at && braces_hold_object(list, head->class_key, at);
	if (head->colon && head->function_name)
		return after->kind == ',' || after->kind == '{' || after->kind == SIGN('.', '.');
	return (!head->has_parameters || head->has_comma) &&
	       (after->kind == ';' || after->kind == ',');
}

// Before C89, the types of parameters stood between the parentheses and the body.
static void find_old_style_body(const struct outliner *outliner, struct head *head, uint32_t end)
{
	const struct token *list = outliner->list, *open = &list[head->function_name + 1];
	if (open->kind != '(' || open->partner + 2 >= head->stop || head->has_value)
		return;
	for (const struct token *token = open + 1; token < &list[open->partner]; token++)
		if (token->kind != ((token - open) % 2 ? TOKEN_NAME : ','))
			return;
	uint32_t at = head->stop;
	for (size_t left = open->partner - head->function_name; left && at + 1 < end; left--) {
		if (list[at + 1].kind == '{') {
			head->stop = at + 1;
			return;
		}
		at = find_token(outliner, at + 1, end, ';');
	}
}

struct head head_read(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	struct head head = { .begin = at };
	while (at < end && list[at].kind != ';' &&
	       (list[at].kind != '{' || opens_value(outliner, &head, at)))
		at = read_head_token(outliner, &head, at, end);
	head.stop = LESSER(at, end);
	if (head.function_name && list[head.stop].kind == ';')
		find_old_style_body(outliner, &head, end);
	return head;
}
