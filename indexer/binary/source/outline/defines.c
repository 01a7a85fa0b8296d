// Reads the macros of C, and what they do with their parameters.
#include "indexer/binary/source/outline/outliner.h"

// The most times that one parameter stands in the text of a macro. With `only_evaluated`, it does
// not count where it is made a string or measured.
static uint16_t count_uses(const struct outliner *outliner, uint32_t body, uint32_t end,
                           bool only_evaluated)
{
	const struct token *list = outliner->list;
	SCOPED(map_free) struct map uses = { 0 };
	uint32_t most = 0;
	for (uint32_t at = body; at < end; at++) {
		if (only_evaluated && list[at].keyword == KEY_UNEVALUATED &&
		    list[at + 1].kind == '(') {
			at = list[at + 1].partner;
		} else if (is_whole_parameter(outliner, &list[at]) &&
		           !(only_evaluated && list[at - 1].kind == '#')) {
			uint32_t count = map_intern(&uses, list[at].hash, 0) + 1;
			map_put(&uses, list[at].hash, count);
			most = GREATER(most, count);
		}
	}
	return (uint16_t)LESSER(most, UINT16_MAX);
}

// Whether the text of a macro starts the body of a class, and leaves it open.
static bool opens_class(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	bool has_key = false;
	for (; at < end; at = token_skip(outliner->list, at)) {
		const struct token *token = &outliner->list[at];
		has_key = token->keyword == KEY_CLASS || (has_key && token->kind != ';');
		if (has_key && token->kind == TOKEN_LITERAL &&
		    token_is(outliner->tokens, token, "{"))
			return true;
	}
	return false;
}

// Where its #if does not hold, the name of the #define at `at` may be that of the macro that the
// #if asks about, or one of the C library's.
static bool may_be_defined_elsewhere(const struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list, *name = &list[at + 2];
	if (!(list[at].flags & TOKEN_CONDITIONAL))
		return false;
	for (uint32_t above = at - 1; above && list[above].kind != TOKEN_DIRECTIVE; above--)
		if (list[above].kind == TOKEN_NAME && list[above].hash == name->hash)
			return true;
	return strspn(outliner->tokens->text + name->offset, "abcdefghijklmnopqrstuvwxyz_") ==
	       name->length;
}

// Whether a header in angle brackets follows the directive that ends at `end` closely.
static bool precedes_library(const struct tokens *tokens, uint32_t end)
{
	enum { MOST_LINES_BETWEEN = 16 };
	const struct token *list = tokens->directives.items;
	for (uint32_t at = end + 1;
	     at < tokens->directives.count && list[at].line <= list[end].line + MOST_LINES_BETWEEN;
	     at++)
		if (list[at].kind == TOKEN_DIRECTIVE &&
		    token_is(tokens, &list[at + 1], "include") && list[at + 2].kind == '<')
			return true;
	return false;
}

void read_defines(struct outliner *outliner)
{
	const struct token *list = outliner->list = outliner->tokens->directives.items;
	for (uint32_t at = 1; at < outliner->tokens->directives.count; at++) {
		if (!token_starts_define(outliner->tokens, &list[at]))
			continue;
		const struct token *name = &list[at + 2];
		bool has_parameters =
		        name[1].kind == '(' && name[1].offset == name->offset + name->length;
		outliner->macro_parameters = has_parameters ? at + 3 : 0;
		uint32_t body = has_parameters ? name[1].partner + 1 : at + 3;
		uint32_t end = find_token(outliner, body, NONE, TOKEN_END);
		uint32_t first = mentions_begin(outliner);
		read_statements(outliner, body, end);
		struct definition macro = { .name = name->hash,
			                    .kind = DEFINITION_MACRO,
			                    .arity = has_parameters };
		macro.uses = count_uses(outliner, body, end, true);
		// Without parameters, the text may end in a name that takes the arguments.
		if (macro.uses || !has_parameters ||
		    (may_be_defined_elsewhere(outliner, at) &&
		     !count_uses(outliner, body, end, false)))
			macro.flags = DEFINITION_EVALUATES;
		if ((list[at].flags & TOKEN_WITHOUT_ASSERTIONS) && may_be_pure(outliner, body, end))
			macro.flags |= DEFINITION_PURE;
		if (precedes_library(outliner->tokens, end))
			macro.flags |= DEFINITION_HOOK;
		definition_add(outliner, macro, at, end, first);
		if (opens_class(outliner, body, end)) {
			definition_add(outliner, (struct definition){ .kind = DEFINITION_CLASS },
			               at, end, mentions_begin(outliner));
			// The extent of a class is read as rows of the code, not of the directives.
			VEC_LAST(&outliner->outline->extents) = (struct extent){ 0 };
		}
		at = end;
	}
	outliner->macro_parameters = 0;
}
