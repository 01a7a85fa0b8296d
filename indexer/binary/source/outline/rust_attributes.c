// A procedural macro writes code that no source shows. It may call what its attribute names, also
// in a string, as #[serde(default = "port")] does, and the functions that the attribute is on.
#include "indexer/binary/source/outline/outliner.h"

#include <ctype.h>

static bool is_built_in(const struct outliner *outliner, const struct token *name)
{
	// clang-format off
	static const char *const names[] = {
		"allow", "automatically_derived", "bench", "cfg", "cold", "default", "deny", "deprecated",
		"derive", "doc", "expect", "forbid", "ignore", "inline", "macro_export", "macro_use",
		"must_use", "no_mangle", "non_exhaustive", "path", "repr", "rustfmt", "should_panic",
		"target_feature", "test", "track_caller", "unsafe", "used", "warn",
	};
	// clang-format on
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (token_is(outliner->tokens, name, names[i]))
			return true;
	return false;
}

// `at` is its name, and `end` its closing bracket.
static bool may_be_macro(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (!token_is(outliner->tokens, &list[at], "cfg_attr") || list[at + 1].kind != '(')
		return at < end && !is_built_in(outliner, &list[at]);
	end = list[at + 1].partner;
	for (at += 2; (at = find_token(outliner, at, end, ',') + 1) < end;)
		if (!is_built_in(outliner, &list[at]))
			return true;
	return false;
}

static void add_name(struct outliner *outliner, const char *name, size_t length, uint32_t line)
{
	uint32_t hash = (uint32_t)hash_bytes(name, length);
	add_possible_call(
	        outliner,
	        (struct mention){ .name = hash, .line = line, .flags = MENTION_QUALIFIED });
}

// Only a string without spaces is taken for code.
static void read_string(struct outliner *outliner, const struct token *string)
{
	const char *text = outliner->tokens->text + string->offset;
	if (*text != '"' || memchr(text, ' ', string->length))
		return;
	for (uint32_t at = 1, start = 1; at < string->length; at++) {
		if (isalnum((unsigned char)text[at]) || text[at] == '_')
			continue;
		if (at > start)
			add_name(outliner, text + start, at - start, string->line);
		start = at + 1;
	}
}

static void read_arguments(struct outliner *outliner, uint32_t at, uint32_t end)
{
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end];
	     token++) {
		if (token->kind == TOKEN_LITERAL)
			read_string(outliner, token);
		else if (token->kind == TOKEN_NAME && token[1].kind != '=')
			add_name(outliner, outliner->tokens->text + token->offset, token->length,
			         token->line);
		// serde's `with` names a module of these two.
		if (token_is(outliner->tokens, token, "with")) {
			add_name(outliner, "serialize", strlen("serialize"), token->line);
			add_name(outliner, "deserialize", strlen("deserialize"), token->line);
		}
	}
}

static void add_function(struct outliner *outliner, const struct token *keyword)
{
	if (keyword->keyword == KEY_FUNCTION && keyword[1].kind == TOKEN_NAME)
		add_name(outliner, outliner->tokens->text + keyword[1].offset, keyword[1].length,
		         keyword->line);
}

// Adds the function that starts at `at`, or those of an `impl` or a module.
static void read_item(struct outliner *outliner, uint32_t at)
{
	enum { LONGEST_HEAD = 256 };
	const struct token *list = outliner->list;
	bool has_items = false;
	for (unsigned count = 0; list[at].kind != '{'; at = token_skip(list, at)) {
		if (!list[at].kind || list[at].kind == ';' || token_closes(&list[at]) ||
		    ++count > LONGEST_HEAD)
			return;
		if (list[at].keyword == KEY_FUNCTION && !has_items) {
			add_function(outliner, &list[at]);
			return;
		}
		has_items |= list[at].keyword == KEY_IMPL || list[at].keyword == KEY_NAMESPACE;
	}
	for (uint32_t inner = at + 1; has_items && inner < list[at].partner;
	     inner = token_skip(list, inner))
		add_function(outliner, &list[inner]);
}

void read_rust_attributes(struct outliner *outliner)
{
	const struct token *list = outliner->list;
	for (uint32_t at = 1; at + 1 < outliner->tokens->code.count; at++) {
		if (list[at].kind != '#' || list[at + 1].kind != '[')
			continue;
		uint32_t close = list[at + 1].partner;
		if (may_be_macro(outliner, at + 2, close)) {
			uint32_t first = mentions_begin(outliner);
			read_arguments(outliner, find_token(outliner, at + 2, close, '('), close);
			read_arguments(outliner, find_token(outliner, at + 2, close, '='), close);
			read_item(outliner, close + 1);
			definition_add(outliner,
			               (struct definition){ .kind = DEFINITION_VARIABLE,
			                                    .flags = DEFINITION_RUNS_ANYWAY },
			               at, close + 1, first);
		}
		at = close;
	}
}
