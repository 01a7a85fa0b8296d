#include "indexer/binary/source/rust_modules.h"

#include "db/base/limits.h"
#include "db/base/map.h"
#include "db/base/text.h"
#include "indexer/binary/source/rust_conditions.h"
#include "indexer/binary/source/test_code.h"

#include <ctype.h>

struct module_finder {
	const struct tokens *tokens;
	struct source_scan *scan;
	struct text directory; // of the inline modules around the place
};

static void add_string(struct module_finder *finder, const struct token *string, uint32_t flags)
{
	const char *text = finder->tokens->text + string->offset;
	if (string->kind == TOKEN_LITERAL && *text == '"' && string->length > strlen("\"\""))
		VEC_PUSH(&finder->scan->includes,
		         (struct scanned_include){ arena_substring(&finder->scan->arena, text + 1,
		                                                   string->length - strlen("\"\"")),
		                                   flags });
}

// `flags` are those of all that is found there.
static void read_items(struct module_finder *finder, uint32_t at, uint32_t end, uint32_t flags,
                       unsigned nesting)
{
	const struct tokens *tokens = finder->tokens;
	const struct token *list = tokens->code.items, *path = NULL;
	for (uint32_t own = flags; at < end && nesting < LIMIT_SOURCE_NESTING;
	     at = token_skip(list, at)) {
		const struct token *token = &list[at];
		size_t length = finder->directory.length;
		bool ends_module = at >= 2 && token[-2].keyword == KEY_NAMESPACE &&
		                   token[-1].kind == TOKEN_NAME;
		if (ends_module)
			text_format(&finder->directory, "%.*s%s", (int)token[-1].length,
			            tokens->text + token[-1].offset, token->kind == '{' ? "/" : "");
		if (token->kind == '[' && token[-1].kind == '#') {
			own |= INCLUDE_CONDITIONAL |
			       (rust_attribute_allows(tokens, at) ? 0 : INCLUDE_ELSEWHERE) |
			       (test_code_is_marked_by(tokens, at) ? INCLUDE_FOR_TESTS : 0);
			path = token_is(tokens, token + 1, "path") && token[2].kind == '='
			               ? token + 3
			               : path;
		} else if (token->kind == '(' && token[-1].kind == '!' &&
		           token_is(tokens, token - 2, "include")) {
			add_string(finder, token + 1, own | INCLUDE_CONDITIONAL);
		} else if (token_opens(token)) {
			read_items(finder, at + 1, token->partner,
			           ends_module ? own
			                       : own | INCLUDE_CONDITIONAL | INCLUDE_ELSEWHERE,
			           nesting + 1);
		} else if (ends_module && token->kind == ';' && path) {
			add_string(finder, path, own);
		} else if (ends_module && token->kind == ';') {
			VEC_PUSH(&finder->scan->includes,
			         (struct scanned_include){
			                 arena_string(&finder->scan->arena,
			                              text_string(&finder->directory)),
			                 own });
		}
		text_truncate(&finder->directory, length);
		if (token->kind == ';' || token->kind == '{') {
			own = flags;
			path = NULL;
		}
	}
}

// A binary may have no code left of a crate that it calls, as when a test was folded whole.
static void add_crates(const struct tokens *tokens, struct source_scan *scan)
{
	SCOPED(map_free) struct map seen = { 0 };
	for (const struct token *token = tokens->code.items + 1; token->kind != TOKEN_END;
	     token++) {
		uint32_t fresh = (uint32_t)seen.count;
		if (token->kind == TOKEN_NAME && token[1].kind == TOKEN_SCOPE &&
		    token[-1].kind != '.' &&
		    (token[-1].kind != TOKEN_SCOPE || token[-2].kind != TOKEN_NAME) &&
		    islower((unsigned char)tokens->text[token->offset]) &&
		    !token_is(tokens, token, "std") && !token_is(tokens, token, "core") &&
		    map_intern(&seen, token->hash, fresh) == fresh)
			VEC_PUSH(&scan->includes,
			         (struct scanned_include){
			                 arena_substring(&scan->arena, tokens->text + token->offset,
			                                 token->length),
			                 INCLUDE_CRATE });
	}
}

void rust_modules_find(const struct tokens *tokens, struct source_scan *scan)
{
	struct module_finder finder = { tokens, scan };
	read_items(&finder, 1, (uint32_t)tokens->code.count - 1, INCLUDE_QUOTED, 0);
	text_free(&finder.directory);
	add_crates(tokens, scan);
}
