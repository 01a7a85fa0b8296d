// Reads one item of Rust or one declaration of Go. Each starts with a keyword that says what it is.
#include "indexer/binary/source/outline/outliner.h"

// The place of the item's body or semicolon, whichever comes first.
static uint32_t find_stop(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	while (at < end && list[at].kind != ';' &&
	       (list[at].kind != '{' || list[at - 1].keyword == KEY_CLASS ||
	        token_opens_generic_argument(list, at)))
		at = token_skip(list, at);
	return LESSER(at, end);
}

static uint32_t place_after(const struct outliner *outliner, uint32_t stop, uint32_t end)
{
	return stop < end ? token_skip(outliner->list, stop) : end;
}

static uint32_t name_at(const struct outliner *outliner, uint32_t at)
{
	return outliner->list[at].kind == TOKEN_NAME ? outliner->list[at].hash : 0;
}

// Reads the attributes before the `fn` at `at`.
static uint32_t inlining_flags(const struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list;
	for (; at && list[at].kind != ';' && list[at].kind != '{' && list[at].kind != '}'; at--) {
		if (!token_is(outliner->tokens, &list[at - 1], "inline"))
			continue;
		if (list[at].kind != '(')
			return DEFINITION_INLINE;
		if (token_is(outliner->tokens, &list[at + 1], "always"))
			return DEFINITION_FORCED;
	}
	return 0;
}

// As in `const unsafe extern "C" fn`.
static bool is_const(const struct outliner *outliner, uint32_t at)
{
	const struct token *word = &outliner->list[at - 1];
	while ((word->keyword || word->kind == TOKEN_LITERAL) &&
	       !token_is(outliner->tokens, word, "const"))
		word--;
	return word->keyword != KEY_NONE;
}

static uint32_t read_function(struct outliner *outliner, struct definition function, uint32_t at,
                              uint32_t end)
{
	uint32_t stop = find_stop(outliner, at, end), after = place_after(outliner, stop, end);
	bool has_body = stop < end && outliner->list[stop].kind == '{';
	function.kind = has_body ? DEFINITION_FUNCTION : DEFINITION_PROTOTYPE;
	if (outliner->language == LANGUAGE_RUST && at + 2 < stop) {
		uint32_t open = outliner->list[at + 2].kind == '<'
		                        ? skip_angles(outliner, at + 2, stop)
		                        : at + 2;
		outliner->parameters = outliner->list[open].kind == '(' ? open : 0;
		function.flags |= inlining_flags(outliner, at) |
		                  (is_const(outliner, at) ? DEFINITION_CONSTEXPR : 0);
	}
	definition_read(outliner, function, at, stop, after);
	return after;
}

// Whether the head of a function or an `impl` has parameters other than lifetimes.
static bool is_generic(const struct outliner *outliner, uint32_t keyword, uint32_t stop)
{
	const struct token *list = outliner->list;
	uint32_t open = keyword + 1 + (list[keyword].keyword == KEY_FUNCTION);
	uint32_t past = list[open].kind == '<' ? skip_angles(outliner, open, stop) : open;
	for (uint32_t at = open; at < stop; at++)
		if (list[at].keyword == KEY_IMPL ||
		    (list[at].kind == TOKEN_NAME && (at < past || !past)))
			return true;
	return false;
}

static void mark_concrete_methods(struct outliner *outliner, size_t first)
{
	struct outline *outline = outliner->outline;
	for (size_t row = first; row < outline->definitions.count; row++)
		if (outline->definitions.items[row].kind == DEFINITION_FUNCTION &&
		    !is_generic(outliner, outline->extents.items[row].begin,
		                outline->extents.items[row].body))
			outline->definitions.items[row].flags |= DEFINITION_CONCRETE;
}

// The methods of `impl Trait for Type` are called by the language and by generic code that may not
// have been read.
static uint32_t read_impl(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t stop = find_stop(outliner, at, end), type = 0;
	bool of_trait = false;
	for (uint32_t word = at + 1; word < stop && list[word].keyword != KEY_WHERE;) {
		uint32_t past = list[word].kind == '<' ? skip_angles(outliner, word, stop) : 0;
		of_trait |= list[word].keyword == KEY_FOR;
		if (list[word].kind == TOKEN_NAME || list[word].keyword == KEY_FOR)
			type = name_at(outliner, word);
		word = past ? past : token_skip(list, word);
	}
	if (stop == end || list[stop].kind != '{')
		return stop + 1;
	struct outline *outline = outliner->outline;
	definition_read(outliner, (struct definition){ .name = type, .kind = DEFINITION_TYPE }, at,
	                stop, stop);
	size_t first = outline->definitions.count;
	read_declarations(outliner, stop + 1, list[stop].partner, type);
	for (size_t row = first; of_trait && row < outline->definitions.count; row++)
		outline->definitions.items[row].flags |= DEFINITION_IMPLICIT;
	// A macro may repeat what is nested in it.
	if (!outliner->is_nested && !is_generic(outliner, at, stop))
		mark_concrete_methods(outliner, first);
	return list[stop].partner + 1;
}

