#include "indexer/record/machine/syscall_sites.h"

#include "db/base/bitmap.h"
#include "indexer/binary/decode/decoder.h"
#include "indexer/binary/elf/symbols.h"
#include "indexer/binary/elf/unwind_table.h"
#include "indexer/record/machine/cpu.h"
#include "indexer/record/machine/syscall_kinds.h"

enum { MOST_SPARES = 8, UNKNOWN_NUMBER = -1 };

// The code from one function's entry up to the next one's.
struct region {
	uint64_t start, end;
	uint64_t function_end;
	const uint8_t *bytes;
	instruction_list listing; // decoded in a line from the start, as far as that works
	struct bitmap targets;    // of its direct jumps, as offsets
	struct bitmap reached;    // instruction starts, by decoding along the control flow
	struct bitmap covered;    // the bytes of those instructions
};

struct finder {
	const struct elf_file *file;
	struct syscall_sites *sites;
	struct decoder decoder;
	struct layout layout;
	address_range_list functions;
	struct region region;
};

static void region_free(struct region *region)
{
	vec_free(&region->listing);
	bitmap_free(&region->targets);
	bitmap_free(&region->reached);
	bitmap_free(&region->covered);
}

static void finder_free(struct finder *finder)
{
	decoder_free(&finder->decoder);
	layout_free(&finder->layout);
	vec_free(&finder->functions);
	region_free(&finder->region);
}

static bool decode(struct finder *finder, uint64_t address, struct instruction *instruction)
{
	const struct region *region = &finder->region;
	return address < region->end &&
	       decoder_read(&finder->decoder, region->bytes + (address - region->start),
	                    region->end - address, address, instruction);
}

static void region_open(struct finder *finder, const struct address_range *code, uint64_t address)
{
	struct region *region = &finder->region;
	region_free(region);
	const address_range_list *functions = &finder->functions;
	size_t after = ROWS_UP_TO(functions, address);
	struct address_range function =
	        after ? functions->items[after - 1] : (struct address_range){ 0 };
	*region = (struct region){ GREATER(function.start, code->start), code->end, function.end };
	if (after < functions->count)
		region->end = LESSER(region->end, functions->items[after].start);
	region->bytes = elf_file_at(finder->file, region->start).data;
	region->targets = bitmap_new(region->end - region->start);
	struct instruction next;
	for (uint64_t at = region->start; decode(finder, at, &next); at += next.length) {
		VEC_PUSH(&region->listing, next);
		if (instruction_jumps_directly(&next))
			bitmap_add(&region->targets, next.reference - region->start);
	}
}

// It goes on past the end that the unwind table gives, as glibc's clone() does.
static void follow_flow(struct finder *finder)
{
	struct region *region = &finder->region;
	if (region->reached.words)
		return;
	region->reached = bitmap_new(region->end - region->start);
	region->covered = bitmap_new(region->end - region->start);
	SCOPED(vec_free) vec_u64 pending = { 0 };
	if (region->function_end > region->start)
		VEC_PUSH(&pending, region->start);
	while (pending.count) {
		struct instruction next;
		for (uint64_t at = pending.items[--pending.count];
		     !bitmap_has(&region->reached, at - region->start) && decode(finder, at, &next);
		     at += next.length) {
			bitmap_add(&region->reached, at - region->start);
			for (unsigned i = 0; i < next.length; i++)
				bitmap_add(&region->covered, at + i - region->start);
			bool stays = next.reference - region->start < region->end - region->start;
			if (instruction_jumps_directly(&next) && stays)
				VEC_PUSH(&pending, next.reference);
			bool calls_inside = stays && next.reference != region->start;
			if (next.operation > OP_BRANCH ||
			    (next.operation == OP_CALL &&
			     (calls_inside || instruction_end(&next) >= region->function_end)))
				break;
		}
	}
}

// Whether it is one of the plain moves that compilers put between a call's number and its
// `syscall`, and leaves rax alone.
static bool spares_rax(const uint8_t *bytes)
{
	enum { REX_B = 1, REX_R = 4 };
	unsigned rex = (*bytes & 0xf0) == 0x40 ? *bytes++ : 0;
	bool rm_is_rax = (bytes[1] & 0xc7) == 0xc0 && !(rex & REX_B);
	bool reg_is_rax = !(bytes[1] & 0x38) && !(rex & REX_R);
	switch (bytes[0]) {
	case 0x09: // or, and, xor, mov and arithmetic with a constant, into r/m
	case 0x21:
	case 0x31:
	case 0x81:
	case 0x83:
	case 0x89:
	case 0xc7:
		return !rm_is_rax;
	case 0x63: // movsxd, mov and lea, into a register
	case 0x8b:
	case 0x8d:
		return !reg_is_rax;
	case 0xb8 ... 0xbf: // a constant into a register
		return bytes[0] != 0xb8 || (rex & REX_B);
	default:
		return false;
	}
}

// The constant that rax holds on every path to the instruction in that row.
static int64_t number_at(const struct region *region, size_t row)
{
	for (; row; row--) {
		const struct instruction *earlier = &region->listing.items[row - 1];
		const uint8_t *bytes = region->bytes + (earlier->address - region->start);
		if (bitmap_has(&region->targets, instruction_end(earlier) - region->start))
			break;
		if (bytes[0] == 0xb8 || (earlier->length == 7 && !memcmp(bytes, "\x48\xc7\xc0", 3)))
			return (int64_t)earlier->constant; // mov eax or rax, constant
		if (bytes[0] == 0x31 && bytes[1] == 0xc0)
			return 0; // xor eax, eax
		if (earlier->operation != OP_PADDING && !spares_rax(bytes))
			break;
	}
	return UNKNOWN_NUMBER;
}

