#include "indexer/binary/source/lexer/tokens.h"

#include "db/base/hash.h"
#include "indexer/binary/source/lexer/keywords.h"
#include "indexer/binary/source/lexer/literals.h"

// An #if that is still open.
struct condition {
	size_t depth; // of brackets, where it began
	bool uneven;  // a branch of it has closed an earlier bracket, or left one open
	bool is_guard, needs_ndebug;
	uint8_t section;
	enum { KEEP_ALL, DROP_BRACKETS, DROP_ALL } outer, branch;
};

struct lexer {
	struct tokens *tokens;
	const char *at, *line_start;
	uint32_t line;
	bool line_has_token;
	uint8_t last_section;
	uint32_t directive;              // the row of the open one's #, or 0
	uint8_t next_flags;              // for the next token of the code
	vec_u32 open, open_in_directive; // brackets
	VEC(struct condition) conditions;
};

static void advance_to(struct lexer *lexer, const char *end)
{
	for (const char *at = lexer->at; (at = memchr(at, '\n', (size_t)(end - at)));) {
		lexer->line++;
		lexer->line_start = ++at;
	}
	lexer->at = end;
}

static void abandon_brackets(token_list *list, vec_u32 *open, size_t depth)
{
	while (open->count > depth)
		list->items[open->items[--open->count]].kind = TOKEN_LITERAL;
}

// Pairs the last token, a closing bracket. A brace also ends what was left open inside it.
static bool close_bracket(token_list *list, vec_u32 *open)
{
	struct token *token = &VEC_LAST(list);
	int opener = token->kind == ')' ? '(' : token->kind == ']' ? '[' : '{';
	while (opener == '{' && open->count && list->items[VEC_LAST(open)].kind != '{')
		abandon_brackets(list, open, open->count - 1);
	if (!open->count || list->items[VEC_LAST(open)].kind != opener) {
		token->kind = TOKEN_LITERAL;
		return opener != '{';
	}
	token->partner = open->items[--open->count];
	list->items[token->partner].partner = (uint32_t)list->count - 1;
	return true;
}

static void add_to_code(struct lexer *lexer, struct token token)
{
	token_list *code = &lexer->tokens->code;
	struct condition *condition =
	        lexer->conditions.count ? &VEC_LAST(&lexer->conditions) : NULL;
	bool is_bracket = token_opens(&token) || token_closes(&token);
	if (condition && condition->branch == DROP_BRACKETS && token.kind == '(')
		VEC_LAST(code).flags |= TOKEN_LOST_BRACKET;
	if (condition &&
	    (condition->branch == DROP_ALL || (condition->branch == DROP_BRACKETS && is_bracket)))
		return;
	token.flags |= lexer->next_flags;
	token.conditions = (uint8_t)LESSER(lexer->conditions.count, UINT8_MAX);
	token.section = condition ? condition->section : 0;
	lexer->tokens->is_guarded = condition && lexer->conditions.items[0].is_guard;
	lexer->next_flags = 0;
	// C may call a function what C++ never puts before a parenthesis.
	struct token *last = &VEC_LAST(code);
	if (token.kind == '(' && lexer->tokens->language == LANGUAGE_C &&
	    (last->keyword == KEY_CLASS || last->keyword == KEY_TEMPLATE ||
	     last->keyword == KEY_NAMESPACE)) {
		last->kind = TOKEN_NAME;
		last->keyword = KEY_NONE;
	}
	VEC_PUSH(code, token);
	if (token_opens(&token)) {
		VEC_PUSH(&lexer->open, (uint32_t)code->count - 1);
	} else if (is_bracket) {
		lexer->tokens->unbalanced |= !close_bracket(code, &lexer->open);
		if (condition && lexer->open.count < condition->depth)
			condition->uneven = true;
	}
}

// The token reaches from the present byte to `end`.
static void add_token(struct lexer *lexer, struct token token, const char *end)
{
	token.offset = (uint32_t)(lexer->at - lexer->tokens->text);
	token.length = (uint32_t)(end - lexer->at);
	token.line = lexer->line;
	token.column = (uint16_t)LESSER(lexer->at - lexer->line_start + 1, UINT16_MAX);
	lexer->line_has_token = true;
	if (token.kind == TOKEN_LITERAL)
		advance_to(lexer, end);
	lexer->at = end;
	if (!lexer->directive) {
		add_to_code(lexer, token);
		return;
	}
	token_list *list = &lexer->tokens->directives;
	VEC_PUSH(list, token);
	if (token_opens(&token))
		VEC_PUSH(&lexer->open_in_directive, (uint32_t)list->count - 1);
	else if (token_closes(&token))
		close_bracket(list, &lexer->open_in_directive);
}

