#include "indexer/perf/decode/unwinder.h"

#include "db/base/limits.h"
#include "indexer/perf/decode/running_kernel.h"
#include "indexer/perf/fold/sample_files.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

// Only the registers that finding a caller can depend on are followed: the stack pointer, which
// becomes the frame's canonical address (CFA), and these, the first being the return address.
enum { FOLLOWED = 3, REGISTER_COUNT = 32, EXPRESSION_DEPTH = 8 };

struct machine {
	uint8_t perf_pc;
	uint8_t perf_numbers[REGISTER_COUNT]; // by DWARF's numbers
	uint8_t stack_pointer, followed[FOLLOWED];
	uint64_t address_mask; // takes off a pointer's signature
};

static const struct machine x86_64 = {
	.perf_pc = 8,
	.perf_numbers = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.stack_pointer = 7,
	.followed = { 16, 6, 3 },
	.address_mask = UINT64_MAX,
};

static const struct machine aarch64 = {
	.perf_pc = 32,
	.perf_numbers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
	                  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	.stack_pointer = 31,
	.followed = { 30, 29, 19 },
	.address_mask = ((uint64_t)1 << 48) - 1,
};

struct unwind_object {
	bool was_tried;
	struct elf_file file;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; // for .debug_frame, once .eh_frame has failed
	bool dwarf_was_tried;
};

// How to get from one frame to its caller. The spans are in `operations`; an empty one leaves its
// register as it is.
struct rule {
	enum { RULE_UNASKED, RULE_MISSING, RULE_OUTERMOST, RULE_CALL, RULE_SIGNAL } kind;
	struct span cfa, followed[FOLLOWED];
};

struct unwinder {
	struct processes *processes;
	bool with_vdso;
	VEC(struct unwind_object) objects; // for each of the stream's
	VEC(struct rule) rules;            // for each of its frames
	VEC(Dwarf_Op) operations;
	struct arena arena;
};

struct thread_state {
	const struct machine *machine;
	uint64_t registers[REGISTER_COUNT], pc, cfa;
	struct cursor stack;
	uint64_t stack_start;
};

struct unwinder *unwinder_new(struct processes *processes, bool with_vdso)
{
	struct unwinder *unwinder = xmalloc(sizeof *unwinder);
	*unwinder = (struct unwinder){ processes, with_vdso };
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	VEC_EACH (object, &unwinder->objects) {
		dwarf_cfi_end(object->eh_frame);
		dwarf_end(object->dwarf);
		elf_file_close(&object->file);
	}
	vec_free(&unwinder->objects);
	vec_free(&unwinder->rules);
	vec_free(&unwinder->operations);
	arena_free(&unwinder->arena);
	free(unwinder);
}

// A file that is wrongly believed here costs only callers: each is checked again at the end.
static struct unwind_object *object_of(struct unwinder *unwinder, uint32_t row)
{
	while (unwinder->objects.count <= row)
		VEC_PUSH(&unwinder->objects, (struct unwind_object){ 0 });
	struct unwind_object *object = &unwinder->objects.items[row];
	if (object->was_tried)
		return object;
	object->was_tried = true;
	const struct sample_stream *stream = unwinder->processes->stream;
	const struct sample_object *recorded = &stream->objects.items[row];
	if (unwinder->with_vdso && !strcmp(recorded->path, VDSO_OBJECT))
		vdso_open(&unwinder->arena, &object->file);
	else
		sample_object_open(stream, recorded, &object->file);
	if (object->file.elf)
		object->eh_frame = dwarf_getcfi_elf(object->file.elf);
	return object;
}

