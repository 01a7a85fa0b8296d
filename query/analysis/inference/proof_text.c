// Proofs in words.
#include "query/analysis/inference/inference.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

#include <inttypes.h>

static void add_body_name(const struct index *index, uint32_t body, struct text *out)
{
	SCOPED(text_free) struct text name = { 0 };
	if (body != NONE)
		index_add_function_name(index, index_body(index, body)->function, &name);
	name_add_bare(out, text_string(&name));
}

static void add_premise(enum proof_rule rule, const char *host, const char *other, struct text *out)
{
	switch (rule) {
	case PROOF_EXIT:
		text_format(out, "An exit from %s was logged, and every path to an exit", host);
		break;
	case PROOF_CALL_EDGE:
		text_format(out, "%s was logged calling %s, and every path to that call", host,
		            other);
		break;
	case PROOF_ONLY_CALLER:
		text_format(out, "%s ran, only %s calls it, and every path to that call", other,
		            host);
		break;
	case PROOF_RETURN:
		text_format(out, "%s must have returned to %s, and every path out of it", host,
		            other);
		break;
	}
}

void proof_describe(const struct index *index, const struct proof *proof, struct text *out)
{
	SCOPED(text_free) struct text host = { 0 };
	SCOPED(text_free) struct text other = { 0 };
	add_body_name(index, proof->host, &host);
	add_body_name(index, proof->other, &other);
	add_premise(proof->rule, text_string(&host), text_string(&other), out);
	text_format(out, " runs the instruction at 0x%" PRIx64 ", which ", proof->address);
	if (proof->copy != NONE)
		text_add(out, "belongs to the copy inlined there.");
	else if (index_body(index, proof->host)->function == proof->function)
		text_add(out, "is its own.");
	else
		text_add(out, "calls it.");
}

const char *proof_rule_name(enum proof_rule rule)
{
	static const char *const names[] = {
		[PROOF_EXIT] = "exit",
		[PROOF_CALL_EDGE] = "call-edge",
		[PROOF_ONLY_CALLER] = "only-caller",
		[PROOF_RETURN] = "return",
	};
	return names[rule];
}
