#include "indexer/binary/naming/toolchain.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"

#include <ctype.h>
#include <fnmatch.h>

#define MATCHES(patterns, text) matches(patterns, COUNT_OF(patterns), text)

// fnmatch() is slow to say no, and nearly every answer is no. So the text is first searched for
// the pattern's plain start, and for the plain part after that.
static bool may_match(const char *pattern, const char *text)
{
	for (; *pattern && *pattern != '*' && *pattern != '['; pattern++, text++)
		if (*pattern != *text)
			return false;
	if (*pattern++ != '*')
		return true;
	char part[32] = "";
	memcpy(part, pattern, LESSER(strcspn(pattern, "*["), sizeof part - 1));
	return strstr(text, part);
}

static bool matches(const char *const *patterns, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (may_match(patterns[i], text) && !fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

// clang-format off
static const char *const paths[] = {
	// System headers
	"/usr/include/*", "/usr/local/include/*", "/include/*", "/usr/*-linux-*/include/*",
	"*sysroot/usr/include/*", "/nix/store/*-glibc-*/include/*", "*/include/c++/*",
	// The compilers' own headers and runtimes
	"*/lib/gcc/*", "*/lib/gcc-cross/*", "*/lib/clang/*", "/usr/lib/llvm-*", "*compiler-rt/lib/*",
	"*/libgcc/*", "*/libsanitizer/*", "*/libstdc++-v3/*", "*sysdeps/*/start.S", "*sysdeps/*/crt[in].S",
	// Rust's library
	"/rustc/*", "/rust/deps/*", "*/lib/rustlib/*", "/usr/src/rustc-*",
	"/cargo/registry/*/compiler_builtins-*",
};

static const char *const symbols[] = {
	// Names that C reserves for its implementation
	"__*", "_[A-QS-Y]*", "_dl_*", "_nl_*", "_nss_*",
	// crt1.o, crtbegin.o and libc_nonshared.a
	"_start", "_start_c", "_init", "_fini", "frame_dummy", "register_tm_clones",
	"deregister_tm_clones", "call_weak_fn", "call_gmon_start", "load_gp", "atexit",
	"at_quick_exit", "pthread_atfork", "stat", "stat64", "[fl]stat", "[fl]stat64",
	// compiler-rt: XRay, the sanitizers and the profiler
	"_Z*6__xray*", "_Z*__xray_*", "_Z*11__sanitizer*", "_Z*6__[almt]san*", "_Z*7__ubsan*",
	"_Z*__sancov*", "_Z*14__interception*", "*san.module_[cd]tor", "_sub_[ID]_[0-9]*", "lprof*",
	"_Z*InterceptorCommon*", "real_clock_gettime", "real_pthread_attr_getstack",
	"setjmp", "_setjmp", "sigsetjmp", "vfork",
	// operator new and delete
	"_Zn[wa]*", "_Zd[la]*",
	// Rust's runtime
	"rust_eh_personality", "rust_begin_unwind", "rust_panic", "_R*7___rustc*",
};

static const char *const objects[] = {
	"crtstuff.c", "crt[1in].o", "[Sgr]crt1.o", "crtbegin*", "crtend*", "elf-init.*",
	"xray_*.o", "sanitizer_*.o", "sancov_*.o", "[almt]san_*.o", "ubsan_*.o", "InstrProfiling*",
	"libgcc*", "unwind-dw2*", "cpuinfo.o", "lse-init.o", "cp-demangle.o", "eh_*.o",
	"compiler_builtins.*",
	"gtest-all.cc*", "gmock-all.cc*", "gtest_main.cc*", "gmock_main.cc*",
};

// Rust's standard library, and the crates that it is built from
static const char *const crates[] = {
	"std", "core", "alloc", "compiler_builtins", "panic_unwind", "panic_abort", "std_detect",
	"unwind", "test", "getopts", "proc_macro", "addr2line", "adler", "adler2", "gimli",
	"hashbrown", "libc", "memchr", "miniz_oxide", "object", "rustc_demangle",
};

static const char *const cxx_library_symbols[] = {
	"_ZS[tabsiod]*", "_ZNS[tabsiod]*", "_ZN[KRO]S[tabsiod]*", "_ZNK[RO]St*", "_ZZNSt*", "_ZZNKSt*",
	"_ZGTtNSt*", "_ZGTtNKSt*", "_ZN9__gnu_cxx*", "_ZNK9__gnu_cxx*", "_ZN10__cxxabiv1*",
	"_ZNK10__cxxabiv1*",
};

static const char *const glue[] = {
	// Thunks, TLS wrappers and IFUNC resolvers
	"_ZT[hvcWH]*", "__x86.get_pc_thunk.*", "__llvm_retpoline_*", "*.resolver", "*.ifunc",
	// The linkers' long branches
	"__*Thunk_*", "*_veneer", "*.plt_call.*", "*.long_branch.*",
	"__clang_call_terminate", "OUTLINED_FUNCTION_*", "*.module_[cd]tor", "_sub_[ID]_[0-9]*",
	// Rust's allocator shims
	"_R*7___rustc*", "__rust_*",
};

static const char *const initialisers[] = {
	"_GLOBAL__sub_[ID]_*", "_GLOBAL__[ID]_*", "__cxx_global_var_init*", "__cxx_global_array_dtor*",
	"_Z41__static_initialization_and_destruction_*", "__static_initialization_and_destruction_*",
	"__tcf_*", "_ZL7__tcf_*", "__tls_init",
};

static const char *const compiled_files[] = {
	".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".m", ".mm", ".rs", ".s", ".S",
};
// clang-format on

bool toolchain_has_path(const char *path)
{
	return MATCHES(paths, path);
}

bool toolchain_has_symbol(const char *symbol)
{
	return MATCHES(symbols, symbol);
}

bool toolchain_has_runtime_namespace(const char *symbol)
{
	static const char *const namespaces[] = { "_ZN11__sanitizer*",  "_ZN6__[almt]san*",
		                                  "_ZN7__ubsan*",       "_ZN8__hwasan*",
		                                  "_ZN6__xray*",        "_ZN6fuzzer*",
		                                  "__asan_backtrace_*", "__interceptor_*",
		                                  "___interceptor_*" };
	return MATCHES(namespaces, symbol);
}

bool symbol_is_of_googletest(const char *symbol)
{
	static const char *const names[] = { "_ZN7testing*", "_ZNK7testing*", "_ZZN7testing*",
		                             "_ZZNK7testing*", "DeleteThreadLocalValue" };
	return MATCHES(names, symbol);
}

bool toolchain_has_object(const char *name)
{
	return MATCHES(objects, name);
}

// Goes by the first path in a readable name: in `<T as Trait>::f` that of T, unless T is built in.
static bool is_rust_library_name(const char *name)
{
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
	if (MATCHES(cxx_library_symbols, symbol))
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
	return MATCHES(glue, symbol);
}

bool symbol_is_initialiser(const char *symbol)
{
	return MATCHES(initialisers, symbol);
}

bool path_is_compiled(const char *path)
{
	const char *ending = strrchr(path, '.');
	return ending && MATCHES(compiled_files, ending);
}