static bool must_be_seen(const struct finder *finder, int64_t number)
{
	if (number == UNKNOWN_NUMBER)
		return true;
	enum syscall_kind kind = syscall_kind_of((uint64_t)number);
	return kind == SYSCALL_UNMAP ? finder->sites->is_loader
	                             : kind != SYSCALL_HARMLESS && kind != SYSCALL_SIGNAL_RETURN;
}

static void add_spare(struct syscall_sites *sites, uint64_t address)
{
	if (sites->spares.count < MOST_SPARES)
		VEC_PUSH(&sites->spares, address);
}

// Most places with the bytes of a `syscall` are the middle of some other instruction.
static void judge_bytes(struct finder *finder, uint64_t address)
{
	struct region *region = &finder->region;
	size_t rows = ROWS_UP_TO(&region->listing, address);
	const struct instruction *holder = rows ? &region->listing.items[rows - 1] : NULL;
	bool decoded = holder && address < instruction_end(holder);
	bool starts = decoded && holder->address == address;
	int64_t number = starts ? number_at(region, rows - 1) : UNKNOWN_NUMBER;
	if (!must_be_seen(finder, number)) {
		add_spare(finder->sites, address);
		return;
	}
	bool only_waits = syscall_timeout_of((uint64_t)number);
	bool only_ends_burst = syscall_kind_of((uint64_t)number) == SYSCALL_ENDS_BURST;
	follow_flow(finder);
	if (bitmap_has(&region->reached, address - region->start)) {
		VEC_PUSH(&finder->sites->hooks, address);
		if (only_waits)
			VEC_PUSH(&finder->sites->waits, address);
		if (only_ends_burst)
			VEC_PUSH(&finder->sites->burst_ends, address);
		return;
	}
	if (only_waits || only_ends_burst)
		return;
	bool may_be_code =
	        decoded ? starts : address < region->function_end || !finder->functions.count;
	if (may_be_code && !bitmap_has(&region->covered, address - region->start))
		finder->sites->complete = false;
}

static bool has_segment(const struct elf_file *file, uint32_t type)
{
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == type)
			return true;
	return false;
}

// Symbols take long to read, and add little to an unwind table. So they are read only where there
// is none, and for what could be a loader: a file that needs no other.
static void list_functions(struct finder *finder, bool needs_libraries)
{
	unwind_table_read(finder->file, &finder->functions);
	bool stands_alone = !needs_libraries && !has_segment(finder->file, PT_INTERP);
	if (finder->functions.count && !stands_alone)
		return;
	SCOPED(symbols_free) struct symbols symbols = { 0 };
	error_free(symbols_read(finder->file, NULL, &finder->layout, &symbols));
	VEC_EACH (symbol, &symbols.code) {
		// Debuggers learn of new libraries here, from glibc and from musl.
		finder->sites->is_loader |=
		        stands_alone && !strcmp(symbol->name.text, "_dl_debug_state");
		if (!(symbol->flags & SYMBOL_LABEL))
			VEC_PUSH(&finder->functions,
			         (struct address_range){ symbol->address,
			                                 symbol->address +
			                                         GREATER(symbol->size, 1) });
	}
	VEC_SORT(&finder->functions, compare_address_ranges);
}

// memmem() goes a byte at a time for so short a pattern. Its last byte is rare in code.
static const uint8_t *find_syscall_bytes(const uint8_t *start, const uint8_t *end)
{
	enum { LAST = SYSCALL_SIZE - 1 };
	for (const uint8_t *at = start; end - at > LAST; at++) {
		at = memchr(at + LAST, SYSCALL_INSTRUCTION[LAST], (size_t)(end - at - LAST));
		if (!at)
			break;
		at -= LAST;
		if (!memcmp(at, SYSCALL_INSTRUCTION, LAST))
			return at;
	}
	return NULL;
}

void syscall_sites_find(const struct elf_file *file, struct syscall_sites *sites)
{
	if (file->header.e_machine != HOST_MACHINE || file->word_size != 8)
		return;
	SCOPED(finder_free) struct finder finder = { file, sites, decoder_for(file) };
	SCOPED(index_tables_free) struct index_tables headers = { 0 };
	layout_read(file, &finder.layout, &headers);
	list_functions(&finder, headers.needed.count);
	sites->complete = HOST_MACHINE == EM_X86_64;
	VEC_EACH (code, &finder.layout.code) {
		const uint8_t *bytes = elf_file_at(file, code->start).data;
		const uint8_t *end = bytes + (code->end - code->start);
		for (const uint8_t *at = bytes; (at = find_syscall_bytes(at, end)); at++) {
			uint64_t address = code->start + (uint64_t)(at - bytes);
			if (HOST_MACHINE != EM_X86_64) {
				if (address % SYSCALL_SIZE == 0)
					add_spare(sites, address);
				continue;
			}
			if (address >= finder.region.end)
				region_open(&finder, code, address);
			judge_bytes(&finder, address);
		}
	}
}

void syscall_sites_free(struct syscall_sites *sites)
{
	vec_free(&sites->hooks);
	vec_free(&sites->waits);
	vec_free(&sites->burst_ends);
	vec_free(&sites->spares);
}
