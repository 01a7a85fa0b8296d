// Finds a function's variables, and where each gets its type from. A variable that is listed by
// mistake only hides another, and so makes a type unknown; one that is missed could make it wrong.
#include "indexer/binary/source/terms/term_reader.h"

// Bounds the work on one statement, and on the variables that share a name.
enum { MOST_STEPS = 512 };

static void add_local(struct term_reader *reader, uint32_t place, struct local local)
{
	local.place = place;
	local.earlier = map_get(&reader->last_local, reader->list[place].hash);
	map_put(&reader->last_local, reader->list[place].hash, (uint32_t)reader->locals.count);
	VEC_PUSH(&reader->locals, local);
}

const struct local *local_find(const struct term_reader *reader, uint32_t at)
{
	static const struct local unknown;
	uint32_t row = map_get(&reader->last_local, reader->list[at].hash);
	for (size_t steps = 0; row != NONE; steps++) {
		const struct local *local = &reader->locals.items[row];
		if (steps == MOST_STEPS)
			return &unknown;
		// Another branch of an #if may give it another type.
		if (local->visible.begin <= at && at < local->visible.end)
			return reader->list[local->place].conditions > reader->list[at].conditions
			               ? &unknown
			               : local;
		row = local->earlier;
	}
	return NULL;
}

// The first of two kinds outside brackets, or `end`.
static uint32_t find_either(const struct term_reader *reader, uint32_t at, uint32_t end,
                            uint16_t one, uint16_t other)
{
	const struct token *list = reader->list;
	for (size_t steps = 0; at < end && list[at].kind != one && list[at].kind != other; steps++)
		at = steps < MOST_STEPS ? token_skip(list, at) : end;
	return LESSER(at, end);
}

static uint32_t before_modifiers(const struct term_reader *reader, uint32_t at, uint32_t begin)
{
	while (at > begin &&
	       (reader->list[at - 1].kind == '&' || reader_at_any(reader, at - 1, " ref mut ")))
		at--;
	return at;
}

// `whole` is what the pattern as a whole is bound to.
static void read_pattern(struct term_reader *reader, struct places pattern, struct local whole)
{
	const struct token *list = reader->list;
	for (uint32_t at = pattern.begin; at < LESSER(pattern.end, pattern.begin + MOST_STEPS);
	     at++) {
		uint16_t next = list[at + 1].kind;
		if (list[at].kind != TOKEN_NAME || next == '.' || next == '(' ||
		    next == TOKEN_SCOPE || list[at - 1].kind == TOKEN_SCOPE)
			continue;
		uint32_t first = before_modifiers(reader, at, pattern.begin);
		struct local local = { LOCAL_UNKNOWN, .visible = whole.visible };
		bool is_payload =
		        first > pattern.begin + 1 && list[first - 1].kind == '(' && next == ')';
		if (first == pattern.begin && at + 1 == pattern.end)
			local = whole;
		else if (is_payload && list[first - 2].kind == TOKEN_NAME)
			local = (struct local){ LOCAL_PAYLOAD,
				                { path_begin(reader, first - 2), first - 1 },
				                whole.visible };
		else if (is_payload && first - 2 == pattern.begin && whole.kind == LOCAL_VALUE &&
		         reader_at_any(reader, first - 2, " Some Ok "))
			local = (struct local){ LOCAL_ELEMENT, whole.from, whole.visible };
		add_local(reader, at, local);
	}
}

static void read_rust_parameters(struct term_reader *reader, struct places list, struct local bare)
{
	for (uint32_t at = list.begin, stop; at < list.end; at = stop + 1) {
		stop = type_find(reader, at, list.end, ',');
		uint32_t colon = type_find(reader, at, stop, ':');
		struct local local = { LOCAL_TYPED, { colon + 1, stop }, bare.visible };
		if (colon == stop && at == list.begin && stop == list.end)
			local = bare;
		else if (colon == stop)
			local.kind = LOCAL_UNKNOWN;
		read_pattern(reader, (struct places){ at, colon }, local);
	}
}

// `items.any(|item| ...)`
static void read_closure(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	struct local bare = { .visible = { at, end } };
	if (list[at - 1].kind == '(' && at > 3 && list[at - 3].kind == '.' &&
	    reader_at_any(reader, at - 2,
	                  " all any and_then filter filter_map find flat_map for_each map position "
	                  "retain skip_while take_while "))
		bare = (struct local){ LOCAL_ITEM, { at - 3, at - 3 }, bare.visible };
	read_rust_parameters(reader, (struct places){ at + 1, type_find(reader, at + 1, end, '|') },
	                     bare);
}

