#include "db/tables/call_closure.h"

#include "db/io/path.h"
#include "db/tables/index_search.h"

// What the C and C++ libraries do without calling into the program. Anything else may.
// clang-format off
static const char self_contained_names[] =
	" memchr memcmp memcpy memmem memmove memrchr memset bcmp bzero stpcpy strcasecmp strcat strchr"
	" strcmp strcpy strcspn strdup strerror strftime strlen strncasecmp strncat strncmp strncpy"
	" strndup strnlen strpbrk strrchr strspn strstr wcslen wmemcmp atof atoi atol tolower toupper"
	" puts putc putchar getc getchar ungetc getline perror fputc fputs fgetc fgets fread fwrite"
	" fflush fopen fopen64 fdopen fclose fseek ftell feof ferror fileno rewind"
	" malloc calloc realloc free posix_memalign aligned_alloc mmap mmap64 munmap"
	" open open64 close read write pread pwrite lseek lseek64 stat fstat unlink getenv getpid time"
	" clock clock_gettime gettimeofday sleep usleep nanosleep rand srand random"
	" sqrt sqrtf cbrt pow powf exp expf exp2 log logf log2 log10 sin sinf cos cosf sincos tan asin"
	" acos atan atan2 floor floorf ceil ceilf round roundf trunc fmod hypot ldexp frexp"
	" abort _exit __assert_fail __stack_chk_fail __errno_location __tls_get_addr _Unwind_Resume"
	" pthread_self pthread_getspecific __cxa_allocate_exception __cxa_free_exception __cxa_throw"
	" __cxa_rethrow __dynamic_cast ";

static const char *const self_contained_globs[] = {
	"printf", "[fsv]printf", "snprintf", "v[fs]printf", "vsnprintf", "__*_chk", "__isoc*", "strto[dfl]",
	"strto[ul]l", "strtoull", "__ctype_*", "pthread_mutex_*", "pthread_cond_*", "pthread_rwlock_*",
	"__*[dt][if][23]", "__cxa_guard_*", "__xray_*", "_Zn[wa]*", "_Zd[la]*", "_ZSt*__throw_*",
	"_ZSt*_Rb_tree_*", "_ZSt11_Hash_bytes*", "_ZNSt7__cxx1112basic_stringI*",
	"_ZNKSt7__cxx1112basic_stringI*", "_ZNSt3__112basic_stringI*", "_ZNSt8__detail*", "_ZNKSt8__detail*",
};
// clang-format on

static bool may_call_back(const struct call_closure *closure, const char *symbol)
{
	if (closure->returned && !strcmp(symbol, "exit"))
		return false;
	for (const char *at = self_contained_names; *symbol && (at = strstr(at + 1, symbol));)
		if (at[-1] == ' ' && at[strlen(symbol)] == ' ')
			return false;
	for (size_t i = 0; i < COUNT_OF(self_contained_globs); i++)
		if (glob_matches(self_contained_globs[i], symbol))
			return false;
	return true;
}

bool symbol_catches(const char *symbol)
{
	return !strcmp(symbol, "__cxa_begin_catch") || strstr(symbol, "setjmp") ||
	       (strstr(symbol, "9panicking") && strstr(symbol, "7cleanup"));
}

bool body_is_runtime(const struct index *index, const struct body *body)
{
	return !body->xray_id && (body->flags & BODY_NO_DEBUG_INFO) &&
	       (index_function(index, body->function)->flags & FUNCTION_TOOLCHAIN);
}

struct call_closure call_closure_new(const struct index *index)
{
	return (struct call_closure){ index, bitmap_new(index_body_count(index)) };
}

void call_closure_free(struct call_closure *closure)
{
	bitmap_free(&closure->bodies);
	vec_free(&closure->waiting);
	vec_free(&closure->deeper);
	vec_free(&closure->fatal);
}

// A function's clones and cold parts go with it, and so do those that it is folded with.
void call_closure_add(struct call_closure *closure, uint32_t body)
{
	const struct index *index = closure->index;
	if (bitmap_has(&closure->bodies, body))
		return;
	struct span folded = index_folded_bodies(index, body);
	for (uint32_t row = folded.first; row < folded.first + folded.count; row++) {
		struct span parts = index_function(index, index_body(index, row)->function)->bodies;
		for (uint32_t i = 0; i < parts.count; i++) {
			uint32_t part = *index_function_body(index, parts.first + i);
			if (!bitmap_has(&closure->bodies, part))
				VEC_PUSH(&closure->waiting, part);
			bitmap_add(&closure->bodies, part);
		}
	}
}

void call_closure_add_pointers(struct call_closure *closure)
{
	const struct index *index = closure->index;
	if (closure->has_pointers)
		return;
	closure->has_pointers = true;
	// Start-up code takes the address of `main`, and calls it only once.
	SCOPED(vec_free) vec_u32 mains = { 0 };
	index_functions_with_symbol(index, "main", &mains);
	item_preload(&index->item, INDEX_BODY_CODE);
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		bool is_target = row >= index_body_code_count(index) ||
		                 (body->flags & BODY_EXPORTED) ||
		                 (index_body_code(index, row)->flags & CODE_ADDRESS_TAKEN);
		if (is_target && !(mains.count && body->function == mains.items[0]))
			call_closure_add(closure, row);
	}
}

static void follow_call(struct call_closure *closure, const struct call *call)
{
	const struct index *index = closure->index;
	const struct body *callee = call->callee == NONE ? NULL : index_body(index, call->callee);
	const char *symbol = index_string(index, index_callee_symbol(index, call));
	if (closure->returned && symbol_catches(symbol)) {
		closure->returned = false;
		VEC_EACH (body, &closure->fatal)
			call_closure_add(closure, *body);
	}
	if (callee && closure->returned &&
	    (index_body_code(index, call->callee)->flags & CODE_NEVER_RETURNS) &&
	    !(call->flags & CALL_INTERIOR))
		VEC_PUSH(&closure->fatal, call->callee);
	else if (callee && (callee->flags & BODY_ENTRY_SLED) &&
	         !(call->flags & (CALL_TAIL | CALL_INTERIOR)))
		VEC_PUSH(&closure->deeper, call->callee);
	else if (callee && !body_is_runtime(index, callee) && !(callee->flags & BODY_RESOLVER))
		call_closure_add(closure, call->callee);
	else if (!closure->has_pointers && may_call_back(closure, symbol))
		call_closure_add_pointers(closure);
}

static void follow_body(struct call_closure *closure, uint32_t body)
{
	const struct index *index = closure->index;
	if (body_is_runtime(index, index_body(index, body)))
		return;
	if (body >= index_body_code_count(index) ||
	    !(index_body_code(index, body)->flags & CODE_DECODED)) {
		// Its calls are not known, so it could reach anything.
		for (uint32_t any = 0; any < index_body_count(index); any++)
			bitmap_add(&closure->bodies, any);
		closure->has_pointers = true;
		closure->waiting.count = 0;
		return;
	}
	struct span calls = index_body_code(index, body)->calls;
	for (uint32_t i = 0; i < calls.count; i++)
		follow_call(closure, index_call(index, calls.first + i));
}

void call_closure_follow(struct call_closure *closure, uint32_t levels)
{
	for (uint32_t level = 0; closure->waiting.count; level++) {
		while (closure->waiting.count)
			follow_body(closure, closure->waiting.items[--closure->waiting.count]);
		if (level < levels)
			VEC_EACH (body, &closure->deeper)
				call_closure_add(closure, *body);
		closure->deeper.count = 0;
	}
}
