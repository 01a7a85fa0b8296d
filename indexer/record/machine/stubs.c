#include "indexer/record/machine/stubs.h"

enum {
	PAGE = 4096,
	LANDING_DISTANCE = 0x33333334 - JUMP_SIZE, // below its jump
	ROUTINE_ROOM = 256,
	STUB_SIZE = 15,
};

// The landings of jumps that overlap would do so too. So the first goes on five bytes before
// itself.
#define STEP_BACK "\xeb\xf9"

struct jump_site {
	uint32_t offset; // in the text
	uint32_t row;
	uint8_t original[8];
};

// It lies just before the routine, which uses it as a stack. The last five words are for `iretq`.
struct state {
	uint64_t text, copy, sites, log;
	uint64_t hits, site;
	uint64_t rdx, rcx, rax;
	uint64_t rip, cs, flags, rsp, ss;
};

static uint64_t whole_pages(uint64_t size)
{
	return (size + PAGE - 1) & ~(uint64_t)(PAGE - 1);
}

bool stubs_lay_out(struct stubs *stubs, uint64_t text, uint64_t text_size, uint32_t capacity)
{
	*stubs = (struct stubs){ text, text_size, .copy = text_size };
	stubs->sites = stubs->copy + text_size;
	stubs->log = stubs->sites + capacity * sizeof(struct jump_site);
	stubs->code = whole_pages(stubs->log + capacity * sizeof(uint32_t) + sizeof(struct state));
	stubs->state = stubs->code - sizeof(struct state);
	stubs->landings = stubs->code + whole_pages(ROUTINE_ROOM + (uint64_t)capacity * STUB_SIZE) +
	                  (text - LANDING_DISTANCE) % PAGE;
	stubs->size = whole_pages(stubs->landings + text_size);
	stubs->start = text - LANDING_DISTANCE - stubs->landings;
	stubs->spare_syscall = stubs->start + stubs->code + ROUTINE_ROOM - SYSCALL_SIZE;
	return HOST_MACHINE == EM_X86_64 && text > UINT32_MAX;
}

static struct state *state_of(const struct stubs *stubs)
{
	return (struct state *)(stubs->memory + stubs->state);
}

static struct jump_site *sites_of(const struct stubs *stubs)
{
	return (struct jump_site *)(stubs->memory + stubs->sites);
}

// Ends an instruction at `end` with the distance from there to `target`.
static void put_distance(uint8_t *end, const void *target, size_t immediate_size)
{
	int32_t distance = (int32_t)((const uint8_t *)target - end);
	memcpy(end - immediate_size - sizeof distance, &distance, sizeof distance);
}

static void put_jump(uint8_t *at, const uint8_t *target)
{
	*at = 0xe9;
	put_distance(at + JUMP_SIZE, target, 0);
}

void stubs_add(struct stubs *stubs, uint64_t address, uint32_t row, bool overlaps)
{
	uint32_t number = stubs->count++, offset = (uint32_t)(address - stubs->text);
	struct jump_site *site = &sites_of(stubs)[number];
	*site = (struct jump_site){ offset, row };
	memcpy(site->original, stubs->memory + stubs->copy + offset, JUMP_SIZE);

	uint8_t *routine = stubs->memory + stubs->code;
	uint8_t *stub = routine + ROUTINE_ROOM + (size_t)number * STUB_SIZE;
	stub[0] = 0xc7; // movl $number, site(%rip)
	stub[1] = 0x05;
	put_distance(stub + 10, &state_of(stubs)->site, sizeof number);
	memcpy(stub + 6, &number, sizeof number);
	put_jump(stub + 10, routine);
	uint8_t *landing = stubs->memory + stubs->landings + offset;
	if (overlaps) {
		memcpy(landing, STEP_BACK, SHORT_JUMP_SIZE);
		landing -= JUMP_SIZE;
	}
	put_jump(landing, stub);
	memcpy(stubs->memory + stubs->copy + offset, JUMP_CODE, JUMP_SIZE);
}

// The program could have written anywhere in this memory.
uint32_t stubs_take_hit(struct stubs *stubs)
{
	if (stubs->hits_taken >= LESSER(state_of(stubs)->hits, (uint64_t)stubs->count))
		return NONE;
	uint32_t number = ((const uint32_t *)(stubs->memory + stubs->log))[stubs->hits_taken++];
	return number < stubs->count ? sites_of(stubs)[number].row : NONE;
}

#if defined(__x86_64__)

