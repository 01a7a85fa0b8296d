// Turns a name, with its arguments if it is called, into mentions.
#include "indexer/binary/source/outline/outliner.h"

enum { DEPTH_BITS = 8, LONGEST_ANGLES = 256 };

uint32_t mentions_begin(struct outliner *outliner)
{
	outliner->depth = outliner->kept = 0;
	outliner->is_split = outliner->is_tangled = false;
	outliner->blocks[0] = ++outliner->block_count;
	return (uint32_t)outliner->outline->mentions.count;
}

void mentions_add(struct outliner *outliner, struct mention mention)
{
	mention.depth = outliner->depth;
	mention.kept = outliner->kept;
	outliner->kept = outliner->depth;
	VEC_PUSH(&outliner->outline->mentions, mention);
	// What follows a label can run without what came before it.
	if (mention.flags & (MENTION_LABEL | MENTION_CASE))
		for (size_t depth = mention.flags & MENTION_CASE ? outliner->depth : 0;
		     depth <= outliner->depth; depth++)
			outliner->blocks[depth] = ++outliner->block_count;
}

uint8_t block_enter(struct outliner *outliner)
{
	uint8_t depth = outliner->depth;
	if (depth < LIMIT_SOURCE_NESTING)
		outliner->blocks[++outliner->depth] = ++outliner->block_count;
	else
		mentions_add(outliner, (struct mention){ .flags = MENTION_LABEL | MENTION_JUMP });
	return depth;
}

void block_leave(struct outliner *outliner, uint8_t depth)
{
	if (depth == LIMIT_SOURCE_NESTING)
		mentions_add(outliner, (struct mention){ .flags = MENTION_LABEL | MENTION_JUMP });
	outliner->depth = depth;
	outliner->kept = LESSER(outliner->kept, depth);
}

static uint32_t present_block(const struct outliner *outliner, uint32_t depth)
{
	return (outliner->blocks[depth] << DEPTH_BITS | depth) & INT32_MAX;
}

// Whether every path to here has mentioned the name without calling it, as it does a variable.
static bool is_in_scope(const struct outliner *outliner, uint32_t name)
{
	uint32_t block = map_get(&outliner->named, name), depth = block & ((1 << DEPTH_BITS) - 1);
	return block != NONE && depth <= outliner->depth && present_block(outliner, depth) == block;
}

static bool is_spaced(const struct token *sign)
{
	return sign->offset > sign[-1].offset + sign[-1].length &&
	       sign[1].offset > sign->offset + 1 && sign[1].line == sign->line;
}

// Of a `<` inside angle brackets. `is_spacious`: the author puts spaces around brackets too.
static bool is_comparison(const struct token *sign, bool is_spacious)
{
	return sign[-1].kind == ')' || sign[-1].kind == TOKEN_LITERAL ||
	       (is_spaced(sign) && !is_spacious && sign[-1].kind == TOKEN_NAME);
}

static uint32_t match_angles(const struct token *list, uint32_t at, uint32_t end, bool is_spacious)
{
	bool is_header = list[at - 1].keyword == KEY_TEMPLATE;
	for (size_t depth = 0, steps = 0; at < end && steps < LONGEST_ANGLES; steps++) {
		uint16_t kind = list[at].kind;
		if (kind == ';' || (!is_header && (kind == '{' || kind == '?')))
			return 0;
		depth += kind == '<' && (!depth || !is_comparison(&list[at], is_spacious));
		if (kind == '>' && !--depth)
			return at + 1;
		at = token_skip(list, at);
	}
	return 0;
}

uint32_t skip_angles(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t past = match_angles(list, at, end, is_spaced(&list[at]));
	// A declaration follows the parameters of a template.
	bool is_early =
	        past && list[at - 1].keyword == KEY_TEMPLATE &&
	        (list[past].kind == '=' || list[past].kind == ',' || list[past].kind == '>');
	return is_early ? match_angles(list, at, end, true) : past;
}

bool is_macro_parameter(const struct outliner *outliner, const struct token *name)
{
	uint32_t open = outliner->macro_parameters;
	for (uint32_t at = open; open && at < outliner->list[open].partner; at++)
		if (outliner->list[at].kind == TOKEN_NAME && outliner->list[at].hash == name->hash)
			return true;
	return false;
}

// Each argument of a macro may be evaluated or not.
static void read_arguments(struct outliner *outliner, uint32_t open, bool of_macro)
{
	uint32_t close = outliner->list[open].partner;
	for (uint32_t at = open + 1; at < close; at++) {
		uint8_t depth = of_macro ? block_enter(outliner) : outliner->depth;
		at = read_expression(outliner, at, close, ',');
		block_leave(outliner, depth);
	}
}

