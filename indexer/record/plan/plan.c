#include "indexer/record/plan/plan.h"

#include "db/base/search.h"
#include "db/tables/index_search.h"
#include "indexer/binary/decode/decoder.h"
#include "indexer/binary/elf/unwind_table.h"
#include "indexer/record/plan/sleds.h"
#include "indexer/record/plan/ways_in.h"

#include <dwarf.h>

struct sled_site {
	uint32_t offset;
	bool is_passed; // execution goes on behind it, as it does not behind x86's exit sled
};

struct planner {
	const struct index *index;
	const struct elf_file *file;
	struct plan *plan;
	struct decoder decoder;
	VEC(struct sled_site) sleds; // ascending
	size_t next_sled;
	vec_u32 event_sleds;
	address_range_list unwound;
	struct address_range jumps; // where probes may take one
};

static void planner_free(struct planner *planner)
{
	decoder_free(&planner->decoder);
	vec_free(&planner->sleds);
	vec_free(&planner->event_sleds);
	vec_free(&planner->unwound);
}

static uint32_t sled_size(const struct planner *planner)
{
	return planner->file->header.e_machine == EM_AARCH64 ? AARCH64_SLED_SIZE : X86_SLED_SIZE;
}

static void list_sleds(struct planner *planner)
{
	for (uint32_t row = 0; row < index_sled_count(planner->index); row++) {
		const struct sled *sled = index_sled(planner->index, row);
		bool is_passed =
		        is_entry_sled(sled) || sled->kind == SLED_TAIL ||
		        (sled->kind == SLED_EXIT && sled_size(planner) == AARCH64_SLED_SIZE);
		uint32_t offset = (uint32_t)(sled->address - planner->plan->code_base);
		if (is_passed || sled->kind == SLED_EXIT)
			VEC_PUSH(&planner->sleds, (struct sled_site){ offset, is_passed });
		else
			VEC_PUSH(&planner->event_sleds, offset);
	}
	VEC_SORT(&planner->sleds, compare_u32); // by its first field
	vec_u32_sort_unique(&planner->event_sleds);
}

// The sled whose probe would serve `offset`, or a later one; or NULL. Offsets come in ascending
// order.
static const struct sled_site *sled_reaching(struct planner *planner, uint32_t offset)
{
	for (; planner->next_sled < planner->sleds.count; planner->next_sled++) {
		const struct sled_site *sled = &planner->sleds.items[planner->next_sled];
		if (offset < sled->offset + sled_size(planner) + sled->is_passed)
			return sled;
	}
	return NULL;
}

static bool is_event_sled(const struct planner *planner, uint32_t offset)
{
	const vec_u32 *sleds = &planner->event_sleds;
	return sleds->count &&
	       bsearch(&offset, sleds->items, sleds->count, sizeof offset, compare_u32);
}

// Adds [start, end) to the last stretch, if it follows that.
static bool extend_last(probe_list *probes, uint32_t start, uint32_t end)
{
	if (!probes->count || VEC_LAST(probes).start + VEC_LAST(probes).value != start)
		return false;
	VEC_LAST(probes).value += end - start;
	return true;
}

// XRay overwrites a sled when the program turns it on, so a breakpoint goes behind one if it can.
static void add_stretch(struct planner *planner, uint32_t start, uint32_t end)
{
	probe_list *probes = &planner->plan->probes;
	const struct sled_site *sled = sled_reaching(planner, start);
	if (start >= end || (sled && sled->offset < start && extend_last(probes, start, end)))
		return;
	bool behind = sled && sled->offset == start && sled->is_passed;
	uint32_t offset = behind ? start + sled_size(planner) : start;
	bool on_sled = (sled && sled->offset == offset) || is_event_sled(planner, offset);
	if (!probes->count || VEC_LAST(probes).offset < offset)
		VEC_PUSH(probes, (struct probe){ offset, start, end - start, on_sled });
}

// A call may never come back, so what follows it needs a probe of its own.
static void plan_by_calls(struct planner *planner, const struct block *block, struct span *calls)
{
	uint32_t start = block->offset, end = start + block->size;
	for (; calls->count; calls->first++, calls->count--) {
		const struct call *call = index_call(planner->index, calls->first);
		uint32_t after = call->offset + call->length;
		if (after >= end)
			break;
		if (start < after) {
			add_stretch(planner, start, after);
			start = after;
		}
	}
	add_stretch(planner, start, end);
}