static Dwarf_Frame *find_frame(struct unwind_object *object, uint64_t file_offset)
{
	uint64_t address;
	Dwarf_Frame *frame = NULL;
	if (!elf_code_address(&object->file, file_offset, &address))
		return NULL;
	if (object->eh_frame && !dwarf_cfi_addrframe(object->eh_frame, address, &frame))
		return frame;
	if (!object->dwarf_was_tried && elf_file_section(&object->file, ".debug_frame"))
		object->dwarf = dwarf_begin_elf(object->file.elf, DWARF_C_READ, NULL);
	object->dwarf_was_tried = true;
	Dwarf_CFI *debug_frame = object->dwarf ? dwarf_getcfi(object->dwarf) : NULL;
	return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

static struct span keep_operations(struct unwinder *unwinder, const Dwarf_Op *operations,
                                   size_t count)
{
	struct span span = { (uint32_t)unwinder->operations.count, (uint32_t)count };
	VEC_APPEND(&unwinder->operations, operations, count);
	return span;
}

static struct rule make_rule(struct unwinder *unwinder, const struct machine *machine,
                             const struct sample_frame *at)
{
	struct rule missing = { RULE_MISSING }, rule = { RULE_CALL };
	if (at->object == NONE)
		return missing;
	SCOPED(free_pointer)
	Dwarf_Frame *frame = find_frame(object_of(unwinder, at->object),
	                                at->address - !!(at->flags & SAMPLE_RETURN));
	Dwarf_Op *operations, room[3];
	size_t count;
	bool is_signal;
	if (!frame || dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 ||
	    dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
		return missing;
	rule.kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	rule.cfa = keep_operations(unwinder, operations, count);
	for (size_t i = 0; i < FOLLOWED; i++) {
		if (dwarf_frame_register(frame, machine->followed[i], room, &operations, &count) !=
		    0)
			return missing;
		bool is_undefined = !count && operations;
		if (i == 0 && is_undefined)
			rule.kind = RULE_OUTERMOST;
		rule.followed[i] = keep_operations(unwinder, operations, count);
	}
	return rule;
}

static const struct rule *rule_of(struct unwinder *unwinder, const struct machine *machine,
                                  uint32_t frame)
{
	while (unwinder->rules.count <= frame)
		VEC_PUSH(&unwinder->rules, (struct rule){ 0 });
	if (unwinder->rules.items[frame].kind == RULE_UNASKED)
		unwinder->rules.items[frame] = make_rule(
		        unwinder, machine, &unwinder->processes->stream->frames.items[frame]);
	return &unwinder->rules.items[frame];
}

static bool read_stack(const struct thread_state *state, uint64_t address, uint64_t *value)
{
	struct cursor stack = state->stack;
	cursor_skip(&stack, address - state->stack_start);
	*value = cursor_u64(&stack);
	return !stack.overrun;
}

// An operation that takes nothing off the expression's stack.
static bool operand_value(const struct thread_state *state, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom == DW_OP_call_frame_cfa)
		*value = state->cfa;
	else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < REGISTER_COUNT)
		*value = state->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*value = state->registers[op->atom - DW_OP_breg0] + op->number;
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = (uint64_t)(op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

// Knows what compilers and linkers write: plain offsets, realigned stacks, the PLT, signal frames.
static bool evaluate(const struct thread_state *state, const Dwarf_Op *operations, size_t count,
                     uint64_t *result)
{
	uint64_t values[EXPRESSION_DEPTH] = { 0 };
	size_t depth = 0;
	for (const Dwarf_Op *op = operations; op < operations + count; op++) {
		uint64_t *top = &values[depth ? depth - 1 : 0];
		if (depth < EXPRESSION_DEPTH && operand_value(state, op, &values[depth]))
			depth++;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (depth > 1 && combine(op->atom, top - 1, *top))
			depth--;
		else if (op->atom != DW_OP_stack_value &&
		         !(op->atom == DW_OP_deref && read_stack(state, *top, top)))
			return false;
	}
	*result = values[depth ? depth - 1 : 0];
	return depth != 0;
}

static bool recover_register(const struct thread_state *state, const Dwarf_Op *operations,
                             size_t count, uint64_t *value)
{
	uint8_t last = operations[count - 1].atom;
	uint64_t result;
	if (!evaluate(state, operations, count, &result))
		return false;
	if (last != DW_OP_stack_value && last != DW_OP_regx && !read_stack(state, result, &result))
		return false;
	*value = result;
	return true;
}

static bool step_to_caller(const struct unwinder *unwinder, const struct rule *rule,
                           struct thread_state *state)
{
	const struct machine *machine = state->machine;
	const Dwarf_Op *operations = unwinder->operations.items;
	if (!evaluate(state, operations + rule->cfa.first, rule->cfa.count, &state->cfa))
		return false;
	uint64_t values[FOLLOWED];
	for (size_t i = 0; i < FOLLOWED; i++) {
		struct span span = rule->followed[i];
		// In an epilogue a register's slot is already below the stack pointer, and so not
		// in the copy. The register has its value back by then.
		values[i] = state->registers[machine->followed[i]];
		if (span.count &&
		    !recover_register(state, operations + span.first, span.count, &values[i]) &&
		    i == 0)
			return false;
	}
	uint64_t caller = values[0] & machine->address_mask;
	uint64_t *stack_pointer = &state->registers[machine->stack_pointer];
	if (state->cfa < *stack_pointer || (state->cfa == *stack_pointer && caller == state->pc))
		return false;
	*stack_pointer = state->cfa;
	state->pc = caller;
	for (size_t i = 0; i < FOLLOWED; i++)
		state->registers[machine->followed[i]] = values[i];
	return true;
}

// A pipe does not say what machine it is from, but the registers that perf asks for do.
static bool read_registers(const struct perf_sample *sample, struct thread_state *state)
{
	enum { PERF_REGISTERS = 64 };
	uint64_t mask = sample->event->attributes.sample_regs_user, values[PERF_REGISTERS] = { 0 };
	struct cursor dump = sample->registers;
	for (uint64_t left = mask; left; left &= left - 1)
		values[__builtin_ctzll(left)] = cursor_u64(&dump);
	if (mask >> 24 == 0)
		state->machine = &x86_64;
	else if ((mask >> 29 & 0x1f) == 0xf)
		state->machine = &aarch64;
	else
		return false;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		state->registers[i] = values[state->machine->perf_numbers[i]];
	state->pc = values[state->machine->perf_pc];
	state->stack = sample->stack;
	state->stack_start = state->registers[state->machine->stack_pointer];
	return true;
}

bool unwinder_walk(struct unwinder *unwinder, const struct perf_sample *sample, vec_u32 *frames)
{
	struct thread_state state;
	if (!read_registers(sample, &state))
		return false;
	const struct address_space *space = processes_space(unwinder->processes, sample->pid);
	uint32_t flags = 0;
	while (frames->count < LIMIT_SAMPLE_FRAMES) {
		processes_add_frames(unwinder->processes, space, (const uint8_t *)&state.pc, 1,
		                     flags, frames);
		uint32_t frame = VEC_LAST(frames);
		const struct rule *rule = rule_of(unwinder, state.machine, frame);
		if (rule->kind == RULE_OUTERMOST)
			return true;
		if (rule->kind == RULE_MISSING || !step_to_caller(unwinder, rule, &state))
			return false;
		if (!state.pc)
			return true;
		flags = SAMPLE_UNWOUND | (rule->kind == RULE_SIGNAL ? 0 : SAMPLE_RETURN);
	}
	return false;
}
