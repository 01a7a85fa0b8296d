#include "query/analysis/vanished/evidence/vanishing.h"

bool source_is_missing(const struct index *index, uint32_t file)
{
	if (!file)
		return false;
	if (file >= index_source_count(index))
		return !(index_file(index, file)->flags & FILE_TOOLCHAIN);
	const struct source_facts *source = index_source(index, file);
	return source->status <= SOURCE_EDITED ||
	       (source->status != SOURCE_LIBRARY && !source->language);
}

void vanishing_describe(enum vanishing_ground ground, const char *place, struct text *out)
{
	static const char *const sentences[][2] = {
		[GROUND_CALL] = { "The call at ",
		                  " may have run, and left no instruction to show it." },
		[GROUND_SILENT_COPY] = { "What is left of the call at ",
		                         " stayed silent, but another path through it may have been folded away." },
		[GROUND_POINTER] = { "It is passed on at ",
		                     ", and a call through that pointer may have been folded away." },
		[GROUND_IMPLICIT] = { "It is called without being named, its type is used at ",
		                      ", and such a call may have been folded away." },
		[GROUND_UNNAMED] = { "The source does not show what calls the definition at ",
		                     ", and such a call may have been folded away." },
		[GROUND_CONSTANT] = { "The compiler may have evaluated it for a constant, through the call at ",
		                      "." },
		[GROUND_OTHER_INSTANCE] = { "Another instance of the template at ",
		                            " may have been folded whole, and has no record." },
		[GROUND_NO_SOURCE] = { "A call of it could have been folded away, and the source of ",
		                       " that would tell is missing, edited or incomplete." },
		[GROUND_OTHER_BINARY] = { "Another selected binary may have folded a call of the definition at ",
		                          ", and has no record of it." },
		[GROUND_MERGED] = { "The calls that reached its code from ",
		                    " name another function." },
		[GROUND_TWIN] = { "A function that looks like the one at ",
		                  " ran, and the compiler may have kept it for both." },
	};
	text_format(out, "%s%s%s", sentences[ground][0], place ? place : "an unknown place",
	            sentences[ground][1]);
}

const char *vanishing_ground_name(enum vanishing_ground ground)
{
	static const char *const names[] = {
		[GROUND_CALL] = "call",           [GROUND_SILENT_COPY] = "silent-copy",
		[GROUND_POINTER] = "pointer",     [GROUND_IMPLICIT] = "implicit",
		[GROUND_UNNAMED] = "unnamed",     [GROUND_OTHER_INSTANCE] = "other-instance",
		[GROUND_NO_SOURCE] = "no-source", [GROUND_OTHER_BINARY] = "other-binary",
		[GROUND_MERGED] = "merged",       [GROUND_TWIN] = "twin",
		[GROUND_CONSTANT] = "constant",
	};
	return names[ground];
}
