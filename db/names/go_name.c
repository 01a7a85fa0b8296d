#include "db/names/go_name.h"

bool name_is_go(const char *name)
{
	const char *stop = name + strcspn(name, ".:( <{");
	return (*stop == '.' && stop > name) ||
	       (stop == name && starts_with(name, "(*") && strstr(name, ")."));
}

// The next byte that is not among type arguments.
static const char *step(const char *at)
{
	size_t depth = 0;
	do {
		depth += *at == '[';
		depth -= *at == ']' && depth;
		at++;
	} while (depth && *at);
	return at;
}

static const char *after_last(const char *name, char separator)
{
	const char *after = name;
	for (const char *at = name; *at; at = step(at))
		if (*at == separator)
			after = at + 1;
	return after;
}

const char *go_name_leaf(const char *name)
{
	return after_last(name, '.');
}

size_t go_name_package_length(const char *name)
{
	const char *last = after_last(name, '/');
	return (size_t)(last - name) + strcspn(last, ".");
}

static void add_without(struct text *out, const char *name, const char *left_out)
{
	text_reserve(out, 0);
	for (const char *at = name; *at; at = step(at))
		if (!strchr(left_out, *at))
			text_add_char(out, *at);
}

void go_name_add_brief(struct text *out, const char *name)
{
	add_without(out, after_last(name, '/'), "[");
}

void go_name_add_plain(struct text *out, const char *name)
{
	add_without(out, name, "[(*)");
}
