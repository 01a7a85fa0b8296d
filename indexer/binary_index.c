#include "indexer/binary_index.h"

#include "db/base/path.h"
#include "indexer/binary/binary_reader.h"

#include <time.h>

static struct error *index_path(struct store *store, const char *path,
                                const struct index_options *options, struct sha256 *sha256,
                                enum put_outcome *outcome)
{
	struct file_identity identity;
	TRY(file_stamp_take(path, &identity.stamp));
	bool settled = file_stamp_settle(&identity.stamp), recalled, found;
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	TRY(elf_file_open(path, false, &file));
	TRY(file_recall(store, path, &identity, &recalled));
	if (!recalled)
		TRY(file_hash(path, &identity.sha256));
	*sha256 = identity.sha256;
	*outcome = PUT_KNOWN;

	SCOPED(binary_entry_free) struct binary_entry stored = { 0 };
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	TRY(store_get_binary(store, sha256, &stored, &found));
	if (!found || (stored.flags & BINARY_SYMBOLS_ONLY && !options->symbols_only)) {
		SCOPED(index_tables_free) struct index_tables tables = { 0 };
		struct binary_sources sources = { &file, .symbols_only = options->symbols_only };
		TRY(binary_read(&sources, &entry, &tables));
		TRY(file_stamp_confirm(path, &identity.stamp));
		entry.sha256 = *sha256;
		entry.indexed_at = time(NULL);
		VEC_PUSH(&entry.paths, path);
		TRY(store_put_binary(store, &entry, &tables, outcome));
	}
	struct binary_label label = { *sha256, path, &options->tags };
	struct memo memo = file_memo(&entry.arena, path, &identity);
	return store_annotate(store, &label, 1, &memo, settled);
}

struct error *binary_index(struct store *store, const char *path,
                           const struct index_options *options, struct sha256 *sha256,
                           enum put_outcome *outcome)
{
	SCOPED(free_string) char *real_path = path_absolute(path);
	return error_wrap(index_path(store, real_path, options, sha256, outcome), "%s", path);
}