static struct places block_at(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	return (struct places){ at, reader->list[at].kind == '{' ? reader->list[at].partner : end };
}

static void read_let(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	bool is_test = list[at - 1].keyword == KEY_IF || list[at - 1].keyword == KEY_WHILE ||
	               list[at - 1].kind == TOKEN_AND;
	uint32_t equals = find_either(reader, at, end, '=', ';');
	uint32_t stop = find_either(reader, equals, end, is_test ? '{' : ';', ';');
	uint32_t colon = find_either(reader, at, equals, ':', ':');
	struct local whole = { LOCAL_VALUE, { equals + 1, stop }, block_at(reader, stop, end) };
	if (colon < equals)
		whole = (struct local){ LOCAL_TYPED, { colon + 1, equals }, whole.visible };
	if (stop == end)
		whole = (struct local){ .visible = { at, end } };
	read_pattern(reader, (struct places){ at + 1, colon }, whole);
}

static void read_for(struct term_reader *reader, uint32_t at, uint32_t end)
{
	uint32_t word = at;
	for (size_t steps = 0; word < end && !reader_at(reader, word, "in"); steps++)
		word = steps < MOST_STEPS ? token_skip(reader->list, word) : end;
	uint32_t body = find_either(reader, word, end, '{', ';');
	if (body < end)
		read_pattern(reader, (struct places){ at + 1, word },
		             (struct local){ LOCAL_ELEMENT,
		                             { word + 1, body },
		                             block_at(reader, body, end) });
}

static void read_arm(struct term_reader *reader, uint32_t arrow, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t begin = arrow;
	for (size_t steps = 0; steps < MOST_STEPS; steps++) {
		const struct token *before = &list[begin - 1];
		if (!before->kind || before->kind == ',' || token_opens(before) ||
		    (before->kind == '}' && list[before->partner - 1].kind == TOKEN_FAT_ARROW))
			break;
		begin = token_closes(before) ? before->partner : begin - 1;
	}
	struct places visible = block_at(reader, arrow + 1, end);
	visible.end = find_either(reader, arrow + 1, visible.end, TOKEN_FAT_ARROW, TOKEN_FAT_ARROW);
	visible.begin = begin;
	read_pattern(reader, (struct places){ begin, arrow }, (struct local){ .visible = visible });
}

static void read_rust_token(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *token = &reader->list[at];
	if (token->kind == TOKEN_FAT_ARROW) {
		read_arm(reader, at, end);
	} else if (token->kind == '|' && map_get(&reader->nested, at) != NONE) {
		read_closure(reader, at, map_get(&reader->nested, at));
	} else if (token->keyword == KEY_FOR) {
		read_for(reader, at, end);
	} else if (token->keyword == KEY_OTHER && reader_at(reader, at, "let")) {
		read_let(reader, at, end);
	} else if (token->keyword == KEY_FUNCTION && map_get(&reader->nested, at) != NONE) {
		end = map_get(&reader->nested, at);
		uint32_t open = type_find(reader, at, end, '(');
		if (open < end)
			read_rust_parameters(
			        reader, (struct places){ open + 1, reader->list[open].partner },
			        (struct local){ .visible = { open, end } });
	}
}

uint32_t declared_type_begin(const struct term_reader *reader, uint32_t at)
{
	const struct token *list = reader->list;
	uint16_t next = list[at + 1].kind;
	if (next < ' ' || next >= 128 || !strchr("=;,)({[:", next))
		return 0;
	uint32_t last = at - 1;
	while (list[last].kind == '*' || list[last].kind == '&' || list[last].kind == TOKEN_AND ||
	       (list[last].keyword == KEY_OTHER && reader_at(reader, last, "const")))
		last--;
	if (list[last].keyword == KEY_OTHER)
		return last;
	uint32_t begin = path_begin(reader, last);
	if (!begin || reader_at_any(reader, begin, " new delete not and or "))
		return 0;
	const struct token *before = &list[begin - 1];
	bool starts = before->kind == TOKEN_NAME || before->kind == TOKEN_SCOPE ||
	              before->keyword == KEY_OTHER || before->keyword == KEY_CLASS ||
	              (before->kind < 128 && strchr(";{}(,:])", before->kind));
	return starts ? begin : 0;
}

