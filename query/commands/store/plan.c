#include "db/base/limits.h"
#include "db/base/note.h"
#include "indexer/batch/binary_index.h"
#include "indexer/record/plan/plan_file.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

static const struct option_spec options[] = {
	{ "output", "FILE", "The plan file, which is replaced only when it is whole", 'o' },
	{ "tag", "NAME", "Tag the binaries; repeatable" },
	{ "debug-dir", "DIR", "Also look for separate debug files there; repeatable" },
	{ 0 },
};

static struct error *add_plan(struct store *store, const char *path,
                              const struct index_options *indexing, plan_list *plans)
{
	struct sha256 sha256;
	enum put_outcome outcome;
	TRY(binary_index(store, path, indexing, &sha256, &outcome));
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	TRY(error_wrap(elf_file_open(path, false, &file), "%s", path));
	VEC_PUSH(plans, (struct plan){ 0 });
	struct plan *plan = &VEC_LAST(plans);
	TRY(error_wrap(plan_for_kernel(store, &sha256, &file, plan), "%s", path));
	remark("%s: %s probes", path, figure_count(plan->probes.count).text);
	if (!plan->has_blocks)
		warning("%s has no debug info, so its plan has only the entries of functions. Plan "
		        "before you strip, or add --debug-dir.",
		        path);
	return NULL;
}

static struct error *write_plans(struct output *output, const plan_list *plans)
{
	SCOPED(text_free) struct text content = { 0 };
	plan_file_encode(plans, &content);
	size_t size = content.length;
	struct error *err = output_open(output);
	if (!err)
		output_drain(output, &content);
	struct error *unwritten = output_close(output, !err);
	if (err)
		error_free(unwritten);
	TRY(err ?: unwritten);
	remark("wrote %s: %s", output->path, figure_bytes(size).text);
	return NULL;
}

static struct error *run_plan(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	struct output output = { .path = option_value(arguments, "output") };
	if (!output.path || !*output.path)
		return error_new(ERR_USAGE, "plan needs -o FILE");
	if (arguments->operands.count > LIMIT_WATCHED_FILES)
		return error_new(ERR_USAGE, "a plan file holds at most %d binaries",
		                 LIMIT_WATCHED_FILES);
	SCOPED(vec_free) vec_string tags = { 0 };
	SCOPED(vec_free) vec_string debug_directories = { 0 };
	TRY(option_tags(arguments, &tags));
	option_values(arguments, "debug-dir", &debug_directories);
	SCOPED(plan_list_free) plan_list plans = { 0 };
	VEC_EACH (path, &arguments->operands)
		TRY(add_plan(context->store, *path,
		             &(struct index_options){ tags, debug_directories }, &plans));
	return write_plans(&output, &plans);
}

const struct command command_plan = {
	.name = "plan",
	.operands = "PATH...",
	.summary = "Write the file that lets `watch` see into stripped copies",
	.description =
	        "Indexes the binaries, and writes where their basic blocks begin. With that file, "
	        "`sledmap watch --plan` records stripped copies on a host that has no debug info, "
	        "source or store. Ingest its recordings into this store, and they show inlined "
	        "copies and lines.\n\n"
	        "The file holds offsets and hashes, and no name or source.",
	.examples = "sledmap plan build/app -o app.plan",
	.options = options,
	.shared = TAKES_JOBS | TAKES_SOURCE,
	.least_operands = 1,
	.access = STORE_CREATE,
	.run = run_plan,
};
