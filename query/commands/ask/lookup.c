#include "db/base/limits.h"
#include "db/base/note.h"
#include "db/io/byte_order_mark.h"
#include "db/io/input.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/inline_chains.h"
#include "query/analysis/code/name_cache.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/output/text/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

// Addresses are answered in batches, so that all cores can find their frames and names.
enum { BATCH_ADDRESSES = 1 << 15 };

enum { COLUMN_SYMBOL = 3, COLUMN_LOCATION = 8 };

static const struct column columns[] = {
	{ "address", COL_ADDRESS },
	{ "depth", COL_ORDINAL },
	{ "name", COL_TEXT, SHOW_DATA },
	[COLUMN_SYMBOL] = { "symbol", COL_TEXT, SHOW_DATA },
	{ "file", COL_PATH, SHOW_DATA },
	{ "line", COL_ORDINAL, SHOW_DATA },
	{ "column", COL_ORDINAL, SHOW_DATA },
	{ "inlined", COL_BOOL },
	[COLUMN_LOCATION] = { "location", COL_PATH, SHOW_TABLE },
	{ "function", COL_TEXT, SHOW_TABLE },
	{ "folded_with", COL_LIST, SHOW_IF_KNOWN },
	{ 0 },
};

struct lookup {
	const struct index *index;
	const struct filter *filter;
	struct rows *rows;
	struct name_cache names;
	struct inline_chains waiting; // for their answer
	uint64_t answered, unknown;
	vec_string folded_with;
	struct text path, location, label;
};

// The other functions whose code this is too.
static struct cell folded_with_cell(struct lookup *lookup, uint32_t body)
{
	struct span folded =
	        body == NONE ? (struct span){ 0 } : index_folded_bodies(lookup->index, body);
	lookup->folded_with.count = 0;
	for (uint32_t i = 1; i < folded.count; i++)
		VEC_PUSH(&lookup->folded_with,
		         name_cache_get(&lookup->names,
		                        index_body(lookup->index, folded.first + i)->function));
	return cell_list(lookup->folded_with.items, lookup->folded_with.count);
}

static void print_frame(struct lookup *lookup, uint64_t address, uint32_t depth,
                        const struct chain_frame *frame)
{
	const struct index *index = lookup->index;
	const char *name, *symbol = NULL, *location = NULL;
	if (frame->function == NONE) {
		text_truncate(&lookup->label, 0);
		text_add_address(&lookup->label, address);
		name = text_string(&lookup->label);
	} else {
		name = name_cache_get(&lookup->names, frame->function);
		const struct function *function = index_function(index, frame->function);
		if (rows_want(lookup->rows, COLUMN_SYMBOL) && !(function->flags & FUNCTION_UNNAMED))
			symbol = index_string(index, function->symbol);
	}
	const struct call_site *place = &frame->place;
	const char *path =
	        filter_map_path(lookup->filter, index_file_path(index, place->file), &lookup->path);
	if (rows_want(lookup->rows, COLUMN_LOCATION) &&
	    location_text(&lookup->location, path, place->line)) {
		if (place->line && place->column) {
			text_add_char(&lookup->location, ':');
			text_add_decimal(&lookup->location, place->column);
		}
		location = text_string(&lookup->location);
	}
	if (!filter_passes(lookup->filter, name, symbol, path))
		return;
	rows_add(lookup->rows, (struct cell[]){
	                               cell_number(address),
	                               cell_number(depth),
	                               cell_text(name),
	                               cell_text(symbol),
	                               cell_text(path),
	                               cell_nonzero(place->line),
	                               cell_nonzero(place->column),
	                               cell_number(frame->function != NONE && frame->body == NONE),
	                               cell_text(location),
	                               cell_text(name),
	                               folded_with_cell(lookup, frame->body),
	                       });
}

static void answer(struct lookup *lookup)
{
	struct inline_chains *waiting = &lookup->waiting;
	inline_chains_find(waiting, lookup->index);
	VEC_EACH (part, &waiting->parts)
		VEC_EACH (frame, part)
			if (frame->function != NONE)
				name_cache_want(&lookup->names, frame->function);
			else
				lookup->unknown++;
	name_cache_fill(&lookup->names);
	VEC_EACH (chain, &waiting->chains)
		for (uint32_t depth = 0; depth < chain->frames.count; depth++)
			print_frame(lookup, chain->address, depth,
			            inline_chain_frames(waiting, chain) + depth);
	lookup->answered += waiting->chains.count;
	inline_chains_free(waiting);
}

// Hexadecimal, with or without "0x".
static struct error *parse_address(const char *word, size_t length, enum error_kind kind,
                                   uint64_t *address)
{
	size_t at = length > 2 && word[0] == '0' && (word[1] | 0x20) == 'x' ? 2 : 0;
	for (*address = 0; at < length && isxdigit((unsigned char)word[at]) && !(*address >> 60);
	     at++)
		*address =
		        *address << 4 |
		        (uint64_t)(word[at] <= '9' ? word[at] - '0' : (word[at] | 0x20) - 'a' + 10);
	if (length && at == length)
		return NULL;
	return error_hint(
	        error_new(kind, "'%.*s' is not an address", (int)LESSER(length, 60U), word),
	        "Give link-time addresses in hexadecimal, such as 0x1f40.");
}

