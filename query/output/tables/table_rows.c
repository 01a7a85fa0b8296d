#include "query/output/tables/table_rows.h"

#include "db/records/ticks.h"
#include "db/tables/index_search.h"
#include "query/analysis/dates/dates.h"
#include "query/analysis/selection/identity.h"

struct key_text {
	char digits[EXPORT_KEY_SIZE];
};

static struct key_text key_text(uint64_t key)
{
	struct key_text text;
	key = __builtin_bswap64(key);
	hex_encode(&key, sizeof key, text.digits);
	return text;
}

void code_key(const struct binary_entry *binary, char key[EXPORT_KEY_SIZE])
{
	const struct build_id *id = &binary->build_id;
	uint64_t hash = id->size
	                        ? hash_combine(hash_bytes(id->bytes, id->size), binary->code_digest)
	                        : hash_bytes(&binary->sha256, sizeof binary->sha256);
	memcpy(key, key_text(hash).digits, EXPORT_KEY_SIZE);
}

// Within one `code`, as the symbol and file are. NONE gives "".
static struct key_text function_key(const struct index *index, uint32_t function)
{
	if (function == NONE)
		return (struct key_text){ "" };
	const struct function *row = index_function(index, function);
	const char *file = index_string(index, index_file(index, row->file)->relative);
	return key_text(
	        hash_combine(hash_string(index_string(index, row->symbol)), hash_string(file)));
}

static uint32_t function_of_body(const struct index *index, uint32_t body)
{
	return body == NONE ? NONE : index_body(index, body)->function;
}

static struct cell cell_path(const struct index *index, uint32_t file)
{
	return cell_text(index_string(index, index_file(index, file)->path));
}

static struct cell cell_seconds(int64_t ns)
{
	return cell_number((uint64_t)ns / NS_PER_SECOND);
}

// clang-format off
#define DATE_COLUMNS \
	{ "watched_since", COL_ORDINAL }, { "watched_until", COL_ORDINAL }, \
	{ "last_seen", COL_ORDINAL }, { "last_missed", COL_ORDINAL }
#define DATE_CELLS(dates) \
	cell_seconds((dates).watched_since), cell_seconds((dates).watched_until), \
	cell_seconds((dates).last_seen), cell_seconds((dates).last_missed)
// clang-format on

static const struct column binary_columns[] = {
	{ "code", COL_HASH },     { "sha256", COL_HASH },
	{ "build_id", COL_HASH }, { "name", COL_TEXT },
	{ "path", COL_PATH },     { "arch", COL_WORD },
	{ "tags", COL_LIST },     { "debug_info", COL_WORD },
	{ "runs", COL_COUNT },    { 0 },
};

static struct error *add_binaries(const struct exported_code *code)
{
	VEC_EACH (twin, &code->selection->catalog) {
		if (!binaries_are_twins(twin, code->subject->entry))
			continue;
		char sha256[SHA256_HEX_SIZE], build_id[2 * sizeof twin->build_id.bytes + 1];
		hex_encode(&twin->sha256, SHA256_SIZE, sha256);
		hex_encode(twin->build_id.bytes, twin->build_id.size, build_id);
		rows_add(code->rows,
		         (struct cell[]){ cell_text(code->key), cell_text(sha256),
		                          cell_text(build_id), cell_text(binary_name(twin)),
		                          cell_text(binary_path(twin)), cell_text(twin->arch),
		                          cell_list(twin->tags.items, twin->tags.count),
		                          cell_text(debug_level_name(code->subject->debug_level)),
		                          cell_number(code->subject->runs.count) });
	}
	return NULL;
}

static const struct column function_columns[] = {
	{ "code", COL_HASH },
	{ "function", COL_HASH },
	{ "identity", COL_HASH },
	{ "name", COL_TEXT },
	{ "symbol", COL_TEXT },
	{ "file", COL_PATH },
	{ "line", COL_ORDINAL },
	{ "size", COL_BYTES },
	{ "form", COL_WORD },
	{ "toolchain", COL_ORDINAL },
	{ "status", COL_WORD },
	{ "calls", COL_COUNT },
	DATE_COLUMNS,
	{ 0 },
};

