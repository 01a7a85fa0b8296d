#include "query/analysis/identity.h"

#include "db/base/symbol_name.h"
#include "db/index_search.h"

static uint64_t hash_file(const struct index *index, const struct function *function)
{
	return hash_string(index_string(index, index_file(index, function->file)->relative));
}

uint64_t function_identity(const struct index *index, uint32_t function, struct text *scratch)
{
	text_truncate(scratch, 0);
	index_add_function_name(index, function, scratch);
	return hash_combine(hash_string(text_string(scratch)),
	                    hash_file(index, index_function(index, function)));
}

uint64_t function_definition(const struct index *index, uint32_t function, struct text *scratch)
{
	const struct function *row = index_function(index, function);
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text bare = { 0 };
	index_add_function_name(index, function, &name);
	name_add_bare(&bare, text_string(&name));
	text_truncate(scratch, 0);
	name_add_without_arguments(scratch, text_string(&bare));
	// With a place in the source the short name is enough, and the scope may spell types: the
	// lambda in f(int) and in f(long) is one definition.
	uint64_t hash =
	        row->line ? name_short_hash(text_string(&name)) : hash_string(text_string(scratch));
	return hash_combine(hash_combine(hash, hash_file(index, row)), row->line);
}

uint64_t function_family(const struct index *index, uint32_t function, struct text *scratch)
{
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text bare = { 0 };
	index_add_function_name(index, function, &name);
	name_add_bare(&bare, text_string(&name));
	text_truncate(scratch, 0);
	name_add_without_arguments(scratch, text_string(&bare));
	return hash_combine(hash_string(text_string(scratch)),
	                    hash_file(index, index_function(index, function)));
}