// Types start with a capital, and modules do not.
static bool names_variants(const struct outliner *outliner, uint32_t word)
{
	const struct token *name = &outliner->list[word];
	char initial = outliner->tokens->text[name->offset];
	return name[1].kind == TOKEN_SCOPE &&
	       (name[2].kind == '*' || (initial >= 'A' && initial <= 'Z'));
}

// `use a::b as c` gives a second name, and `use Type::*` or `use Type::Variant` names a type's
// variants without it.
static uint32_t read_use(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t stop = find_token(outliner, at, end, ';');
	for (uint32_t word = at + 1; word + 2 < stop; word++) {
		bool is_renamed = list[word + 1].keyword == KEY_AS;
		if (list[word].kind != TOKEN_NAME ||
		    (!is_renamed && !names_variants(outliner, word)))
			continue;
		struct definition alias = { .kind = DEFINITION_TYPE,
			                    .flags = DEFINITION_RUNS_ANYWAY };
		if (is_renamed)
			alias = (struct definition){ name_at(outliner, word + 2),
				                     .kind = DEFINITION_MACRO,
				                     .flags = DEFINITION_EVALUATES };
		definition_read(outliner, alias, word, word, word + 1);
	}
	return stop + 1;
}

// A macro that stands for items may hold some, and may define others.
static uint32_t read_item_macro(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	bool defines = token_is(outliner->tokens, &list[at], "macro_rules");
	uint32_t open = at + 2 + defines;
	if (open >= end || !token_opens(&list[open]))
		return at + 1;
	uint32_t after = list[open].partner + 1;
	struct definition macro = { .kind = DEFINITION_VARIABLE, .flags = DEFINITION_RUNS_ANYWAY };
	if (defines)
		macro = (struct definition){ name_at(outliner, at + 2), .kind = DEFINITION_MACRO,
			                     .flags = DEFINITION_EVALUATES };
	definition_read(outliner, macro, at, defines ? open : at, after);
	return after;
}

uint32_t read_rust_item(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope)
{
	const struct token *list = outliner->list, *token = &list[at];
	uint32_t name = at + 1 < end ? name_at(outliner, at + 1) : 0, stop;
	switch (token->keyword) {
	case KEY_FUNCTION:
		return read_function(
		        outliner,
		        (struct definition){ name, scope,
		                             .flags = name ? 0 : DEFINITION_GENERATED },
		        at, end);
	case KEY_IMPL:
		return read_impl(outliner, at, end);
	case KEY_USING:
		return read_use(outliner, at, end);
	case KEY_CLASS:
	case KEY_ENUM:
		stop = place_after(outliner, find_stop(outliner, at + 2, end), end);
		definition_read(outliner, (struct definition){ name, .kind = DEFINITION_CLASS }, at,
		                stop, stop);
		return stop;
	case KEY_TYPEDEF:
		stop = find_token(outliner, at, end, ';');
		definition_read(
		        outliner,
		        (struct definition){ scope ? scope : name, .kind = DEFINITION_TYPE }, at,
		        stop, stop);
		return stop + 1;
	default:
		break;
	}
	if (token->kind == '{') // of a module, a trait or an `extern`
		read_declarations(outliner, at + 1, token->partner, 0);
	// A file that `include!` names may be one expression.
	if (at == 1 && !token->keyword && token->kind != '#' &&
	    find_token(outliner, at, end, '!') == end &&
	    find_token(outliner, at, end, ';') == end) {
		read_unknown(outliner, at, end);
		return end;
	}
	if (token->kind == TOKEN_NAME && token[1].kind == '!')
		return read_item_macro(outliner, at, end);
	if (token->kind != TOKEN_NAME || token[1].kind != ':' || token[-1].keyword != KEY_OTHER)
		return token_skip(list, at);
	stop = find_token(outliner, at, end, ';');
	definition_read(outliner, (struct definition){ token->hash, .kind = DEFINITION_VARIABLE },
	                at, at + 1, stop);
	return stop + 1;
}

uint32_t read_go_declaration(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (list[at].keyword == KEY_FUNCTION && at + 1 < end) {
		uint32_t name = list[at + 1].kind == '(' ? list[at + 1].partner + 1 : at + 1;
		struct definition function = { name_at(outliner, name) };
		if (name > at + 1)
			function.flags = DEFINITION_HAS_RECEIVER;
		else if (token_is(outliner->tokens, &list[name], "init"))
			function.flags = DEFINITION_RUNS_ANYWAY;
		return read_function(outliner, function, at, end);
	}
	uint32_t stop = find_token(outliner, at, end, ';');
	if (token_is(outliner->tokens, &list[at], "var"))
		read_unknown(outliner, at, stop);
	return stop + 1;
}
