// The keywords of each language.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// KEY_NONE for a word that is none. `hash` is that of the whole word.
enum keyword keyword_of(enum source_language language, uint64_t hash);