static bool decode_at(struct planner *planner, uint32_t offset, struct instruction *instruction)
{
	uint64_t address = planner->plan->code_base + offset;
	struct cursor code = elf_file_at(planner->file, address);
	return decoder_read(&planner->decoder, code.data, code.size, address, instruction);
}

// For a block that a jump which was not understood might enter anywhere.
static void plan_by_instructions(struct planner *planner, const struct block *block)
{
	struct instruction next;
	for (uint32_t at = block->offset;
	     at < block->offset + block->size && decode_at(planner, at, &next); at += next.length)
		add_stretch(planner, at, at + next.length);
}

// Unwinders know a signal frame by these bytes at its return address, so they must stay. The unwind
// table starts such a function a byte early.
static bool returns_from_signal(const struct elf_file *file, uint64_t address)
{
	static const char sigreturn[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
	return code_starts_with(file, address, sigreturn, sizeof sigreturn - 1) ||
	       code_starts_with(file, address + 1, sigreturn, sizeof sigreturn - 1);
}

// Between the blocks of decoded code is only padding. Copies' ranges take that in, so it must count
// as watched.
static void add_padding(struct plan *plan, uint32_t start, uint32_t end)
{
	bool has_probe = plan->probes.count &&
	                 VEC_LAST(&plan->probes).start + VEC_LAST(&plan->probes).value > start;
	if (start < end && !has_probe)
		VEC_PUSH(&plan->padding, (struct code_range){ start, end - start });
}

static bool runs_off_end(struct planner *planner, const struct block *block)
{
	struct instruction last = { 0 };
	for (uint32_t at = block->offset; at < block->offset + block->size; at += last.length)
		if (!decode_at(planner, at, &last))
			return true;
	return last.operation != OP_CALL && last.operation <= OP_BRANCH;
}

static bool is_compiled(const struct index *index, const struct body *body)
{
	return body->unit != NONE && !(body->flags & BODY_NO_DEBUG_INFO) &&
	       index_unit(index, body->unit)->language != DW_LANG_Mips_Assembler;
}

static bool can_be_named(const struct body *body, const struct body_code *code)
{
	return code->flags & CODE_ADDRESS_TAKEN || body->flags & BODY_EXPORTED;
}

// The bytes of a table do not happen to hold the distance to the start of a function.
static bool calls_a_function(const struct index *index, const struct body_code *code)
{
	for (uint32_t i = 0; i < code->calls.count; i++) {
		const struct call *call = index_call(index, code->calls.first + i);
		if (call->length > 2 && !(call->flags & CALL_INTERIOR) &&
		    (call->callee != NONE || call->flags & CALL_IMPORT))
			return true;
	}
	return false;
}

// Assembly may give a table the type of a function. Where nothing else speaks for a body, it must
// read as one: instructions throughout, which do not run off its end. Numbers can do that too, so
// more is asked of a body whose address the program has.
static bool may_be_table(struct planner *planner, const struct body *body,
                         const struct body_code *code)
{
	const struct index *index = planner->index;
	if (is_compiled(index, body) || code->callers.count || body->xray_id ||
	    body->flags & (BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_COLD | BODY_RESOLVER) ||
	    body->address == index_facts(index)->entry_point ||
	    address_range_find(&planner->unwound, body->address))
		return false;
	if (!(code->flags & CODE_DECODED) || !code->blocks.count ||
	    runs_off_end(planner, index_block(index, code->blocks.first + code->blocks.count - 1)))
		return true;
	return can_be_named(body, code) && !calls_a_function(index, code) &&
	       !code_starts_with(planner->file, body->address, "\xf3\x0f\x1e\xfa", 4); // endbr64
}

// Whether another function jumps to some place in that stretch of this one.
static bool is_entered_inside(struct planner *planner, const struct body_code *code,
                              uint32_t offset, uint32_t size)
{
	const struct index *index = planner->index;
	for (uint32_t i = 0; i < code->callers.count; i++) {
		const struct call *call =
		        index_call(index, *index_caller(index, code->callers.first + i));
		struct instruction jump;
		if (call->flags & CALL_INTERIOR && decode_at(planner, call->offset, &jump) &&
		    jump.reference - planner->plan->code_base - offset < size)
			return true;
	}
	return false;
}

// Whatever enters the overlapped probe first meets a breakpoint, and costs the stop that was saved.
// That is likely behind a short jump, and rare behind the test of a call's result.
static bool may_overlap(const struct probe *probe)
{
	uint32_t size = probe[1].offset - probe->offset;
	uint32_t free_from = probe[-1].offset + (probe[-1].takes_jump ? JUMP_SIZE : 0);
	return size > SHORT_JUMP_SIZE && size < JUMP_SIZE && probe[1].takes_jump &&
	       probe->start + probe->value >= probe[1].offset &&
	       free_from + JUMP_SIZE <= probe->offset;
}

// A breakpoint that is copied elsewhere can be mended there, and a jump cannot. So jumps stay out
// of all that a program could copy and run: assembly, sections of its own, a function that it can
// name and that calls nothing directly, and the start of any that it can name, which hooks move.
static void allow_jumps(struct planner *planner, uint32_t body_row, size_t first_probe,
                        size_t first_padding)
{
	enum { MOVED_BY_HOOKS = 16 }; // a jump to any address takes up to 14 bytes
	struct plan *plan = planner->plan;
	const struct body *body = index_body(planner->index, body_row);
	const struct body_code *code = index_body_code(planner->index, body_row);
	bool named = can_be_named(body, code);
	if (!is_compiled(planner->index, body) || body->address < planner->jumps.start ||
	    body->address >= planner->jumps.end ||
	    (named && !calls_a_function(planner->index, code)))
		return;
	uint64_t from = body->address - plan->code_base + (named ? MOVED_BY_HOOKS : 0);
	size_t padding = first_padding;
	for (size_t row = first_probe; row < plan->probes.count; row++) {
		struct probe *probe = &plan->probes.items[row];
		uint32_t end = probe->start + probe->value;
		for (; padding < plan->padding.count && plan->padding.items[padding].offset <= end;
		     padding++)
			if (plan->padding.items[padding].offset == end)
				end += plan->padding.items[padding].size;
		if (row + 1 < plan->probes.count)
			end = LESSER(end, probe[1].offset);
		probe->takes_jump = probe->offset >= from && probe->offset + JUMP_SIZE <= end;
	}
	for (size_t row = first_probe + 1; row + 1 < plan->probes.count; row++) {
		struct probe *probe = &plan->probes.items[row];
		if (probe->offset >= from && may_overlap(probe))
			probe->takes_jump = probe->jump_overlaps = true;
	}
}

static void plan_body(struct planner *planner, uint32_t row)
{
	const struct index *index = planner->index;
	const struct body *body = index_body(index, row);
	if (body->flags & BODY_MAYBE_DATA || returns_from_signal(planner->file, body->address))
		return;
	uint32_t start = (uint32_t)(body->address - planner->plan->code_base);
	struct body_code code = { 0 };
	if (row < index_body_code_count(index)) {
		code = *index_body_code(index, row);
		if (may_be_table(planner, body, &code))
			return;
	}
	// Without debug info there is no inlined copy or line to tell apart.
	if (body->flags & BODY_NO_DEBUG_INFO &&
	    !is_entered_inside(planner, &code, start, body->size))
		code = (struct body_code){ 0 };
	const struct block *blocks = index_block_span(index, code.blocks);
	planner->plan->has_blocks |= code.blocks.count != 0;
	size_t first_probe = planner->plan->probes.count;
	size_t first_padding = planner->plan->padding.count;
	bool entry_is_block =
	        code.blocks.count && blocks[0].offset == start && (blocks[0].flags & BLOCK_REACHED);
	if (!entry_is_block && (body->owner == row || !code.blocks.count))
		add_stretch(planner, start, start + 1);
	for (uint32_t i = 0; i < code.blocks.count; i++) {
		if (!(blocks[i].flags & BLOCK_REACHED) &&
		    !is_entered_inside(planner, &code, blocks[i].offset, 1))
			continue;
		if (code.flags & CODE_FLOW_KNOWN)
			plan_by_calls(planner, &blocks[i], &code.calls);
		else
			plan_by_instructions(planner, &blocks[i]);
		if (code.flags & CODE_DECODED)
			add_padding(planner->plan, blocks[i].offset + blocks[i].size,
			            i + 1 < code.blocks.count ? blocks[i + 1].offset
			                                      : start + body->size);
	}
	if (code.flags & CODE_FLOW_KNOWN)
		allow_jumps(planner, row, first_probe, first_padding);
}

static uint32_t find_sled_handler(const struct index *index, const struct plan *plan)
{
	SCOPED(vec_free) vec_u32 functions = { 0 };
	index_functions_with_symbol(index, "__xray_FunctionExit", &functions);
	struct span bodies = functions.count == 1 ? index_function(index, *functions.items)->bodies
	                                          : (struct span){ 0 };
	if (!bodies.count)
		return NONE;
	uint64_t address = index_body(index, *index_function_body(index, bodies.first))->address;
	uint32_t row = plan_probe_from(plan, address);
	bool found = row < plan->probes.count &&
	             plan->code_base + plan->probes.items[row].start == address;
	return found ? row : NONE;
}

static void plan_blocks(const struct index *index, const struct elf_file *file, struct plan *plan)
{
	SCOPED(planner_free) struct planner planner = { index, file, plan, decoder_for(file) };
	item_preload(&index->item, INDEX_BLOCKS);
	item_preload(&index->item, INDEX_CALLS);
	list_sleds(&planner);
	unwind_table_read(file, &planner.unwound);
	// A jump out of a restartable sequence would keep the kernel from aborting it.
	const struct elf_section *text = elf_file_section(file, ".text");
	if (text && !elf_file_section(file, "__rseq_cs"))
		planner.jumps =
		        (struct address_range){ text->header.sh_addr,
			                        text->header.sh_addr + text->header.sh_size };
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if (body->size && (!row || index_body(index, row - 1)->address != body->address))
			plan_body(&planner, row);
	}
	plan->sled_handler = planner.sleds.count ? find_sled_handler(index, plan) : NONE;
}