static void add_function(const struct exported_code *code, const struct function_list *list,
                         const struct listed_function *row, struct dates dates,
                         struct function_text *text, struct text *scratch)
{
	const struct index *index = code->subject->index;
	uint32_t function = list->members.items[row->members.first].function;
	function_list_describe(list, row, true, text);
	struct key_text key = function_key(index, function);
	struct key_text identity = key_text(function_identity(index, function, scratch));
	rows_add(code->rows,
	         (struct cell[]){ cell_text(code->key), cell_text(key.digits),
	                          cell_text(identity.digits), cell_text(text->name),
	                          cell_text(text->symbol), cell_path(index, text->function->file),
	                          cell_number(text->function->line), cell_number(row->size),
	                          cell_text(form_name(row->form)), cell_number(row->toolchain),
	                          cell_text(status_name(row->verdict.status)),
	                          cell_number(row->calls), DATE_CELLS(dates) });
}

static struct error *add_functions(const struct exported_code *code)
{
	struct selection alone = selection_of_subject(code->selection, code->subject);
	struct filter everything = { .all = true };
	SCOPED(function_list_free) struct function_list list = { 0 };
	SCOPED(function_text_free) struct function_text text = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	TRY(function_list_build(&alone, &everything, &list));
	SCOPED(vec_free) dates_list dates = { 0 };
	TRY(date_functions(&list, &dates));
	for (size_t row = 0; row < dates.count; row++)
		add_function(code, &list, &list.functions.items[row], dates.items[row], &text,
		             &scratch);
	return NULL;
}

static const struct column line_columns[] = {
	{ "code", COL_HASH },
	{ "file", COL_PATH },
	{ "line", COL_ORDINAL },
	{ "status", COL_WORD },
	{ "blocks", COL_COUNT },
	{ "blocks_ran", COL_COUNT },
	DATE_COLUMNS,
	{ 0 },
};

static struct error *add_lines(const struct exported_code *code)
{
	struct selection alone = selection_of_subject(code->selection, code->subject);
	struct filter own_code = { 0 };
	SCOPED(function_list_free) struct function_list functions = { 0 };
	SCOPED(line_list_free) struct line_list lines = { 0 };
	SCOPED(vec_free) dates_list dates = { 0 };
	TRY(function_list_build(&alone, &own_code, &functions));
	line_list_build(&functions, &lines);
	TRY(date_lines(&functions, &lines, &dates));
	size_t row = 0;
	VEC_EACH (file, &lines.files) {
		VEC_EACH (line, &file->lines) {
			struct dates own = dates.items[row++];
			rows_add(code->rows,
			         (struct cell[]){ cell_text(code->key), cell_text(file->path),
			                          cell_number(line->line),
			                          cell_text(status_name(line->verdict.status)),
			                          cell_number(line->blocks),
			                          cell_number(line->blocks_ran), DATE_CELLS(own) });
		}
	}
	return NULL;
}

static const struct column sled_columns[] = {
	{ "code", COL_HASH }, { "address", COL_ADDRESS }, { "xray_id", COL_ORDINAL },
	{ "kind", COL_WORD }, { "function", COL_HASH },   { 0 },
};

static struct error *add_sleds(const struct exported_code *code)
{
	const struct index *index = code->subject->index;
	for (uint32_t row = 0; row < index_sled_count(index); row++) {
		const struct sled *sled = index_sled(index, row);
		struct key_text function = function_key(index, function_of_body(index, sled->body));
		rows_add(code->rows,
		         (struct cell[]){ cell_text(code->key), cell_number(sled->address),
		                          cell_number(sled->xray_id),
		                          cell_text(sled_kind_name(sled->kind)),
		                          cell_text(function.digits) });
	}
	return NULL;
}