// A macro's parameter in brackets is as often the type of a cast, and is then named as one.
static bool may_hold_pointer(const struct outliner *outliner, uint32_t at)
{
	const struct token *name = &outliner->list[at];
	if (name->kind != TOKEN_NAME || !is_macro_parameter(outliner, name))
		return name->kind == TOKEN_NAME && name_is_local(outliner, at);
	const char *text = outliner->tokens->text + name->offset;
	return !(name->length <= 2 && (*text | ' ') == 't') &&
	       !memmem(text, name->length, "ype", 3) && !memmem(text, name->length, "YPE", 3);
}

// `(*pointer)(...)`, `(object->field)(...)`, `(c ? f : g)(...)` and `table[i](...)`, but no cast.
static bool calls_pointer(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list, *before = &list[open - 1];
	if (list[open].kind != '(' || before->kind != ')')
		return list[open].kind == '(' && before->kind == ']';
	return (before->partner + 3 == open && may_hold_pointer(outliner, open - 2)) ||
	       list[before->partner + 1].kind == '*' || before[-2].kind == '.' ||
	       before[-2].kind == TOKEN_ARROW || before[-1].kind == ']' ||
	       list[before->partner - 1].kind == TOKEN_NAME ||
	       find_token(outliner, before->partner + 1, open - 1, '?') < open - 1;
}

void mentions_repeat(struct outliner *outliner, size_t first)
{
	for (; first < outliner->outline->mentions.count; first++) {
		struct mention *mention = &outliner->outline->mentions.items[first];
		mention->flags |= mention->flags & MENTION_CALL ? MENTION_REPEATED : 0;
	}
}

// A fold expression, or a repetition in a macro of Rust's.
static bool group_repeats(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list;
	if (outliner->language != LANGUAGE_C)
		return list[open - 1].kind == '$';
	return find_token(outliner, open + 1, list[open].partner, SIGN('.', '.')) <
	       list[open].partner;
}

uint32_t mentions_of_group(struct outliner *outliner, uint32_t at)
{
	const struct token *list = outliner->list;
	enum keyword before = list[at - 1].keyword;
	size_t first = outliner->outline->mentions.count;
	read_arguments(outliner, at, before == KEY_UNEVALUATED || before == KEY_ATTRIBUTE);
	if (group_repeats(outliner, at))
		mentions_repeat(outliner, first);
	if (before == KEY_UNEVALUATED) {
		mentions_unevaluate(outliner, first, false);
		read_hidden_calls(outliner, at, list[at].partner);
	}
	bool follows_parameters =
	        outliner->macro_parameters && list[outliner->macro_parameters].partner == at - 1;
	if (!follows_parameters && calls_pointer(outliner, at)) {
		struct mention call = { .line = list[at].line,
			                .flags = MENTION_CALL | MENTION_POINTER };
		describe_arguments(outliner, at, &call);
		mentions_add(outliner, call);
	}
	return list[at].partner + 1;
}

uint32_t find_arguments(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t next = at + 1;
	if (outliner->language == LANGUAGE_RUST) {
		if (list[next].kind == '!' && token_opens(&list[next + 1]))
			return next + 1 < end ? next + 1 : 0;
		if (list[next].kind == TOKEN_SCOPE && list[next + 1].kind == '<')
			next = skip_angles(outliner, next + 1, end);
	} else if (outliner->language == LANGUAGE_C && list[next].kind == '<') {
		next = skip_angles(outliner, next, end);
	}
	return next && next < end && list[next].kind == '(' ? next : 0;
}

// `sign` is the last `::` of the name.
static bool may_be_addressed(const struct token *sign)
{
	const struct token *token = sign;
	for (unsigned depth = 0; token->kind && sign - token < LONGEST_ANGLES; token--) {
		if (!depth && token->kind != '>' && token->kind != TOKEN_SCOPE &&
		    token[1].kind != TOKEN_SCOPE && token[1].kind != '<' &&
		    token->keyword != KEY_TEMPLATE)
			return token->kind == '&';
		if (!depth && (token->kind == '&' || token->kind == ')'))
			return true;
		depth += (unsigned)(token->kind == '>') - (depth && token->kind == '<');
	}
	return true;
}

static bool follows_cast(const struct token *name)
{
	return name[-1].kind == ')' ||
	       ((name[-1].kind == '&' || name[-1].kind == '(') && name[-2].kind == ')');
}

