// Where the program's code enters the library. The C code behind these uses no vector register.
#include <sys/syscall.h>

#define RED_ZONE 128

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

.macro save registers:vararg
	.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro restore registers:vararg
	.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

// Calls C from a stack of any alignment.
.macro call_aligned target
	save rbp
	.cfi_rel_offset rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	and $-16, %rsp
	call \target
	mov %rbp, %rsp
	.cfi_def_cfa_register rsp
	restore rbp
	.cfi_restore rbp
.endm

	.text

// In place of the `syscall` at rcx. Other calls, which come through libc's syscall(), go back to
// that instruction: they may block, or change stacks.
function guard_entry
	.cfi_startproc
	.cfi_def_cfa rsp, 0
	.cfi_register rip, rcx
	.irp number, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_mprotect, SYS_execve, SYS_execveat
	cmp $\number, %rax
	je 1f
	.endr
	jmp *%rcx
1:	add $2, %rcx
	lea -RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset RED_ZONE
	save rcx
	.cfi_rel_offset rip, 0
	save r9, r8, r10, rdx, rsi, rdi
	mov %rax, %rdi
	mov %rsp, %rsi
	call_aligned guard_system_call
	restore rdi, rsi, rdx, r10, r8, r9, rcx
	.cfi_register rip, rcx
	lea RED_ZONE(%rsp), %rsp
	.cfi_adjust_cfa_offset -RED_ZONE
	jmp *%rcx
	.cfi_endproc

// Called from an armed sled. Only r11 and the flags are free at a function's entry.
function sled_entry
	.cfi_startproc
	mov (%rsp), %r11
	save rax, rcx, rdx, rsi, rdi, r8, r9, r10
	mov %r11, %rdi
	call_aligned sleds_take_hit
	mov %rax, %r11
	restore r10, r9, r8, rdi, rsi, rdx, rcx, rax
	test %r11, %r11
	jnz 1f
	ret
1:	jmp *%r11
	.cfi_endproc

// The kernel's handler for every signal that the program handles. It jumps to the program's, so
// it leaves no frame for a backtrace or an exception to meet.
function signal_entry
	.cfi_startproc
	save rsi, rdx
	call_aligned signals_prepare_delivery
	mov %rax, %r11
	mov %edx, %edi
	restore rdx, rsi
	xor %eax, %eax
	jmp *%r11
	.cfi_endproc

// Unwinders know a signal frame by exactly these bytes, when no unwind table covers them.
	nop
function signal_return
	movq $SYS_rt_sigreturn, %rax
	syscall

	.section .note.GNU-stack, "", @progbits
