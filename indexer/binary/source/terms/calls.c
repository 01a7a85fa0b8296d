// Reads the calls of a body, each with what is known of the value that it is made on.
#include "indexer/binary/source/terms/term_reader.h"

enum { LONGEST_EXPRESSION = 256 };

static uint32_t read_value(struct term_reader *reader, uint32_t last);

// The bracket that opens the arguments of the name at `at`, or 0.
static uint32_t arguments_of(const struct term_reader *reader, uint32_t at)
{
	const struct token *list = reader->list;
	uint32_t next = at + 1 + (reader->is_rust && list[at + 1].kind == TOKEN_SCOPE);
	if (list[next].kind == '<' && (next > at + 1 || !reader->is_rust))
		next = type_skip(reader, next, (uint32_t)reader->tokens->code.count - 1);
	return list[next].kind == '(' ? next : 0;
}

// A `<` may hide commas or not, and `...` or a macro may stand for any number of arguments.
static void count_arguments(const struct term_reader *reader, uint32_t open, struct term *call)
{
	const struct token *list = reader->list;
	uint32_t close = list[open].partner, least = close > open + 1, most = least;
	for (uint32_t at = open + 1, angles_end = 0; at < close; at = token_skip(list, at)) {
		if (list[at].kind == '<' && at >= angles_end)
			angles_end = type_skip(reader, at, close);
		if (list[at].kind == ',' && at + 1 < close) {
			least += at >= angles_end;
			most++;
		} else if (list[at].kind == SIGN('.', '.') || list[at].kind == '|' ||
		           (list[at].flags & TOKEN_AFTER_DIRECTIVE)) {
			most = TERM_ANY_NUMBER;
			least = 0;
			break;
		}
	}
	call->least = (uint8_t)LESSER(least, TERM_ANY_NUMBER);
	call->most = (uint8_t)LESSER(most, TERM_ANY_NUMBER);
}

// The value whose member is named at `at`.
static uint32_t read_receiver(struct term_reader *reader, uint32_t at)
{
	uint32_t value = read_value(reader, at - 2);
	return reader->list[at - 1].kind == '.' ? value : term_wrap(reader, TERM_ELEMENT, 0, value);
}

static bool is_member(const struct term_reader *reader, uint32_t at)
{
	uint16_t before = reader->list[at - 1].kind;
	return before == '.' || (before == TOKEN_ARROW && !reader->is_rust);
}

// The name of the closure that a variable was given, or NONE.
static uint32_t closure_of(const struct term_reader *reader, const struct local *local)
{
	uint32_t at = local->from.begin + (reader->list[local->from.begin].keyword == KEY_MOVE);
	return local->kind == LOCAL_VALUE && map_get(&reader->nested, at) == local->from.end
	               ? map_get(&reader->closure_names, at)
	               : NONE;
}

static void describe_plain_call(const struct term_reader *reader, uint32_t at, struct term *call)
{
	const struct local *local = local_find(reader, at);
	const struct import *import = import_find(reader, call->name);
	if (local && closure_of(reader, local) != NONE) {
		call->name = closure_of(reader, local);
	} else if (local) {
		call->flags = TERM_INDIRECT;
	} else if (import) {
		call->scope = import->scope;
		call->flags = import->is_library ? TERM_LIBRARY : 0;
	} else if (!reader->is_rust) {
		call->scope = reader->self;
	}
}

static uint32_t read_call(struct term_reader *reader, uint32_t at, uint32_t open)
{
	const struct token *list = reader->list;
	uint32_t row = map_get(&reader->known, at), operand = NONE;
	if (row != NONE)
		return row;
	struct term call = { list[at].hash, .kind = TERM_CALL };
	uint32_t first = at - (list[at - 1].keyword == KEY_TEMPLATE);
	if (is_member(reader, first)) {
		call.kind = TERM_METHOD_CALL;
		operand = read_receiver(reader, first);
	} else if (list[first - 1].kind == TOKEN_SCOPE) {
		call.kind = TERM_QUALIFIED_CALL;
		operand = type_read(reader,
		                    (struct places){ path_begin(reader, first - 2), first - 1 });
	} else {
		describe_plain_call(reader, at, &call);
	}
	count_arguments(reader, open, &call);
	row = term_add(reader, call, operand);
	map_put(&reader->known, at, row);
	return row;
}

// Only a chain of members, calls and indexes is understood.
static uint32_t read_expression_value(struct term_reader *reader, struct places expression)
{
	const struct token *list = reader->list;
	uint32_t at = expression.begin, end = expression.end;
	while (reader->is_rust && at < end &&
	       (list[at].kind == '&' || list[at].kind == '*' || reader_at(reader, at, "mut")))
		at++;
	if (at >= end || end - at > LONGEST_EXPRESSION)
		return NONE;
	uint16_t prefix = list[at].kind == '*' || list[at].kind == '&' ? list[at++].kind : 0;
	for (uint32_t next = at; next < end; next = token_skip(list, next)) {
		const struct token *token = &list[next];
		bool is_word = token->kind == TOKEN_NAME || token->keyword == KEY_OTHER;
		bool is_joined =
		        next == at || is_member(reader, next) || token[-1].kind == TOKEN_SCOPE;
		if (is_word ? !is_joined
		            : !token_opens(token) && token->kind != TOKEN_SCOPE &&
		                      !is_member(reader, next + 1) &&
		                      !(token->kind == '?' && reader->is_rust))
			return NONE;
	}
	uint32_t value = read_value(reader, end - 1);
	return prefix ? term_wrap(reader, prefix == '*' ? TERM_ELEMENT : TERM_HOLDER, 0, value)
	              : value;
}

