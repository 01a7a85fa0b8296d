// Holds the tests that guard a call in the source against the branches that lead to its inlined
// copy. Where they differ, code of the copy can run though the call is never made.
#pragma once

#include "db/tables/index.h"

// Whether no branch of the test that the source puts before the call leads to the copy's entry. gcc
// has then folded that test, or moved the copy's start above it.
bool copy_lacks_guard(const struct index *index, uint32_t copy, uint32_t entry);

// The operands of `&&`, `||` and `?:` are often computed whether they are needed or not.
bool copy_may_be_guessed(const struct index *index, uint32_t copy, uint32_t start);

// gcc combines a copy's first test with one that guards the call, and puts both behind its entry.
bool copy_may_hold_guard(const struct index *index, uint32_t copy, uint32_t entry);