// It is only ever copied. No instruction changes the flags. Code that is written through another
// address must be followed by a serialising instruction, and `iretq` is the cheap one.
__asm__(".pushsection .rodata\n"
        ".globl stub_routine, stub_routine_saved, stub_routine_end\n"
        ".hidden stub_routine, stub_routine_saved, stub_routine_end\n"
        "stub_routine:\n"
        "0:	mov %rsp, 0b-16(%rip)\n" // state.rsp
        "	lea 0b-16(%rip), %rsp\n"
        "	pushfq\n"
        "	lea -16(%rsp), %rsp\n"
        "	push %rax\n"
        "	push %rcx\n"
        "	push %rdx\n"
        "stub_routine_saved:\n"
        "	mov -8(%rsp), %eax\n" // log[hits++] = site
        "	mov -16(%rsp), %rcx\n"
        "	mov -24(%rsp), %rdx\n"
        "	mov %eax, (%rdx,%rcx,4)\n"
        "	lea 1(%rcx), %rcx\n"
        "	mov %rcx, -16(%rsp)\n"
        "	mov -32(%rsp), %rcx\n" // rax = &sites[site]
        "	lea (%rcx,%rax,8), %rcx\n"
        "	lea (%rcx,%rax,8), %rax\n"
        "	mov (%rax), %ecx\n" // state.rip = text + offset
        "	mov -48(%rsp), %rdx\n"
        "	lea (%rdx,%rcx), %rdx\n"
        "	mov %rdx, 24(%rsp)\n"
        "	mov -40(%rsp), %rdx\n" // copy[offset] = original
        "	lea (%rdx,%rcx), %rcx\n"
        "	mov 8(%rax), %edx\n"
        "	mov %edx, (%rcx)\n"
        "	mov 12(%rax), %dl\n"
        "	mov %dl, 4(%rcx)\n"
        "	pop %rdx\n"
        "	pop %rcx\n"
        "	pop %rax\n"
        "	iretq\n"
        "stub_routine_end:\n"
        ".popsection");

extern const uint8_t stub_routine[], stub_routine_saved[], stub_routine_end[];

void stubs_begin(struct stubs *stubs, const struct cpu *cpu)
{
	uint64_t start = stubs->start;
	*state_of(stubs) =
	        (struct state){ stubs->text,        start + stubs->copy, start + stubs->sites,
		                start + stubs->log, .cs = cpu->raw.cs,   .ss = cpu->raw.ss };
	memcpy(stubs->memory + stubs->code, stub_routine,
	       (uintptr_t)stub_routine_end - (uintptr_t)stub_routine);
	memcpy(stubs->memory + (stubs->spare_syscall - start), SYSCALL_INSTRUCTION, SYSCALL_SIZE);
}

bool stubs_rewind(const struct stubs *stubs, struct cpu *cpu)
{
	uint64_t at = cpu_pc(cpu) - stubs->start;
	if (at < stubs->code || at >= stubs->size)
		return false;
	if (at >= stubs->landings) {
		bool stepped_back = at + JUMP_SIZE < stubs->size &&
		                    stubs->memory[at] == (uint8_t)*JUMP_CODE &&
		                    stubs->memory[at + JUMP_SIZE] == (uint8_t)*STEP_BACK;
		cpu_set_pc(cpu,
		           stubs->text + at - stubs->landings + (stepped_back ? JUMP_SIZE : 0));
		return true;
	}
	at -= stubs->code;
	const struct state *state = state_of(stubs);
	uint64_t number = at < ROUTINE_ROOM ? state->site : (at - ROUTINE_ROOM) / STUB_SIZE;
	if (number >= stubs->count)
		return false;
	if (at && at < ROUTINE_ROOM)
		cpu->raw.rsp = state->rsp;
	if (at >= (uintptr_t)stub_routine_saved - (uintptr_t)stub_routine && at < ROUTINE_ROOM) {
		cpu->raw.rax = state->rax;
		cpu->raw.rcx = state->rcx;
		cpu->raw.rdx = state->rdx;
	}
	cpu_set_pc(cpu, stubs->text + sites_of(stubs)[number].offset);
	return true;
}

#else

void stubs_begin(struct stubs *stubs, const struct cpu *cpu)
{
	(void)stubs, (void)cpu;
}

bool stubs_rewind(const struct stubs *stubs, struct cpu *cpu)
{
	(void)stubs, (void)cpu;
	return false;
}

#endif
