#include "indexer/binary/toolchain.h"

#include "db/base/path.h"
#include "db/base/symbol_name.h"

#include <ctype.h>
#include <fnmatch.h>

#define MATCHES(patterns, text) matches(patterns, COUNT_OF(patterns), text)

static bool matches(const char *const *patterns, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if ((patterns[i][0] == text[0] || patterns[i][0] == '*') &&
		    !fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

bool toolchain_has_path(const char *path)
{
	static const char *const patterns[] = {
		"/usr/include/*",
		"/usr/local/include/*",
		"/include/*",
		"/usr/*-linux-*/include/*",
		"*sysroot/usr/include/*",
		"/nix/store/*-glibc-*/include/*",
		"*/include/c++/*",
		"*/lib/gcc/*",
		"*/lib/gcc-cross/*",
		"*/lib/clang/*",
		"/usr/lib/llvm-*",
		"*compiler-rt/lib/*",
		"*/libgcc/*",
		"*/libstdc++-v3/*",
		"*sysdeps/*/start.S",
		"*sysdeps/*/crt[in].S",
		"/rustc/*",
		"/rust/deps/*",
		"*/lib/rustlib/*",
		"/usr/src/rustc-*",
		"/cargo/registry/*/compiler_builtins-*",
	};
	return MATCHES(patterns, path);
}

bool toolchain_has_symbol(const char *symbol)
{
	static const char *const patterns[] = {
		// Names that C reserves for its implementation
		"__*",
		"_[A-QS-Y]*",
		"_dl_*",
		"_nl_*",
		"_nss_*",
		// crt1.o, crtbegin.o and libc_nonshared.a
		"_start",
		"_start_c",
		"_init",
		"_fini",
		"frame_dummy",
		"register_tm_clones",
		"deregister_tm_clones",
		"call_weak_fn",
		"call_gmon_start",
		"load_gp",
		"atexit",
		"at_quick_exit",
		"pthread_atfork",
		"stat",
		"stat64",
		"[fl]stat",
		"[fl]stat64",
		// compiler-rt's C++, and what it keeps outside its namespaces
		"_ZN6__xray*",
		"_ZNK6__xray*",
		"_ZZN6__xray*",
		"_ZN11__sanitizer*",
		"_ZNK11__sanitizer*",
		"_ZZN11__sanitizer*",
		"_ZN6__[almt]san*",
		"_ZNK6__[almt]san*",
		"_ZN7__ubsan*",
		"_ZNK7__ubsan*",
		"_ZN14__interception*",
		"_Z*N11__sanitizer*",
		"_Z*__xray_*",
		"_ZTWN6__xray*",
		"_ZTHN6__xray*",
		"lprof*",
		// operator new and delete
		"_Zn[wa]*",
		"_Zd[la]*",
		// Rust's runtime
		"rust_eh_personality",
		"rust_begin_unwind",
		"rust_panic",
		"_R*7___rustc*",
	};
	return MATCHES(patterns, symbol);
}

bool toolchain_has_object(const char *name)
{
	static const char *const patterns[] = {
		"crtstuff.c",      "crt[1in].o", "[Sgr]crt1.o",   "crtbegin*",     "crtend*",
		"elf-init.*",      "xray_*.o",   "sanitizer_*.o", "[almt]san_*.o", "ubsan_*.o",
		"InstrProfiling*", "libgcc*",    "unwind-dw2*",   "cpuinfo.o",     "lse-init.o",
		"cp-demangle.o",   "eh_*.o",
	};
	return MATCHES(patterns, name);
}

// Goes by the first path in a readable name: in `<T as Trait>::f` that of T, unless T is built in.
static bool is_rust_library_name(const char *name)
{
	// The standard library, and the crates that it is built from
	static const char *const crates[] = {
		"std",
		"core",
		"alloc",
		"compiler_builtins",
		"panic_unwind",
		"panic_abort",
		"std_detect",
		"unwind",
		"test",
		"getopts",
		"proc_macro",
		"addr2line",
		"adler",
		"adler2",
		"gimli",
		"hashbrown",
		"libc",
		"memchr",
		"miniz_oxide",
		"object",
		"rustc_demangle",
	};
	const char *end = strstr(name, "::"), *start = end;
	if (!end)
		return false;
	while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	size_t length = (size_t)(end - start);
	for (size_t i = 0; i < COUNT_OF(crates); i++)
		if (strlen(crates[i]) == length && !memcmp(crates[i], start, length))
			return true;
	return !length; // `<str>::trim`: only the library adds methods to built-in types
}

bool toolchain_has_library_symbol(const char *symbol)
{
	static const char *const patterns[] = {
		"_ZS[tabsiod]*",  "_ZNS[tabsiod]*",  "_ZN[KRO]S[tabsiod]*", "_ZNK[RO]St*",
		"_ZZNSt*",        "_ZZNKSt*",        "_ZGTtNSt*",           "_ZGTtNKSt*",
		"_ZN9__gnu_cxx*", "_ZNK9__gnu_cxx*", "_ZN10__cxxabiv1*",    "_ZNK10__cxxabiv1*",
	};
	if (MATCHES(patterns, symbol))
		return true;
	// A C++ program may well have a namespace `core` of its own.
	if (!starts_with(symbol, "_R") && !(starts_with(symbol, "_ZN") && strstr(symbol, "17h")))
		return false;
	SCOPED(text_free) struct text name = { 0 };
	symbol_add_demangled(&name, symbol);
	return is_rust_library_name(text_string(&name));
}

bool symbol_is_glue(const char *symbol)
{
	static const char *const patterns[] = {
		"_ZT[hvcWH]*",
		"__clang_call_terminate",
		"__x86.get_pc_thunk.*",
		"__llvm_retpoline_*",
		"OUTLINED_FUNCTION_*",
		"__*Thunk_*",
		"*_veneer",
		"*.plt_call.*",
		"*.long_branch.*",
		"*.resolver",
		"*.ifunc",
		"*.module_[cd]tor",
		"_R*7___rustc*",
		"__rust_*",
	};
	return MATCHES(patterns, symbol);
}

bool path_is_compiled(const char *path)
{
	static const char *const endings[] = { ".c", ".cc", ".cpp", ".cxx", ".c++", ".cp",
		                               ".C", ".m",  ".mm",  ".rs",  ".s",   ".S" };
	const char *ending = strrchr(path, '.');
	for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
		if (!strcmp(ending, endings[i]))
			return true;
	return false;
}
