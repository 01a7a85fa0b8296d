// The unified diffs of --changed.
#include "query/analysis/lines/patch.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(patch_free) struct patch patch = { 0 };
	error_free(patch_parse(data, size, &patch));
	VEC_EACH (file, &patch.files)
		for (size_t i = 1; i < file->changes.count; i++)
			if (file->changes.items[i].first <
			    file->changes.items[i - 1].first + file->changes.items[i - 1].count)
				abort();
	return 0;
}