static const struct column copy_columns[] = {
	{ "code", COL_HASH },         { "copy", COL_ORDINAL },
	{ "function", COL_HASH },     { "host", COL_HASH },
	{ "depth", COL_ORDINAL },     { "address", COL_ADDRESS },
	{ "size", COL_BYTES },        { "call_file", COL_PATH },
	{ "call_line", COL_ORDINAL }, { 0 },
};

static void add_copy(const struct exported_code *code, uint32_t row)
{
	const struct index *index = code->subject->index;
	const struct inline_copy *copy = index_copy(index, row);
	const struct call_site *site = index_call_site(index, row);
	struct span span = index_copy_ranges(index, row);
	const struct code_range *ranges = index_range_span(index, span);
	uint64_t size = 0;
	for (uint32_t i = 0; i < span.count; i++)
		size += ranges[i].size;
	struct key_text function = function_key(index, copy->function);
	struct key_text host = function_key(index, function_of_body(index, copy->body));
	rows_add(code->rows,
	         (struct cell[]){
	                 cell_text(code->key), cell_number(row), cell_text(function.digits),
	                 cell_text(host.digits), cell_number(copy->depth),
	                 cell_nonzero(span.count ? index_facts(index)->code_base + ranges->offset
	                                         : 0),
	                 cell_number(size), cell_path(index, site->file),
	                 cell_number(site->line) });
}

static struct error *add_copies(const struct exported_code *code)
{
	for (uint32_t row = 0; row < index_copy_count(code->subject->index); row++)
		add_copy(code, row);
	return NULL;
}

static const struct column call_columns[] = {
	{ "code", COL_HASH },        { "address", COL_ADDRESS },
	{ "caller", COL_HASH },      { "callee", COL_HASH },
	{ "import", COL_TEXT },      { "tail", COL_ORDINAL },
	{ "indirect", COL_ORDINAL }, { 0 },
};

static struct error *add_calls(const struct exported_code *code)
{
	const struct index *index = code->subject->index;
	for (uint32_t row = 0; row < index_call_count(index); row++) {
		const struct call *call = index_call(index, row);
		struct key_text caller = function_key(index, function_of_body(index, call->caller));
		struct key_text callee = function_key(index, function_of_body(index, call->callee));
		rows_add(code->rows,
		         (struct cell[]){ cell_text(code->key),
		                          cell_number(index_facts(index)->code_base + call->offset),
		                          cell_text(caller.digits), cell_text(callee.digits),
		                          cell_text(index_string(index, call->import)),
		                          cell_number((call->flags & CALL_TAIL) != 0),
		                          cell_number((call->flags & CALL_INDIRECT) != 0) });
	}
	return NULL;
}

static const struct column run_columns[] = {
	{ "run", COL_HASH },
	{ "kind", COL_WORD },
	{ "source", COL_PATH },
	{ "ingested_at", COL_ORDINAL },
	{ "binaries", COL_LIST },
	{ "tags", COL_LIST },
	{ "records", COL_COUNT },
	{ "threads", COL_COUNT },
	{ "complete", COL_ORDINAL },
	{ "caveats", COL_LIST },
	{ "started_at", COL_ORDINAL },
	{ "ended_at", COL_ORDINAL },
	{ 0 },
};

static void add_run(const struct run_entry *run, struct rows *rows)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_string binaries = { 0 };
	SCOPED(vec_free) vec_string caveats = { 0 };
	char digits[SHA256_HEX_SIZE];
	VEC_EACH (object, &run->objects) {
		hex_encode(&object->sha256, SHA256_SIZE, digits);
		if (object->bound)
			vec_string_insert(&binaries, arena_string(&arena, digits));
	}
	VEC_EACH (caveat, &run->caveats)
		VEC_PUSH(&caveats, caveat->code);
	hex_encode(&run->id, RUN_ID_SIZE, digits);
	rows_add(rows,
	         (struct cell[]){ cell_text(digits), cell_text(run_kind_name(run->kind)),
	                          cell_text(run->source), cell_seconds(run->ingested_at),
	                          cell_list(binaries.items, binaries.count),
	                          cell_list(run->tags.items, run->tags.count),
	                          cell_number(run->records), cell_number(run->threads),
	                          cell_number(run_is_complete(run)),
	                          cell_list(caveats.items, caveats.count),
	                          cell_seconds(run->started_at), cell_seconds(run->ended_at) });
}

