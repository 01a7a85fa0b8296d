// The registers of a stopped thread: all that the supervisor knows of each processor.
#pragma once

#include "db/base/compiler.h"

#include <elf.h>
#include <sys/types.h>
#include <sys/user.h>

#if defined(__x86_64__)
enum { HOST_MACHINE = EM_X86_64 };
#define SYSCALL_INSTRUCTION "\x0f\x05"
struct cpu {
	struct user_regs_struct raw;
};
#else
#if defined(__aarch64__)
enum { HOST_MACHINE = EM_AARCH64 };
#else
enum { HOST_MACHINE = EM_NONE }; // processes are followed, and never changed
#endif
#define SYSCALL_INSTRUCTION "\x01\x00\x00\xd4"
struct cpu {
	struct {
		uint64_t x[31], sp, pc, state;
	} raw;
};
#endif

enum { BREAKPOINT = 0xcc };
enum { SYSCALL_SIZE = sizeof SYSCALL_INSTRUCTION - 1, SYSCALL_ARGUMENTS = 6 };

struct syscall {
	uint64_t number;
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

// Each is false if the thread has been killed.
bool cpu_read(pid_t thread, struct cpu *cpu);
bool cpu_write(pid_t thread, const struct cpu *cpu);

uint64_t cpu_pc(const struct cpu *cpu);
uint64_t cpu_sp(const struct cpu *cpu);
void cpu_set_pc(struct cpu *cpu, uint64_t address);

// As cpu_set_pc(), straight in the thread.
void cpu_jump(pid_t thread, uint64_t address);

// Sets up a system call, to be made by the instruction at `address`.
void cpu_prepare_syscall(struct cpu *cpu, uint64_t address, const struct syscall *call);

// For a thread that is entering a system call, on x86-64: it makes this one instead.
void cpu_replace_syscall(struct cpu *cpu, const struct syscall *call);

// For a thread that is leaving a system call: cpu_syscall() no longer finds it.
void cpu_forget_syscall(struct cpu *cpu);

// As cpu_prepare_syscall(), for a call that sleeps for ever. Gives the values that it overwrites
// and the program still needs, at most three.
size_t cpu_prepare_sleep(struct cpu *cpu, uint64_t address, uint64_t displaced[3]);

// The system call that the thread is leaving; false if it stopped for another reason.
bool cpu_syscall(const struct cpu *cpu, struct syscall *call, int64_t *result);

// The system call that a thread at a `syscall` instruction is about to make.
struct syscall cpu_next_syscall(const struct cpu *cpu);

// For a thread that enters a system call, and one that leaves it.
void cpu_set_first_argument(struct cpu *cpu, uint64_t value);
void cpu_set_result(struct cpu *cpu, int64_t result);

// As cpu_set_first_argument(), straight in the thread.
void cpu_put_first_argument(pid_t thread, uint64_t value);

void cpu_set_sp(struct cpu *cpu, uint64_t address);
