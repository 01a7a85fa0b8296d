#include "db/base/note.h"
#include "db/maintenance/maintenance.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

enum { DEFAULT_WAIT_SECONDS = 60 };

static const struct option_spec options[] = {
	{ "wait", "SECONDS",
	  "How long to wait for other processes to close the store (default 60)" },
	{ 0 },
};

static struct error *compact(struct context *context)
{
	uint64_t wait_seconds = DEFAULT_WAIT_SECONDS, before, after;
	TRY(option_number(&context->arguments, "wait", 0, UINT32_MAX, &wait_seconds));
	TRY(store_compact(context->store, (unsigned)wait_seconds, &before, &after));
	remark("compacted %s from %s to %s", store_directory(context->store),
	       figure_bytes(before).text, figure_bytes(after).text);
	return NULL;
}

const struct command command_compact = {
	.name = "compact",
	.summary = "Give the store's free space back",
	.description =
	        "The store reuses the space that `remove` frees, but its file never shrinks. "
	        "This writes a new file, which needs room beside the old one, and then puts it "
	        "in the old one's place.\n\n"
	        "It waits until no other process has the store open, and commands that start "
	        "meanwhile wait for it. It is safe to interrupt.",
	.examples = "sledmap remove --older-than 90d --unused\n"
	            "sledmap compact",
	.options = options,
	.no_operands = true,
	.access = STORE_UPDATE,
	.run = compact,
};
