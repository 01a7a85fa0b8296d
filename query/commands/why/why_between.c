#include "query/commands/why/why_between.h"

#include "db/base/note.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/calls/source_calls.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/frames/crossings.h"
#include "query/analysis/selection/function_match.h"
#include "query/commands/why/chain_rows.h"
#include "query/output/text/units.h"

enum { MOST_PAIRS = 10000 }; // two globs can match millions

// What the two operands name in one binary. NONE stands for a function that only the source has.
struct ends {
	vec_u32 callers, callees;
};

struct chain_printer {
	struct rows *rows;
	const struct filter *filter;
	const struct selection *selection;
	const char *const *patterns;
	struct ends *ends;          // for each subject
	struct source_calls source; // of one subject, once it is needed
	uint64_t listed, pairs;
	bool caller_found, callee_found, cut_short, has_open_calls;
	struct text caller, callee;
	struct chain_row row;
};

static void chain_printer_free(struct chain_printer *printer)
{
	for (size_t i = 0; i < printer->selection->subjects.count; i++) {
		vec_free(&printer->ends[i].callers);
		vec_free(&printer->ends[i].callees);
	}
	free(printer->ends);
	source_calls_free(&printer->source);
	text_free(&printer->caller);
	text_free(&printer->callee);
	vec_free(&printer->row.frames);
}

static struct source_calls *source_calls_of(struct chain_printer *printer,
                                            const struct index *index)
{
	if (printer->source.map.index != index) {
		source_calls_free(&printer->source);
		source_calls_init(&printer->source, index);
	}
	return &printer->source;
}

static const char *name_of(const struct index *index, uint32_t function, const char *pattern,
                           struct text *name)
{
	text_truncate(name, 0);
	if (function != NONE)
		index_add_function_name(index, function, name);
	else
		symbol_add_demangled(name, pattern);
	return text_string(name);
}

// Returns whether there is room for its chains.
static bool begin_pair(struct chain_printer *printer, const struct subject *from, uint32_t caller,
                       const struct subject *to, uint32_t callee)
{
	printer->cut_short |= ++printer->pairs > MOST_PAIRS;
	if (printer->pairs > MOST_PAIRS || rows_full(printer->rows))
		return false;
	printer->row.caller = name_of(from->index, caller, printer->patterns[0], &printer->caller);
	printer->row.callee = name_of(to->index, callee, printer->patterns[1], &printer->callee);
	printer->row.from = from;
	printer->row.to = to;
	return true;
}

static void add_frames(struct chain_row *row, const struct subject *subject,
                       const hidden_frames *frames, struct span span)
{
	for (uint32_t i = 0; i < span.count; i++)
		VEC_PUSH(&row->frames,
		         (struct placed_frame){ subject, frames->items[span.first + i] });
}

static void print_row(struct chain_printer *printer, enum chain_basis basis)
{
	printer->row.basis = basis;
	chain_rows_add(printer->rows, printer->filter, &printer->row);
	printer->row.frames.count = 0;
	printer->listed++;
}

// A call through a vtable names its member in the source.
static bool is_ruled_out(struct chain_printer *printer, const struct function_chain *chain)
{
	const struct index *index = printer->row.from->index;
	const struct xref *xref = chain->xref == NONE ? NULL : index_xref(index, chain->xref);
	if (!xref || xref->holder < index_body_count(index))
		return false;
	uint32_t symbol = index_data_object(index, xref->holder - index_body_count(index))->symbol;
	const struct line *line = index_line_at(index, call_address(index, chain->call));
	if (!starts_with(index_string(index, symbol), "_ZTV") || !line || !line->line ||
	    index_body(index, xref->target)->flags & BODY_FOLDED)
		return false;
	SCOPED(vec_free) vec_u32 copies = { 0 };
	uint32_t host = call_host(index, chain->call);
	index_copies_at(index, host, call_address(index, chain->call), &copies);
	return !source_calls_allow_virtual(source_calls_of(printer, index),
	                                   copies.count
	                                           ? index_copy(index, VEC_LAST(&copies))->function
	                                           : index_body(index, host)->function,
	                                   index_body(index, xref->target)->function);
}

// Shared code is that of any of its functions. The source can tell which of them a call means.
static enum likelihood judge_shared_code(struct chain_printer *printer, uint32_t caller,
                                         uint32_t callee, const struct function_chains *found,
                                         const struct function_chain *chain)
{
	const struct index *index = printer->row.from->index;
	for (uint32_t i = 0; i < chain->frames.count; i++) {
		const struct hidden_frame *frame = &found->frames.items[chain->frames.first + i];
		if (body_is_shared(index, frame->body))
			return CALL_POSSIBLE;
		caller = frame->function;
	}
	if (callee == NONE || !body_is_shared(index, chain->last_host))
		return CALL_CERTAIN;
	return source_calls_choose(source_calls_of(printer, index), caller, callee,
	                           chain->last_host);
}

// Prints the chains in the caller's binary, each continued by the crossing `first`. Returns whether
// one has no frames.
static bool print_chains(struct chain_printer *printer, uint32_t caller, struct chain_end callee,
                         const struct crossings *crossings, uint32_t first)
{
	struct chain_row *row = &printer->row;
	SCOPED(function_chains_free) struct function_chains found = { 0 };
	function_chains_find(row->from->index, caller, callee, &found);
	printer->cut_short |= found.cut_short;
	printer->has_open_calls |= found.has_open_calls;
	bool is_contested = first != NONE && crossings->list.items[first].is_contested,
	     direct = false;
	VEC_EACH (chain, &found.chains) {
		enum likelihood shared =
		        judge_shared_code(printer, caller, callee.function, &found, chain);
		if (!shared || is_ruled_out(printer, chain))
			continue;
		add_frames(row, row->from, &found.frames, chain->frames);
		for (uint32_t next = first; next != NONE; next = crossings->list.items[next].next)
			add_frames(row, crossings->list.items[next].subject, &crossings->frames,
			           crossings->list.items[next].frames);
		row->xref = chain->xref;
		print_row(printer, chain->xref != NONE       ? BASIS_POINTER
		                   : is_contested            ? BASIS_SYMBOL
		                   : shared == CALL_POSSIBLE ? BASIS_FOLDED
		                                             : BASIS_CODE);
		direct |= !chain->frames.count;
	}
	return direct;
}

