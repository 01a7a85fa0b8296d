#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/output/text/units.h"

static const struct column columns[] = {
	{ "xray_id", COL_ORDINAL },
	{ "name", COL_TEXT, SHOW_DATA },
	{ "symbol", COL_TEXT, SHOW_DATA },
	{ "binary", COL_TEXT, SHOW_DATA },
	{ "address", COL_ADDRESS },
	{ "function_address", COL_ADDRESS, SHOW_DATA },
	{ "kind", COL_WORD },
	{ "always_instrument", COL_BOOL, SHOW_DATA },
	{ "version", COL_ORDINAL, SHOW_DATA },
	{ "file", COL_PATH, SHOW_DATA },
	{ "line", COL_ORDINAL, SHOW_DATA },
	{ "bytes", COL_TEXT, SHOW_DATA },
	{ "instructions", COL_LIST, SHOW_DATA },
	{ "state", COL_WORD },
	{ "status", COL_WORD },
	{ "location", COL_PATH, SHOW_TABLE },
	{ "function", COL_TEXT, SHOW_TABLE },
	{ "target", COL_TEXT, SHOW_IF_KNOWN },
	{ 0 },
};

struct sled_printer {
	struct rows *rows;
	const struct filter *filter;
	const struct subject *subject;
	struct verdicts verdicts;
	uint64_t listed;
	struct arena arena; // for one id's rows
	struct text scratch;
};

// What the sleds of one id share.
struct sled_owner {
	const struct body *body;
	const struct function *function;
	const char *name, *symbol, *path, *status;
};

static const char *state_name(uint32_t state)
{
	return state == SLED_UNPATCHED ? "unpatched"
	       : state == SLED_PATCHED ? "patched"
	                               : "unexpected";
}

static const char *keep_scratch(struct sled_printer *printer)
{
	const char *kept = arena_string(&printer->arena, text_string(&printer->scratch));
	text_truncate(&printer->scratch, 0);
	return kept;
}

static const char *mapped_path(struct sled_printer *printer, uint32_t file)
{
	SCOPED(text_free) struct text mapped = { 0 };
	const char *path = filter_map_path(printer->filter,
	                                   index_file_path(printer->subject->index, file), &mapped);
	return path ? arena_string(&printer->arena, path) : NULL;
}

static const char *target_name(struct sled_printer *printer, uint32_t jump)
{
	if (jump == NONE)
		return NULL;
	index_add_callee_name(printer->subject->index, jump, &printer->scratch);
	return keep_scratch(printer);
}

static void split_instructions(struct arena *arena, const char *joined, vec_string *instructions)
{
	for (size_t length; *joined; joined += length + strspn(joined + length, "; ")) {
		length = strcspn(joined, ";");
		VEC_PUSH(instructions, arena_substring(arena, joined, length));
	}
}

static void add_sled(struct sled_printer *printer, const struct sled_owner *owner, uint32_t row)
{
	const struct index *index = printer->subject->index;
	const struct sled *sled = index_sled(index, row);
	const struct sled_code *code = index_sled_code(index, row);
	const char *path = owner->path;
	uint32_t line_number = owner->function ? owner->function->line : 0;
	// The line table says 0 at an entry sled, so that one stands at the declaration.
	bool is_entry = sled->kind == SLED_ENTRY || sled->kind == SLED_ENTRY_ARGUMENT;
	const struct line *line =
	        is_entry && line_number ? NULL : index_line_at(index, sled->address);
	if (line && line->line) {
		path = mapped_path(printer, line->file);
		line_number = line->line;
	}
	SCOPED(vec_free) vec_string instructions = { 0 };
	SCOPED(text_free) struct text location = { 0 };
	split_instructions(&printer->arena, index_string(index, code->instructions), &instructions);
	rows_add(printer->rows,
	         (struct cell[]){
	                 cell_number(sled->xray_id),
	                 cell_text(owner->name),
	                 cell_text(owner->symbol),
	                 cell_text(binary_name(printer->subject->entry)),
	                 cell_number(sled->address),
	                 owner->body ? cell_number(owner->body->address) : CELL_NULL,
	                 cell_text(sled_kind_name(sled->kind)),
	                 cell_number(sled->always_instrument != 0),
	                 cell_number(sled->version),
	                 cell_text(path),
	                 cell_nonzero(line_number),
	                 cell_text(index_string(index, code->bytes)),
	                 instructions.count ? cell_list(instructions.items, instructions.count)
	                                    : CELL_NULL,
	                 cell_text(state_name(code->state)),
	                 cell_text(owner->status),
	                 cell_text(location_text(&location, path, line_number)),
	                 cell_text(owner->name),
	                 cell_text(target_name(printer, code->jump)),
	         });
	printer->listed++;
}

