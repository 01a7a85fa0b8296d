// The head of a declaration of C or C++: where its parts are, and what its keywords say.
#pragma once

#include "indexer/binary/source/outline/outliner.h"

// What comes before a declaration's body or semicolon. Fields are places, or 0.
struct head {
	uint32_t begin;
	uint32_t stop; // the brace or the semicolon
	uint32_t function_name, class_key, class_name;
	uint32_t colon; // before base classes or member initialisers
	bool has_parameters, has_value, is_namespace, is_alias;
	bool follows_inline;   // and the body of a class, as in `inline struct { ... } object;`
	bool has_comma;        // between declarators
	bool names_ended;      // by a trailing return type or a colon
	bool has_earlier_name; // with parentheses, and not in capitals
};

// c_heads.c

struct head head_read(const struct outliner *outliner, uint32_t at, uint32_t end);

// c_keywords.c

// Projects spell keywords through macros, such as MY_CONSTEXPR. `in_macro` may be NULL.
bool head_spells(const struct outliner *outliner, uint32_t at, uint32_t end, const char *keyword,
                 const char *in_macro);

// Macros on the lines above a head were read as declarations of their own, and may be part of it.
uint32_t begin_with_macros(const struct token *list, uint32_t at);

uint32_t head_function_flags(const struct outliner *outliner, const struct head *head,
                             bool is_in_class);

// 0 unless it declares variables whose initialiser may be code that runs before main().
uint32_t head_start_up_flags(const struct outliner *outliner, const struct head *head,
                             uint32_t scope);

// Whether the body has an `if` or a `switch` whose outcome may depend on the types of an instance.
bool function_asks_types(const struct outliner *outliner, const struct head *head);