static uint8_t next_section(struct lexer *lexer)
{
	return lexer->last_section = (uint8_t)(lexer->last_section % UINT8_MAX + 1);
}

static void open_condition(struct lexer *lexer, const struct token *word)
{
	const struct tokens *tokens = lexer->tokens;
	struct condition condition = { .depth = lexer->open.count, .section = next_section(lexer) };
	if (lexer->conditions.count)
		condition.outer = condition.branch = VEC_LAST(&lexer->conditions).branch;
	else
		condition.is_guard = tokens->code.count == 1 && token_is(tokens, word, "ifndef");
	if (token_is(tokens, word, "if") && token_is(tokens, word + 1, "0") && !word[2].kind)
		condition.branch = DROP_ALL;
	condition.needs_ndebug =
	        token_is(tokens, word, "ifdef") && token_is(tokens, word + 1, "NDEBUG");
	VEC_PUSH(&lexer->conditions, condition);
}

// Branches that each open the same block would open it twice, so only the first keeps its brackets.
static void enter_next_branch(struct lexer *lexer)
{
	struct condition *condition = &VEC_LAST(&lexer->conditions);
	condition->uneven |= lexer->open.count != condition->depth;
	condition->needs_ndebug = false;
	condition->section = next_section(lexer);
	condition->branch = condition->outer;
	if (condition->uneven && condition->branch == KEEP_ALL)
		condition->branch = DROP_BRACKETS;
}

static void end_directive(struct lexer *lexer)
{
	struct tokens *tokens = lexer->tokens;
	abandon_brackets(&tokens->directives, &lexer->open_in_directive, 0);
	VEC_PUSH(&tokens->directives, (struct token){ .line = lexer->line });
	struct token *word = &tokens->directives.items[lexer->directive + 1];
	const char *spelling = tokens->text + word->offset;
	size_t depth = lexer->conditions.count;
	if (depth > 1 || (depth && !lexer->conditions.items[0].is_guard))
		word[-1].flags |= TOKEN_CONDITIONAL;
	if (depth && VEC_LAST(&lexer->conditions).needs_ndebug)
		word[-1].flags |= TOKEN_WITHOUT_ASSERTIONS;
	if (depth &&
	    (VEC_LAST(&lexer->conditions).uneven ||
	     lexer->open.count != VEC_LAST(&lexer->conditions).depth) &&
	    (token_is(tokens, word, "endif") || (word->length >= 2 && !memcmp(spelling, "el", 2))))
		lexer->next_flags |= TOKEN_AFTER_UNEVEN;
	if (word->length >= 2 && !memcmp(spelling, "if", 2))
		open_condition(lexer, word);
	else if (depth && word->length >= 4 && !memcmp(spelling, "el", 2))
		enter_next_branch(lexer);
	else if (depth && token_is(tokens, word, "endif"))
		lexer->conditions.count--;
	else if (depth && VEC_LAST(&lexer->conditions).branch == DROP_ALL)
		tokens->directives.count = lexer->directive;
	else if (token_is(tokens, word, "include") || token_is(tokens, word, "pragma"))
		lexer->next_flags |= TOKEN_AFTER_INSERTION;
	lexer->next_flags |= TOKEN_AFTER_DIRECTIVE;
	lexer->directive = 0;
}

static bool go_implies_semicolon(const struct token *last)
{
	return last->kind == TOKEN_NAME || last->kind == TOKEN_LITERAL || token_closes(last) ||
	       last->kind == SIGN('+', '+') || last->kind == SIGN('-', '-') ||
	       last->keyword == KEY_RETURN || last->keyword == KEY_BREAK ||
	       last->keyword == KEY_CONTINUE || last->keyword == KEY_OTHER;
}

static void end_line(struct lexer *lexer)
{
	if (lexer->directive)
		end_directive(lexer);
	else if (lexer->tokens->language == LANGUAGE_GO &&
	         go_implies_semicolon(&VEC_LAST(&lexer->tokens->code)))
		add_token(lexer, (struct token){ .kind = ';' }, lexer->at);
	lexer->line_has_token = false;
}

static void read_word(struct lexer *lexer)
{
	enum source_language language = lexer->tokens->language;
	bool is_raw = language == LANGUAGE_RUST && lexer->at[0] == 'r' && lexer->at[1] == '#' &&
	              is_word_byte(lexer->at[2]); // as in `r#type`, which is no keyword
	lexer->at += is_raw ? strlen("r#") : 0;
	const char *end = lexer->at;
	bool has_lower_case = false;
	for (; is_word_byte(*end); end++)
		has_lower_case |= *end >= 'a';
	const char *raw_end =
	        *end == '"' || *end == '#' ? raw_string_end(lexer->at, end, language) : NULL;
	if (raw_end) {
		add_token(lexer, (struct token){ .kind = TOKEN_LITERAL }, raw_end);
		return;
	}
	uint64_t hash = hash_bytes(lexer->at, (size_t)(end - lexer->at));
	struct token token = { .hash = (uint32_t)hash,
		               .keyword =
		                       (uint8_t)(is_raw ? KEY_NONE : keyword_of(language, hash)) };
	token.kind = token.keyword ? TOKEN_KEYWORD : TOKEN_NAME;
	token.flags = has_lower_case ? 0 : TOKEN_UPPER_CASE;
	add_token(lexer, token, end);
}

