#include "indexer/batch/source_amend.h"

#include "db/base/note.h"
#include "indexer/binary/source/source_reader.h"

static bool lacks_source(const struct index *index)
{
	for (uint32_t row = 1; row < index_source_count(index); row++)
		if (index_source(index, row)->status <= SOURCE_EDITED)
			return true;
	for (uint32_t row = 0; row < index_include_count(index); row++)
		if (include_is_missing(index_include(index, row)))
			return true;
	return false;
}

struct error *source_amend(struct store *store, const struct sha256 *sha256)
{
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	SCOPED(index_close) struct index *index = NULL;
	bool found;
	TRY(store_get_binary(store, sha256, &entry, &found));
	if (!found)
		return NULL;
	if (binary_is_stale(&entry))
		note("%s: a stale index cannot take source; index the binary itself",
		     binary_path(&entry));
	TRY(index_open(store, sha256, &index));
	if (!lacks_source(index))
		return NULL;

	SCOPED(index_tables_free) struct index_tables tables = { 0 };
	SCOPED(text_free) struct text gaps = { 0 };
	index_tables_load(index, &tables);
	index_close(&index);
	size_t added = sources_read(NULL, &(vec_string){ 0 }, &tables);
	sources_describe_gaps(&tables, &gaps);
	if (added) {
		TRY(store_amend_index(store, &entry, &tables));
		remark("%s: added %zu source file%s", binary_path(&entry), added, plural(added));
	}
	if (gaps.length)
		note("%s: %s", binary_path(&entry), gaps.data);
	return NULL;
}
