// Follows the control flow of a function's body, far enough to tell which mentions are evaluated
// whenever another is. The four languages differ little at that level.
#include "indexer/binary/source/outline/outliner.h"

static uint32_t read_statement(struct outliner *outliner, uint32_t at, uint32_t end);

static void add_mark(struct outliner *outliner, uint32_t at, uint32_t flags)
{
	mentions_add(outliner, (struct mention){ .line = outliner->list[at].line, .flags = flags });
}

// Past the limit on nesting, every name counts as a call that may or may not be made.
static uint32_t read_flat(struct outliner *outliner, uint32_t at, uint32_t end)
{
	for (const struct token *token = &outliner->list[at]; at < end; at++, token++)
		if (token->kind == TOKEN_NAME) {
			add_mark(outliner, at, MENTION_LABEL | MENTION_JUMP);
			mentions_add(outliner, (struct mention){ .name = token->hash,
			                                         .line = token->line,
			                                         .flags = MENTION_CALL });
		}
	add_mark(outliner, end, MENTION_LABEL | MENTION_JUMP);
	return end;
}

static uint32_t read_branch(struct outliner *outliner, uint32_t at, uint32_t end)
{
	uint8_t depth = block_enter(outliner);
	at = read_statement(outliner, at, end);
	block_leave(outliner, depth);
	return at;
}

// The block of the control statement at `keyword`, which `mark` describes.
static uint32_t read_marked_branch(struct outliner *outliner, uint32_t keyword, uint32_t mark,
                                   uint32_t at, uint32_t end)
{
	uint8_t kept = outliner->kept, depth = block_enter(outliner);
	add_mark(outliner, keyword, mark);
	size_t count = outliner->outline->mentions.count;
	at = read_statement(outliner, at, end);
	if (outliner->outline->mentions.count == count && depth < LIMIT_SOURCE_NESTING &&
	    !(mark & MENTION_OTHERWISE) && outliner->list[at].keyword != KEY_ELSE) {
		outliner->outline->mentions.count--;
		outliner->kept = kept;
	}
	block_leave(outliner, depth);
	return at;
}

static void read_match_arms(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t mark = MENTION_ARM; at < end; mark |= MENTION_OTHERWISE) {
		uint8_t depth = block_enter(outliner);
		add_mark(outliner, at, mark);
		uint32_t arrow = find_token(outliner, at, end, TOKEN_FAT_ARROW), guard = at;
		while (guard < arrow && list[guard].keyword != KEY_IF)
			guard = token_skip(list, guard);
		read_expression(outliner, at, LESSER(guard, arrow), 0);
		// A guard that fails leads on to the next arm.
		if (guard < arrow) {
			read_expression(outliner, guard + 1, arrow, 0);
			block_enter(outliner);
		}
		at = arrow + 1;
		// An arm that starts with a block or a control statement needs no comma.
		enum keyword first = at < end ? list[at].keyword : KEY_NONE;
		bool is_block =
		        at < end && (list[at].kind == '{' || first == KEY_IF || first == KEY_MATCH);
		if (is_block)
			at = read_statement(outliner, at, end);
		if (!is_block || list[at].kind == '.' || list[at].kind == '?')
			at = read_expression(outliner, at, end, ',');
		at += at < end && list[at].kind == ',';
		block_leave(outliner, depth);
	}
}

// Whether the braces at `at`, in the head of a control statement, are a pattern, a literal or an
// operand.
static bool is_part_of_head(const struct outliner *outliner, uint32_t at, uint32_t head)
{
	const struct token *before = &outliner->list[at - 1];
	const struct token *after = &outliner->list[before[1].partner + 1];
	if (after->kind == '=' || after->kind == '|' || token_is(outliner->tokens, after, "in"))
		return true;
	if (outliner->language == LANGUAGE_GO)
		return after->kind == '{' || (after->kind == ';' && after->length);
	return at == head || before->keyword == KEY_ELSE || before->keyword == KEY_DO ||
	       token_awaits_block(outliner->tokens, before);
}

// Where the body of a control statement begins.
static uint32_t find_body(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (outliner->language == LANGUAGE_C) {
		at += at < end && list[at].keyword == KEY_OTHER; // if constexpr
		at += at < end && (list[at].flags & TOKEN_UPPER_CASE) && list[at + 1].kind == '(';
		return at < end && list[at].kind == '(' ? list[at].partner + 1 : at;
	}
	for (uint32_t head = at, inner_heads = 0; at < end; at = token_skip(list, at)) {
		inner_heads += list[at].keyword == KEY_IF || list[at].keyword == KEY_MATCH;
		if (list[at].kind == '{' && !is_part_of_head(outliner, at, head) && !inner_heads--)
			break;
	}
	return LESSER(at, end);
}