static bool is_double_sign(const char *at, enum source_language language)
{
	switch (at[1]) {
	case '=':
		return strchr("=!<+-*/%&|^:", *at) != NULL; // not `>=`, which may end a template
	case '>':
		return *at == '-' || (*at == '=' && language == LANGUAGE_RUST);
	case ':':
	case '&':
	case '|':
	case '#':
	case '+':
	case '-':
	case '<':
	case '.':
		return *at == at[1];
	default:
		return false;
	}
}

// The sign that C spells with these two bytes too, or 0. In C++, `<::` mostly opens a template.
static char digraph_at(const char *at)
{
	switch (SIGN((uint8_t)at[0], (uint8_t)at[1])) {
	case SIGN('<', '%'):
		return '{';
	case SIGN('%', '>'):
		return '}';
	case SIGN('<', ':'):
		return at[2] == ':' ? 0 : '[';
	case SIGN(':', '>'):
		return ']';
	case SIGN('%', ':'):
		return '#';
	default:
		return 0;
	}
}

static void read_sign(struct lexer *lexer)
{
	const char *at = lexer->at;
	bool is_c = lexer->tokens->language == LANGUAGE_C;
	char digraph = is_c ? digraph_at(at) : 0;
	if (is_c && (*at == '#' || digraph == '#') && !lexer->line_has_token) {
		lexer->directive = (uint32_t)lexer->tokens->directives.count;
		add_token(lexer, (struct token){ .kind = TOKEN_DIRECTIVE },
		          at + 1 + (digraph != 0));
	} else if (digraph) {
		add_token(lexer, (struct token){ .kind = (uint8_t)digraph }, at + 2);
	} else if (is_double_sign(at, lexer->tokens->language)) {
		add_token(lexer, (struct token){ .kind = (uint16_t)SIGN(at[0], at[1]) }, at + 2);
	} else {
		add_token(lexer, (struct token){ .kind = (uint8_t)*at }, at + 1);
	}
}

static void read_next(struct lexer *lexer)
{
	enum source_language language = lexer->tokens->language;
	const char *at = lexer->at;
	if (*at == '\n') {
		end_line(lexer);
		advance_to(lexer, at + 1);
	} else if ((uint8_t)*at <= ' ') {
		do
			lexer->at++;
		while (*lexer->at == ' ');
	} else if ((unsigned)(*at - '0') < 10) {
		add_token(lexer, (struct token){ .kind = TOKEN_LITERAL }, number_end(at));
	} else if (is_word_byte(*at)) {
		read_word(lexer);
	} else if (*at == '/' && (at[1] == '/' || at[1] == '*')) {
		advance_to(lexer, comment_end(at, language));
	} else if (*at == '"' || *at == '\'' || (*at == '`' && language == LANGUAGE_GO)) {
		add_token(lexer, (struct token){ .kind = TOKEN_LITERAL }, quoted_end(at, language));
	} else if (*at == '\\') {
		at += 1 + (at[1] == '\r');
		advance_to(lexer, at + (*at == '\n'));
	} else {
		read_sign(lexer);
	}
}

void tokens_read(const char *text, size_t size, enum source_language language,
                 struct tokens *tokens)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	*tokens = (struct tokens){ text, size, language };
	VEC_RESERVE(&tokens->code, size / 8);
	VEC_PUSH(&tokens->code, (struct token){ 0 });
	VEC_PUSH(&tokens->directives, (struct token){ 0 });
	if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
		text += strlen(byte_order_mark);
	struct lexer lexer = { tokens, text, text, 1 };
	while (*lexer.at)
		read_next(&lexer);
	end_line(&lexer);
	VEC_EACH (row, &lexer.open)
		tokens->unbalanced |= tokens->code.items[*row].kind == '{';
	abandon_brackets(&tokens->code, &lexer.open, 0);
	VEC_PUSH(&tokens->code, (struct token){ .line = lexer.line });
	vec_free(&lexer.open);
	vec_free(&lexer.open_in_directive);
	vec_free(&lexer.conditions);
}

void tokens_free(struct tokens *tokens)
{
	vec_free(&tokens->code);
	vec_free(&tokens->directives);
}
