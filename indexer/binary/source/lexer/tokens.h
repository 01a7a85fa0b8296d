// Splits C, C++, Rust or Go source into tokens, and pairs its brackets. Nothing is preprocessed:
// the tokens of every branch of an #if are kept, but for those of `#if 0`.
#pragma once

#include "db/base/vec.h"
#include "db/records/source.h"

// A sign of one byte is that byte, and a sign of two is this.
#define SIGN(first, second) ((first) << 8 | (second))

// What a token is. Values from ' ' on are signs.
enum token_kind {
	TOKEN_END, // follows the last token of a list
	TOKEN_NAME,
	TOKEN_LITERAL,   // a number, a string, a character or a Rust lifetime
	TOKEN_DIRECTIVE, // the # that opens one; its tokens end with a TOKEN_END
	TOKEN_KEYWORD,
	TOKEN_SCOPE = SIGN(':', ':'),
	TOKEN_ARROW = SIGN('-', '>'),
	TOKEN_FAT_ARROW = SIGN('=', '>'),
	TOKEN_AND = SIGN('&', '&'),
	TOKEN_OR = SIGN('|', '|'),
	TOKEN_PASTE = SIGN('#', '#'),
};

// Keywords that act alike share a value.
enum keyword {
	KEY_NONE,
	KEY_OTHER, // a built-in type, a qualifier and the like
	KEY_IF,
	KEY_ELSE,
	KEY_WHILE,
	KEY_FOR,
	KEY_DO, // also `loop` and `try`: a block follows
	KEY_CATCH,
	KEY_SWITCH, // also `select`
	KEY_MATCH,
	KEY_CASE, // also `default`
	KEY_RETURN,
	KEY_BREAK,
	KEY_CONTINUE,
	KEY_GOTO,
	KEY_THROW,
	KEY_AWAIT,
	KEY_UNEVALUATED, // sizeof, decltype and the like
	KEY_ATTRIBUTE,   // takes parentheses that are no parameters
	KEY_DEFER,       // also `go`
	KEY_FUNCTION,    // `fn` and `func`
	KEY_CLASS,       // also `struct`, `union` and `interface`
	KEY_ENUM,
	KEY_TRAIT,
	KEY_IMPL,
	KEY_NAMESPACE, // also `mod`
	KEY_EXTERN,
	KEY_TEMPLATE,
	KEY_TYPEDEF, // also `type`
	KEY_USING,   // also `use` and `import`
	KEY_OPERATOR,
	KEY_ACCESS, // public, protected and private
	KEY_MOVE,
	KEY_UNSAFE,
	KEY_AS,
	KEY_WHERE,
};

enum token_flag {
	TOKEN_AFTER_DIRECTIVE = 1 << 0, // the first after any
	TOKEN_CONDITIONAL = 1 << 1,     // of a directive: under an #if other than the include guard
	TOKEN_UPPER_CASE = 1 << 2,      // a name without lower-case letters, as macros have
	TOKEN_WITHOUT_ASSERTIONS = 1 << 3, // of a directive: straight under `#ifdef NDEBUG`
	TOKEN_AFTER_INSERTION = 1 << 4,    // the first after an #include or a #pragma
	TOKEN_AFTER_UNEVEN =
	        1 << 5, // the first after a branch of an #if that leaves brackets unpaired
	TOKEN_LOST_BRACKET = 1 << 6, // the next was a `(`, and was dropped from a later such branch
};

struct token {
	uint32_t offset, length; // in the text. A semicolon that Go implies has no length.
	uint32_t line;
	union {
		uint32_t hash;    // of a name or keyword, as name_short_hash() gives it
		uint32_t partner; // of a bracket: the row of the other one
	};
	uint16_t column; // in bytes, from 1
	uint16_t kind;   // enum token_kind, or a sign
	uint8_t keyword; // enum keyword
	uint8_t flags;
	uint8_t conditions; // how many #ifs are around it
	uint8_t section;    // tells the innermost one's branch from those near it; 0 outside any
};

typedef VEC(struct token) token_list;

// A zeroed one is empty.
struct tokens {
	const char *text; // borrowed
	size_t size;
	enum source_language language;
	// Each list starts and ends with a TOKEN_END, so every real token has two neighbours. A
	// bracket without a partner becomes a TOKEN_LITERAL.
	token_list code, directives;
	bool is_guarded; // the outermost of the `conditions` is an include guard
	bool unbalanced; // a brace of the code has no partner, so its structure is unknown
};

// `text` ends in a NUL, after `size` bytes.
void tokens_read(const char *text, size_t size, enum source_language language,
                 struct tokens *tokens);
void tokens_free(struct tokens *tokens);

static inline bool token_is(const struct tokens *tokens, const struct token *token,
                            const char *spelling)
{
	return token->length == strlen(spelling) &&
	       !memcmp(tokens->text + token->offset, spelling, token->length);
}

// Whether it is the # of a #define, whose name is then two tokens on.
static inline bool token_starts_define(const struct tokens *tokens, const struct token *token)
{
	return token->kind == TOKEN_DIRECTIVE && token_is(tokens, token + 1, "define") &&
	       token[2].kind == TOKEN_NAME;
}

static inline bool token_short_circuits(const struct tokens *tokens, const struct token *token)
{
	return token->kind == TOKEN_NAME
	               ? token_is(tokens, token, "and") || token_is(tokens, token, "or")
	               : token->kind == TOKEN_AND || token->kind == TOKEN_OR;
}

// Whether a brace after this token of Rust's opens an operand, and so no body of an `if` or a loop.
static inline bool token_awaits_block(const struct tokens *tokens, const struct token *token)
{
	return token->keyword == KEY_UNSAFE || token->kind == TOKEN_AND ||
	       token->kind == TOKEN_OR || (token->kind & UINT8_MAX) == '=' || token->kind == '!' ||
	       token->kind == '<' || token_is(tokens, token, "in") ||
	       token_is(tokens, token, "const");
}

static inline bool token_opens(const struct token *token)
{
	return token->kind == '(' || token->kind == '[' || token->kind == '{';
}

static inline bool token_closes(const struct token *token)
{
	return token->kind == ')' || token->kind == ']' || token->kind == '}';
}

// Whether the brace at `row` opens a constant in Rust's angle brackets, as in `Array<{ N + 1 }>`.
static inline bool token_opens_generic_argument(const struct token *list, uint32_t row)
{
	uint16_t before = list[row - 1].kind, after = list[list[row].partner + 1].kind;
	return before == '<' || (before == ',' && (after == '>' || after == ','));
}

// The row after the token at `row`, or after the whole group that it opens.
static inline uint32_t token_skip(const struct token *list, uint32_t row)
{
	return (token_opens(&list[row]) ? list[row].partner : row) + 1;
}