static const struct column hit_columns[] = {
	{ "run", COL_HASH },       { "code", COL_HASH },   { "function", COL_HASH },
	{ "folded", COL_ORDINAL }, { "calls", COL_COUNT }, { 0 },
};

struct hit {
	uint32_t function;
	bool folded; // the code that ran is also another function's
	uint64_t calls;
};

typedef VEC(struct hit) hit_list;

static void gather_site(const struct index *index, const struct site *site, vec_u32 *chain,
                        hit_list *hits)
{
	uint32_t first = index_body_shown_by(index, site);
	if (first == NONE)
		return;
	struct span bodies = index_folded_bodies(index, first);
	for (uint32_t body = bodies.first; body < bodies.first + bodies.count; body++) {
		VEC_PUSH(hits, (struct hit){ function_of_body(index, body), bodies.count > 1,
		                             site->calls });
		if (site->kind != SITE_ADDRESS)
			continue;
		index_copies_at(index, body, site->value, chain);
		VEC_EACH (copy, chain)
			VEC_PUSH(hits, (struct hit){ index_copy(index, *copy)->function,
			                             bodies.count > 1 });
	}
}

static struct error *add_hits_of(const struct exported_code *code, uint32_t number)
{
	const struct run_entry *entry = &code->selection->runs.items[number];
	const struct index *index = code->subject->index;
	SCOPED(run_close) struct run *run = NULL;
	SCOPED(vec_free) hit_list hits = { 0 };
	SCOPED(vec_free) vec_u32 chain = { 0 };
	TRY(selection_open_run(code->selection, number, &run));
	VEC_EACH (view, &code->subject->runs) {
		if (view->run != number)
			continue;
		struct span sites = run_sites_around(run, view->object);
		for (uint32_t row = sites.first; row < sites.first + sites.count; row++)
			if (run_site(run, row)->object == view->object)
				gather_site(index, run_site(run, row), &chain, &hits);
	}
	VEC_SORT(&hits, compare_u32); // by their first field
	char id[RUN_ID_HEX_SIZE];
	hex_encode(&entry->id, RUN_ID_SIZE, id);
	for (size_t at = 0; at < hits.count;) {
		struct hit sum = hits.items[at];
		for (at++; at < hits.count && hits.items[at].function == sum.function; at++) {
			sum.folded &= hits.items[at].folded;
			sum.calls += hits.items[at].calls;
		}
		struct key_text function = function_key(index, sum.function);
		rows_add(code->rows,
		         (struct cell[]){ cell_text(id), cell_text(code->key),
		                          cell_text(function.digits), cell_number(sum.folded),
		                          cell_number(sum.calls) });
	}
	return NULL;
}

static struct error *add_hits(const struct exported_code *code)
{
	SCOPED(vec_free) vec_u32 runs = { 0 };
	VEC_EACH (view, &code->subject->runs)
		VEC_PUSH(&runs, view->run);
	vec_u32_sort_unique(&runs);
	VEC_EACH (run, &runs)
		TRY(add_hits_of(code, *run));
	return NULL;
}

const struct exported_table exported_tables[] = {
	{ "binaries", binary_columns, add_binaries },
	{ "functions", function_columns, add_functions },
	{ "lines", line_columns, add_lines },
	{ "sleds", sled_columns, add_sleds },
	{ "inlined_copies", copy_columns, add_copies },
	{ "calls", call_columns, add_calls },
	{ "runs", run_columns, .add_run = add_run },
	{ "hits", hit_columns, add_hits },
	{ 0 },
};