static uint32_t read_local(struct term_reader *reader, const struct local *local)
{
	struct places from = local->from;
	switch (local->kind) {
	case LOCAL_TYPED:
		return type_read(reader, from);
	case LOCAL_VALUE:
		return read_expression_value(reader, from);
	case LOCAL_ELEMENT:
		return term_wrap(reader, TERM_ELEMENT, 0, read_expression_value(reader, from));
	case LOCAL_ITEM:
		return term_wrap(reader, TERM_ELEMENT, 0, read_value(reader, from.end - 1));
	case LOCAL_PAYLOAD:
		if (!from.begin || from.end < from.begin + 3)
			return NONE;
		return term_wrap(reader, TERM_MEMBER, reader->list[from.end - 1].hash,
		                 type_read(reader, (struct places){ from.begin, from.end - 2 }));
	default:
		return NONE;
	}
}

static uint32_t read_self(struct term_reader *reader)
{
	return term_add(reader, (struct term){ reader->self, .kind = TERM_SELF }, NONE);
}

static uint32_t read_name(struct term_reader *reader, uint32_t at)
{
	// What was not understood is noted too, or `b = a.f(); c = b.f(); ...` would be quadratic.
	enum { NOT_UNDERSTOOD = NONE - 1 };
	uint32_t name = reader->list[at].hash;
	if (is_member(reader, at))
		return term_wrap(reader, TERM_MEMBER, name, read_receiver(reader, at));
	if (reader->list[at - 1].kind == TOKEN_SCOPE)
		return NONE;
	const struct local *local = local_find(reader, at);
	if (!local && (reader->is_rust || !reader->self))
		return NONE;
	if (!local)
		return reader_at(reader, at, "this")
		               ? term_wrap(reader, TERM_HOLDER, 0, read_self(reader))
		               : term_wrap(reader, TERM_MEMBER, name, read_self(reader));
	uint32_t row = map_get(&reader->known, local->place);
	if (row == NONE) {
		map_put(&reader->known, local->place, NOT_UNDERSTOOD);
		row = read_local(reader, local);
		map_put(&reader->known, local->place, LESSER(row, NOT_UNDERSTOOD));
	}
	return row == NOT_UNDERSTOOD ? NONE : row;
}

static uint32_t read_parentheses(struct term_reader *reader, uint32_t open, uint32_t close)
{
	const struct token *list = reader->list;
	uint32_t name = open - 1;
	if (list[name].kind == '>') {
		name = angles_begin(reader, name);
		if (name < 2)
			return NONE;
		name -= list[name - 1].kind == TOKEN_SCOPE ? 2 : 1;
	}
	if (list[name].kind == TOKEN_NAME)
		return read_call(reader, name, open);
	if (token_closes(&list[name]) || list[name].kind == '!' || list[name].keyword == KEY_OTHER)
		return NONE;
	return read_expression_value(reader, (struct places){ open + 1, close });
}

static uint32_t read_group(struct term_reader *reader, uint32_t open, uint32_t close)
{
	const struct token *list = reader->list;
	if (list[open].kind == '(')
		return read_parentheses(reader, open, close);
	if (list[open].kind == '{')
		return type_read(reader, (struct places){ path_begin(reader, open - 1), open });
	uint32_t whole = read_value(reader, open - 1);
	bool is_slice = type_find(reader, open + 1, close, SIGN('.', '.')) < close;
	return is_slice ? whole : term_wrap(reader, TERM_ELEMENT, 0, whole);
}

// The operand that ends at `last`.
static uint32_t read_value(struct term_reader *reader, uint32_t last)
{
	const struct token *token = &reader->list[last];
	if (reader->recursion >= LIMIT_SOURCE_NESTING)
		return NONE;
	reader->recursion++;
	uint32_t value = NONE;
	if (token->kind == TOKEN_NAME)
		value = read_name(reader, last);
	else if (token_closes(token))
		value = read_group(reader, token->partner, last);
	else if (reader->is_rust && token->kind == '?')
		value = term_wrap(reader, TERM_ELEMENT, 0, read_value(reader, last - 1));
	else if (reader->is_rust && reader_at(reader, last, "self"))
		value = read_self(reader);
	reader->recursion--;
	return value;
}

