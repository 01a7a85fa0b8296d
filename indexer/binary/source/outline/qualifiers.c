// Lists the names that can qualify another and are no classes.
#include "indexer/binary/source/outline/outliner.h"

static void add_name(struct outliner *outliner, uint32_t at, enum definition_kind kind,
                     uint32_t flags)
{
	struct definition name = { outliner->list[at].hash, .kind = kind, .flags = flags };
	definition_add(outliner, name, at, at + 1, mentions_begin(outliner));
}

// Macros open namespaces too.
void read_namespace_names(struct outliner *outliner, const token_list *tokens)
{
	outliner->list = tokens->items;
	const struct token *list = outliner->list;
	for (uint32_t at = 1; outliner->language == LANGUAGE_C && at + 1 < tokens->count; at++) {
		if (list[at].keyword != KEY_NAMESPACE || list[at - 1].keyword == KEY_USING)
			continue;
		for (at++; list[at].kind == TOKEN_NAME; at += 2) {
			uint16_t next = list[at + 1].kind;
			if (next == '{' || next == '=' || next == TOKEN_SCOPE)
				add_name(outliner, at, DEFINITION_NAMESPACE, 0);
			if (next != TOKEN_SCOPE)
				break;
		}
	}
}

// As in `using node = detail::node`, or `typedef struct node node`.
static bool repeats_name(const struct token *list, uint32_t name, uint32_t at, uint32_t end)
{
	for (; at < end; at = token_skip(list, at))
		if (at != name && list[at].kind == TOKEN_NAME && list[at].hash == list[name].hash)
			return true;
	return false;
}

// The name that the token at `at` gives to some other type, or 0.
static uint32_t borrowed_name(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *token = &outliner->list[at];
	bool is_rust = outliner->language == LANGUAGE_RUST;
	if (token->keyword == KEY_AS)
		return token[2].kind == ';' || token[2].kind == ',' || token[2].kind == '}' ? at + 1
		                                                                            : 0;
	if (token->keyword == KEY_TYPEDEF ||
	    (token->keyword == KEY_USING && token[2].kind == '=')) {
		end = find_token(outliner, at, LESSER(end, at + LIMIT_SOURCE_NESTING), ';');
		uint32_t name = token->keyword == KEY_USING || is_rust ? at + 1 : end - 1;
		return repeats_name(outliner->list, name, at, end) ? 0 : name;
	}
	bool is_parameter =
	        (token[-1].kind == '<' || token[-1].kind == ',') &&
	        (token[2].kind == ',' || token[2].kind == '>' || token[2].kind == '=') &&
	        (token->keyword == KEY_CLASS || token_is(outliner->tokens, token, "typename"));
	return is_parameter ? at + 1 : 0;
}

static bool opens_namespace(const struct token *brace)
{
	const struct token *before = brace - 1;
	while (before->kind == TOKEN_NAME || before->kind == TOKEN_SCOPE)
		before--;
	return before->keyword == KEY_NAMESPACE || before->kind == TOKEN_LITERAL; // extern "C"
}

// The `swap` of `using std::swap;`, or 0.
static uint32_t imported_name(const struct token *list, uint32_t at)
{
	uint32_t name = at;
	while (list[name + 1].kind == TOKEN_NAME || list[name + 1].kind == TOKEN_SCOPE)
		name++;
	return list[name].kind == TOKEN_NAME && list[name - 1].kind == TOKEN_SCOPE &&
	                       list[name + 1].kind == ';'
	               ? name
	               : 0;
}

void read_borrowed_names(struct outliner *outliner, const token_list *tokens)
{
	SCOPED(map_free) struct map seen = { 0 };
	const struct token *list = outliner->list = tokens->items;
	uint32_t end = (uint32_t)tokens->count - 2, inner_end = 0;
	for (uint32_t at = 1; outliner->language != LANGUAGE_GO && at < end; at++) {
		if (list[at].kind == '{' && at > inner_end && !opens_namespace(&list[at]))
			inner_end = list[at].partner;
		enum keyword keyword = list[at].keyword;
		uint32_t name = keyword ? borrowed_name(outliner, at, end) : 0;
		bool is_global = at > inner_end && (keyword == KEY_USING ||
		                                    keyword == KEY_TYPEDEF || keyword == KEY_AS);
		if (name && list[name].kind == TOKEN_NAME &&
		    map_intern(&seen, map_key(is_global, list[name].hash), at) == at)
			add_name(outliner, name, DEFINITION_NAMESPACE,
			         DEFINITION_BORROWED | (is_global ? DEFINITION_STATIC : 0));
		bool is_inner_using =
		        keyword == KEY_USING && !is_global && outliner->language == LANGUAGE_C;
		uint32_t imported = is_inner_using ? imported_name(list, at) : 0;
		if (imported)
			add_name(outliner, imported, DEFINITION_TYPE, DEFINITION_BORROWED);
	}
}
