#include "query/analysis/survival/library_calls.h"

#include "db/base/text.h"

// The <math.h> functions, each also with a suffix of f or l.
static const char mathematics[] =
        " acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf erfc exp "
        "exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma "
        "llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow "
        "remainder rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc ";

// Built-in functions, and those that glibc declares pure.
static const char builtins[] =
        " abs labs llabs div ldiv ffs atoi atol atoll atof bcmp bcopy bzero index rindex toascii "
        "tolower toupper htonl htons ntohl ntohs malloc calloc realloc free aligned_alloc "
        "posix_memalign sprintf snprintf vsprintf vsnprintf pthread_self pthread_equal ";

// The first bytes of other such names, and of the helpers that compilers call of their own accord.
// clang-format off
static const char *const families[] = {
	"mem",
	"str",
	"stp",
	"wcs",
	"wmem",
	"isal",
	"isasc",
	"isblank",
	"iscntrl",
	"isdigit",
	"isgraph",
	"isinf",
	"islower",
	"isnan",
	"isprint",
	"ispunct",
	"isspace",
	"isupper",
	"isw",
	"isxdigit",
	"__mem",
	"__str",
	"__stp",
	"__sprintf",
	"__snprintf",
	"__ctype_",
	"__errno_",
	"__tls_",
	"__dynamic_cast",
	"__cxa_guard_",
	"__cxa_atexit",
	"__div",
	"__udiv",
	"__mod",
	"__umod",
	"__mul",
	"__pow",
	"__float",
	"__fix",
	"__popcount",
	"__aarch64_",
	"__rust_",
	"__rdl_",
	"__asan_",
	"__tsan_",
	"__msan_",
	"__ubsan_",
	"__sanitizer_",
	"__xray_",
	"mcount",
	// operator new and delete, and what only reads or frees an object of the C++ library
	"_Zn", "_Zd", "_ZNKSt", "_ZNKSs", "_ZNSa", "_ZSt18_Rb_tree_", "_ZNSt9exceptionD",
	// what that library declares const or pure
	"_ZNSt3_V215system_category", "_ZNSt3_V216generic_category", "_ZSt15future_category",
	"_ZSt17iostream_category", "_ZSt18uncaught_exception", "_ZSt19uncaught_exceptions",
	"_ZNSt3__115system_category", "_ZNSt3__116generic_category",
	"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED",
	"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE10_M_dispose",
	// Go's allocator, and its checks of the stack and of writes
	"runtime.",
};
// clang-format on

static bool lists(const char *list, const char *name, size_t length)
{
	for (const char *at = list; length && (at = memmem(at, strlen(at), name, length)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

bool library_call_may_fold(const char *symbol)
{
	size_t length = strcspn(symbol, "@ ");
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (families[i][0] == symbol[0] && starts_with(symbol, families[i]))
			return true;
	if (starts_with(symbol, "_R"))
		return strstr(symbol, "___rustc") != NULL; // the allocator
	bool has_suffix = length && strchr("fl", symbol[length - 1]);
	return lists(builtins, symbol, length) || lists(mathematics, symbol, length) ||
	       (has_suffix && lists(mathematics, symbol, length - 1));
}

bool library_call_writes(const char *symbol)
{
	static const char writers[] =
	        " malloc calloc realloc free aligned_alloc posix_memalign memcpy memmove "
	        "memset strcpy strncpy strcat sprintf snprintf vsprintf vsnprintf ";
	return lists(writers, symbol, strcspn(symbol, "@ ")) || starts_with(symbol, "_Zn") ||
	       starts_with(symbol, "_Zd");
}

bool library_call_leaves_trace(const char *symbol)
{
	// Go's printing is inlined only as far as a call that it always makes.
	static const char *const printing[] = { "fmt.Print",  "fmt.Fprint", "fmt.Sprint",
		                                "fmt.Errorf", "log.Print",  "log.Fatal",
		                                "log.Panic" };
	for (size_t i = 0; i < COUNT_OF(printing); i++)
		if (starts_with(symbol, printing[i]))
			return true;
	// Rust's formatting writes through a trait object, which is left even under LTO.
	return strstr(symbol, "4core3fmt") &&
	       (strstr(symbol, "9write_str") || strstr(symbol, "9write_fmt") ||
	        strstr(symbol, "3fmt5write") || strstr(symbol, "_finish"));
}
