// What the keywords and attributes of a declaration say of it.
#include "indexer/binary/source/outline/c_heads.h"

bool head_spells(const struct outliner *outliner, uint32_t at, uint32_t end, const char *keyword,
                 const char *in_macro)
{
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end]; token++)
		if (token_is(outliner->tokens, token, keyword) ||
		    (in_macro && (token->flags & TOKEN_UPPER_CASE) &&
		     memmem(outliner->tokens->text + token->offset, token->length, in_macro,
		            strlen(in_macro))))
			return true;
	return false;
}

uint32_t begin_with_macros(const struct token *list, uint32_t at)
{
	enum { MOST_MACROS = 8 };
	for (unsigned count = 0; count < MOST_MACROS; count++) {
		uint32_t name = (list[at - 1].kind == ')' ? list[at - 1].partner : at) - 1;
		if (!(list[name].flags & TOKEN_UPPER_CASE))
			break;
		at = name;
	}
	return at;
}

// As in ATTRIBUTE_CONST, but not in MY_CONSTEXPR.
static bool macro_has_word(const struct outliner *outliner, const struct token *macro,
                           const char *word)
{
	const char *text = outliner->tokens->text + macro->offset, *end = text + macro->length;
	for (const char *part = text, *stop; (macro->flags & TOKEN_UPPER_CASE) && part < end;
	     part = stop + 1) {
		stop = memchr(part, '_', (size_t)(end - part)) ?: end;
		if ((size_t)(stop - part) == strlen(word) && !memcmp(part, word, strlen(word)))
			return true;
	}
	return false;
}

bool may_be_pure(const struct outliner *outliner, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t at = begin; at < end; at++) {
		bool is_attribute = list[at].keyword == KEY_ATTRIBUTE ||
		                    (list[at].kind == '[' && list[at + 1].kind == '[');
		if (macro_has_word(outliner, &list[at], "CONST") ||
		    (is_attribute &&
		     head_spells(outliner, at, token_skip(list, at + 1), "const", NULL)))
			return true;
		at = is_attribute ? token_skip(list, at + 1) - 1 : at;
	}
	return head_spells(outliner, begin, end, "pure", "PURE") ||
	       head_spells(outliner, begin, end, "__pure__", NULL) ||
	       head_spells(outliner, begin, end, "__const__", NULL);
}

uint32_t head_function_flags(const struct outliner *outliner, const struct head *head,
                             bool is_in_class)
{
	uint32_t begin = begin_with_macros(outliner->list, head->begin), name = head->function_name;
	uint32_t end = head->colon > name ? head->colon : head->stop;
	uint32_t flags = may_be_pure(outliner, begin, end) ? DEFINITION_PURE : 0;
	if (head_spells(outliner, begin, name, "constexpr", "CONSTEXPR"))
		flags |= DEFINITION_CONSTEXPR;
	if (asks_to_run_anyway(outliner, begin, end))
		flags |= DEFINITION_RUNS_ANYWAY;
	// It may be in a class that a macro opened.
	if (head_spells(outliner, begin, name, "virtual", NULL))
		flags |= DEFINITION_VIRTUAL;
	if (!is_in_class)
		return flags;
	if (head_spells(outliner, begin, name, "static", "STATIC"))
		flags |= DEFINITION_STATIC;
	if (head_spells(outliner, begin, name, "virtual", "VIRTUAL") ||
	    head_spells(outliner, name, end, "override", "OVERRIDE") ||
	    head_spells(outliner, name, end, "final", "FINAL"))
		flags |= DEFINITION_VIRTUAL;
	uint32_t parameters = find_token(outliner, name, end, '(');
	if (head_spells(outliner, LESSER(token_skip(outliner->list, parameters), end), end, "final",
	                NULL))
		flags |= DEFINITION_FINAL;
	return flags;
}

// The variables of templates are nearly always constants.
uint32_t head_start_up_flags(const struct outliner *outliner, const struct head *head,
                             uint32_t scope)
{
	uint32_t value = find_token(outliner, head->begin, head->stop, '=');
	if (head->is_alias || outliner->list[head->begin].keyword == KEY_TEMPLATE ||
	    head_spells(outliner, head->begin, value, "constexpr", "CONSTEXPR"))
		return 0;
	if (head->follows_inline || head_spells(outliner, head->begin, value, "inline", NULL))
		return DEFINITION_EVALUATES | DEFINITION_STATIC;
	return scope ? 0 : DEFINITION_EVALUATES;
}

// As in `sizeof(T)`, `trait<T>::value` or `trait_v<T>`.
static bool may_name_trait(const struct token *token)
{
	return token->keyword == KEY_UNEVALUATED ||
	       (token->kind == '>' && (token[1].kind == TOKEN_SCOPE || token[1].kind == ')')) ||
	       (token->kind == TOKEN_SCOPE && (token[-1].flags & TOKEN_UPPER_CASE));
}

static bool is_name_among(const struct token *name, const struct token *first,
                          const struct token *end)
{
	for (; name->kind == TOKEN_NAME && first < end; first++)
		if (first->kind == TOKEN_NAME && first->hash == name->hash)
			return true;
	return false;
}

bool function_asks_types(const struct outliner *outliner, const struct head *head)
{
	enum { LONGEST_HEAD = 256 };
	const struct token *list = outliner->list;
	uint32_t parameters_end = list[head->begin].keyword == KEY_TEMPLATE
	                                  ? skip_angles(outliner, head->begin + 1, head->stop)
	                                  : 0;
	parameters_end = LESSER(parameters_end, head->begin + LONGEST_HEAD);
	for (uint32_t at = head->stop, close = 0; at < list[head->stop].partner; at++)
		if ((list[at].keyword == KEY_IF || list[at].keyword == KEY_SWITCH) &&
		    list[at + 1].kind == '(')
			close = GREATER(close, list[at + 1].partner);
		else if (at < close &&
		         (may_name_trait(&list[at]) ||
		          is_name_among(&list[at], &list[head->begin], &list[parameters_end])))
			return true;
	return false;
}
