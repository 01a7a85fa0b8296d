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
		    token->kind == '?' || token->kind == TOKEN_AND || token->kind == TOKEN_OR)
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
	definition.first_line = outliner->list[begin].line;
	definition.last_line = outliner->list[GREATER(end, begin + 1) - 1].line;
	definition.mentions =
	        (struct span){ first_mention, (uint32_t)outline->mentions.count - first_mention };
	VEC_PUSH(&outline->definitions, definition);
	VEC_PUSH(&outline->extents, (struct extent){ begin, end, end });
}

// A signature names types and parameters, and calls only what gives a default argument.
static void read_signature(struct outliner *outliner, uint32_t name, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t at = begin; at < end; at++) {
		if (list[at].kind != TOKEN_NAME || list[at].hash == name)
			continue;
		if (list[at - 1].kind == '=' || list[at - 1].kind == TOKEN_SCOPE) {
			uint8_t depth = block_enter(outliner);
			at = mentions_of_name(outliner, at, end) - 1;
			block_leave(outliner, depth);
		} else {
			mentions_of_name(outliner, at, at + 1);
		}
	}
}

void definition_read(struct outliner *outliner, struct definition definition, uint32_t begin,
                     uint32_t body, uint32_t end)
{
	uint32_t first = mentions_begin(outliner);
	bool has_captures =
	        definition.kind == DEFINITION_CLOSURE && outliner->list[begin].kind == '[';
	if (has_captures)
		mentions_of_group(outliner, begin);
	read_signature(outliner, definition.name, begin, body);
	// What a signature names is a type or a variable, whichever function shares that name.
	for (size_t row = first; row < outliner->outline->mentions.count && !has_captures; row++)
		if (!outliner->outline->mentions.items[row].depth)
			outliner->outline->mentions.items[row].flags |= MENTION_TYPE;
	if (spells_noinline(outliner, begin, body))
		definition.flags |= DEFINITION_NOINLINE;
	read_statements(outliner, body, end);
	definition_add(outliner, definition, begin, end, first);
	VEC_LAST(&outliner->outline->extents).body = body;
}

void read_declarations(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope)
{
	if (outliner->recursion >= LIMIT_SOURCE_NESTING / 2) {
		struct definition rest = { .kind = DEFINITION_VARIABLE,
			                   .flags = DEFINITION_RUNS_ANYWAY };
		definition_read(outliner, rest, at, at, end);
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
		definition_add(outliner,
		               (struct definition){ .name = name->hash, .kind = DEFINITION_MACRO },
		               at, end, first);
		at = end;
	}
	outliner->macro_parameters = 0;
}

void outline_read(const struct tokens *tokens, struct outline *outline)
{
	struct outliner outliner = { tokens, .language = tokens->language, .outline = outline };
	read_defines(&outliner);
	outliner.list = tokens->code.items;
	// If braces do not pair up, nothing is known of where a name is mentioned.
	outliner.recursion = tokens->unbalanced ? LIMIT_SOURCE_NESTING : 0;
	read_declarations(&outliner, 1, (uint32_t)tokens->code.count - 1, 0);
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
	vec_free(&outliner.waiting);
	map_free(&outliner.named);
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->definitions);
	vec_free(&outline->extents);
	vec_free(&outline->mentions);
}
