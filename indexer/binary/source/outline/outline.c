#include "indexer/binary/source/outline/outliner.h"

uint32_t find_token(const struct outliner *outliner, uint32_t at, uint32_t end, uint16_t kind)
{
	while (at < end && outliner->list[at].kind != kind)
		at = token_skip(outliner->list, at);
	return LESSER(at, end);
}

static bool is_straight(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end]; token++)
		if ((token->keyword >= KEY_IF && token->keyword <= KEY_AWAIT &&
		     token->keyword != KEY_RETURN) ||
		    token->kind == '?' || token_short_circuits(outliner->tokens, token))
			return false;
	return true;
}

static bool spells_noinline(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct tokens *tokens = outliner->tokens;
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end]; token++)
		if (token_is(tokens, token, "noinline") || token_is(tokens, token, "__noinline__"))
			return true;
	return false;
}

void definition_add(struct outliner *outliner, struct definition definition, uint32_t begin,
                    uint32_t end, uint32_t first_mention)
{
	struct outline *outline = outliner->outline;
	if ((definition.kind == DEFINITION_MACRO || (definition.flags & DEFINITION_RUNS_ANYWAY)) &&
	    outliner->language == LANGUAGE_C && is_straight(outliner, begin, end))
		definition.flags |= DEFINITION_STRAIGHT;
	if (definition.kind == DEFINITION_MACRO && spells_noinline(outliner, begin, end))
		definition.flags |= DEFINITION_NOINLINE;
	if (definition.kind == DEFINITION_MACRO && asks_to_run_anyway(outliner, begin, end))
		definition.flags |= DEFINITION_RUNS_ANYWAY;
	definition.first_line = outliner->list[begin].line;
	definition.last_line = outliner->list[GREATER(end, begin + 1) - 1].line;
	definition.mentions =
	        (struct span){ first_mention, (uint32_t)outline->mentions.count - first_mention };
	VEC_PUSH(&outline->definitions, definition);
	VEC_PUSH(&outline->extents, (struct extent){ begin, end, end });
}

static void hash_body(const struct outliner *outliner, uint32_t at, uint32_t end,
                      struct definition *definition)
{
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end];
	     token++) {
		const char *text = outliner->tokens->text + token->offset;
		bool is_literal = token->kind == TOKEN_LITERAL && token[-1].kind != '.';
		if (is_literal && *text == '"')
			definition->strings += (uint8_t)hash_bytes(text, token->length);
		else if (is_literal || (token->keyword >= KEY_IF && token->keyword <= KEY_MATCH) ||
		         (token->kind != TOKEN_NAME && strchr("+-/%<>=!?^|[", *text)))
			definition->shape += (uint8_t)hash_bytes(text, token->length);
	}
}

// A call of a coroutine may return before its first statement.
static void add_first_suspension(struct outliner *outliner, uint32_t body, uint32_t end)
{
	uint32_t at = body;
	while (at < end && outliner->list[at].keyword != KEY_AWAIT &&
	       !(outliner->list[at].keyword == KEY_RETURN &&
	         token_is(outliner->tokens, &outliner->list[at], "co_return")))
		at++;
	if (at >= end)
		return;
	uint8_t depth = block_enter(outliner);
	mentions_add(outliner,
	             (struct mention){ .line = outliner->list[body].line, .flags = MENTION_JUMP });
	block_leave(outliner, depth);
}

// The methods of a parameter that is `dyn Trait` are called through pointers.
static void mark_dynamic_calls(struct outliner *outliner, uint32_t at, uint32_t body, size_t first)
{
	while (at < body && !token_is(outliner->tokens, &outliner->list[at], "dyn"))
		at++;
	for (size_t row = first; at < body && row < outliner->outline->mentions.count; row++) {
		struct mention *mention = &outliner->outline->mentions.items[row];
		if (!(~mention->flags & (MENTION_CALL | MENTION_MEMBER)) &&
		    !(mention->flags & MENTION_OF_SELF))
			mention->flags |= MENTION_POINTER;
	}
}

