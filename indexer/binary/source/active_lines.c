#include "indexer/binary/source/active_lines.h"

enum { LONGEST_HEAD = 256 }; // tokens before a function, so that a table of lambdas stays cheap

static bool is_one_of(const struct tokens *tokens, uint32_t at, const char *const *words)
{
	while (*words && !token_is(tokens, &tokens->code.items[at], *words))
		words++;
	return *words;
}

#define IS_ONE_OF(tokens, at, ...) is_one_of(tokens, at, (const char *const[]){ __VA_ARGS__, NULL })

static bool ends_statement(const struct token *token)
{
	return token->kind == ';' || token->kind == TOKEN_END || token_closes(token);
}

// The first `sign` outside brackets, or else the end of the statement.
static uint32_t find_in_statement(const struct token *list, uint32_t at, uint16_t sign)
{
	while (!ends_statement(&list[at]) && list[at].kind != sign)
		at = token_skip(list, at);
	return at;
}

static bool has_initialiser(const struct token *list, uint32_t at)
{
	return list[find_in_statement(list, at, '=')].kind == '=';
}

// As in `int (*name)(int)`.
static bool names_function_pointer(const struct token *list, uint32_t at)
{
	return list[at].kind == '(' && list[at + 1].kind == '*' && list[at].partner == at + 3 &&
	       list[at + 4].kind == '(';
}

// A type and names, with nothing to initialise them. A constructor would give the line code.
static bool is_bare_declaration(const struct tokens *tokens, uint32_t at)
{
	const struct token *list = tokens->code.items;
	int words = 0, angles = 0;
	for (; list[at].kind != ';'; at = token_skip(list, at)) {
		const struct token *token = &list[at];
		if (token->keyword == KEY_CLASS || token->keyword == KEY_ENUM)
			return !has_initialiser(list, at);
		if (token->keyword == KEY_ATTRIBUTE && token[1].kind == '(') {
			at++;
		} else if (words && names_function_pointer(list, at)) {
			at += 4;
			words++;
		} else if (token->kind == TOKEN_NAME || token->keyword == KEY_OTHER) {
			if (IS_ONE_OF(tokens, at, "new", "delete"))
				return false;
			words++;
		} else if (token->kind == '<' || token->kind == '>') {
			angles += token->kind == '<' ? 1 : -1;
		} else if (token->kind != '*' && token->kind != ',' && token->kind != '[' &&
		           token->kind != TOKEN_SCOPE &&
		           !(angles && token->kind == TOKEN_LITERAL)) {
			return false;
		}
	}
	return words > 1 && !angles;
}

static bool only_declares_c(const struct tokens *tokens, uint32_t at)
{
	const struct token *token = &tokens->code.items[at];
	if (token->kind == '(')
		return token_is(tokens, token + 1, "void") && token[2].kind == ')' &&
		       token[3].kind == TOKEN_NAME && token[4].kind == ';';
	return IS_ONE_OF(tokens, at, "typedef", "using", "namespace", "extern", "static",
	                 "constexpr", "static_assert", "_Static_assert") ||
	       is_bare_declaration(tokens, at);
}

// Returns the token after the label or declaration that starts at `at`, or 0 if it is neither.
static uint32_t skip_inactive(const struct tokens *tokens, uint32_t at)
{
	const struct token *list = tokens->code.items;
	if (tokens->language != LANGUAGE_RUST && list[at].kind == TOKEN_NAME &&
	    list[at + 1].kind == ':')
		return at + 2;
	bool declares;
	if (tokens->language == LANGUAGE_C) {
		declares = only_declares_c(tokens, at);
	} else if (tokens->language == LANGUAGE_GO) {
		declares = IS_ONE_OF(tokens, at, "type", "const") ||
		           (IS_ONE_OF(tokens, at, "var") && list[at + 1].kind != '(' &&
		            !has_initialiser(list, at));
	} else {
		while (list[at].kind == '#' && list[at + 1].kind == '[')
			at = list[at + 1].partner + 1;
		if (IS_ONE_OF(tokens, at, "struct", "enum", "impl", "trait", "mod", "extern",
		              "macro_rules")) {
			at = find_in_statement(list, at, '{');
			return token_skip(list, at);
		}
		declares = IS_ONE_OF(tokens, at, "use", "type", "const", "static") ||
		           (IS_ONE_OF(tokens, at, "let") && !has_initialiser(list, at));
	}
	return declares ? find_in_statement(list, at, ';') + 1 : 0;
}

// Returns the token after the function that starts at `head` if only the compiler runs it, else 0.
static uint32_t skip_compile_time_function(const struct tokens *tokens, uint32_t head)
{
	const struct token *list = tokens->code.items;
	uint32_t body = tokens->language == LANGUAGE_C ? find_in_statement(list, head, '{') : 0;
	if (list[body].kind != '{')
		return 0;
	uint32_t after = token_skip(list, body);
	for (uint32_t at = body - 1; at && at + LONGEST_HEAD > head && list[at].kind != ';' &&
	                             list[at].kind != '{' && list[at].kind != '}';
	     at--) {
		bool is_requirement =
		        IS_ONE_OF(tokens, at, "requires") &&
		        (list[at - 1].kind == '(' || IS_ONE_OF(tokens, at - 1, "requires"));
		bool is_constant = list[after].kind == '(' && list[at - 1].keyword != KEY_IF &&
		                   IS_ONE_OF(tokens, at, "constexpr", "constinit", "static_assert");
		if (is_requirement || is_constant || IS_ONE_OF(tokens, at, "consteval", "concept"))
			return after;
	}
	return 0;
}

// The first token from `at` on that is not before the row.
static uint32_t find_token(const struct token *list, uint32_t at, const struct statement *row)
{
	while (list[at].kind != TOKEN_END &&
	       (list[at].line < row->line ||
	        (list[at].line == row->line && list[at].column < row->column)))
		at++;
	return at;
}

static bool starts_statement(const struct token *token, const struct statement *row)
{
	return token[-1].kind == ';' || token[-1].kind == '{' || token[-1].kind == '}' ||
	       (token[-1].kind == ':' && (row[-1].flags & STATEMENT_IDLE));
}

void active_lines_count(const struct tokens *tokens, struct statement *rows, size_t count)
{
	const struct token *list = tokens->code.items;
	uint32_t at = 1, inactive_end = 0;
	// The last row is no statement.
	for (struct statement *row = rows; count > 1; row++, count--) {
		at = find_token(list, at, row);
		if (list[at].kind == TOKEN_END)
			break;
		if (row->flags & STATEMENT_ENTRY)
			inactive_end = skip_compile_time_function(tokens, at);
		else if (at >= inactive_end && !(row->flags & STATEMENT_OUTSIDE) &&
		         starts_statement(&list[at], row))
			inactive_end = skip_inactive(tokens, at);
		uint32_t last = GREATER(find_token(list, at, row + 1) - 1, at);
		last -= last > at && list[last].kind == '{';
		if (last >= inactive_end && list[last].line >= row->line)
			row->active_lines =
			        (uint16_t)LESSER(list[last].line - row->line + 1, UINT16_MAX);
	}
}
