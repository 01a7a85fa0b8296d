// Where the text of a function starts, and whether it can be deleted by whole lines.
#include "db/base/text.h"
#include "indexer/binary/source/lexer/literals.h"
#include "indexer/binary/source/outline/outliner.h"

// A head is found by Rust's `fn`, and in C behind any macro, though that may be the return type.
static const struct token *start_of_head(const struct outliner *outliner, uint32_t begin)
{
	const struct token *list = outliner->list, *first = &list[begin];
	const struct token *word = first[-1].kind == ')' ? &list[first[-1].partner - 1] : first - 1;
	if (outliner->language == LANGUAGE_C)
		return first->kind == TOKEN_NAME && first[1].kind == '(' && word->kind == TOKEN_NAME
		               ? word
		               : first;
	while (outliner->language == LANGUAGE_RUST &&
	       (word->keyword == KEY_OTHER || word->keyword == KEY_UNSAFE ||
	        word->keyword == KEY_EXTERN ||
	        (word->kind == TOKEN_LITERAL && word[-1].keyword == KEY_EXTERN))) {
		first = word;
		word = first[-1].kind == ')' ? &list[first[-1].partner - 1] : first - 1;
	}
	return first;
}

static const struct token *start_of_attributes(const struct token *list, const struct token *first)
{
	while (first[-1].kind == ']' && list[first[-1].partner - 1].kind == '#')
		first = &list[first[-1].partner - 1];
	return first;
}

static bool is_doc_comment(const char *at)
{
	return (starts_with(at, "///") && at[3] != '/') ||
	       (starts_with(at, "/**") && at[3] != '*' && at[3] != '/');
}

// The line of the first doc comment just before `first`, or else its own.
static uint32_t line_of_docs(const struct tokens *tokens, const struct token *first)
{
	const char *at = tokens->text + (first[-1].kind ? first[-1].offset + first[-1].length : 0);
	const char *end = tokens->text + first->offset;
	while (at < end && !is_doc_comment(at))
		at = starts_with(at, "//") || starts_with(at, "/*") ? comment_end(at, LANGUAGE_RUST)
		                                                    : at + 1;
	uint32_t line = first->line;
	for (; at < end; at++)
		line -= *at == '\n';
	return line;
}

void function_place(const struct outliner *outliner, uint32_t begin, const struct token *last,
                    struct definition *function)
{
	const struct token *first = start_of_head(outliner, begin);
	uint32_t top = function->first_line = first->line;
	// Left behind, they would go to the next item, or be an error.
	if (outliner->language == LANGUAGE_RUST) {
		first = start_of_attributes(outliner->list, first);
		top = line_of_docs(outliner->tokens, first);
	}
	function->attribute_lines = function->first_line - top;
	const struct token *next = last + 1 + (last[1].kind == ';');
	if (outliner->is_tangled || first->conditions != last->conditions ||
	    (first[-1].kind && first[-1].line == top) || (next->kind && next->line == last->line))
		function->flags |= DEFINITION_CROWDED;
}