// The twin with the best debug info knows the most code.
static struct error *open_best_index(struct store *store, const struct binary_entry *binary,
                                     struct index **index)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	if (binary->debug_level != DEBUG_FULL)
		TRY(store_list_binaries(store, &catalog));
	VEC_EACH (other, &catalog)
		if (other->debug_level > binary->debug_level && binaries_are_twins(binary, other))
			binary = other;
	return index_open(store, &binary->sha256, index);
}

static struct error *make(struct store *store, const struct binary_entry *binary,
                          const struct elf_file *file, enum run_kind kind, bool for_kernel,
                          struct plan *plan)
{
	*plan = (struct plan){ kind, binary->sha256, binary->build_id, binary->code_digest };
	SCOPED(index_close) struct index *index = NULL;
	TRY(open_best_index(store, binary, &index));
	plan->code_base = index_facts(index)->code_base;
	if (kind == RUN_SLEDS)
		plan_sleds(index, file, plan);
	else
		plan_blocks(index, file, plan);
	if (for_kernel)
		ways_in_find(index, file, plan);
	return NULL;
}

struct error *plan_make(struct store *store, const struct binary_entry *binary,
                        const struct elf_file *file, enum run_kind kind, struct plan *plan)
{
	return make(store, binary, file, kind, false, plan);
}

struct error *plan_for_kernel(struct store *store, const struct sha256 *sha256,
                              const struct elf_file *file, struct plan *plan)
{
	SCOPED(binary_entry_free) struct binary_entry binary = { 0 };
	bool found;
	TRY(store_get_binary(store, sha256, &binary, &found));
	if (!found)
		return error_new(ERR_INPUT, "it was removed from the store meanwhile");
	TRY(make(store, &binary, file, RUN_PROBE, true, plan));
	if (!plan->probes.count)
		return error_hint(error_new(ERR_INPUT, "no function was found in it"),
		                  "Index it with its symbols or its debug info.");
	return NULL;
}

void plan_free(struct plan *plan)
{
	vec_free(&plan->probes);
	vec_free(&plan->padding);
	vec_free(&plan->ways_in);
}

uint32_t plan_probe_from(const struct plan *plan, uint64_t address)
{
	uint64_t offset = address - LESSER(address, plan->code_base);
	return rows_below(plan->probes.items, (uint32_t)plan->probes.count, sizeof(struct probe),
	                  offset);
}
