#include "db/names/symbol_name.h"

#include "db/base/hash.h"
#include "db/names/go_name.h"

static bool is_word_byte(char byte)
{
	return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
	       byte == '_';
}

// If the keyword `operator` is at `at`, the end of it and its sign; else NULL.
static const char *skip_operator(const char *name, const char *at)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
		                             ">>", "<=", ">=",  "->",  "<",   ">" };
	if (*at != 'o' || !starts_with(at, "operator") || (at > name && is_word_byte(at[-1])))
		return NULL;
	at += strlen("operator");
	if (is_word_byte(*at))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (starts_with(at, signs[i]))
			return at + strlen(signs[i]);
	return at + strspn(at, "+-*/%^&|~!=,");
}

// Past the group that the round, square or curly bracket at `at` opens. Angle brackets inside it
// do not count, as they may be comparisons.
static const char *skip_brackets(const char *at)
{
	size_t depth = 0;
	do {
		depth += *at == '(' || *at == '[' || *at == '{';
		depth -= *at == ')' || *at == ']' || *at == '}';
		at++;
	} while (depth && *at);
	return at;
}

// The length of the operator at `at`, if its angle brackets open or close nothing: "A<(N)<(3)>" has
// a comparison. `depth` counts the open ones, and two cannot close where only one is.
static size_t operator_length(const char *at, size_t depth)
{
	if (starts_with(at, "->"))
		return 2;
	if (at[-1] != ')')
		return 0;
	if (*at == '<')
		return strspn(at, "<=>");
	return starts_with(at, ">=") || (depth == 1 && starts_with(at, ">>(")) ? 2 : 0;
}

// Past the template arguments that the `<` at `at` opens.
static const char *skip_arguments(const char *name, const char *at)
{
	size_t depth = 0;
	do {
		const char *past_operator = skip_operator(name, at);
		if (past_operator) {
			at = past_operator;
		} else if (*at == '(' || *at == '[' || *at == '{') {
			at = skip_brackets(at);
		} else if (depth && operator_length(at, depth)) {
			at += operator_length(at, depth);
		} else {
			depth += *at == '<';
			depth -= *at == '>';
			at++;
		}
	} while (depth && *at);
	return at;
}

// The end of the token at `at`: an operator's name, a whole bracketed group, or one byte.
static const char *skip_token(const char *name, const char *at)
{
	const char *past_operator = skip_operator(name, at);
	if (past_operator)
		return past_operator;
	if (*at == '(' || *at == '[' || *at == '{')
		return skip_brackets(at);
	return *at == '<' ? skip_arguments(name, at) : at + 1;
}

struct name_parts {
	const char *scope;     // after the return type
	const char *component; // the last one
	const char *end;       // before the parameters
};

static struct name_parts name_split(const char *name)
{
	if (name_is_go(name))
		return (struct name_parts){ name, go_name_leaf(name), name + strlen(name) };
	struct name_parts parts = { name, name, NULL };
	// "operator unsigned int" and "operator std::string" are one component.
	bool in_operator = false;
	for (const char *at = name; *at; at = skip_token(name, at)) {
		// One that returns a pointer to a function stands inside that type: "void
		// (*f(int))()".
		if (at == parts.component && (starts_with(at, "(*") || starts_with(at, "(&")) &&
		    at[2])
			parts.scope = parts.component = at += 2;
		if (skip_operator(name, at)) {
			in_operator = true;
		} else if (*at == '(' && at > parts.component) {
			parts.end = parts.end ? parts.end : at;
			in_operator = false;
		} else if (in_operator) {
			continue;
		} else if (at[0] == ':' && at[1] == ':' && at[2] != '<') {
			parts.component = at + 2;
			parts.end = NULL;
		} else if (*at == ' ' && !parts.end) {
			parts.scope = parts.component = at + 1;
		}
	}
	if (!parts.end)
		parts.end = parts.component + strlen(parts.component);
	return parts;
}

const char *name_skip_return_type(const char *name)
{
	return name_split(name).scope;
}

void name_add_bare(struct text *out, const char *name)
{
	struct name_parts parts = name_split(name);
	text_add_bytes(out, parts.scope, (size_t)(parts.end - parts.scope));
}

// Rust's "<T as Trait>::f" and "a::<impl T>::f" start a component with an angle bracket that
// holds no arguments.
static bool opens_arguments(const char *name, const char *at)
{
	if (*at != '<' || at == name || starts_with(at, "<impl "))
		return false;
	return at[-1] != '<' && at[-1] != '(';
}