// Whether the compiler may decide a test by itself: it reads no variable, and calls nothing.
static bool may_be_constant(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	for (end = LESSER(end, at + LONGEST_EXPRESSION); at < end; at++) {
		if (list[at].keyword == KEY_UNEVALUATED && list[at + 1].kind == '(')
			at = list[at + 1].partner;
		else if (is_member(reader, at + 1) || reader_at(reader, at, "self") ||
		         (list[at].kind == TOKEN_NAME && !(list[at].flags & TOKEN_UPPER_CASE) &&
		          (list[at + 1].kind == '(' || local_find(reader, at))))
			return false;
	}
	return true;
}

// Where the statement that begins at `at` ends, with its `else`.
static uint32_t end_of_branches(const struct token *list, uint32_t at, uint32_t end)
{
	for (size_t steps = 0; at < end; steps++) {
		bool is_last = list[at].kind == '{' || list[at].kind == ';';
		at = steps < LONGEST_EXPRESSION ? token_skip(list, at) : end;
		if (is_last && list[at].keyword != KEY_ELSE)
			break;
	}
	return LESSER(at, end);
}

static uint32_t end_of_constant_test(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t body = at + 1;
	if (reader->is_rust)
		while (body < LESSER(end, at + LONGEST_EXPRESSION) && list[body].kind != '{')
			body = token_skip(list, body);
	else
		body = token_skip(list, body); // only `constexpr` itself, if that follows
	return may_be_constant(reader, at + 1, body) ? end_of_branches(list, body, end) : 0;
}

static uint32_t end_of_constant_operand(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t begin = at;
	for (size_t steps = 0; steps < LONGEST_EXPRESSION; steps++) {
		const struct token *before = &list[begin - 1];
		if (!before->kind || token_opens(before) || before->kind == ';' ||
		    before->kind == '=' || before->kind == '}' || before->kind == TOKEN_AND ||
		    before->kind == TOKEN_OR)
			break;
		begin = token_closes(before) ? before->partner : begin - 1;
	}
	return may_be_constant(reader, begin, at) ? end_of_branches(list, at, end) : 0;
}

// If the token at `at` lets the compiler leave out what follows: where that ends. Else 0.
static uint32_t end_of_doubt(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list, *token = &list[at];
	if (token->keyword == KEY_IF || token->keyword == KEY_WHILE ||
	    token->keyword == KEY_SWITCH || token->keyword == KEY_MATCH)
		return end_of_constant_test(reader, at, end);
	if (token->kind == TOKEN_AND || token->kind == TOKEN_OR ||
	    (token->kind == '?' && !reader->is_rust))
		return end_of_constant_operand(reader, at, end);
	if (token->keyword == KEY_UNEVALUATED)
		return token_skip(list, at + 1);
	if (!reader->is_rust)
		return 0;
	if (token->kind == '#' && token[1].kind == '[')
		return reader_at(reader, at + 2, "cfg") ? end_of_branches(list, at, end) : 0;
	bool is_macro = token->kind == TOKEN_NAME && token[1].kind == '!' && token_opens(token + 2);
	return is_macro && !reader_at_any(reader, at,
	                                  " assert assert_eq assert_ne eprint eprintln format "
	                                  "matches panic print println try vec write writeln ")
	               ? token[2].partner
	               : 0;
}

static uint32_t read_construction(struct term_reader *reader, struct places type, uint32_t open)
{
	uint32_t operand = type_read(reader, type);
	struct term term = { .kind = TERM_CONSTRUCTION };
	count_arguments(reader, open, &term);
	return operand == NONE ? NONE : term_add(reader, term, operand);
}

// The call that the token at `at` makes, or NONE.
static uint32_t read_token(struct term_reader *reader, uint32_t at, struct places result)
{
	const struct token *list = reader->list, *token = &list[at];
	if (token->keyword == KEY_RETURN && token[1].kind == '{' && !reader->is_rust)
		return read_construction(reader, result, at + 1);
	if (token->kind != TOKEN_NAME)
		return NONE;
	uint32_t open = arguments_of(reader, at);
	if (!reader->is_rust && (token[1].kind == '(' || token[1].kind == '{')) {
		const struct local *local = local_find(reader, at);
		if (local && local->place == at && token[-1].kind != '&' &&
		    token[-1].kind != TOKEN_AND && token[-1].kind != '*')
			return read_construction(reader, local->from, at + 1);
	}
	return open ? read_call(reader, at, open) : NONE;
}

void calls_read(struct term_reader *reader, struct places body, struct places result)
{
	uint32_t doubt_end = 0;
	for (uint32_t at = body.begin; at < body.end; at++) {
		const struct token *token = &reader->list[at];
		uint32_t nested_end =
		        token->kind == TOKEN_NAME ? NONE : map_get(&reader->nested, at);
		if (nested_end != NONE && nested_end > at && nested_end <= body.end &&
		    (at > body.begin || nested_end < body.end)) {
			at = nested_end - 1;
			continue;
		}
		if (at >= doubt_end)
			doubt_end = end_of_doubt(reader, at, body.end);
		uint32_t row = read_token(reader, at, result);
		if (row == NONE)
			continue;
		struct term *call = &reader->terms->rows.items[row];
		call->line = token->line;
		if (at < doubt_end || token->conditions != reader->list[body.begin].conditions)
			call->flags |= TERM_UNSURE;
	}
}
