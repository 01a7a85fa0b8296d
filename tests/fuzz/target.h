// What libFuzzer calls, and what the targets share.
#pragma once

#include "db/tables/references.h"

#include <stdio.h>

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Whatever a parser accepts must also pass `sledmap check`. Frees `item`.
static inline void require_sound(const struct item_schema *schema, struct packed_item *item)
{
	char *fault = references_check(schema, item);
	if (fault) {
		fprintf(stderr, "what was read %s\n", fault);
		abort();
	}
	packed_item_free(item);
}
