// Source files, in the language that the first byte chooses.
#include "db/base/text.h"
#include "indexer/binary/source/source_scan.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	SCOPED(text_free) struct text text = { 0 };
	SCOPED(source_scan_free) struct source_scan scan = { 0 };
	text_add_bytes(&text, data + 1, strnlen((const char *)data + 1, size - 1));
	source_scan_run(text.data, text.length, LANGUAGE_C + data[0] % 3, &scan);
	VEC_EACH (definition, &scan.outline.definitions)
		if (definition->mentions.first + definition->mentions.count >
		    scan.outline.mentions.count)
			abort();
	VEC_EACH (span, &scan.terms.spans)
		for (uint32_t i = 0; i < span->count; i++)
			if (scan.terms.rows.items[span->first + i].operand > i)
				abort();
	return 0;
}
