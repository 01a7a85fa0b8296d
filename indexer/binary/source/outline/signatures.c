// What heads say of their parameters, and calls of their arguments. It tells overloads apart.
#include "indexer/binary/source/outline/outliner.h"

void mentions_unevaluate(struct outliner *outliner, size_t first, bool spares_addresses)
{
	__auto_type mentions = &outliner->outline->mentions;
	for (; first < mentions->count; first++) {
		struct mention *mention = &mentions->items[first];
		// The type of a lambda is enough to make one and call it.
		if (mention->flags & MENTION_CLOSURE)
			continue;
		if (mention->name && (!spares_addresses || (mention->flags & MENTION_CALL)))
			mention->flags = (mention->flags & MENTION_POINTER ? MENTION_TYPE
			                                                   : MENTION_UNEVALUATED) |
			                 (mention->flags & MENTION_MACRO);
		else if (mention->flags & MENTION_CALL)
			mention->flags = MENTION_TYPE;
	}
}

uint32_t parameter_end(const struct outliner *outliner, uint32_t at, uint32_t close)
{
	const struct token *list = outliner->list;
	while (at < close && list[at].kind != ',') {
		uint32_t past = list[at].kind == '<' ? skip_angles(outliner, at, close) : 0;
		at = past ? past : token_skip(list, at);
	}
	return LESSER(at, close);
}

// A signature names types and parameters, and runs only what gives a default argument.
void read_signature(struct outliner *outliner, uint32_t name, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t at = begin, close = 0, angles = 0, operand_end = 0; at < end; at++) {
		angles += list[at].kind == '<' && list[at - 1].kind == TOKEN_NAME &&
		          outliner->language == LANGUAGE_C;
		angles -= list[at].kind == '>' && angles;
		if (list[at].keyword == KEY_UNEVALUATED)
			operand_end = GREATER(operand_end, token_skip(list, at + 1));
		else if (outliner->language == LANGUAGE_C &&
		         token_is(outliner->tokens, &list[at], "requires"))
			operand_end = end;
		size_t first = outliner->outline->mentions.count;
		if (list[at].kind == '(' && at > close)
			close = LESSER(list[at].partner, end);
		if (list[at].kind == '=' && at < close) {
			uint8_t depth = block_enter(outliner);
			at = read_expression(outliner, at + 1, parameter_end(outliner, at, close),
			                     0) -
			     1;
			block_leave(outliner, depth);
		} else if (list[at].kind == TOKEN_NAME && list[at].hash != name) {
			mentions_of_name(outliner, at, at + 1);
			// A template's argument, or its default, may be the address of a function.
			bool is_argument =
			        angles && (list[at + 1].kind == ',' || list[at + 1].kind == '>');
			if (first < outliner->outline->mentions.count && !is_argument &&
			    list[at - 1].kind != '=' &&
			    (list[at - 1].kind != '&' || list[at - 2].kind != '='))
				VEC_LAST(&outliner->outline->mentions).flags |=
				        (angles || at < operand_end) &&
				                        find_arguments(outliner, at, end)
				                ? MENTION_UNEVALUATED
				                : MENTION_TYPE;
		}
	}
}

// Whether the token may stand for several items of a list, or for none. Macros that do so have
// names such as EXTRA_ARGS.
static bool hides_count(const struct outliner *outliner, const struct token *token)
{
	if (outliner->language == LANGUAGE_RUST)
		return token->kind == '$' || token->kind == '#';
	return token->kind == SIGN('.', '.') || (token->flags & TOKEN_AFTER_DIRECTIVE) ||
	       (token->kind == TOKEN_NAME && (token->flags & TOKEN_UPPER_CASE) &&
	        memchr(outliner->tokens->text + token->offset, '_', token->length));
}

static bool list_hides_count(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list;
	for (uint32_t at = open + 1; at <= list[open].partner; at = token_skip(list, at))
		if (hides_count(outliner, &list[at]))
			return true;
	return false;
}

// In a call, any name in capitals may be such a macro; no type stands there.
static bool arguments_hide_count(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list;
	for (uint32_t at = open + 1; outliner->language == LANGUAGE_C && at < list[open].partner;
	     at = token_skip(list, at))
		if (list[at].kind == TOKEN_NAME &&
		    (list[at + 1].kind == TOKEN_NAME ||
		     ((list[at].flags & TOKEN_UPPER_CASE) && list[at].length > 1 &&
		      !token_is(outliner->tokens, &list[at], "NULL"))))
			return true;
	return list_hides_count(outliner, open);
}

