#include "indexer/binary/source/spellings.h"

#include "db/base/text.h"
#include "indexer/binary/source/rust_conditions.h"

enum { MOST_NESTING = 32 };

struct speller {
	const struct tokens *tokens;
	const struct token *list;
	struct arena *arena;
	spelling_list *spellings;
	struct text scope;
};

static void add_token(struct speller *speller, uint32_t at)
{
	text_add_bytes(&speller->scope, speller->tokens->text + speller->list[at].offset,
	               speller->list[at].length);
}

static void add_function(struct speller *speller, uint32_t keyword, uint32_t name)
{
	size_t length = speller->scope.length;
	add_token(speller, name);
	VEC_PUSH(speller->spellings,
	         (struct spelling){ speller->list[keyword].line, speller->list[name].hash,
	                            arena_string(speller->arena, text_string(&speller->scope)) });
	text_truncate(&speller->scope, length);
}

static bool is_inert_attribute(const struct speller *speller, uint32_t name)
{
	static const char *const inert[] = { "allow",        "cfg_attr",  "cold",     "deny",
		                             "deprecated",   "doc",       "expect",   "forbid",
		                             "inline",       "macro_use", "must_use", "rustfmt",
		                             "track_caller", "warn" };
	for (size_t i = 0; i < COUNT_OF(inert); i++)
		if (token_is(speller->tokens, &speller->list[name], inert[i]))
			return true;
	return token_is(speller->tokens, &speller->list[name], "cfg") &&
	       rust_attribute_allows(speller->tokens, name - 1) == TRUTH_YES;
}

// The type's name in the head of an `impl`: the last outside angle brackets. 0 if it has none.
static uint32_t type_of_impl(const struct token *list, uint32_t at, uint32_t end)
{
	uint32_t name = 0;
	for (int depth = 0; at < end && list[at].keyword != KEY_WHERE; at = token_skip(list, at)) {
		depth += (list[at].kind == '<') - (list[at].kind == '>');
		if (!depth && (list[at].kind == TOKEN_NAME || list[at].keyword == KEY_OTHER))
			name = at;
	}
	return name;
}

static void read_rust_items(struct speller *speller, uint32_t at, uint32_t end, unsigned nesting)
{
	const struct token *list = speller->list;
	uint32_t head = 0; // the keyword of the item that is being read
	bool is_unsure = false;
	for (; at < end; at = token_skip(list, at)) {
		enum keyword keyword = list[at].keyword;
		if (list[at].kind == '#' && list[at + 1].kind == '[')
			is_unsure |= !is_inert_attribute(speller, at + 2);
		else if (list[at].kind == '#' && list[at + 1].kind == '!' &&
		         list[at + 2].kind == '[' &&
		         token_is(speller->tokens, &list[at + 3], "cfg") && nesting)
			return;
		else if (!head && (keyword == KEY_FUNCTION || keyword == KEY_IMPL ||
		                   keyword == KEY_TRAIT || keyword == KEY_NAMESPACE))
			head = at;
		if (list[at].kind != '{' && list[at].kind != ';')
			continue;
		uint32_t name = !head                            ? 0
		                : list[head].keyword == KEY_IMPL ? type_of_impl(list, head, at)
		                                                 : head + 1;
		if (list[at].kind == '{' && !is_unsure &&
		    (list[name].kind == TOKEN_NAME || list[name].keyword == KEY_OTHER) &&
		    nesting < MOST_NESTING) {
			size_t length = speller->scope.length;
			if (list[head].keyword == KEY_FUNCTION)
				add_function(speller, head, name);
			add_token(speller, name);
			text_add(&speller->scope, "::");
			read_rust_items(speller, at + 1, list[at].partner, nesting + 1);
			text_truncate(&speller->scope, length);
		}
		head = 0;
		is_unsure = false;
	}
}

// "(*Cart)." or "Cart.", from the brackets at `open`.
static void add_receiver(struct speller *speller, uint32_t open)
{
	const struct token *list = speller->list;
	uint32_t type = open;
	for (uint32_t at = open + 1; at < list[open].partner; at = token_skip(list, at))
		type = list[at].kind == TOKEN_NAME ? at : type;
	bool is_pointer = list[type - 1].kind == '*';
	text_add(&speller->scope, is_pointer ? "(*" : "");
	add_token(speller, type);
	text_add(&speller->scope, is_pointer ? ")." : ".");
}

static void read_go_declarations(struct speller *speller, uint32_t end)
{
	const struct token *list = speller->list;
	for (uint32_t at = 1; at < end; at = token_skip(list, at)) {
		if (list[at].keyword != KEY_FUNCTION || list[at - 1].kind != ';')
			continue;
		uint32_t name = at + 1;
		if (list[name].kind == '(') {
			add_receiver(speller, name);
			name = token_skip(list, name);
		}
		// Neither can be called, and the compiler drops an `init` that does nothing.
		if (list[name].kind == TOKEN_NAME &&
		    !token_is(speller->tokens, &list[name], "init") &&
		    !token_is(speller->tokens, &list[name], "_"))
			add_function(speller, at, name);
		text_truncate(&speller->scope, 0);
	}
}

// A name that is pasted together may be a macro's. One that mentions nothing leads nowhere.
static void read_macros(struct speller *speller)
{
	const struct tokens *tokens = speller->tokens;
	VEC_EACH (token, &tokens->directives) {
		if (!token_starts_define(tokens, token))
			continue;
		const struct token *word = token + 3;
		while (word->kind && word->kind != TOKEN_NAME)
			word++;
		if (word->kind)
			VEC_PUSH(speller->spellings,
			         (struct spelling){ token->line, token[2].hash,
			                            arena_substring(speller->arena,
			                                            tokens->text + token[2].offset,
			                                            token[2].length) });
	}
}

void spellings_find(const struct tokens *tokens, struct arena *arena, spelling_list *spellings)
{
	struct speller speller = { tokens, tokens->code.items, arena, spellings };
	uint32_t end = (uint32_t)tokens->code.count - 1;
	if (tokens->language == LANGUAGE_C)
		read_macros(&speller);
	else if (tokens->language == LANGUAGE_RUST && !tokens->unbalanced)
		read_rust_items(&speller, 1, end, 0);
	else if (tokens->language == LANGUAGE_GO && !tokens->unbalanced)
		read_go_declarations(&speller, end);
	text_free(&speller.scope);
}
