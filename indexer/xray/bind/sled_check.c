#include "indexer/xray/bind/sled_check.h"

#include <elf.h>

enum { MOST_NAMED = 5 };

// Bit N: a function with these sleds can log a record of kind N.
static unsigned loggable_kinds(unsigned sleds, bool tail_may_log_exit)
{
	if (sleds & 1 << SLED_ENTRY_ARGUMENT)
		sleds |= 1 << RECORD_ENTRY;
	if (sleds & 1 << SLED_TAIL && tail_may_log_exit)
		sleds |= 1 << RECORD_EXIT;
	return sleds;
}

// What is wrong with a tally, as the end of a sentence about its id; NULL if nothing is.
static const char *objection(const struct trace *trace, const struct tally *tally,
                             const struct index *index)
{
	static const char *const lacks[] = {
		[RECORD_ENTRY] = "is entered but has no entry sled",
		[RECORD_EXIT] = "exits but has no exit sled",
		[RECORD_TAIL_EXIT] = "leaves by a tail call but has no tail sled",
		[RECORD_ENTRY_WITH_ARGUMENT] = "logs an argument but has no sled for that",
	};
	uint32_t id = id_function(tally->id);
	if (!id || id > index_xray_function_count(index))
		return "is out of range";
	// The first logs had no tail exits, and some runtimes share one trampoline for both.
	bool tail_may_log_exit = trace->version == 1 || index_facts(index)->machine != EM_X86_64;
	unsigned wrong = tally->kinds & ~loggable_kinds(index_xray_function(index, id - 1)->kinds,
	                                                tail_may_log_exit);
	return wrong ? lacks[__builtin_ctz(wrong)] : NULL;
}

size_t sleds_contradicted(const struct trace *trace, uint32_t object, const struct index *index,
                          struct text *reasons)
{
	SCOPED(map_free) struct map refuted = { 0 };
	VEC_EACH (tally, &trace->fold.tallies) {
		const char *why =
		        id_object(tally->id) == object ? objection(trace, tally, index) : NULL;
		if (!why || map_get(&refuted, tally->id) != NONE)
			continue;
		if (reasons && refuted.count < MOST_NAMED)
			text_format(reasons, "%sid %u %s", refuted.count ? ", " : "",
			            id_function(tally->id), why);
		map_put(&refuted, tally->id, 0);
	}
	if (reasons && refuted.count > MOST_NAMED)
		text_format(reasons, ", and %zu more", refuted.count - MOST_NAMED);
	if (reasons && refuted.count)
		text_format(reasons, " (the binary's ids end at %u)",
		            index_xray_function_count(index));
	return refuted.count;
}