void note_parameters(struct outliner *outliner, uint32_t end)
{
	uint32_t close = outliner->list[outliner->parameters].partner;
	for (uint32_t at = outliner->parameters + 1; at < close;
	     at = parameter_end(outliner, at, close) + 1)
		local_note(outliner, LOCAL_IN_PARAMETERS, at, end);
}

void count_parameters(const struct outliner *outliner, uint32_t open, struct definition *function)
{
	const struct token *list = outliner->list;
	uint32_t close = list[open].partner, count = 0, defaults = 0;
	// In C, empty parentheses take any arguments.
	if (list_hides_count(outliner, open) ||
	    (close == open + 1 && outliner->language == LANGUAGE_C && !function->scope))
		return;
	bool is_void = close == open + 2 && token_is(outliner->tokens, &list[open + 1], "void");
	for (uint32_t at = open + 1, end; at < close && !is_void; at = end + 1) {
		end = parameter_end(outliner, at, close);
		// A lone name in capitals may be a macro that stands for several.
		if (end == at + 1 && (list[at].flags & TOKEN_UPPER_CASE) && list[at].length > 1)
			return;
		count++;
		uint32_t value = find_token(outliner, at, end, '=');
		defaults += value < end;
		// What looked like a template's brackets may have been two comparisons.
		if (find_token(outliner, value, end, ',') < end)
			return;
	}
	// A lone name may stand for `void`.
	defaults += outliner->language == LANGUAGE_C && close == open + 2 &&
	            list[open + 1].kind == TOKEN_NAME;
	if (count < UINT16_MAX) {
		function->arity = (uint16_t)(count + 1);
		function->defaults = (uint16_t)defaults;
	}
}

static bool is_parameter(const struct outliner *outliner, const struct token *name)
{
	const struct token *list = outliner->list;
	uint32_t open = outliner->parameters, close = list[open].partner;
	uint32_t local = map_get(&outliner->last_locals, name->hash);
	if (local != NONE && outliner->locals.items[local].begin > close &&
	    &list[outliner->locals.items[local].begin] < name)
		return false;
	for (uint32_t at = open + 1, end; name->kind == TOKEN_NAME && at < close; at = end + 1) {
		end = parameter_end(outliner, at, close);
		const struct token *last = &list[find_token(outliner, at, end, '=') - 1];
		if (last > &list[at] && last->kind == TOKEN_NAME && last->hash == name->hash)
			return true;
	}
	return false;
}

// A parameter, perhaps in std::forward or std::move, and perhaps expanded as a pack.
static bool is_forwarded(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (end > at + 2 && list[end - 2].kind == SIGN('.', '.'))
		end -= 2;
	if (end == at + 1)
		return is_parameter(outliner, &list[at]);
	if (end < at + 6 || !token_is(outliner->tokens, &list[at], "std") ||
	    list[end - 3].kind != '(' || find_token(outliner, at, end, '(') != end - 3)
		return false;
	return (token_is(outliner->tokens, &list[at + 2], "forward") ||
	        token_is(outliner->tokens, &list[at + 2], "move")) &&
	       is_parameter(outliner, &list[end - 2]);
}

void describe_arguments(const struct outliner *outliner, uint32_t open, struct mention *call)
{
	const struct token *list = outliner->list;
	uint32_t close = list[open].partner, count = 0;
	bool forwards = outliner->language == LANGUAGE_C && outliner->parameters &&
	                list[open - 1].kind == TOKEN_NAME;
	// The last parameter of a macro may be a list itself.
	bool is_counted = !arguments_hide_count(outliner, open) &&
	                  !(outliner->macro_parameters &&
	                    list_hides_count(outliner, outliner->macro_parameters));
	for (uint32_t at = open + 1, end; at < close; at = end + 1) {
		end = parameter_end(outliner, at, close);
		count++;
		forwards = forwards && is_forwarded(outliner, at, end);
		// The commas between `<` and `>` may part comparisons, and those between bars are a
		// closure's.
		is_counted = is_counted && find_token(outliner, at, end, ',') == end &&
		             find_token(outliner, at, end, '|') == end;
	}
	call->arity = is_counted && count < UINT16_MAX ? (uint16_t)(count + 1) : 0;
	call->flags |= forwards && count ? MENTION_FORWARDS : 0;
}
