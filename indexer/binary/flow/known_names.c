#include "indexer/binary/flow/known_names.h"

#include "indexer/binary/flow/code_map.h"

static const char *const NEVER_RETURN[] = {
	"_Exit",
	"_Unwind_Resume",
	"_ZSt9terminatev",
	"__assert_fail",
	"__cxa_bad_cast",
	"__cxa_bad_typeid",
	"__cxa_call_unexpected",
	"__cxa_rethrow",
	"__cxa_throw",
	"__cxa_throw_bad_array_new_length",
	"__longjmp_chk",
	"__stack_chk_fail",
	"_exit",
	"_longjmp",
	"abort",
	"exit",
	"longjmp",
	"pthread_exit",
	"quick_exit",
	"siglongjmp",
};

// Rust's and libc++'s threads reach pthread_create through code that is linked in.
static const char *const START_THREADS[] = {
	"__kmpc_fork_call", "__kmpc_fork_teams", "g_thread_new",     "g_thread_try_new",
	"pthread_create",   "thrd_create",       "uv_thread_create",
};

static const char *const INSTALL_HANDLERS[] = {
	"__sysv_signal", "bsd_signal", "sigaction", "signal", "sigset", "sysv_signal",
};

static bool is_among(const char *symbol, const char *const *sorted, size_t count)
{
	if (starts_with(symbol, "_ZN")) // as most symbols do, and none of these
		return false;
	return bsearch(&symbol, sorted, count, sizeof *sorted, compare_string);
}

// std::__throw_length_error() and its kin: "_ZSt20__throw_...".
static bool is_throw_helper(const char *symbol)
{
	return starts_with(symbol, "_ZSt") &&
	       starts_with(symbol + 4 + strspn(symbol + 4, "0123456789"), "__throw_");
}

unsigned known_name_flags(const char *symbol)
{
	if (is_among(symbol, NEVER_RETURN, COUNT_OF(NEVER_RETURN)) || is_throw_helper(symbol))
		return TARGET_NEVER_RETURNS;
	if (is_among(symbol, START_THREADS, COUNT_OF(START_THREADS)) ||
	    starts_with(symbol, "_ZNSt6thread15_M_start_thread") ||
	    starts_with(symbol, "GOMP_parallel"))
		return TARGET_STARTS_THREADS;
	if (is_among(symbol, INSTALL_HANDLERS, COUNT_OF(INSTALL_HANDLERS)))
		return TARGET_INSTALLS_HANDLER;
	if (starts_with(symbol, "__llvm_retpoline_") || starts_with(symbol, "__x86_indirect_thunk"))
		return TARGET_THUNK;
	if (ends_with(symbol, "_personality_v0") || ends_with(symbol, "rust_eh_personality"))
		return TARGET_PERSONALITY;
	return 0;
}
