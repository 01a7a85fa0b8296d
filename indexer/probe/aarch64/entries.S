// In place of an `svc`, which changes only x0. The thunk has saved x16 and x30, and the C code
// behind this uses no vector register.
	.text
	.globl guard_entry
	.hidden guard_entry
	.type guard_entry, %function
guard_entry:
	stp x0, x1, [sp, #-160]!
	stp x2, x3, [sp, #16]
	stp x4, x5, [sp, #32]
	stp x6, x7, [sp, #48]
	stp x8, x9, [sp, #64]
	stp x10, x11, [sp, #80]
	stp x12, x13, [sp, #96]
	stp x14, x15, [sp, #112]
	stp x17, x18, [sp, #128]
	mrs x9, nzcv
	stp x9, x30, [sp, #144]
	mov x0, x8
	mov x1, sp
	bl guard_system_call
	ldp x9, x30, [sp, #144]
	msr nzcv, x9
	ldp x17, x18, [sp, #128]
	ldp x14, x15, [sp, #112]
	ldp x12, x13, [sp, #96]
	ldp x10, x11, [sp, #80]
	ldp x8, x9, [sp, #64]
	ldp x6, x7, [sp, #48]
	ldp x4, x5, [sp, #32]
	ldp x2, x3, [sp, #16]
	ldr x1, [sp, #8]
	add sp, sp, #160
	ret

	.section .note.GNU-stack, "", %progbits