static void read_head(struct outliner *outliner, uint32_t at, uint32_t body, enum keyword keyword)
{
	// A macro may supply the parentheses, as in `if UNLIKELY(test)`.
	if (outliner->language == LANGUAGE_C && body > at && outliner->list[body - 1].kind == ')' &&
	    outliner->list[at].kind != TOKEN_NAME)
		at = outliner->list[--body].partner + 1;
	for (unsigned clause = 0; at < body; clause++) {
		bool is_conditional = keyword == KEY_CATCH || keyword == KEY_DO ||
		                      (keyword == KEY_FOR && clause == 2);
		uint8_t depth = is_conditional ? block_enter(outliner) : outliner->depth;
		at = read_expression(outliner, at, body, ';') + 1;
		block_leave(outliner, depth);
	}
}

// A macro's `do { ... } while (0)` is only a way to make one statement of several.
static bool runs_once(const struct outliner *outliner, uint32_t body, uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t after = token_skip(list, body);
	if (list == outliner->tokens->code.items || after + 2 >= end ||
	    list[after].keyword != KEY_WHILE || !token_is(outliner->tokens, &list[after + 2], "0"))
		return false;
	for (uint32_t at = body; at < after; at++)
		if (list[at].keyword == KEY_BREAK || list[at].keyword == KEY_CONTINUE)
			return false;
	return true;
}

// The test of C's `do` is part of its statement, and a `break` skips it.
static uint32_t read_do(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	at = runs_once(outliner, at + 1, end)
	             ? read_statement(outliner, at + 1, end)
	             : read_marked_branch(outliner, at, MENTION_BREAKABLE, at + 1, end);
	if (outliner->language != LANGUAGE_C || at + 1 >= end || list[at].keyword != KEY_WHILE)
		return at;
	uint32_t after = LESSER(find_body(outliner, at + 1, end), end);
	read_head(outliner, at + 1, after, KEY_DO);
	return after + (after < end && list[after].kind == ';');
}

static uint32_t read_control(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	enum keyword keyword = list[at].keyword;
	if (keyword == KEY_ELSE || token_is(outliner->tokens, &list[at], "try"))
		return read_branch(outliner, at + 1, end);
	if (keyword == KEY_DO)
		return read_do(outliner, at, end);
	uint32_t body = find_body(outliner, at + 1, end);
	if (outliner->is_in_body && body < end && list[at + 1].kind == '(')
		local_note(outliner, LOCAL_IN_HEAD, at + 2,
		           list[body].kind == '{' ? list[body].partner + 1 : body + 1);
	read_head(outliner, at + 1, body, keyword);
	if (body >= end)
		return end;
	if (keyword == KEY_MATCH) {
		read_match_arms(outliner, body + 1, list[body].partner);
		return list[body].partner + 1;
	}
	uint32_t mark =
	        (keyword == KEY_WHILE || keyword == KEY_FOR ? 0 : MENTION_ARM) |
	        (keyword == KEY_IF || keyword == KEY_CATCH ? 0 : MENTION_BREAKABLE) |
	        (token_is(outliner->tokens, &list[at + 1], "constexpr") ? MENTION_COMPILED : 0);
	at = read_marked_branch(outliner, at, mark, body, end);
	if (keyword == KEY_IF && at < end && list[at].keyword == KEY_ELSE)
		return read_marked_branch(outliner, at, mark | MENTION_OTHERWISE, at + 1, end);
	return at;
}

static bool is_control(const struct token *token)
{
	return token->keyword >= KEY_IF && token->keyword <= KEY_MATCH;
}

static bool is_jump(const struct token *token)
{
	return token->keyword >= KEY_RETURN && token->keyword <= KEY_AWAIT;
}

// Whether what follows the token is evaluated only under some condition.
static bool starts_condition(const struct outliner *outliner, const struct token *token)
{
	if (token->kind == '?' || token->kind == ':')
		return outliner->language == LANGUAGE_C;
	if (token->kind == ';') // between the arguments of a macro
		return outliner->language == LANGUAGE_RUST;
	if (token->kind == TOKEN_AND && (token[1].kind == '>' || token[1].kind == ')'))
		return false; // it ends a type
	return token_short_circuits(outliner->tokens, token) || token->kind == TOKEN_FAT_ARROW ||
	       token->keyword == KEY_DEFER;
}