static void add_sleds_of_id(struct sled_printer *printer, uint32_t id)
{
	const struct index *index = printer->subject->index;
	const struct filter *filter = printer->filter;
	const struct xray_function *entry = index_xray_function(index, id - 1);
	struct sled_owner owner = { .name = arena_format(&printer->arena, "#%u", id) };
	enum status status = STATUS_UNOBSERVED;
	if (entry->body != NONE) {
		owner.body = index_body(index, entry->body);
		owner.function = index_function(index, owner.body->function);
		index_add_function_name(index, owner.body->function, &printer->scratch);
		owner.name = keep_scratch(printer);
		owner.symbol = index_string(index, owner.function->symbol);
		owner.path = mapped_path(printer, owner.function->file);
		status = verdict_of(&printer->verdicts, owner.body->function).status;
	}
	owner.status = status_name(status);
	if ((filter->statuses && !(filter->statuses >> status & 1)) ||
	    !filter_passes(filter, owner.name, owner.symbol, owner.path) ||
	    filter_ignores(filter, owner.name, owner.symbol, owner.path))
		return;
	for (uint32_t i = 0; i < entry->sleds.count; i++)
		add_sled(printer, &owner, entry->sleds.first + i);
}

static struct error *add_subject(struct sled_printer *printer, const struct selection *selection)
{
	const struct subject *subject = printer->subject;
	if (!index_sled_count(subject->index)) {
		note("%s has no XRay sleds. Build it with clang -fxray-instrument to add them.",
		     binary_name(subject->entry));
		return NULL;
	}
	struct error *err = verdicts_reach(selection, subject, &printer->verdicts);
	for (uint32_t id = 1; !err && id <= index_xray_function_count(subject->index); id++) {
		add_sleds_of_id(printer, id);
		arena_free(&printer->arena);
	}
	verdicts_free(&printer->verdicts);
	text_free(&printer->scratch);
	return err;
}

static struct error *run_sleds(struct context *context)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	struct sled_printer printer = { .filter = &context->filter };
	TRY(rows_begin(&context->output, columns, &printer.rows));
	struct error *err = NULL;
	for (size_t i = 0; !err && i < selection.subjects.count; i++) {
		printer.subject = &selection.subjects.items[i];
		err = add_subject(&printer, &selection);
	}
	rows_end(printer.rows,
	         arena_format(&context->arena, "%s sled%s", figure_count(printer.listed).text,
	                      plural(printer.listed)));
	return err;
}

const struct command command_sleds = {
	.name = "sleds",
	.operands = "[BINARY...]",
	.summary = "List the XRay sleds, decoded",
	.description =
	        "Lists the whole sled map, toolchain code included, in the order that gives the "
	        "ids. Each sled comes with its bytes, its instructions, its state in the file "
	        "(unpatched, patched or unexpected) and its function's status. A tail sled also "
	        "has the target of the jump behind it.",
	.examples = "sledmap sleds build/app\n"
	            "sledmap sleds --name main --format json",
	.shared = TAKES_QUERY,
	.run = run_sleds,
};
