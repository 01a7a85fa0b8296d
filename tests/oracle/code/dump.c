// usage: dump STORE
// Prints what the store's only binary has of db/records/code.h: a JSON object for each body.
#include "db/catalog/store.h"
#include "query/output/text/json_text.h"

#include <stdio.h>

static void add_flags(struct text *out, uint32_t flags, const char *const *names)
{
	json_add_key(out, "flags");
	text_add_char(out, '[');
	for (unsigned bit = 0; names[bit]; bit++) {
		if (flags >> bit & 1) {
			json_add_comma(out);
			json_add_string(out, names[bit]);
		}
	}
	text_add_char(out, ']');
}

static void add_call(struct text *out, const struct index *index, const struct call *call)
{
	static const char *const names[] = { "tail",   "conditional", "indirect",
		                             "import", "interior",    NULL };
	const struct body *callee = call->callee == NONE ? NULL : index_body(index, call->callee);
	json_begin_object(out);
	json_add_count_if(out, "address", true, index_facts(index)->code_base + call->offset);
	json_add_count_if(out, "target", callee, callee ? callee->address : 0);
	json_add_text(out, "callee", callee ? index_string(index, callee->symbol) : NULL);
	json_add_text(out, "import", call->import ? index_string(index, call->import) : NULL);
	add_flags(out, call->flags, names);
	text_add_char(out, '}');
}

static void add_block(struct text *out, const struct index *index, const struct block *block)
{
	uint64_t base = index_facts(index)->code_base;
	bool dominated = block->dominator != NONE;
	json_begin_object(out);
	json_add_count_if(out, "address", true, base + block->offset);
	json_add_count_if(out, "dominator", dominated,
	                  dominated ? base + index_block(index, block->dominator)->offset : 0);
	text_add_char(out, '}');
}

static void add_body(struct text *out, const struct index *index, uint32_t row)
{
	static const char *const names[] = { "decoded",
		                             "sets-frame",
		                             "address-taken",
		                             "calls-indirectly",
		                             "starts-threads",
		                             "flow-known",
		                             "unlisted-callers",
		                             "never-returns",
		                             "has-cold-parts",
		                             "signal-handler",
		                             "trivial",
		                             "selects",
		                             NULL };
	const struct body *body = index_body(index, row);
	const struct body_code *code = index_body_code(index, row);
	json_begin_object(out);
	json_add_text(out, "symbol", index_string(index, body->symbol));
	json_add_count_if(out, "address", true, body->address);
	json_add_count_if(out, "size", true, body->size);
	json_add_count_if(out, "owner", true, index_body(index, body->owner)->address);
	add_flags(out, code->flags, names);
	text_add(out, ",\"calls\":[");
	for (uint32_t i = 0; i < code->calls.count; i++)
		add_call(out, index, index_call(index, code->calls.first + i));
	text_add(out, "],\"blocks\":[");
	for (uint32_t i = 0; i < code->blocks.count; i++)
		add_block(out, index, index_block(index, code->blocks.first + i));
	text_add(out, "]}");
}

static struct error *dump(const char *directory)
{
	SCOPED(store_close) struct store *store = NULL;
	SCOPED(binary_list_free) binary_list binaries = { 0 };
	SCOPED(index_close) struct index *index = NULL;
	TRY(store_open(directory, STORE_READ, &store));
	TRY(store_list_binaries(store, &binaries));
	if (binaries.count != 1)
		return error_new(ERR_USAGE, "%s: holds %zu binaries", directory, binaries.count);
	TRY(index_open(store, &binaries.items[0].sha256, &index));
	SCOPED(text_free) struct text line = { 0 };
	for (uint32_t row = 0; row < index_body_code_count(index); row++) {
		text_truncate(&line, 0);
		add_body(&line, index, row);
		puts(line.data);
	}
	return NULL;
}

int main(int count, char **words)
{
	return error_report(count == 2 ? dump(words[1])
	                               : error_new(ERR_USAGE, "usage: dump STORE"));
}