// A macro may stand for the head of a loop or a test: `LOG(INFO) << text()`, `each(item)
// use(item)`.
static bool may_govern_rest(const struct token *list, uint32_t name, uint32_t next)
{
	uint16_t before = list[name - 1].kind, after = list[next].kind;
	bool is_first = before == ';' || before == '{' || before == '}' || before == ')' ||
	                before == ':' || list[name - 1].keyword == KEY_ELSE;
	bool starts_another =
	        after == TOKEN_NAME || list[next].keyword ||
	        (is_first && (after == SIGN('+', '+') || after == SIGN('-', '-') || after == '*' ||
	                      after == '(' || after == SIGN('<', '<')));
	return list[name].flags & TOKEN_UPPER_CASE ? next > name + 1 || starts_another
	                                           : next > name + 1 && starts_another;
}

// Reads the operand or sign at `at`. `*governs` is set if the rest is then conditional.
static uint32_t read_term(struct outliner *outliner, uint32_t at, uint32_t end, bool *governs)
{
	const struct token *list = outliner->list, *token = &list[at];
	uint32_t next = defer_nested(outliner, at, end);
	if (next)
		return next;
	*governs = starts_condition(outliner, token);
	// The brackets of a call may have been dropped.
	if (token->kind == TOKEN_NAME && (token->flags & TOKEN_LOST_BRACKET))
		mentions_add(outliner,
		             (struct mention){ .name = token->hash,
		                               .line = token->line,
		                               .flags = MENTION_CALL | MENTION_REPEATED });
	if (token->kind == TOKEN_NAME) {
		next = mentions_of_name(outliner, at, end);
		*governs |= may_govern_rest(list, at, next);
		return next;
	}
	if (token->kind == TOKEN_LITERAL && token[-1].kind == TOKEN_PASTE)
		mentions_add(outliner,
		             (struct mention){ .name = (uint32_t)hash_bytes(outliner->tokens->text +
		                                                                    token->offset,
		                                                            token->length),
		                               .line = token->line,
		                               .flags = MENTION_SUFFIX });
	// Another macro holds the partner of this brace, and the code between them may be skipped.
	if (token->kind == TOKEN_LITERAL && strchr("{}", outliner->tokens->text[token->offset]))
		add_mark(outliner, at, MENTION_LABEL | MENTION_JUMP);
	if (token->kind == '{')
		return read_branch(outliner, at, end);
	if (token_opens(token))
		return mentions_of_group(outliner, at);
	if (is_control(token))
		return read_control(outliner, at, end);
	if (token->kind == '?' && outliner->language == LANGUAGE_RUST)
		add_mark(outliner, at, MENTION_JUMP);
	return at + 1;
}

// After a macro, its block or a control statement, a new statement starts without a semicolon.
static bool ends_statement(const struct outliner *outliner, uint32_t at)
{
	const struct token *token = &outliner->list[at];
	return outliner->language == LANGUAGE_C &&
	       (token[-1].kind == ';' || (token->keyword == KEY_CASE && token[-1].kind != '=') ||
	        (token[-1].kind == '}' && (token->kind == TOKEN_NAME || token->keyword)));
}

static uint32_t jump_flags(const struct token *jump, bool is_certain)
{
	bool is_bare = jump[1].kind == ';' || jump[1].kind == ',' || jump[1].kind == '}' ||
	               jump[1].kind == TOKEN_END;
	if (jump->keyword == KEY_BREAK && is_bare)
		return MENTION_JUMP | MENTION_BREAK;
	return MENTION_JUMP | (jump->keyword == KEY_THROW && is_certain ? MENTION_THROW : 0);
}

// Whether the sign may store to memory. One that follows a type and a name initialises a local.
static bool is_write(const struct token *sign)
{
	if (sign->kind == SIGN('+', '+') || sign->kind == SIGN('-', '-'))
		return true;
	if (sign->kind == '=')
		return sign[-1].kind != '>' &&
		       (sign[-1].kind != TOKEN_NAME ||
		        (sign[-2].kind != TOKEN_NAME && sign[-2].keyword != KEY_OTHER));
	return sign->kind > UINT8_MAX && (sign->kind & UINT8_MAX) == '=' &&
	       strchr("+-*/%&|^", sign->kind >> 8);
}

