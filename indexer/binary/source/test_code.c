#include "indexer/binary/source/test_code.h"

#include "indexer/binary/source/rust_conditions.h"

struct line_range {
	uint32_t first, last;
};

// `test`, or `all(...)` with that among its terms. `open` is the bracket before the condition.
static bool needs_test(const struct tokens *tokens, uint32_t open)
{
	const struct token *list = tokens->code.items;
	if (token_is(tokens, &list[open + 1], "all") && list[open + 2].kind == '(')
		open += 2;
	for (uint32_t at = open + 1; at < list[open].partner; at = token_skip(list, at))
		if (token_is(tokens, &list[at], "test"))
			return true;
	return false;
}

bool test_code_is_marked_by(const struct tokens *tokens, uint32_t open)
{
	static const char *const names[] = { "test", "bench", "rstest", "test_case", "quickcheck" };
	const struct token *list = tokens->code.items;
	uint32_t last = open + 1;
	while (last + 2 < list[open].partner && list[last + 1].kind == TOKEN_SCOPE)
		last += 2;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (token_is(tokens, &list[last], names[i]))
			return true;
	return token_is(tokens, &list[last], "cfg") && list[last + 1].kind == '(' &&
	       needs_test(tokens, last + 1);
}

void test_code_mark(const struct tokens *tokens, struct outline *outline)
{
	if (tokens->language != LANGUAGE_RUST)
		return;
	SCOPED(vec_free) VEC(struct line_range) items = { 0 };
	const struct token *list = tokens->code.items;
	for (uint32_t at = 1; at + 2 < tokens->code.count; at++) {
		if (list[at].kind != '#' || list[at + 1].kind != '[' ||
		    !test_code_is_marked_by(tokens, at + 1))
			continue;
		uint32_t end = rust_item_end(list, list[at + 1].partner + 1);
		VEC_PUSH(&items, (struct line_range){ list[at].line, list[end].line });
		at = end;
	}
	VEC_EACH (definition, &outline->definitions) {
		size_t low = 0, high = items.count;
		while (low < high) {
			size_t middle = low + (high - low) / 2;
			if (items.items[middle].first <= definition->first_line)
				low = middle + 1;
			else
				high = middle;
		}
		if (low && definition->last_line <= items.items[low - 1].last)
			definition->flags |= DEFINITION_TEST;
	}
}
