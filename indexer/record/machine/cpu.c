#include "indexer/record/machine/cpu.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#if defined(__x86_64__)

// Unlike a register set, these give a 32-bit thread's registers in the same layout.
bool cpu_read(pid_t thread, struct cpu *cpu)
{
	return ptrace(PTRACE_GETREGS, thread, NULL, &cpu->raw) == 0;
}

bool cpu_write(pid_t thread, const struct cpu *cpu)
{
	return ptrace(PTRACE_SETREGS, thread, NULL, &cpu->raw) == 0;
}

uint64_t cpu_pc(const struct cpu *cpu)
{
	return cpu->raw.rip;
}

uint64_t cpu_sp(const struct cpu *cpu)
{
	return cpu->raw.rsp;
}

void cpu_set_pc(struct cpu *cpu, uint64_t address)
{
	cpu->raw.rip = address;
}

void cpu_set_sp(struct cpu *cpu, uint64_t address)
{
	cpu->raw.rsp = address;
}

void cpu_jump(pid_t thread, uint64_t address)
{
	ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rip), address);
}

void cpu_prepare_syscall(struct cpu *cpu, uint64_t address, const struct syscall *call)
{
	struct user_regs_struct *raw = &cpu->raw;
	raw->rip = address;
	raw->orig_rax = UINT64_MAX; // the kernel must not restart a call that the thread was in
	raw->rax = call->number;
	raw->rdi = call->arguments[0];
	raw->rsi = call->arguments[1];
	raw->rdx = call->arguments[2];
	raw->r10 = call->arguments[3];
	raw->r8 = call->arguments[4];
	raw->r9 = call->arguments[5];
}

void cpu_replace_syscall(struct cpu *cpu, const struct syscall *call)
{
	cpu_prepare_syscall(cpu, cpu->raw.rip, call);
	cpu->raw.orig_rax = call->number;
}

void cpu_forget_syscall(struct cpu *cpu)
{
	cpu->raw.orig_rax = UINT64_MAX;
}

bool cpu_syscall(const struct cpu *cpu, struct syscall *call, int64_t *result)
{
	const struct user_regs_struct *raw = &cpu->raw;
	*call = (struct syscall){ raw->orig_rax,
		                  { raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9 } };
	*result = (int64_t)raw->rax;
	return (int32_t)raw->orig_rax >= 0;
}

struct syscall cpu_next_syscall(const struct cpu *cpu)
{
	struct syscall call;
	int64_t number;
	cpu_syscall(cpu, &call, &number);
	call.number = (uint32_t)number;
	return call;
}

size_t cpu_prepare_sleep(struct cpu *cpu, uint64_t address, uint64_t displaced[3])
{
	memcpy(displaced, (uint64_t[]){ cpu->raw.rax, cpu->raw.rcx, cpu->raw.r11 },
	       3 * sizeof *displaced);
	struct syscall call;
	int64_t result;
	bool in_syscall = cpu_syscall(cpu, &call, &result);
	call.number = SYS_pause;
	cpu_prepare_syscall(cpu, address, &call);
	return in_syscall ? 0 : 3;
}

void cpu_set_first_argument(struct cpu *cpu, uint64_t value)
{
	cpu->raw.rdi = value;
}

void cpu_set_result(struct cpu *cpu, int64_t result)
{
	cpu->raw.rax = (uint64_t)result;
}

#else

static bool transfer(bool writing, pid_t thread, const struct cpu *cpu)
{
	struct iovec registers = { (void *)&cpu->raw, sizeof cpu->raw };
	return HOST_MACHINE == EM_AARCH64 && ptrace(writing ? PTRACE_SETREGSET : PTRACE_GETREGSET,
	                                            thread, (long)NT_PRSTATUS, &registers) == 0;
}

bool cpu_read(pid_t thread, struct cpu *cpu)
{
	return transfer(false, thread, cpu);
}

bool cpu_write(pid_t thread, const struct cpu *cpu)
{
	return transfer(true, thread, cpu);
}

uint64_t cpu_pc(const struct cpu *cpu)
{
	return cpu->raw.pc;
}

uint64_t cpu_sp(const struct cpu *cpu)
{
	return cpu->raw.sp;
}

void cpu_set_pc(struct cpu *cpu, uint64_t address)
{
	cpu->raw.pc = address;
}

void cpu_set_sp(struct cpu *cpu, uint64_t address)
{
	cpu->raw.sp = address;
}

void cpu_jump(pid_t thread, uint64_t address)
{
	struct cpu cpu;
	if (!cpu_read(thread, &cpu))
		return;
	cpu_set_pc(&cpu, address);
	cpu_write(thread, &cpu);
}

void cpu_prepare_syscall(struct cpu *cpu, uint64_t address, const struct syscall *call)
{
	cpu->raw.pc = address;
	cpu->raw.x[8] = call->number;
	memcpy(cpu->raw.x, call->arguments, sizeof call->arguments);
}

void cpu_replace_syscall(struct cpu *cpu, const struct syscall *call)
{
	(void)cpu, (void)call;
}

void cpu_forget_syscall(struct cpu *cpu)
{
	(void)cpu;
}

// By the time that it stops, the kernel has forgotten the call.
bool cpu_syscall(const struct cpu *cpu, struct syscall *call, int64_t *result)
{
	*call = (struct syscall){ cpu->raw.x[8] };
	*result = (int64_t)cpu->raw.x[0];
	return false;
}

struct syscall cpu_next_syscall(const struct cpu *cpu)
{
	struct syscall call = { cpu->raw.x[8] };
	memcpy(call.arguments, cpu->raw.x, sizeof call.arguments);
	return call;
}

// Without descriptors or a timeout, ppoll is pause. Its fifth argument is not read.
size_t cpu_prepare_sleep(struct cpu *cpu, uint64_t address, uint64_t displaced[3])
{
	uint64_t *x = cpu->raw.x;
	memcpy(displaced, (uint64_t[]){ x[1], x[2], x[8] }, 3 * sizeof *displaced);
	cpu_prepare_syscall(cpu, address,
	                    &(struct syscall){ SYS_ppoll, { 0, 0, 0, 0, x[0], x[3] } });
	return 3;
}

void cpu_set_first_argument(struct cpu *cpu, uint64_t value)
{
	cpu->raw.x[0] = value;
}

void cpu_set_result(struct cpu *cpu, int64_t result)
{
	cpu->raw.x[0] = (uint64_t)result;
}

#endif

void cpu_put_first_argument(pid_t thread, uint64_t value)
{
	struct cpu cpu;
	if (!cpu_read(thread, &cpu))
		return;
	cpu_set_first_argument(&cpu, value);
	cpu_write(thread, &cpu);
}