// The variables of a head are seen by the block that follows it.
static uint32_t end_of_scope(const struct term_reader *reader, uint32_t open, uint32_t end)
{
	const struct token *list = reader->list;
	if (!open || list[open].kind != '(')
		return end;
	uint32_t stop = find_either(reader, list[open].partner, end, '{', ';');
	return list[open - 1].keyword == KEY_IF ? end : LESSER(token_skip(list, stop), end);
}

// `open` is the bracket around it, or 0 for one that the whole function sees.
static void read_c_name(struct term_reader *reader, uint32_t at, uint32_t open, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t type = declared_type_begin(reader, at);
	if (!type)
		return;
	struct local local = { LOCAL_TYPED, { type, at }, { at, end_of_scope(reader, open, end) } };
	uint32_t stop = find_either(reader, at, open ? list[open].partner : end, ';', ',');
	if (list[at + 1].kind == '[')
		local.kind = LOCAL_UNKNOWN;
	else if (reader_at(reader, type, "auto") && list[at + 1].kind == '=')
		local = (struct local){ LOCAL_VALUE, { at + 2, stop }, local.visible };
	else if (reader_at(reader, type, "auto") && list[at + 1].kind == ':')
		local = (struct local){ LOCAL_ELEMENT, { at + 2, stop }, local.visible };
	add_local(reader, at, local);
	if (!open || list[open].kind != '{' || list[stop].kind != ',')
		return;
	// Further declarators.
	for (uint32_t last = find_either(reader, stop, end, ';', ';'); stop < last;
	     stop = find_either(reader, stop + 1, last, ',', ',')) {
		uint32_t name = find_either(reader, stop, last, TOKEN_NAME, TOKEN_NAME);
		if (name < last)
			add_local(reader, name, (struct local){ .visible = local.visible });
	}
}

// `auto [a, b]`, and a lambda's `[a = b]`.
static bool names_in_brackets(const struct token *list, uint32_t at, uint32_t open)
{
	return list[open].kind == '[' &&
	       (list[at + 1].kind == '=' || list[open - 1].keyword == KEY_OTHER ||
	        list[open - 1].kind == '&' || list[open - 1].kind == TOKEN_AND);
}

// `decltype(a) b`, `struct { ... } b;` and `FOR_EACH(b, items) ...`
static bool may_be_declared_oddly(const struct token *list, uint32_t at, uint32_t open)
{
	const struct token *before = &list[at - 1];
	while (before->kind == '&' || before->kind == '*' || before->kind == TOKEN_AND)
		before--;
	if (before->kind == ')')
		return list[before->partner - 1].keyword == KEY_UNEVALUATED;
	if (before->kind == '}')
		return list[at + 1].kind == ';' || list[at + 1].kind == '{';
	if (list[open].kind != '(' || at != open + 1 || list[open - 1].kind != TOKEN_NAME)
		return false;
	const struct token *after = &list[list[open].partner + 1];
	return list[at + 1].kind == ',' &&
	       (after->kind == '{' || after->kind == TOKEN_NAME || after->keyword);
}

void locals_read(struct term_reader *reader, uint32_t open, uint32_t end)
{
	const struct token *list = reader->list;
	reader->locals.count = 0;
	map_free(&reader->last_local);
	SCOPED(vec_free) VEC(struct places) groups = { 0 }; // each with the end of its block
	VEC_PUSH(&groups, (struct places){ 0, end });
	for (uint32_t at = open; at < end; at++) {
		struct places group = VEC_LAST(&groups);
		if (token_opens(&list[at]))
			VEC_PUSH(&groups, (struct places){ at == open ? 0 : at,
			                                   list[at].kind == '{' ? list[at].partner
			                                                        : group.end });
		else if (token_closes(&list[at]) && groups.count > 1)
			groups.count--;
		else if (reader->is_rust)
			read_rust_token(reader, at, group.end);
		else if (list[at].kind == TOKEN_NAME &&
		         (names_in_brackets(list, at, group.begin) ||
		          may_be_declared_oddly(list, at, group.begin)))
			add_local(reader, at, (struct local){ .visible = { at, group.end } });
		else if (list[at].kind == TOKEN_NAME)
			read_c_name(reader, at, group.begin, group.end);
	}
}