static bool declares(const struct token *last)
{
	return last->kind == TOKEN_NAME && last[-1].kind != '.' && last[-1].kind != TOKEN_ARROW;
}

// The `=` that ends a target with a call in it, or 0. C++ and Rust evaluate that target last.
static uint32_t find_late_target(const struct token *list, uint32_t at, uint32_t end, uint16_t stop)
{
	enum { LONGEST_TARGET = 256 };
	bool has_call = false;
	for (uint32_t last = LESSER(end, at + LONGEST_TARGET), next = at; at < last; at++) {
		has_call |= list[at].kind == TOKEN_NAME && list[at + 1].kind == '(' &&
		            list[at + 2].kind != '*';
		if (at < next)
			continue;
		if (list[at].kind == stop || list[at].kind == '{' || list[at].kind == ';')
			return 0;
		if (list[at].kind == '=' ||
		    (is_write(&list[at]) && (list[at].kind & UINT8_MAX) == '='))
			return has_call && !declares(&list[at - 1]) ? at : 0;
		next = token_skip(list, at);
	}
	return 0;
}

uint32_t read_expression(struct outliner *outliner, uint32_t at, uint32_t end, uint16_t stop)
{
	const struct token *list = outliner->list;
	if (outliner->recursion >= LIMIT_SOURCE_NESTING)
		return read_flat(outliner, at, end);
	outliner->recursion++;
	uint8_t depth = outliner->depth;
	uint32_t first = at, jump = 0, jump_place = at, write = 0;
	size_t item = outliner->outline->mentions.count; // the first mention since a comma
	uint32_t late_end = find_late_target(list, at, end, stop);
	if (late_end)
		block_enter(outliner);
	while (at < end && list[at].kind != stop) {
		bool governs = false;
		outliner->is_split |=
		        at > first && (list[at].flags & TOKEN_AFTER_DIRECTIVE) && stop == ';';
		if (at == late_end)
			block_leave(outliner, depth);
		if (list[at].kind == ',')
			item = outliner->outline->mentions.count;
		if (list[at].kind == SIGN('.', '.') && outliner->language == LANGUAGE_C) {
			mentions_repeat(outliner, item);
			item = outliner->outline->mentions.count;
		}
		if (is_jump(&list[at])) {
			jump = jump ? MENTION_JUMP
			            : jump_flags(&list[at], outliner->depth == depth);
			jump_place = at;
		}
		if (outliner->depth == depth && outliner->language != LANGUAGE_GO &&
		    is_write(&list[at]) &&
		    (!write || list[write].kind == SIGN('+', '+') ||
		     list[write].kind == SIGN('-', '-')))
			write = outliner->language == LANGUAGE_RUST ? first : at;
		at = read_term(outliner, at, end, &governs);
		if (governs) {
			late_end = 0;
			block_leave(outliner, depth);
			block_enter(outliner);
		}
		if (stop == ';' && at < end && ends_statement(outliner, at)) {
			at--;
			break;
		}
	}
	block_leave(outliner, depth);
	if (write)
		mentions_add(outliner, (struct mention){ .line = list[write].line,
		                                         .flags = MENTION_WRITE,
		                                         .column = list[write].column });
	if (jump)
		add_mark(outliner, jump_place, jump);
	outliner->recursion--;
	return LESSER(at, end);
}

// C lets a variable be named `using`.
static bool starts_alias(const struct token *first)
{
	return first->keyword == KEY_TYPEDEF ||
	       (first->keyword == KEY_USING &&
	        (first[1].kind == TOKEN_NAME || first[1].keyword || first[1].kind == TOKEN_SCOPE));
}

static uint32_t read_unlabelled(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	at += list[at].keyword == KEY_UNSAFE && at + 1 < end && list[at + 1].kind == '{';
	if (list[at].kind == '{') {
		read_statements(outliner, at + 1, list[at].partner);
		return list[at].partner + 1;
	}
	if (is_control(&list[at]))
		return read_control(outliner, at, end);
	size_t first = outliner->outline->mentions.count;
	uint32_t begin = at;
	if (outliner->is_in_body && list[at - 1].kind != ')' && !is_control(&list[at - 1]))
		local_note(outliner, LOCAL_IN_BODY, at, end);
	at = read_expression(outliner, at, end, ';');
	bool is_alias = outliner->language == LANGUAGE_C && starts_alias(&list[begin]);
	if (is_alias)
		mentions_unevaluate(outliner, first,
		                    list[begin].keyword == KEY_TYPEDEF ||
		                            find_token(outliner, begin, at, '=') < at);
	local_add_construction(outliner, begin, at);
	local_name_table(outliner, begin, at, first);
	if (is_alias)
		read_hidden_calls(outliner, begin, at);
	return at < end ? at + 1 : end;
}

