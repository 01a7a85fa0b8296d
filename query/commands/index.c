#include "indexer/binary_index.h"
#include "query/cli/command.h"

static struct error *run_index(struct context *context)
{
	struct index_options options = { 0 };
	struct error *err = option_tags(&context->arguments, &options.tags);
	VEC_EACH (path, &context->arguments.operands) {
		struct sha256 sha256;
		enum put_outcome outcome;
		if (!err)
			err = binary_index(context->store, *path, &options, &sha256, &outcome);
	}
	vec_free(&options.tags);
	return err;
}

const struct command command_index = {
	.name = "index",
	.operands = "PATH...",
	.summary = "Index binaries",
	.description = "Reads each ELF file into the store.",
	.examples = "sledmap index build/app",
	.options = (const struct option_spec[]){ { "tag", "NAME", "Tag the binaries" }, { 0 } },
	.shared = TAKES_JOBS,
	.least_operands = 1,
	.access = STORE_CREATE,
	.run = run_index,
};
