#include "indexer/binary/code/sled_sites.h"

#include "indexer/binary/code/sled_shapes.h"

// The jump over a sled is spelled by its distance, so that all sleds of a kind share one string.
static void add_instructions(struct decoder *decoder, struct cursor code, uint64_t address,
                             struct sled_shape shape, struct text *out)
{
	for (size_t at = 0, length; at < code.size; at += length) {
		size_t start = out->length;
		text_add(out, at ? "; " : "");
		length = decoder_add_text(decoder, code.data + at, code.size - at, address + at,
		                          out);
		if (!length) {
			text_truncate(out, start);
			return;
		}
		if (!at && shape.jumps_over_itself) {
			text_truncate(out, strcspn(out->data, " "));
			text_format(out, " .+%u", shape.size);
		}
	}
}

static int compare_call_offset(const void *offset, const void *call)
{
	return COMPARE(*(const uint64_t *)offset, ((const struct call *)call)->offset);
}

// Older compilers give the sled before an AArch64 tail call the kind of a plain exit.
static uint32_t jump_behind(const struct index_tables *tables, const struct sled *sled,
                            struct sled_shape shape, unsigned machine)
{
	if (!tables->calls.count ||
	    !(sled->kind == SLED_TAIL || (sled->kind == SLED_EXIT && machine == EM_AARCH64)))
		return NONE;
	uint64_t offset = sled->address + shape.size - tables->facts.items[0].code_base;
	const struct call *call = bsearch(&offset, tables->calls.items, tables->calls.count,
	                                  sizeof *call, compare_call_offset);
	return call && call->flags & CALL_TAIL ? (uint32_t)(call - tables->calls.items) : NONE;
}

// Whether the sled's text is the same at any address.
static bool is_position_independent(const struct sled *sled, struct sled_shape shape,
                                    unsigned machine)
{
	return shape.state == SLED_UNPATCHED && sled->kind < SLED_CUSTOM && machine != EM_PPC64 &&
	       machine != EM_S390;
}

void sled_sites_read(const struct elf_file *file, struct decoder *decoder,
                     struct index_tables *tables)
{
	SCOPED(map_free) struct map spelled = { 0 }; // instructions, by bytes
	SCOPED(text_free) struct text text = { 0 };
	VEC_EACH (sled, &tables->sleds) {
		struct cursor code = elf_file_at(file, sled->address);
		struct sled_shape shape = sled_shape_of(file, sled, code);
		code.size = LESSER(code.size, shape.size);
		text_truncate(&text, 0);
		text_add_hex(&text, code.data, code.size);
		struct sled_code row = {
			.bytes = string_pool_add(&tables->strings, text_string(&text)),
			.state = shape.state,
			.jump = jump_behind(tables, sled, shape, decoder->machine)
		};
		bool shared = is_position_independent(sled, shape, decoder->machine);
		row.instructions = shared ? map_get(&spelled, row.bytes) : NONE;
		if (row.instructions == NONE) {
			text_truncate(&text, 0);
			add_instructions(decoder, code, sled->address, shape, &text);
			row.instructions = string_pool_add(&tables->strings, text_string(&text));
			if (shared)
				map_put(&spelled, row.bytes, row.instructions);
		}
		VEC_PUSH(&tables->sled_code, row);
	}
}