void definition_read(struct outliner *outliner, struct definition definition, uint32_t begin,
                     uint32_t body, uint32_t end)
{
	uint32_t first = mentions_begin(outliner);
	bool has_captures =
	        definition.kind == DEFINITION_CLOSURE && outliner->list[begin].kind == '[';
	read_signature(outliner, definition.name,
	               has_captures ? mentions_of_group(outliner, begin) : begin, body);
	if (definition.kind != DEFINITION_CLOSURE)
		read_hidden_calls(outliner, begin, body);
	if (spells_noinline(outliner, begin, body))
		definition.flags |= DEFINITION_NOINLINE;
	if (outliner->parameters) {
		count_parameters(outliner, outliner->parameters, &definition);
		note_parameters(outliner, end);
	}
	if (outliner->language == LANGUAGE_RUST)
		hash_body(outliner, body, end, &definition);
	else if (outliner->language == LANGUAGE_C)
		add_first_suspension(outliner, body, end);
	outliner->is_in_body = definition.kind <= DEFINITION_CLOSURE &&
	                       !(definition.flags & DEFINITION_GENERATED && !definition.name);
	bool is_tried = outliner->language == LANGUAGE_C && body < end &&
	                token_is(outliner->tokens, &outliner->list[body - 1], "try");
	read_statements(outliner, body - is_tried, end);
	outliner->is_in_body = false;
	if (outliner->language == LANGUAGE_RUST)
		mark_dynamic_calls(outliner, begin, body, first);
	definition_add(outliner, definition, begin, end, first);
	VEC_LAST(&outliner->outline->extents).body = body;
	outliner->parameters = 0;
}

void read_unknown(struct outliner *outliner, uint32_t at, uint32_t end)
{
	definition_read(
	        outliner,
	        (struct definition){ .kind = DEFINITION_VARIABLE, .flags = DEFINITION_RUNS_ANYWAY },
	        at, at, end);
}

void read_declarations(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope)
{
	if (outliner->recursion >= LIMIT_SOURCE_NESTING / 2) {
		read_unknown(outliner, at, end);
		return;
	}
	outliner->recursion++;
	while (at < end)
		if (outliner->list[at].kind == ';')
			at++;
		else if (outliner->language == LANGUAGE_C)
			at = read_c_declaration(outliner, at, end, scope);
		else if (outliner->language == LANGUAGE_RUST)
			at = read_rust_item(outliner, at, end, scope);
		else
			at = read_go_declaration(outliner, at, end);
	outliner->recursion--;
}

// The most times that one parameter stands in the text of a macro. With `only_evaluated`, it does
// not count where it is made a string or measured.
static uint16_t count_uses(const struct outliner *outliner, uint32_t body, uint32_t end,
                           bool only_evaluated)
{
	const struct token *list = outliner->list;
	SCOPED(map_free) struct map uses = { 0 };
	uint32_t most = 0;
	for (uint32_t at = body; at < end; at++) {
		if (only_evaluated && list[at].keyword == KEY_UNEVALUATED &&
		    list[at + 1].kind == '(') {
			at = list[at + 1].partner;
		} else if (is_whole_parameter(outliner, &list[at]) &&
		           !(only_evaluated && list[at - 1].kind == '#')) {
			uint32_t count = map_intern(&uses, list[at].hash, 0) + 1;
			map_put(&uses, list[at].hash, count);
			most = GREATER(most, count);
		}
	}
	return (uint16_t)LESSER(most, UINT16_MAX);
}

// Whether the text of a macro starts the body of a class, and leaves it open.
static bool opens_class(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	bool has_key = false;
	for (; at < end; at = token_skip(outliner->list, at)) {
		const struct token *token = &outliner->list[at];
		has_key = token->keyword == KEY_CLASS || (has_key && token->kind != ';');
		if (has_key && token->kind == TOKEN_LITERAL &&
		    token_is(outliner->tokens, token, "{"))
			return true;
	}
	return false;
}

// Where its #if does not hold, the name of the #define at `at` may be that of the macro that the
// #if asks about, or one of the C library's.
static bool may_be_defined_elsewhere(const struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list, *name = &list[at + 2];
	if (!(list[at].flags & TOKEN_CONDITIONAL))
		return false;
	for (uint32_t above = at - 1; above && list[above].kind != TOKEN_DIRECTIVE; above--)
		if (list[above].kind == TOKEN_NAME && list[above].hash == name->hash)
			return true;
	return strspn(outliner->tokens->text + name->offset, "abcdefghijklmnopqrstuvwxyz_") ==
	       name->length;
}

