#include "indexer/binary/source/lexer/keywords.h"

#include "db/base/map.h"

#include <pthread.h>

// Words that are keywords of C++ alone, and that C programs use as names, are left out: `new`,
// `delete`, `this` and the like.
static const struct keyword_group {
	enum source_language language;
	enum keyword keyword;
	const char *words;
} groups[] = {
	{ LANGUAGE_C, KEY_OTHER,
	  "auto bool char const const_cast consteval constexpr constinit double dynamic_cast "
	  "explicit false float friend inline int long mutable nullptr register reinterpret_cast "
	  "restrict short signed static static_cast thread_local true typename unsigned virtual "
	  "void volatile NULL _Bool _Noreturn __inline __inline__ __restrict __extension__" },
	{ LANGUAGE_C, KEY_IF, "if" },
	{ LANGUAGE_C, KEY_ELSE, "else" },
	{ LANGUAGE_C, KEY_WHILE, "while" },
	{ LANGUAGE_C, KEY_FOR, "for" },
	{ LANGUAGE_C, KEY_DO, "do try" },
	{ LANGUAGE_C, KEY_CATCH, "catch" },
	{ LANGUAGE_C, KEY_SWITCH, "switch" },
	{ LANGUAGE_C, KEY_CASE, "case default" },
	{ LANGUAGE_C, KEY_RETURN, "return co_return" },
	{ LANGUAGE_C, KEY_BREAK, "break" },
	{ LANGUAGE_C, KEY_CONTINUE, "continue" },
	{ LANGUAGE_C, KEY_GOTO, "goto" },
	{ LANGUAGE_C, KEY_THROW, "throw" },
	{ LANGUAGE_C, KEY_AWAIT, "co_await co_yield" },
	{ LANGUAGE_C, KEY_UNEVALUATED,
	  "sizeof alignof _Alignof decltype typeof __typeof__ noexcept static_assert "
	  "_Static_assert" },
	{ LANGUAGE_C, KEY_ATTRIBUTE, "__attribute__ __declspec alignas _Alignas asm __asm__" },
	{ LANGUAGE_C, KEY_CLASS, "class struct union" },
	{ LANGUAGE_C, KEY_ENUM, "enum" },
	{ LANGUAGE_C, KEY_NAMESPACE, "namespace" },
	{ LANGUAGE_C, KEY_EXTERN, "extern" },
	{ LANGUAGE_C, KEY_TEMPLATE, "template" },
	{ LANGUAGE_C, KEY_TYPEDEF, "typedef" },
	{ LANGUAGE_C, KEY_USING, "using" },
	{ LANGUAGE_C, KEY_OPERATOR, "operator" },
	{ LANGUAGE_C, KEY_ACCESS, "public protected private" },

	{ LANGUAGE_RUST, KEY_OTHER,
	  "async bool char const crate dyn f32 f64 false i8 i16 i32 i64 i128 in isize let mut pub "
	  "ref self Self static str super true u8 u16 u32 u64 u128 usize Some None Ok Err" },
	{ LANGUAGE_RUST, KEY_IF, "if" },
	{ LANGUAGE_RUST, KEY_ELSE, "else" },
	{ LANGUAGE_RUST, KEY_WHILE, "while" },
	{ LANGUAGE_RUST, KEY_FOR, "for" },
	{ LANGUAGE_RUST, KEY_DO, "loop" },
	{ LANGUAGE_RUST, KEY_MATCH, "match" },
	{ LANGUAGE_RUST, KEY_RETURN, "return" },
	{ LANGUAGE_RUST, KEY_BREAK, "break" },
	{ LANGUAGE_RUST, KEY_CONTINUE, "continue" },
	{ LANGUAGE_RUST, KEY_AWAIT, "await" },
	{ LANGUAGE_RUST, KEY_FUNCTION, "fn" },
	{ LANGUAGE_RUST, KEY_CLASS, "struct" },
	{ LANGUAGE_RUST, KEY_ENUM, "enum" },
	{ LANGUAGE_RUST, KEY_TRAIT, "trait" },
	{ LANGUAGE_RUST, KEY_IMPL, "impl" },
	{ LANGUAGE_RUST, KEY_NAMESPACE, "mod" },
	{ LANGUAGE_RUST, KEY_EXTERN, "extern" },
	{ LANGUAGE_RUST, KEY_TYPEDEF, "type" },
	{ LANGUAGE_RUST, KEY_USING, "use" },
	{ LANGUAGE_RUST, KEY_MOVE, "move" },
	{ LANGUAGE_RUST, KEY_UNSAFE, "unsafe" },
	{ LANGUAGE_RUST, KEY_AS, "as" },
	{ LANGUAGE_RUST, KEY_WHERE, "where" },

	{ LANGUAGE_GO, KEY_OTHER, "chan const fallthrough map package range var" },
	{ LANGUAGE_GO, KEY_IF, "if" },
	{ LANGUAGE_GO, KEY_ELSE, "else" },
	{ LANGUAGE_GO, KEY_FOR, "for" },
	{ LANGUAGE_GO, KEY_SWITCH, "switch select" },
	{ LANGUAGE_GO, KEY_CASE, "case default" },
	{ LANGUAGE_GO, KEY_RETURN, "return" },
	{ LANGUAGE_GO, KEY_BREAK, "break" },
	{ LANGUAGE_GO, KEY_CONTINUE, "continue" },
	{ LANGUAGE_GO, KEY_GOTO, "goto" },
	{ LANGUAGE_GO, KEY_DEFER, "defer go" },
	{ LANGUAGE_GO, KEY_FUNCTION, "func" },
	{ LANGUAGE_GO, KEY_CLASS, "struct interface" },
	{ LANGUAGE_GO, KEY_TYPEDEF, "type" },
	{ LANGUAGE_GO, KEY_USING, "import" },
};

static struct map keywords[LANGUAGE_GO + 1];

static void list_keywords(void)
{
	for (const struct keyword_group *group = groups; group < groups + COUNT_OF(groups); group++)
		for (const char *word = group->words; *word; word += strspn(word, " ")) {
			size_t length = strcspn(word, " ");
			map_put(&keywords[group->language], hash_bytes(word, length),
			        group->keyword);
			word += length;
		}
}

enum keyword keyword_of(enum source_language language, uint64_t hash)
{
	static pthread_once_t listed = PTHREAD_ONCE_INIT;
	pthread_once(&listed, list_keywords);
	uint32_t keyword = map_get(&keywords[language], hash);
	return keyword == NONE ? KEY_NONE : (enum keyword)keyword;
}
