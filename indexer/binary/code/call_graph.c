#include "indexer/binary/code/call_graph.h"

#include "db/tables/late_packing.h"
#include "indexer/binary/code/function_reader.h"
#include "indexer/binary/code/signal_handlers.h"
#include "indexer/binary/xrefs/operands.h"
#include "indexer/binary/xrefs/xref_reader.h"

enum { BODIES_PER_TASK = 256 };

struct job {
	struct code_map map;
	struct function_reader *readers; // for each worker
	struct body_records *records;    // for each body
	void (*visit)(struct job *job, struct function_reader *reader, uint32_t body);
};

static void run_task(void *context, size_t task, unsigned worker)
{
	struct job *job = context;
	size_t end = LESSER((task + 1) * BODIES_PER_TASK, job->map.body_count);
	for (uint32_t body = (uint32_t)(task * BODIES_PER_TASK); body < end; body++)
		if (code_map_leads(&job->map, body))
			job->visit(job, &job->readers[worker], body);
}

static void find_no_return(struct job *job, struct function_reader *reader, uint32_t body)
{
	if (function_never_returns(reader, body))
		code_map_flag(&job->map, body, CODE_NEVER_RETURNS);
}

static void read_function(struct job *job, struct function_reader *reader, uint32_t body)
{
	function_read(reader, body, job->records);
}

static void read_functions(struct job *job)
{
	size_t tasks = (job->map.body_count + BODIES_PER_TASK - 1) / BODIES_PER_TASK;
	job->visit = find_no_return;
	workers_run(tasks, run_task, job);
	VEC_EACH (target, &job->map.targets)
		if (target->body != NONE && job->map.body_flags[target->body] & CODE_NEVER_RETURNS)
			target->flags |= TARGET_NEVER_RETURNS;
	job->visit = read_function;
	workers_run(tasks, run_task, job);
}

static void gather_uses(struct job *job, address_use_list *uses, thread_offset_list *offsets)
{
	address_uses_of_gaps(&job->map, &job->readers[0].decoder, uses);
	address_uses_flag(&job->map, uses, 0, CODE_UNLISTED_CALLERS);
	for (unsigned worker = 0; worker < workers_limit(); worker++) {
		const struct function_reader *reader = &job->readers[worker];
		VEC_APPEND(uses, reader->uses.items, reader->uses.count);
		VEC_APPEND(offsets, reader->thread_offsets.items, reader->thread_offsets.count);
	}
}

static void gather_records(const struct job *job, struct index_tables *tables)
{
	size_t calls = 0, blocks = 0, stores = 0;
	for (uint32_t body = 0; body < job->map.body_count; body++) {
		calls += job->records[body].calls.count;
		blocks += job->records[body].blocks.count;
		stores += job->records[body].stores.count;
	}
	VEC_EXPECT(&tables->calls, calls);
	VEC_EXPECT(&tables->blocks, blocks);
	VEC_RESERVE(&tables->stores, stores);
	for (uint32_t body = 0; body < job->map.body_count; body++) {
		const struct body_records *from = &job->records[body];
		struct body_code *code = &tables->body_code.items[body];
		code->calls = (struct span){ (uint32_t)tables->calls.count, from->calls.count };
		code->blocks = (struct span){ (uint32_t)tables->blocks.count, from->blocks.count };
		VEC_APPEND(&tables->calls, from->reader->calls.items + from->calls.first,
		           from->calls.count);
		VEC_APPEND(&tables->blocks, from->reader->blocks.items + from->blocks.first,
		           from->blocks.count);
		VEC_APPEND(&tables->stores, from->reader->stores.items + from->stores.first,
		           from->stores.count);
	}
}

// Settles a function's flags, and turns its own numbering of dominators into rows. `rows` is
// working space.
static void finish_function(const struct code_map *map, struct index_tables *tables, uint32_t body,
                            vec_u32 *rows)
{
	bool known = !(map->body_flags[body] & CODE_ENTERED_INSIDE);
	struct span cold = code_map_cold_parts(map, body);
	rows->count = 0;
	for (uint32_t i = 0; i <= cold.count; i++) {
		uint32_t part = i ? (uint32_t)map->cold_parts.items[cold.first + i - 1] : body;
		struct body_code *code = &tables->body_code.items[part];
		code->flags = map->body_flags[part] & CODE_STORED_FLAGS;
		if (!known)
			code->flags &= ~(unsigned)CODE_FLOW_KNOWN;
		for (uint32_t block = 0; block < code->blocks.count; block++)
			VEC_PUSH(rows, code->blocks.first + block);
	}
	VEC_EACH (row, rows) {
		uint32_t *dominator = &tables->blocks.items[*row].dominator;
		*dominator = known && *dominator != NONE ? rows->items[*dominator] : NONE;
	}
}