// Whether a header in angle brackets follows the directive that ends at `end` closely.
static bool precedes_library(const struct tokens *tokens, uint32_t end)
{
	enum { MOST_LINES_BETWEEN = 16 };
	const struct token *list = tokens->directives.items;
	for (uint32_t at = end + 1;
	     at < tokens->directives.count && list[at].line <= list[end].line + MOST_LINES_BETWEEN;
	     at++)
		if (list[at].kind == TOKEN_DIRECTIVE &&
		    token_is(tokens, &list[at + 1], "include") && list[at + 2].kind == '<')
			return true;
	return false;
}

static void read_defines(struct outliner *outliner)
{
	const struct token *list = outliner->list = outliner->tokens->directives.items;
	for (uint32_t at = 1; at < outliner->tokens->directives.count; at++) {
		if (list[at].kind != TOKEN_DIRECTIVE ||
		    !token_is(outliner->tokens, &list[at + 1], "define") ||
		    list[at + 2].kind != TOKEN_NAME)
			continue;
		const struct token *name = &list[at + 2];
		bool has_parameters =
		        name[1].kind == '(' && name[1].offset == name->offset + name->length;
		outliner->macro_parameters = has_parameters ? at + 3 : 0;
		uint32_t body = has_parameters ? name[1].partner + 1 : at + 3;
		uint32_t end = find_token(outliner, body, NONE, TOKEN_END);
		uint32_t first = mentions_begin(outliner);
		read_statements(outliner, body, end);
		struct definition macro = { .name = name->hash,
			                    .kind = DEFINITION_MACRO,
			                    .arity = has_parameters };
		macro.uses = count_uses(outliner, body, end, true);
		// Without parameters, the text may end in a name that takes the arguments.
		if (macro.uses || !has_parameters ||
		    (may_be_defined_elsewhere(outliner, at) &&
		     !count_uses(outliner, body, end, false)))
			macro.flags = DEFINITION_EVALUATES;
		if ((list[at].flags & TOKEN_WITHOUT_ASSERTIONS) && may_be_pure(outliner, body, end))
			macro.flags |= DEFINITION_PURE;
		if (precedes_library(outliner->tokens, end))
			macro.flags |= DEFINITION_HOOK;
		definition_add(outliner, macro, at, end, first);
		if (opens_class(outliner, body, end)) {
			definition_add(outliner, (struct definition){ .kind = DEFINITION_CLASS },
			               at, end, mentions_begin(outliner));
			// The extent of a class is read as rows of the code, not of the directives.
			VEC_LAST(&outliner->outline->extents) = (struct extent){ 0 };
		}
		at = end;
	}
	outliner->macro_parameters = 0;
}

void outline_read(const struct tokens *tokens, struct outline *outline)
{
	struct outliner outliner = { tokens, .language = tokens->language, .outline = outline };
	read_defines(&outliner);
	read_pragmas(&outliner);
	read_namespace_names(&outliner, &tokens->directives);
	read_namespace_names(&outliner, &tokens->code);
	read_borrowed_names(&outliner, &tokens->code);
	// If braces do not pair up, nothing is known of where a name is mentioned.
	outliner.recursion = tokens->unbalanced ? LIMIT_SOURCE_NESTING : 0;
	read_declarations(&outliner, 1, (uint32_t)tokens->code.count - 1, 0);
	outliner.is_nested = true;
	for (size_t next = 0; next < outliner.waiting.count; next++) {
		struct nested_range range = outliner.waiting.items[next];
		struct definition closure = { .name = name_of_place(&outliner, range.begin),
			                      .kind = DEFINITION_CLOSURE };
		if (range.closure_body)
			definition_read(&outliner, closure, range.begin, range.closure_body,
			                range.end);
		else
			read_declarations(&outliner, range.begin, range.end, 0);
	}
	if (outliner.language == LANGUAGE_RUST)
		read_rust_attributes(&outliner);
	vec_free(&outliner.waiting);
	map_free(&outliner.deferred);
	map_free(&outliner.closure_calls);
	map_free(&outliner.macro_words);
	map_free(&outliner.initialisers);
	map_free(&outliner.named);
	map_free(&outliner.last_locals);
	vec_free(&outliner.locals);
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->definitions);
	vec_free(&outline->extents);
	vec_free(&outline->mentions);
}