static void print_pair(struct chain_printer *printer, uint32_t caller, uint32_t callee)
{
	struct chain_row *row = &printer->row;
	if (caller != NONE && callee != NONE &&
	    print_chains(printer, caller, (struct chain_end){ callee }, NULL, NONE))
		return;
	struct source_call call = source_calls_find(source_calls_of(printer, row->from->index),
	                                            (struct call_end){ caller, row->caller },
	                                            (struct call_end){ callee, row->callee });
	row->path = call.path;
	row->line = call.line;
	if (call.likelihood)
		print_row(printer, call.likelihood == CALL_CERTAIN ? BASIS_SOURCE : BASIS_NAME);
}

static void print_within(struct chain_printer *printer, const struct subject *subject,
                         const struct ends *ends)
{
	VEC_EACH (caller, &ends->callers)
		VEC_EACH (callee, &ends->callees) {
			if (!begin_pair(printer, subject, *caller, subject, *callee))
				return;
			print_pair(printer, *caller, *callee);
		}
}

static void print_across(struct chain_printer *printer, const struct subject *to, uint32_t callee)
{
	const struct selection *selection = printer->selection;
	SCOPED(crossings_free) struct crossings crossings = { 0 };
	crossings_find(selection, to, callee, &crossings);
	printer->cut_short |= crossings.cut_short;
	VEC_EACH (from, &selection->subjects)
		VEC_EACH (caller, &printer->ends[from - selection->subjects.items].callers)
			VEC_EACH (crossing, &crossings.list)
				if (*caller != NONE && crossing_is_open_to(crossing, from) &&
				    begin_pair(printer, from, *caller, to, callee))
					print_chains(printer, *caller,
					             (struct chain_end){ NONE, crossing->symbol },
					             &crossings,
					             (uint32_t)(crossing - crossings.list.items));
}

// The source is asked only about a name that no binary has.
static bool find_functions(struct chain_printer *printer, bool callees)
{
	const struct selection *selection = printer->selection;
	bool found = false;
	for (int in_source = 0; in_source < 2 && !found; in_source++)
		for (size_t i = 0; i < selection->subjects.count; i++) {
			const struct index *index = selection->subjects.items[i].index;
			vec_u32 *functions =
			        callees ? &printer->ends[i].callees : &printer->ends[i].callers;
			const char *pattern = printer->patterns[callees];
			if (!in_source)
				functions_matching(index, pattern, functions);
			else if (source_calls_know(source_calls_of(printer, index),
			                           name_of(index, NONE, pattern, &printer->callee)))
				VEC_PUSH(functions, NONE);
			found |= functions->count != 0;
		}
	return found;
}

static void print_all(struct chain_printer *printer)
{
	const struct selection *selection = printer->selection;
	printer->caller_found = find_functions(printer, false);
	printer->callee_found = find_functions(printer, true);
	for (size_t i = 0; i < selection->subjects.count; i++)
		print_within(printer, &selection->subjects.items[i], &printer->ends[i]);
	for (size_t i = 0; i < selection->subjects.count && selection->subjects.count > 1; i++)
		VEC_EACH (callee, &printer->ends[i].callees)
			if (*callee != NONE && printer->caller_found &&
			    ++printer->pairs <= MOST_PAIRS)
				print_across(printer, &selection->subjects.items[i], *callee);
	printer->cut_short |= printer->pairs > MOST_PAIRS;
}

static void explain_shortfall(const struct chain_printer *printer, const char *const *patterns)
{
	if (!printer->caller_found || !printer->callee_found)
		note("no function matches %s; `sledmap why` on it alone suggests near names",
		     patterns[printer->caller_found]);
	else if (printer->cut_short)
		note("the search stopped at its limits, so there may be more chains; name single "
		     "functions that are nearer to each other");
	else if (printer->has_open_calls)
		note("%s also calls through pointers whose targets are not known, so there may be more "
		     "chains",
		     patterns[0]);
	else if (!printer->listed)
		note("no chain of hidden frames leads from %s to %s. The call may go through "
		     "a binary that is not selected, or a frame that traces do show; `sledmap why` on the callee lists its callers.",
		     patterns[0], patterns[1]);
}

struct error *why_between(struct context *context)
{
	const char *const *patterns = context->arguments.operands.items;
	if (context->arguments.operands.count < 2)
		return error_hint(error_new(ERR_USAGE, "--between needs two functions"),
		                  "sledmap why --between CALLER CALLEE [BINARY...]");
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 2, &selection));
	TRY(selection_need_binaries(&selection));
	SCOPED(chain_printer_free)
	struct chain_printer printer = { .filter = &context->filter,
		                         .selection = &selection,
		                         .patterns = patterns,
		                         .ends = xcalloc(selection.subjects.count,
		                                         sizeof *printer.ends) };
	TRY(chain_rows_begin(&context->output, &printer.rows));
	print_all(&printer);
	rows_end(printer.rows,
	         arena_format(&context->arena, "%s chain%s", figure_count(printer.listed).text,
	                      plural(printer.listed)));
	explain_shortfall(&printer, patterns);
	return NULL;
}