static struct mention describe_name(const struct outliner *outliner, const struct token *name)
{
	struct mention mention = { .name = name->hash, .line = name->line };
	const struct token *before = name[-1].keyword == KEY_TEMPLATE ? name - 2 : name - 1;
	if (before->kind == TOKEN_PASTE)
		mention.flags = MENTION_SUFFIX;
	else if (name[1].kind == TOKEN_PASTE)
		mention.flags = MENTION_PREFIX;
	else if (before->kind == '.' ||
	         (before->kind == TOKEN_ARROW && outliner->language == LANGUAGE_C))
		mention.flags = MENTION_MEMBER;
	else if (before->kind == TOKEN_SCOPE)
		mention.flags = MENTION_QUALIFIED;
	if (before->kind == TOKEN_SCOPE && before[-1].kind == TOKEN_NAME)
		mention.scope = before[-1].hash;
	if (outliner->language == LANGUAGE_RUST &&
	    (mention.flags & (MENTION_MEMBER | MENTION_QUALIFIED)) &&
	    token_is(outliner->tokens, before - 1, before->kind == '.' ? "self" : "Self"))
		mention.flags |= MENTION_OF_SELF;
	return mention;
}

// Whether a member without arguments may be a method: `(object.max)()`, one at the end of a macro,
// or one whose template arguments were not understood. Go can name any without calling it.
static bool may_be_method(const struct outliner *outliner, const struct token *name)
{
	if (outliner->language != LANGUAGE_C)
		return outliner->language == LANGUAGE_GO;
	return (name[1].kind == ')' && name[2].kind == '(') || name[1].kind == TOKEN_END ||
	       (name[1].kind == '<' && name[1].offset == name->offset + name->length);
}

// As a static member function may be, through an object.
static bool is_passed_on(const struct outliner *outliner, const struct token *member)
{
	return outliner->language == LANGUAGE_C &&
	       (member[1].kind == ',' || member[1].kind == ')' || member[1].kind == ';' ||
	        member[1].kind == '}');
}

static void add_uncalled(struct outliner *outliner, struct mention mention)
{
	if (!(mention.flags & ~(uint32_t)MENTION_INDEXED)) {
		if (is_in_scope(outliner, mention.name))
			return;
		map_put(&outliner->named, mention.name, present_block(outliner, outliner->depth));
	}
	mentions_add(outliner, mention);
}

static bool calls_entry(const struct token *list, uint32_t bracket)
{
	const struct token *after = &list[list[bracket].partner + 1];
	return after->kind == '(' ||
	       (after->kind == '.' && after[1].kind == TOKEN_NAME && after[2].kind == '(');
}

bool is_whole_parameter(const struct outliner *outliner, const struct token *token)
{
	return token->kind == TOKEN_NAME && outliner->macro_parameters &&
	       (is_macro_parameter(outliner, token) ||
	        token_is(outliner->tokens, token, "__VA_ARGS__"));
}

// The last piece of the pasted word that starts at `first`, or NULL if none does.
static const struct token *last_piece(const struct token *first)
{
	if (first[1].kind != TOKEN_PASTE || first[-1].kind == TOKEN_PASTE)
		return NULL;
	const struct token *last = first;
	while (last[1].kind == TOKEN_PASTE && last[2].kind != TOKEN_END)
		last += 2;
	return last > first ? last : NULL;
}

// As in `a##b` or `a##_##b`, where neither end of the word is spelled.
static bool joins_parameters(const struct outliner *outliner, const struct token *first)
{
	const struct token *last = last_piece(first);
	return last && is_whole_parameter(outliner, first) && is_whole_parameter(outliner, last);
}

// Of the two ends of `lib_##kind##_max`, the first is often common to all the names of a project.
static bool has_telling_end(const struct outliner *outliner, const struct token *first)
{
	const struct token *last = last_piece(first);
	return last && last->kind == TOKEN_NAME && last->length > 1 &&
	       !is_whole_parameter(outliner, last);
}

static bool passes_parameter(const struct outliner *outliner, uint32_t open)
{
	const struct token *list = outliner->list;
	for (uint32_t at = open + 1; outliner->macro_parameters && at < list[open].partner;
	     at = token_skip(list, at))
		if (is_whole_parameter(outliner, &list[at]))
			return true;
	return false;
}

// As in `void prefix_##name(int size) {`.
static bool pastes_function_head(const struct token *list, uint32_t at)
{
	while (list[at - 1].kind == TOKEN_PASTE && at > 2)
		at -= 2;
	const struct token *type = &list[at - 1], *last = last_piece(&list[at]);
	return last && last[1].kind == '(' && list[last[1].partner + 1].kind == '{' &&
	       (type->keyword == KEY_OTHER || type->kind == '*' ||
	        (type->kind == TOKEN_NAME && !(type->flags & TOKEN_UPPER_CASE)));
}

