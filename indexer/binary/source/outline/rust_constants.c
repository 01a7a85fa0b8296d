// Finds the calls that rustc evaluates itself. It does so at any level of optimisation, and whether
// or not the code around them runs.
#include "indexer/binary/source/outline/outliner.h"

// `const NAME: ...;` or `static mut NAME: ...;`, but no parameter of a generic.
static bool starts_constant(const struct outliner *outliner, const struct token *token)
{
	if (token->kind != TOKEN_KEYWORD || token[-1].kind == '<' || token[-1].kind == ',' ||
	    !(token_is(outliner->tokens, token, "const") ||
	      token_is(outliner->tokens, token, "static")))
		return false;
	const struct token *name = token + 1 + token_is(outliner->tokens, token + 1, "mut");
	name += name->kind == '$';
	return name->kind != TOKEN_END && name[1].kind == ':';
}

// The end of the length that follows the `;` of an array, or 0. That of `vec![x; n]` is none.
static uint32_t find_length_end(const struct token *list, uint32_t at, uint32_t end)
{
	while (at < end && list[at].kind != ';' && !token_closes(&list[at]))
		at = token_skip(list, at);
	return list[at].kind == ']' && list[list[at].partner - 1].kind != '!' ? at : 0;
}

// Any other macro may make a constant of an argument.
static bool is_standard_macro(const struct outliner *outliner, const struct token *name)
{
	static const char *const names[] = {
		"assert",   "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq",
		"eprintln", "format",    "matches",   "panic",        "print",
		"println",  "vec",       "write",     "writeln",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (token_is(outliner->tokens, name, names[i]))
			return true;
	return false;
}

// The default of a generic's constant parameter, as in `<const N: usize = { size() }>`.
static bool opens_default(const struct token *list, uint32_t at)
{
	uint16_t after = list[list[at].partner + 1].kind;
	return list[at - 1].kind == '=' && (after == '>' || after == ',');
}

// The end of the constant expression that starts at `at`, or 0.
static uint32_t find_constant_end(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list, *token = &list[at];
	if (starts_constant(outliner, token))
		return find_token(outliner, at, end, ';');
	if (token_opens(token) && token[-1].kind == '!' && token[-2].kind == TOKEN_NAME &&
	    !is_standard_macro(outliner, token - 2))
		return token->partner;
	// No name leads to a `const fn` that a macro writes.
	if (token->keyword == KEY_ENUM || (token->keyword == KEY_FUNCTION && token[1].kind == '$' &&
	                                   token_is(outliner->tokens, token - 1, "const")))
		return LESSER(token_skip(list, find_token(outliner, at, end, '{')), end);
	if (token->kind == '{' &&
	    (token_opens_generic_argument(list, at) || opens_default(list, at) ||
	     token_is(outliner->tokens, token - 1, "const")))
		return token->partner;
	return token->kind == ';' ? find_length_end(list, at + 1, end) : 0;
}

static void add_calls(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	for (; at < end; at++) {
		if (list[at].kind != TOKEN_NAME || !find_arguments(outliner, at, end))
			continue;
		bool is_scoped = list[at - 1].kind == TOKEN_SCOPE &&
		                 list[at - 2].kind == TOKEN_NAME && list[at - 3].kind != '$';
		mentions_add(outliner,
		             (struct mention){ list[at].hash, is_scoped ? list[at - 2].hash : 0,
		                               list[at].line,
		                               .flags = MENTION_CALL | MENTION_TYPE });
	}
}

void read_rust_constants(struct outliner *outliner)
{
	uint32_t end = (uint32_t)outliner->tokens->code.count - 1;
	uint32_t first_mention = mentions_begin(outliner);
	for (uint32_t at = 1, past; at < end; at = GREATER(past, at + 1)) {
		past = find_constant_end(outliner, at, end);
		add_calls(outliner, at, past);
	}
	if (outliner->outline->mentions.count > first_mention)
		definition_add(outliner,
		               (struct definition){ .kind = DEFINITION_VARIABLE,
		                                    .flags = DEFINITION_CONSTEXPR },
		               1, 1, first_mention);
}
