#include "indexer/binary/naming/parts.h"

#include "db/base/limits.h"
#include "db/names/symbol_name.h"

#include <ctype.h>
#include <stdlib.h>

// Past "h16_" or "v0_n24_", by which a thunk adjusts a pointer; NULL if that is not at `at`.
static const char *skip_adjustment(const char *at)
{
	int numbers = *at == 'h' ? 1 : *at == 'v' ? 2 : 0;
	if (!numbers)
		return NULL;
	for (at++; numbers--; at++) {
		at += strspn(at, "n0123456789");
		if (*at != '_')
			return NULL;
	}
	return at;
}

static struct linkage without_thunk(struct linkage name, struct arena *arena)
{
	if (!starts_with(name.text, "_ZT"))
		return name;
	const char *rest = name.text + strlen("_ZT");
	// A covariant thunk adjusts the result as well as `this`.
	if (*rest == 'c')
		rest = skip_adjustment(rest + 1);
	rest = rest ? skip_adjustment(rest) : NULL;
	return rest ? linkage_of(arena_format(arena, "_Z%s", rest)) : name;
}

// A function such as LED0() ends like a deleting destructor, but reads differently with a 2.
static struct linkage without_deleting(struct linkage name, struct arena *arena)
{
	static const char ending[] = "D0Ev";
	size_t length = strlen(ending);
	if (!starts_with(name.text, "_Z") || name.length < length ||
	    !starts_with(name.text + name.length - length, ending))
		return name;
	const char *plain = arena_format(arena, "%.*sD2Ev", (int)(name.length - length), name.text);
	return symbols_read_alike(name.text, plain) ? linkage_of(plain) : name;
}

// gcc names a coroutine's pieces as overloads that take its frame, whose type is "NAME.Frame".
static struct linkage coroutine_of_frame(struct linkage name, const char *dot, struct arena *arena)
{
	const char *end = dot + strlen(".Frame");
	for (const char *at = dot; at > name.text; at--) {
		char *start;
		unsigned long length = isdigit((unsigned char)*at) ? strtoul(at, &start, 10) : 0;
		if (length && start < dot && length == (size_t)(end - start))
			return linkage_of(arena_substring(arena, start, (size_t)(dot - start)));
	}
	return name;
}

static struct linkage without_piece(struct linkage name, struct arena *arena)
{
	static const char *const regions[] = { ".omp_outlined", "._omp_fn.", "._omp_cpyfn." };
	// Other languages have dots in their names, so these count only after one of C++.
	static const char *const pieces[] = { ".resume", ".destroy", ".cleanup", ".noalloc",
		                              ".__await_suspend_wrapper_" };
	const char *dot = memchr(name.text, '.', name.length);
	if (!dot || dot == name.text)
		return name;
	bool is_cxx = starts_with(name.text, "_Z") && !symbol_is_rust(name.text), is_piece = false;
	if (is_cxx && starts_with(dot, ".Frame") && name.length <= LIMIT_MANGLED_BYTES)
		return coroutine_of_frame(name, dot, arena);
	for (size_t i = 0; i < COUNT_OF(regions); i++)
		is_piece |= strstr(dot, regions[i]) != NULL;
	for (size_t i = 0; is_cxx && i < COUNT_OF(pieces); i++)
		is_piece |= strstr(dot, pieces[i]) != NULL;
	return is_piece ? linkage_of(arena_substring(arena, name.text, (size_t)(dot - name.text)))
	                : name;
}

struct linkage linkage_of_whole(struct linkage name, struct arena *arena)
{
	return without_deleting(without_thunk(without_piece(name, arena), arena), arena);
}
