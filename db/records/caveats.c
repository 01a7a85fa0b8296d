#include "db/records/caveats.h"

#include <string.h>

const char *caveat_code(enum caveat_kind kind)
{
	static const char *const codes[] = {
#define CAVEAT(kind, code) [kind] = code,
#include "db/records/caveats.def"
#undef CAVEAT
	};
	return codes[kind];
}

bool caveat_is(const struct caveat *caveat, enum caveat_kind kind)
{
	return !strcmp(caveat->code, caveat_code(kind));
}

bool caveat_spoils_stacks(const struct caveat *caveat)
{
	return caveat_is(caveat, CAVEAT_STACKS_BROKEN) || caveat_is(caveat, CAVEAT_LBR_STACKS) ||
	       caveat_is(caveat, CAVEAT_HARDWARE_TRACE);
}
