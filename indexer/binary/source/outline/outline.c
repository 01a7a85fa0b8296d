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
	const struct token *last = &outliner->list[GREATER(end, begin + 1) - 1];
	definition.first_line = outliner->list[begin].line;
	if (definition.kind == DEFINITION_FUNCTION)
		function_place(outliner, begin, last, &definition);
	definition.last_line = last->line;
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

static bool has_word(const struct outliner *outliner, uint32_t at, uint32_t end, const char *word)
{
	while (at < end && !token_is(outliner->tokens, &outliner->list[at], word))
		at++;
	return at < end;
}

// The methods of a parameter that is `dyn Trait` are called through pointers. So may `write!` be on
// anything but a Formatter, and tests like to give it a sink.
static void mark_dynamic_calls(struct outliner *outliner, uint32_t at, uint32_t body, size_t first)
{
	bool has_dyn = has_word(outliner, at, body, "dyn"),
	     formats = has_word(outliner, at, body, "Formatter");
	for (size_t row = first; row < outliner->outline->mentions.count; row++) {
		struct mention *mention = &outliner->outline->mentions.items[row];
		bool is_method = !(~mention->flags & (MENTION_CALL | MENTION_MEMBER)) &&
		                 !(mention->flags & MENTION_OF_SELF);
		bool writes = (mention->flags & MENTION_MACRO) &&
		              (mention->name == (uint32_t)hash_string("write") ||
		               mention->name == (uint32_t)hash_string("writeln"));
		if ((is_method && has_dyn) || (writes && (has_dyn || !formats)))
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
	               has_captures ? token_skip(outliner->list, begin) : begin, body);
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
	for (uint32_t at = body + 1; at < end; at++)
		outliner->is_tangled |= outliner->list[at].flags & TOKEN_AFTER_UNEVEN;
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
	if (tokens->unbalanced)
		read_unknown(&outliner, 1, (uint32_t)tokens->code.count - 1);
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
	if (outliner.language == LANGUAGE_RUST) {
		read_rust_attributes(&outliner);
		read_rust_constants(&outliner);
	}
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
