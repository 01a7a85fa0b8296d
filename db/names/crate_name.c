#include "db/names/crate_name.h"

#include "db/names/symbol_name.h"

#include <ctype.h>

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

// The first component of the first path that starts at or after `from`.
static struct crate_name next_crate(const char *name, const char *from)
{
	for (const char *end = strstr(from, "::"); end; end = strstr(end + 2, "::")) {
		const char *start = end;
		while (start > from && is_word_byte(start[-1]))
			start--;
		if (start < end && (start == name || start[-1] != ':'))
			return (struct crate_name){ start, (size_t)(end - start) };
	}
	return (struct crate_name){ "", 0 };
}

static bool is_standard(struct crate_name crate)
{
	return starts_with(crate.text, "core::") || starts_with(crate.text, "alloc::") ||
	       starts_with(crate.text, "std::");
}

bool symbol_is_of_doctest(const char *symbol)
{
	if (!strstr(symbol, "rust_out") && !strstr(symbol, "doctest_"))
		return false;
	SCOPED(text_free) struct text name = { 0 };
	symbol_add_demangled(&name, symbol);
	const char *crate = crate_of_function(text_string(&name), NULL).text;
	return starts_with(crate, "rust_out::") || starts_with(crate, "doctest_bundle_") ||
	       starts_with(crate, "doctest_runner_");
}

bool crate_starts(struct crate_name crate, const char *text)
{
	for (size_t i = 0; i < crate.length; i++)
		if (crate.text[i] != (text[i] == '-' ? '_' : text[i]))
			return false;
	return crate.length;
}

// Whether the path has a directory CRATE or CRATE-VERSION.
static bool has_directory(const char *path, struct crate_name crate)
{
	for (const char *slash = path ? strchr(path, '/') : NULL; slash;
	     slash = strchr(slash + 1, '/')) {
		const char *end = slash + 1 + crate.length;
		if (crate_starts(crate, slash + 1) &&
		    (*end == '/' || (*end == '-' && isdigit((unsigned char)end[1]))))
			return true;
	}
	return false;
}

struct crate_name crate_of_function(const char *name, const char *path)
{
	struct crate_name first = next_crate(name, name), chosen = first;
	if (*name != '<' || (path && strstr(path, "/library/")))
		return first;
	// A crate may implement a trait if it defines the type, the trait or one of their
	// arguments.
	for (struct crate_name crate = first; crate.length;
	     crate = next_crate(name, crate.text + crate.length)) {
		if (is_standard(crate))
			continue;
		if (has_directory(path, crate))
			return crate;
		if (is_standard(chosen))
			chosen = crate;
	}
	return chosen;
}