void name_add_without_arguments(struct text *out, const char *name)
{
	size_t start = out->length;
	text_reserve(out, 0);
	for (const char *at = name, *next; *at; at = next) {
		if (starts_with(at, "[abi:") || (*at == '[' && name_is_go(name))) {
			next = skip_brackets(at);
		} else if (opens_arguments(name, at)) {
			next = skip_arguments(name, at);
			// What led up to them goes too: "f::<T>" and "operator< <T>".
			size_t length = out->length;
			while (length > start && strchr(": ", out->data[length - 1]))
				length--;
			text_truncate(out, length);
		} else {
			next = skip_operator(name, at);
			next = next ? next : at + 1;
			text_add_bytes(out, at, (size_t)(next - at));
		}
	}
}

void name_add_brief(struct text *out, const char *name)
{
	if (name_is_go(name)) {
		go_name_add_brief(out, name);
		return;
	}
	SCOPED(text_free) struct text bare = { 0 };
	name_add_bare(&bare, name);
	name_add_without_arguments(out, text_string(&bare));
}

void name_add_owner(struct text *out, const char *name)
{
	struct name_parts parts = name_split(name);
	const char *start = parts.scope, *end = parts.component - strlen("::");
	if (parts.component < start + strlen("::"))
		return;
	if (*start == '<' && skip_arguments(name, start) == end) {
		const char *close = end - 1;
		for (end = ++start; end < close && !starts_with(end, " as ");)
			end = skip_token(name, end);
		end = LESSER(end, close);
	}
	text_add_bytes(out, start, (size_t)(end - start));
}

// The comma or the bracket that ends the item of a list at `at`.
static const char *skip_item(const char *name, const char *at)
{
	while (*at && !strchr(",>)", *at))
		at = starts_with(at, "->") ? at + 2 : skip_token(name, at);
	return at;
}

bool name_add_argument(struct text *out, const char *name, size_t position)
{
	struct name_parts parts = name_split(name);
	const char *at = parts.component;
	while (at < parts.end && *at != '<')
		at = skip_token(name, at);
	for (bool more = at < parts.end; more; more = *at == ',') {
		const char *start = at + 1 + (at[1] == ' ');
		at = skip_item(name, start);
		if (!position--) {
			text_add_bytes(out, start,
			               (size_t)(at - start) - (at > start && at[-1] == ' '));
			return true;
		}
	}
	return false;
}

uint32_t name_count_parameters(const char *name)
{
	const char *at = name_split(name).end;
	if (*at != '(')
		return NONE;
	uint32_t count = 0;
	for (bool more = at[1] != ')'; more; more = *at == ',', count++)
		at = skip_item(name, at + 1);
	return count;
}

static void add_type_hash(const char *at, const char *end, bool decays, vec_u32 *hashes)
{
	static const char *const noise[] = {
		" const", " volatile", "(&&)", "(&)", "(*)", "&", " "
	};
	SCOPED(text_free) struct text type = { 0 };
	while (at < end) {
		size_t i = 0;
		while (i < COUNT_OF(noise) && !starts_with(at, noise[i]))
			i++;
		if (i == COUNT_OF(noise))
			text_add_char(&type, *at);
		at += i < COUNT_OF(noise) ? strlen(noise[i]) : 1;
	}
	if (!type.length)
		return;
	VEC_PUSH(hashes, (uint32_t)hash_bytes(type.data, type.length));
	char *bound = type.data[type.length - 1] == ']' ? strrchr(type.data, '[') : NULL;
	if (decays && bound) {
		*bound = '*';
		VEC_PUSH(hashes, (uint32_t)hash_bytes(type.data, (size_t)(bound + 1 - type.data)));
	}
}

// The types between the bracket at `open` and its partner.
static void add_type_hashes(const char *name, const char *open, bool decays, vec_u32 *hashes)
{
	const char *close = skip_token(name, open) - 1;
	for (const char *first = open + 1, *at = first; first < close; first = ++at) {
		while (at < close && *at != ',')
			at = skip_token(name, at);
		add_type_hash(first, LESSER(at, close), decays, hashes);
	}
}

void name_add_type_hashes(const char *name, vec_u32 *arguments, vec_u32 *parameters)
{
	struct name_parts parts = name_split(name);
	if (*parts.end != '(')
		return;
	add_type_hashes(name, parts.end, true, parameters);
	for (const char *at = parts.component; at < parts.end; at = skip_token(name, at))
		if (*at == '<')
			add_type_hashes(name, at, false, arguments);
}

uint32_t name_short_hash(const char *name)
{
	struct name_parts parts = name_split(name);
	// A conversion's type is spelled differently in DWARF and in symbols, so it is left out. So
	// are a closure's braces and number: "{{closure}}" and "{closure#0}". And so is the
	// `@module`.
	const char *start = parts.component + strspn(parts.component, "{");
	const char *end = skip_operator(name, start);
	if (!end)
		end = start + strcspn(start, "<([#}:@");
	return (uint32_t)hash_bytes(start, (size_t)(end - start));
}
