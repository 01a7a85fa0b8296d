#include "query/cli/percent.h"

struct error *option_percent(const struct arguments *arguments, const char *name, unsigned highest,
                             double *percent)
{
	const char *value = option_value(arguments, name);
	if (!value)
		return NULL;
	char *end;
	double parsed = strtod(value, &end);
	// strtod() alone would take signs, hexadecimal and "nan".
	bool plain = end != value && end == value + strspn(value, "0123456789.");
	if (!plain || end[*end == '%'] || parsed > highest)
		return error_new(ERR_USAGE,
		                 "--%s %s: expected a percentage from 0 to %u, such as 12.5", name,
		                 value, highest);
	*percent = parsed;
	return NULL;
}
