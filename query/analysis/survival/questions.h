// What effects.c and survival.c share.
#pragma once

#include "db/base/limits.h"
#include "query/analysis/survival/survival.h"

// A question that is still open is answered no, which is the safe answer to both.
enum answer { UNASKED, OPEN, NO, YES };

typedef bool function_test(struct survival *survival, uint32_t function);

static inline bool ask_once(struct survival *survival, uint8_t *answers, uint32_t function,
                            function_test *test)
{
	if (answers[function] == UNASKED && survival->recursion < LIMIT_SOURCE_NESTING) {
		answers[function] = OPEN;
		survival->recursion++;
		answers[function] = test(survival, function) ? YES : NO;
		survival->recursion--;
	}
	survival->met_open_question |= answers[function] <= OPEN;
	return answers[function] == YES;
}

// The body of a library's function is judged by its name, as the compiler judged it.
static inline bool is_opaque(const struct index *index, const struct body *body)
{
	return (body->flags & BODY_NO_DEBUG_INFO) &&
	       (index_function(index, body->function)->flags & FUNCTION_TOOLCHAIN);
}
