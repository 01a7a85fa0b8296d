#include "indexer/binary/source/rust_modules.h"

#include "db/base/limits.h"
#include "db/base/text.h"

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
			own |= INCLUDE_CONDITIONAL;
			path = token_is(tokens, token + 1, "path") && token[2].kind == '='
			               ? token + 3
			               : path;
		} else if (token->kind == '(' && token[-1].kind == '!' &&
		           token_is(tokens, token - 2, "include")) {
			add_string(finder, token + 1, own | INCLUDE_CONDITIONAL);
		} else if (token_opens(token)) {
			read_items(finder, at + 1, token->partner,
			           ends_module ? own : own | INCLUDE_CONDITIONAL, nesting + 1);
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

void rust_modules_find(const struct tokens *tokens, struct source_scan *scan)
{
	struct module_finder finder = { tokens, scan };
	read_items(&finder, 1, (uint32_t)tokens->code.count - 1, INCLUDE_QUOTED, 0);
	text_free(&finder.directory);
}
