#include "db/names/rust_mangling.h"

#include "db/names/symbol_name.h"

enum rust_mangling rust_mangling_of(const char *symbol)
{
	enum { HASH_TAIL = sizeof "17h0123456789abcdefE" - 1 };
	if (starts_with(symbol, "_R"))
		return MANGLING_V0;
	size_t length = starts_with(symbol, "_ZN") ? symbol_stem_length(symbol) : 0;
	return length > HASH_TAIL && starts_with(symbol + length - HASH_TAIL, "17h")
	               ? MANGLING_LEGACY
	               : MANGLING_NOT_RUST;
}

// "{{closure}}" and "::{closure#1}" both become "{}", as do the names of shims.
static void add_without_numbers(struct text *out, const char *name)
{
	while (*name) {
		const char *brace = starts_with(name, "::{") ? name + 2 : name;
		if (*brace != '{') {
			text_add_char(out, *name++);
			continue;
		}
		text_add(out, "{}");
		name = brace + strcspn(brace, "}");
		name += strspn(name, "}");
	}
}

// The first `wanted` that lies in no angle brackets that open at `text` or later, or NULL.
static char *find_outside_brackets(char *text, const char *wanted)
{
	size_t depth = 0;
	for (; *text; text++) {
		if (starts_with(text, "->"))
			text++;
		else if (!depth && starts_with(text, wanted))
			return text;
		else if (*text == '<')
			depth++;
		else if (*text == '>' && depth)
			depth--;
	}
	return NULL;
}

// Ends `text` at `separator`, and returns what follows it, or NULL.
static char *cut_at(char *text, const char *separator)
{
	char *found = find_outside_brackets(text, separator);
	if (found)
		*found = 0;
	return found ? found + strlen(separator) : NULL;
}

struct rust_name {
	const char *type, *trait; // of the impl that it is in; "" if there is none
	const char *rest;
};

// An impl is "<Type>" or "<Type as Trait>". The legacy mangling also has "module::<impl Type>" and
// "module::<impl Trait for Type>". The parts are borrowed from `buffer`.
static struct rust_name split_name(const char *symbol, struct text *buffer)
{
	SCOPED(text_free) struct text full = { 0 };
	symbol_add_demangled(&full, symbol);
	name_add_without_arguments(buffer, text_string(&full));
	char *name = buffer->data, *impl = *name == '<' ? NULL : strstr(name, "<impl ");
	char *first = impl ? impl + strlen("<impl ") : *name == '<' ? name + 1 : NULL;
	const char *rest = first ? cut_at(first, ">") : NULL;
	if (!rest)
		return (struct rust_name){ "", "", name };
	const char *second = cut_at(first, impl ? " for " : " as ");
	if (!second)
		return (struct rust_name){ first, "", rest };
	return impl ? (struct rust_name){ second, first, rest }
	            : (struct rust_name){ first, second, rest };
}

void rust_add_common_name(struct text *out, const char *symbol)
{
	SCOPED(text_free) struct text buffer = { 0 };
	struct rust_name name = split_name(symbol, &buffer);
	add_without_numbers(out, name.type);
	add_without_numbers(out, name.rest);
	if (*name.trait)
		text_format(out, " as %s", name.trait);
}

void rust_add_common_tail(struct text *out, const char *symbol)
{
	SCOPED(text_free) struct text buffer = { 0 };
	SCOPED(text_free) struct text rest = { 0 };
	add_without_numbers(&rest, split_name(symbol, &buffer).rest);
	const char *colon = strrchr(text_string(&rest), ':');
	text_add(out, colon ? colon + 1 : text_string(&rest));
}
