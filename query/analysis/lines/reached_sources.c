#include "query/analysis/lines/reached_sources.h"

uint32_t owner_of_file(const struct source_file *file)
{
	return (file->flags & FILE_TOOLCHAIN ? FUNCTION_TOOLCHAIN : 0U) |
	       (file->flags & FILE_DEPENDENCY ? FUNCTION_DEPENDENCY : 0U) |
	       (file->flags & FILE_TEST ? FUNCTION_TEST : 0U);
}

// Any attribute makes a module of Rust's conditional, and a feature that is off is still untested.
static enum inclusion inclusion_by(const struct source_facts *includer,
                                   const struct include *include, const struct filter *filter)
{
	if ((include->flags & INCLUDE_FOR_TESTS) && filter_hides(filter, FUNCTION_TEST))
		return INCLUSION_NONE;
	unsigned unsure =
	        includer->language == LANGUAGE_RUST ? INCLUDE_ELSEWHERE : INCLUDE_CONDITIONAL;
	return include->flags & unsure ? INCLUSION_OPTIONAL : INCLUSION_SURE;
}

uint8_t *sources_find_inclusion(const struct index *index, const struct filter *filter)
{
	uint32_t count = index_source_count(index), files = LESSER(index_file_count(index), count);
	uint8_t *inclusions = xcalloc(count, sizeof *inclusions);
	SCOPED(vec_free) vec_u32 pending = { 0 };
	for (uint32_t row = 1; row < files; row++) {
		uint32_t hidden = filter_hides(filter, owner_of_file(index_file(index, row)));
		inclusions[row] = hidden ? INCLUSION_NONE : INCLUSION_SURE;
		if (!hidden || hidden == FUNCTION_TEST) // a test names the crate that it tests
			VEC_PUSH(&pending, row);
	}
	while (pending.count) {
		uint32_t row = pending.items[--pending.count];
		const struct source_facts *includer = index_source(index, row);
		const struct include *includes = index_include_span(index, includer->includes);
		for (uint32_t i = 0; i < includer->includes.count; i++) {
			uint32_t source = includes[i].source;
			enum inclusion own = inclusion_by(includer, &includes[i], filter);
			if (!(includes[i].flags & INCLUDE_CRATE))
				own = LESSER(own, (enum inclusion)inclusions[row]);
			if (source < files || source >= count || own <= inclusions[source] ||
			    (index_source(index, source)->flags & SOURCE_TOOLCHAIN))
				continue;
			inclusions[source] = (uint8_t)own;
			VEC_PUSH(&pending, source);
		}
	}
	return inclusions;
}