static struct error *add_line(struct lookup *lookup, const char *line, size_t length)
{
	for (size_t start = 0, end; start < length && line[start] != '#'; start = end + 1) {
		for (end = start; end < length && !isspace((unsigned char)line[end]); end++)
			;
		uint64_t address;
		if (end == start)
			continue;
		TRY(parse_address(line + start, end - start, ERR_INPUT, &address));
		inline_chains_add(&lookup->waiting, address);
	}
	return NULL;
}

// Whether the next line may be long in coming, because its writer waits for our answer.
static bool input_has_paused(const struct input *input)
{
	return !input->ended && !memchr(input->data, '\n', input->available) &&
	       poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) <= 0;
}

static struct error *read_addresses(struct lookup *lookup)
{
	SCOPED(input_close) struct input input = { 0 };
	TRY(input_open("-", &input));
	input_consume(&input, byte_order_mark_length(input.data, input.available));
	for (uint64_t number = 1; !rows_full(lookup->rows); number++) {
		const char *line;
		size_t length;
		TRY(input_line(&input, LIMIT_LINE_BYTES, &line, &length));
		if (!line)
			break;
		struct error *err = add_line(lookup, line, length);
		if (err)
			return error_wrap(err, "line %" PRIu64, number);
		bool paused = input_has_paused(&input);
		if (paused || lookup->waiting.chains.count >= BATCH_ADDRESSES)
			answer(lookup);
		if (paused)
			rows_flush(lookup->rows);
	}
	return NULL;
}

static void lookup_free(struct lookup *lookup)
{
	name_cache_free(&lookup->names);
	inline_chains_free(&lookup->waiting);
	vec_free(&lookup->folded_with);
	text_free(&lookup->path);
	text_free(&lookup->location);
	text_free(&lookup->label);
}

static struct error *select_subject(struct context *context, struct selection *selection)
{
	const char *operand = context->arguments.operands.items[0];
	TRY(selection_open_without_runs(context->store, &(vec_string){ &operand, 1, 1 },
	                                selection));
	if (selection->subjects.count == 1)
		return NULL;
	struct error *err = error_hint(
	        error_new(ERR_USAGE, "'%s' names %zu binaries, and an address belongs to one",
	                  operand, selection->subjects.count),
	        "Name one of them:");
	VEC_EACH (subject, &selection->subjects)
		err = error_list_binary(err, subject->entry);
	return err;
}

static void add_notes(const struct lookup *lookup, const struct subject *subject)
{
	const char *name = binary_name(subject->entry);
	if (lookup->unknown)
		note("%s address%s in no function of %s. Addresses are link-time: subtract the load address from those of a running program.",
		     figure_count(lookup->unknown).text, lookup->unknown == 1 ? " is" : "es are",
		     name);
	if (subject->debug_level <= DEBUG_PARTIAL)
		note("%s has %s DWARF, so source lines and inlined frames %s unknown. To add it, %s.",
		     name, subject->debug_level == DEBUG_PARTIAL ? "only partial" : "no",
		     subject->debug_level == DEBUG_PARTIAL ? "may be" : "are",
		     index_debug_remedy(subject->index));
}

static struct error *run_lookup(struct context *context)
{
	const vec_string *operands = &context->arguments.operands;
	SCOPED(vec_free) vec_u64 addresses = { 0 };
	for (size_t i = 1; i < operands->count; i++) {
		VEC_PUSH(&addresses, 0);
		TRY(parse_address(operands->items[i], strlen(operands->items[i]), ERR_USAGE,
		                  &VEC_LAST(&addresses)));
	}
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(select_subject(context, &selection));
	const struct subject *subject = selection.subjects.items;
	SCOPED(lookup_free)
	struct lookup lookup = { subject->index, &context->filter, .names = { subject->index } };
	TRY(rows_begin(&context->output, columns, &lookup.rows));
	VEC_EACH (address, &addresses)
		inline_chains_add(&lookup.waiting, *address);
	struct error *err =
	        addresses.count ? NULL : error_wrap(read_addresses(&lookup), "standard input");
	answer(&lookup);
	rows_end(lookup.rows,
	         arena_format(&context->arena, "%s address%s", figure_count(lookup.answered).text,
	                      lookup.answered == 1 ? "" : "es"));
	add_notes(&lookup, subject);
	return err;
}

const struct command command_lookup = {
	.name = "lookup",
	.operands = "BINARY [ADDRESS...]",
	.summary = "Show the inline chain of addresses",
	.description =
	        "Gives a row for each frame at an address, innermost first: the function, and the "
	        "file, line and column that it had reached. Every frame but the last was inlined into "
	        "the next.\n\n"
	        "Addresses are link-time ones, in hexadecimal with or without 0x. With none given they "
	        "are read from standard input, and each is answered before more input is awaited, so "
	        "another program can ask through a pair of pipes.",
	.examples = "sledmap lookup build/app 0x1160\n"
	            "# Answer a stream of addresses\n"
	            "sledmap lookup build/app --format jsonl <addresses.txt",
	.shared = TAKES_OUTPUT | TAKES_NAMES,
	.least_operands = 1,
	.run = run_lookup,
};
