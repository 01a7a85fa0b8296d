#include "indexer/binary/source/rust_conditions.h"

#include "db/base/limits.h"

static enum truth truth_of_option(const struct tokens *tokens, const struct token *name)
{
	// Without a value, an option is never set.
	static const struct {
		const char *name, *value;
	} options[] = { { "target_os", "\"linux\"" },
		        { "target_family", "\"unix\"" },
		        { "target_arch", "\"x86_64\"" },
		        { "target_endian", "\"little\"" },
		        { "target_pointer_width", "\"64\"" },
		        { "target_vendor", "\"unknown\"" },
		        { "windows" },
		        { "doc" },
		        { "docsrs" },
		        { "miri" } };
	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (token_is(tokens, name, options[i].name))
			return options[i].value && name[1].kind == '=' &&
			                       token_is(tokens, name + 2, options[i].value)
			               ? TRUTH_YES
			               : TRUTH_NO;
	return token_is(tokens, name, "unix") ? TRUTH_YES : TRUTH_OPEN;
}

// `cfg(...)` is read as `all(...)`.
static enum truth truth_of(const struct tokens *tokens, uint32_t at, unsigned nesting)
{
	const struct token *list = tokens->code.items;
	if (list[at + 1].kind != '(' || nesting >= LIMIT_SOURCE_NESTING)
		return truth_of_option(tokens, &list[at]);
	bool is_any = token_is(tokens, &list[at], "any");
	enum truth truth = is_any ? TRUTH_NO : TRUTH_YES;
	for (uint32_t term = at + 2; term < list[at + 1].partner; term = token_skip(list, term)) {
		if (term > at + 2 && list[term - 1].kind != ',')
			continue;
		enum truth own = truth_of(tokens, term, nesting + 1);
		truth = is_any ? GREATER(truth, own) : LESSER(truth, own);
	}
	return token_is(tokens, &list[at], "not") ? TRUTH_YES - truth : truth;
}

enum truth rust_attribute_allows(const struct tokens *tokens, uint32_t open)
{
	return token_is(tokens, &tokens->code.items[open + 1], "cfg")
	               ? truth_of(tokens, open + 1, 0)
	               : TRUTH_YES;
}

uint32_t rust_item_end(const struct token *list, uint32_t at)
{
	bool is_item = false;
	for (; list[at].kind != TOKEN_END && !token_closes(&list[at]); at = token_skip(list, at)) {
		is_item |= list[at].keyword == KEY_FUNCTION || list[at].keyword == KEY_IMPL;
		if (list[at].kind == '{')
			return list[at].partner;
		if (list[at].kind == ';' || (list[at].kind == ',' && !is_item))
			return at;
	}
	return at - 1;
}

bool rust_macro_makes_statics(const struct tokens *tokens, const struct token *name)
{
	return token_is(tokens, name, "thread_local") || token_is(tokens, name, "lazy_static");
}

uint32_t rust_macro_sure_arguments(const struct tokens *tokens, const struct token *name)
{
	static const struct {
		const char *name;
		uint32_t count;
	} macros[] = { { "assert", 1 },         { "assert_eq", 2 },      { "assert_ne", 2 },
		       { "eprint", NONE },      { "eprintln", NONE },    { "format", NONE },
		       { "format_args", NONE }, { "panic", NONE },       { "print", NONE },
		       { "println", NONE },     { "unreachable", NONE }, { "vec", NONE },
		       { "write", NONE },       { "writeln", NONE } };
	for (size_t i = 0; i < COUNT_OF(macros); i++)
		if (token_is(tokens, name, macros[i].name))
			return macros[i].count;
	return 0;
}

static bool opens_macro_rules(const struct tokens *tokens, uint32_t at)
{
	const struct token *token = &tokens->code.items[at];
	return at > 3 && token_opens(token) && token[-2].kind == '!' &&
	       token_is(tokens, token - 3, "macro_rules");
}

// The last token of what may be no code from `at` on, or 0. `outer` is that of the module.
static uint32_t find_condition_end(const struct tokens *tokens, uint32_t at, uint32_t outer)
{
	const struct token *list = tokens->code.items, *token = &list[at];
	if (token->kind == '#' && token[1].kind == '[' && !rust_attribute_allows(tokens, at + 1))
		return rust_item_end(list, at);
	if (token->kind == '#' && token[1].kind == '!' && token[2].kind == '[' &&
	    !rust_attribute_allows(tokens, at + 2))
		return outer;
	if (at < 3 || !token_opens(token))
		return 0;
	if (opens_macro_rules(tokens, at))
		return token->partner;
	bool is_unknown = token[-1].kind == '!' && token[-2].kind == TOKEN_NAME &&
	                  !rust_macro_sure_arguments(tokens, token - 2) &&
	                  !rust_macro_makes_statics(tokens, token - 2);
	return is_unknown ? token->partner : 0;
}

void rust_conditions_mark(struct tokens *tokens)
{
	struct token *list = tokens->code.items;
	uint32_t end = (uint32_t)tokens->code.count - 1, module_end = end - 1, rules_end = 0;
	uint8_t section = 0;
	SCOPED(vec_free) vec_u32 ends = { 0 };
	for (uint32_t at = 1; at < end; at++) {
		while (ends.count && VEC_LAST(&ends) < at)
			ends.count--;
		module_end = list[at].kind == '{' ? list[at].partner : module_end;
		uint32_t last =
		        ends.count < UINT8_MAX ? find_condition_end(tokens, at, module_end) : 0;
		if (last > at)
			VEC_PUSH(&ends, last);
		list[at].conditions = (uint8_t)ends.count;
		// The functions that one macro writes are compiled together.
		if (ends.count == 1 && opens_macro_rules(tokens, at)) {
			section = (uint8_t)(section % UINT8_MAX + 1);
			rules_end = last;
		}
		list[at].section = ends.count == 1 && at <= rules_end ? section : 0;
	}
}