static bool calls_since(const struct outliner *outliner, size_t first)
{
	for (size_t row = first; row < outliner->outline->mentions.count; row++)
		if (outliner->outline->mentions.items[row].flags & MENTION_CALL)
			return true;
	return false;
}

static uint32_t read_labels(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	while (at + 1 < end && outliner->language != LANGUAGE_RUST) {
		if (list[at].keyword == KEY_CASE) {
			add_mark(outliner, at, MENTION_CASE);
			size_t count = outliner->outline->mentions.count;
			at = read_expression(outliner, at + 1, end, ':') + 1;
			// Go evaluates the expression, and may go on to another case.
			if (outliner->language == LANGUAGE_GO && calls_since(outliner, count)) {
				uint8_t depth = block_enter(outliner);
				add_mark(outliner, at - 1, MENTION_JUMP);
				block_leave(outliner, depth);
			}
			add_mark(outliner, at - 1, MENTION_CASE);
		} else if (list[at].kind == TOKEN_NAME && list[at + 1].kind == ':') {
			add_mark(outliner, at, MENTION_LABEL);
			at += 2;
		} else if (list[at].kind == '[' && list[at + 1].kind == '[' &&
		           (list[list[at].partner + 1].keyword == KEY_CASE ||
		            (list[list[at].partner + 1].kind == TOKEN_NAME &&
		             list[list[at].partner + 2].kind == ':'))) {
			at = list[at].partner + 1;
		} else {
			if (list[at].kind == TOKEN_NAME && list[at + 1].kind == '(' &&
			    list[list[at + 1].partner + 1].kind == ':')
				add_mark(outliner, at, MENTION_LABEL); // a macro spells it
			break;
		}
	}
	return at;
}

// The `if` that governs a statement may end an included file, or seem to govern the statement in
// another branch of an #if.
static bool may_have_hidden_head(struct outliner *outliner, const struct token *first)
{
	if (!(first->flags & TOKEN_AFTER_DIRECTIVE))
		return false;
	uint16_t before = first[-1].kind;
	outliner->is_split |= before != ';' && before != '{' && before != '}' && before != ':';
	return outliner->is_split || (first->flags & TOKEN_AFTER_INSERTION);
}

static uint32_t read_statement(struct outliner *outliner, uint32_t at, uint32_t end)
{
	if (outliner->recursion >= LIMIT_SOURCE_NESTING)
		return read_flat(outliner, at, end);
	if (outliner->is_tangled)
		add_mark(outliner, at, MENTION_LABEL | MENTION_JUMP);
	bool is_unsure = may_have_hidden_head(outliner, &outliner->list[at]);
	at = read_labels(outliner, at, end);
	if (at >= end)
		return end;
	outliner->recursion++;
	is_unsure |= may_have_hidden_head(outliner, &outliner->list[at]);
	uint8_t depth = is_unsure ? block_enter(outliner) : outliner->depth;
	at = read_unlabelled(outliner, at, end);
	block_leave(outliner, depth);
	outliner->recursion--;
	return at;
}

// One text can be compiled with different macros, so each section under an #if is a block.
void read_statements(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	uint8_t depth = outliner->depth,
	        conditions = LESSER(list[at - 1].conditions, list[end].conditions);
	while (at < end) {
		if (list[at].flags & TOKEN_AFTER_DIRECTIVE) {
			if (outliner->depth > depth)
				block_leave(outliner, depth);
			if (list[at].conditions > conditions && depth < LIMIT_SOURCE_NESTING) {
				block_enter(outliner);
				add_mark(outliner, at, MENTION_COMPILED);
			}
		}
		// A section may begin behind a label.
		uint32_t labelled = read_labels(outliner, at, end);
		at = labelled > at ? labelled : read_statement(outliner, at, end);
	}
	if (outliner->depth > depth)
		block_leave(outliner, depth);
}
