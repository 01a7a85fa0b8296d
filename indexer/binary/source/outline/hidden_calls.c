// Calls that a declaration makes, though it has no statement.
#include "indexer/binary/source/outline/outliner.h"

// Attributes may also be spelled between double underscores.
static bool is_attribute(const struct outliner *outliner, const struct token *token,
                         const char *name)
{
	const char *text = outliner->tokens->text + token->offset;
	size_t length = strlen(name);
	return token_is(outliner->tokens, token, name) ||
	       (token->length == length + strlen("____") && text[0] == '_' &&
	        !memcmp(text + 2, name, length));
}

bool asks_to_run_anyway(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t close = 0; at < end; at++)
		if ((list[at].kind == '(' && list[at - 1].keyword == KEY_ATTRIBUTE) ||
		    (list[at].kind == '[' && list[at - 1].kind == '['))
			close = GREATER(close, list[at].partner);
		else if (at < close && (is_attribute(outliner, &list[at], "constructor") ||
		                        is_attribute(outliner, &list[at], "destructor")))
			return true;
	return false;
}

void add_possible_call(struct outliner *outliner, struct mention call)
{
	uint8_t depth = block_enter(outliner);
	call.flags |= MENTION_CALL;
	mentions_add(outliner, call);
	block_leave(outliner, depth);
}

bool names_cleanup(const struct outliner *outliner, const struct token *name)
{
	return name[-1].kind == '(' && name[1].kind == ')' && name[2].kind != ';' &&
	       is_attribute(outliner, name - 2, "cleanup");
}

// As in `alias("name")` and `asm("name")`.
static bool names_target(const struct outliner *outliner, const struct token *string)
{
	return string->kind == TOKEN_LITERAL && string->length > strlen("\"\"") &&
	       string[-1].kind == '(' &&
	       (string[-2].keyword == KEY_ATTRIBUTE ||
	        is_attribute(outliner, string - 2, "alias") ||
	        is_attribute(outliner, string - 2, "weakref"));
}

static uint32_t hash_of_string(const struct outliner *outliner, const struct token *string)
{
	return (uint32_t)hash_bytes(outliner->tokens->text + string->offset + 1,
	                            string->length - strlen("\"\""));
}

void read_hidden_calls(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t close = 0; outliner->language == LANGUAGE_C && at < end; at++) {
		const struct token *token = &list[at];
		if (token->kind == '[' && token[1].kind != '[' && token[-1].kind != '[')
			close = GREATER(close, token->partner);
		else if (at < close && token->kind == TOKEN_NAME && token[1].kind == '(')
			add_possible_call(outliner,
			                  (struct mention){ token->hash, .line = token->line });
		else if (names_target(outliner, token))
			add_possible_call(outliner,
			                  (struct mention){ hash_of_string(outliner, token),
			                                    .line = token->line });
	}
}

// `#pragma weak alias = target` declares the alias.
static void read_weak(struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list;
	uint32_t first = mentions_begin(outliner);
	add_possible_call(outliner, (struct mention){ list[at + 5].hash, .line = list[at].line });
	definition_add(outliner,
	               (struct definition){ list[at + 3].hash, .kind = DEFINITION_PROTOTYPE }, at,
	               at + 1, first);
	VEC_LAST(&outliner->outline->extents) = (struct extent){ 0 }; // it is in no code
}

// The clauses of OpenMP hold expressions, which are in no function's text.
static void read_clauses(struct outliner *outliner, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t first = mentions_begin(outliner);
	for (uint32_t at = begin, close = 0; at < end; at++)
		if (list[at].kind == '(')
			close = GREATER(close, list[at].partner);
		else if (at < close && list[at].kind == TOKEN_NAME && list[at + 1].kind == '(')
			add_possible_call(outliner,
			                  (struct mention){ list[at].hash, .line = list[at].line });
	struct definition clauses = { .kind = DEFINITION_VARIABLE,
		                      .flags = DEFINITION_RUNS_ANYWAY };
	if (outliner->outline->mentions.count > first)
		definition_add(outliner, clauses, begin, end, first);
}

void read_pragmas(struct outliner *outliner)
{
	const struct tokens *tokens = outliner->tokens;
	const struct token *list = outliner->list = tokens->directives.items;
	for (uint32_t at = 1; at < tokens->directives.count; at++) {
		if (list[at].kind != TOKEN_DIRECTIVE || !token_is(tokens, &list[at + 1], "pragma"))
			continue;
		uint32_t end = find_token(outliner, at, NONE, TOKEN_END);
		if (end == at + 6 && list[at + 4].kind == '=' &&
		    token_is(tokens, &list[at + 2], "weak"))
			read_weak(outliner, at);
		else if (token_is(tokens, &list[at + 2], "omp"))
			read_clauses(outliner, at, end);
	}
}

static bool declares_parameter(const struct tokens *tokens, const struct token *token)
{
	if (token_is(tokens, token, "true") || token_is(tokens, token, "false") ||
	    token_is(tokens, token, "nullptr"))
		return false;
	bool follows_type = token[-1].kind == TOKEN_NAME || token[-1].kind == '>';
	return token->keyword == KEY_OTHER || token->keyword == KEY_CLASS ||
	       token->keyword == KEY_ENUM || (follows_type && token->kind == TOKEN_NAME) ||
	       (follows_type && (token->kind == '*' || token->kind == '&'));
}

// Whether no parameter has it, but in its default.
static bool shows_expression(const struct token *token)
{
	bool opens_declarator = token[1].kind == '*' || token[1].kind == '&';
	bool follows_function = token[-1].kind == '>' || (token[-1].kind == TOKEN_NAME &&
	                                                  !(token[-1].flags & TOKEN_UPPER_CASE));
	bool is_factor = token[-1].kind == '*' && token[-2].kind == TOKEN_NAME &&
	                 (token->flags & TOKEN_UPPER_CASE) && token[1].kind == ')';
	return (token->kind == '(' && follows_function && !opens_declarator) || is_factor ||
	       (token->kind >= ' ' && token->kind <= INT8_MAX && strchr("{+/%|?", token->kind));
}

bool may_define_object(const struct outliner *outliner, uint32_t name)
{
	const struct token *list = outliner->list;
	if (list[name].keyword || list[name + 1].kind != '(' || list[name + 2].kind == ')' ||
	    list[list[name + 1].partner + 1].kind == TOKEN_ARROW ||
	    token_is(outliner->tokens, &list[name - 1], "void"))
		return false;
	bool declares = false;
	for (uint32_t at = name + 2; at < list[name + 1].partner; at++) {
		if (list[at].kind == '=')
			return false;
		if (shows_expression(&list[at]))
			return true;
		declares |= declares_parameter(outliner->tokens, &list[at]);
	}
	return !declares;
}
