#include "indexer/binary/code/code_reader.h"

#include "indexer/binary/code/call_graph.h"
#include "indexer/binary/code/sled_sites.h"

static void add_note(struct index_tables *tables, const char *text)
{
	VEC_PUSH(&tables->notes, string_pool_add(&tables->strings, text));
}

void code_read(const struct binary_sources *sources, struct index_tables *tables)
{
	const struct elf_file *file = sources->code;
	SCOPED(decoder_free) struct decoder decoder = decoder_for(file);
	for (size_t body = 0; body < tables->bodies.count; body++)
		VEC_PUSH(&tables->body_code, (struct body_code){ 0 });
	if (!decoder_follows_flow(&decoder))
		add_note(tables,
		         "calls are decoded only for x86-64 and AArch64, so its callers, tail "
		         "calls and hidden frames are unknown");
	else if (tables->bodies.count)
		call_graph_read(sources, tables);
	if (!decoder_follows_flow(&decoder))
		code_tables_omit_compared(tables);
	sled_sites_read(file, &decoder, tables);
	if (tables->sleds.count && !decoder_has_text(&decoder))
		add_note(tables, "this Capstone cannot decode its architecture, so its sleds have "
		                 "bytes and a state, but no instructions");
}