static void list_callers(struct index_tables *tables)
{
	struct body_code *code = tables->body_code.items;
	VEC_EACH (call, &tables->calls)
		if (call->callee != NONE)
			code[call->callee].callers.count++;
	uint32_t total = 0;
	VEC_EACH (row, &tables->body_code) {
		row->callers.first = total;
		total += row->callers.count;
		row->callers.count = 0;
	}
	VEC_RESERVE(&tables->callers, total);
	tables->callers.count = total;
	for (uint32_t row = 0; row < tables->calls.count; row++) {
		uint32_t callee = tables->calls.items[row].callee;
		if (callee != NONE)
			tables->callers
			        .items[code[callee].callers.first + code[callee].callers.count++] =
			        row;
	}
}

// A log names only bodies with sleds, so these answer for the sled-less ones that they call.
static void spread_thread_starts(const struct code_map *map, struct index_tables *tables)
{
	struct body_code *code = tables->body_code.items;
	SCOPED(vec_free) vec_u32 pending = { 0 };
	for (uint32_t body = 0; body < map->body_count; body++)
		if (code[body].flags & CODE_STARTS_THREADS)
			VEC_PUSH(&pending, body);
	while (pending.count) {
		uint32_t body = pending.items[--pending.count];
		if (map->bodies[body].flags & BODY_ENTRY_SLED)
			continue;
		for (uint32_t i = 0; i < code[body].callers.count; i++) {
			uint32_t call = tables->callers.items[code[body].callers.first + i];
			uint32_t caller = code_map_leader(map, tables->calls.items[call].caller);
			if (!(code[caller].flags & CODE_STARTS_THREADS))
				VEC_PUSH(&pending, caller);
			code[caller].flags |= CODE_STARTS_THREADS;
		}
	}
}

static void spell_tail_jumps(const struct code_map *map, struct decoder *decoder,
                             struct index_tables *tables)
{
	SCOPED(text_free) struct text text = { 0 };
	VEC_EACH (call, &tables->calls) {
		if (!(call->flags & CALL_TAIL))
			continue;
		uint64_t address = map->code_base + call->offset;
		struct cursor code = elf_file_at(map->file, address);
		text_truncate(&text, 0);
		decoder_add_text(decoder, code.data, code.size, address, &text);
		call->instruction = string_pool_add(&tables->strings, text_string(&text));
	}
}

void call_graph_read(const struct binary_sources *sources, struct index_tables *tables)
{
	const struct elf_file *file = sources->code;
	struct job job = { .readers = xcalloc(workers_limit(), sizeof *job.readers),
		           .records = xcalloc(tables->bodies.count, sizeof *job.records) };
	code_map_build(file, tables, &job.map);
	for (unsigned worker = 0; worker < workers_limit(); worker++)
		job.readers[worker] = (struct function_reader){ &job.map, decoder_for(file) };
	read_functions(&job);
	SCOPED(vec_free) address_use_list uses = { 0 };
	SCOPED(vec_free) thread_offset_list offsets = { 0 };
	gather_uses(&job, &uses, &offsets);
	gather_records(&job, tables);
	list_callers(tables);
	signal_handlers_flag(&job.readers[0], tables);
	spell_tail_jumps(&job.map, &job.readers[0].decoder, tables);
	for (unsigned worker = 0; worker < workers_limit(); worker++)
		function_reader_free(&job.readers[worker]);

	SCOPED(vec_free) vec_u32 rows = { 0 };
	for (uint32_t body = 0; body < job.map.body_count; body++)
		if (code_map_leads(&job.map, body))
			finish_function(&job.map, tables, body, &rows);
	spread_thread_starts(&job.map, tables);
	for (uint32_t body = 0; body < job.map.body_count; body++) {
		uint32_t first_folded = job.map.targets.items[body].body;
		tables->body_code.items[body] = tables->body_code.items[first_folded];
		VEC_PUSH(&tables->code_digests,
		         (struct code_digest){ job.records[first_folded].digest });
	}
	index_tables_pack_later(sources->backlog, tables, INDEX_BLOCKS);
	index_tables_pack_later(sources->backlog, tables, INDEX_CALLERS);
	SCOPED(data_map_free) struct data_map data = { 0 };
	data_map_build(&job.map, sources->debug, tables->facts.items, &uses, &data);
	xrefs_read(&job.map, &data, &uses, tables);
	operands_read(&job.map, &data, &uses, &offsets, tables);
	index_tables_pack_later(sources->backlog, tables, INDEX_XREFS);
	free(job.readers);
	free(job.records);
	code_map_free(&job.map);
}
