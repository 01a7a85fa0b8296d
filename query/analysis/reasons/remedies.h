// What a remedy must know to fit: the function's language, and what the user has already done.
#pragma once

#include "query/analysis/reasons/draft.h"

enum compiler { COMPILER_CLANG, COMPILER_GCC, COMPILER_RUSTC, COMPILER_GO, COMPILER_COUNT };

// What compiled the function; clang if nothing tells.
enum compiler compiler_of(const struct draft *draft);

// Says the text for the function's compiler, if there is one and the user builds that code.
void say_for_compiler(struct draft *draft, const char *const texts[COMPILER_COUNT]);

// Points to `stacks --restore` if some run has stacks.
void say_restore(struct draft *draft);

// Whether a selected profile has stacks that were walked by frame pointers.
MUST_USE struct error *has_frame_pointer_stacks(const struct explainer *explainer, bool *has);