uint32_t mentions_of_name(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list, *name = &list[at];
	if (pastes_function_head(list, at) || has_telling_end(outliner, name))
		return at + 1;
	struct mention mention = describe_name(outliner, name);
	bool is_parameter = is_macro_parameter(outliner, name);
	bool is_local =
	        !mention.flags && name[1].kind != TOKEN_SCOPE && name_is_local(outliner, at);
	if (joins_parameters(outliner, name))
		mentions_add(outliner,
		             (struct mention){ .line = name->line, .flags = MENTION_JOINS });
	// A prototype, as in the arguments of a macro that adds attributes to it
	if (outliner->language == LANGUAGE_C && name[1].kind == '(' && name[-1].keyword &&
	    !(name->flags & TOKEN_UPPER_CASE) && token_is(outliner->tokens, name - 1, "void"))
		return at + 1;
	uint32_t open = find_arguments(outliner, at, end);
	if (!open && !is_parameter && names_cleanup(outliner, name)) {
		mention.flags |= MENTION_REPEATED; // at each way out of the scope
		add_possible_call(outliner, mention);
		return at + 1;
	}
	if (!open) {
		if ((name[-1].kind != '*' && name[1].kind == ')' && name[2].kind == '(') ||
		    follows_cast(name) ||
		    ((mention.flags & MENTION_QUALIFIED) && may_be_addressed(name - 1)))
			mention.flags |= MENTION_ADDRESSED;
		bool is_indexed = name[1].kind == '[' &&
		                  (name[2].kind != TOKEN_LITERAL || name[3].kind != ']');
		mention.flags |=
		        is_indexed && !mention.flags && !is_in_scope(outliner, mention.name)
		                ? MENTION_INDEXED
		                : 0;
		mention.flags |= is_indexed && calls_entry(list, at + 1) ? MENTION_CALLS_ENTRY : 0;
		if (!is_parameter && !is_local &&
		    (!(mention.flags & MENTION_MEMBER) || may_be_method(outliner, name)))
			add_uncalled(outliner, mention);
		else if (!is_parameter && !is_local && is_passed_on(outliner, name))
			mentions_add(outliner, (struct mention){ mention.name, .line = mention.line,
			                                         .flags = MENTION_PASSED_MEMBER });
		return at + 1;
	}
	bool has_bang = name[1].kind == '!';
	bool is_macro = has_bang || (name->flags & TOKEN_UPPER_CASE) ||
	                token_is(outliner->tokens, name, "assert");
	size_t first = outliner->outline->mentions.count;
	// Template arguments, unless they were comparisons after all.
	uint8_t depth = block_enter(outliner);
	read_expression(outliner, at + 1, open, 0);
	block_leave(outliner, depth);
	read_arguments(outliner, open, is_macro);
	mention.arguments = (uint32_t)(outliner->outline->mentions.count - first);
	mention.flags |= MENTION_CALL | (is_macro ? MENTION_MACRO : 0);
	if (has_bang && (token_is(outliner->tokens, name, "panic") ||
	                 token_is(outliner->tokens, name, "unreachable") ||
	                 token_is(outliner->tokens, name, "unimplemented") ||
	                 token_is(outliner->tokens, name, "todo")))
		mention.flags |= MENTION_THROW;
	mention.flags |= arguments_choose(outliner, open) ? MENTION_CHOOSES : 0;
	mention.flags |= passes_parameter(outliner, open) ? MENTION_PASSES : 0;
	describe_arguments(outliner, open, &mention);
	mention.flags |= is_macro && list[list[open].partner + 1].kind == '(' && !has_bang
	                         ? MENTION_JOINS
	                         : 0;
	// It initialises a field or a base, and so can only mean `Name::Name`.
	if (map_get(&outliner->initialisers, at) != NONE && !is_macro) {
		mention.scope = mention.name;
		mention.flags |= MENTION_QUALIFIED;
	}
	uint32_t closure = map_get(&outliner->closure_calls, at);
	if (is_parameter)
		mention.name = 0;
	if (closure != NONE)
		mention.name = closure;
	else if (is_local && !(mention.flags & MENTION_QUALIFIED))
		mention.flags |= MENTION_POINTER | MENTION_BOUND;
	else if (is_parameter || (!(mention.flags & (MENTION_MEMBER | MENTION_QUALIFIED)) &&
	                          is_in_scope(outliner, mention.name)))
		mention.flags |= MENTION_POINTER;
	mentions_add(outliner, mention);
	return list[open].partner + 1;
}
