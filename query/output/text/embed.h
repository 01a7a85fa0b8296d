// Puts an ordinary file of the tree into the program, as a NUL-terminated string:
//
//	EMBED_FILE(report_script, "query/output/html/report.js");
//
// The path is from the top of the tree. Start the line with the macro and keep the path on it:
// rules.mk reads such lines to rebuild the object when the file changes.
#pragma once

// Global, because link-time optimisation may move the assembly away from its users.
#define EMBED_FILE(name, path)                                                                     \
	__asm__(".pushsection .rodata\n"                                                           \
	        ".globl " #name "\n"                                                               \
	        ".hidden " #name "\n" #name ":\n"                                                  \
	        ".incbin \"" path "\"\n"                                                           \
	        ".byte 0\n"                                                                        \
	        ".popsection");                                                                    \
	extern __attribute__((visibility("hidden"))) const char name[]
