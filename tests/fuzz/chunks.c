// The store's values, as if their checksums held: entries, manifests and packed chunks.
#include "db/catalog/entry_codec.h"
#include "db/tables/chunk.h"
#include "tests/fuzz/target.h"

#include <zstd.h>

static void require_equal(const void *one, const void *other, size_t size)
{
	if (size && memcmp(one, other, size) != 0)
		abort();
}

static void try_entries(const uint8_t *data, size_t size)
{
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	SCOPED(stored_run_free) struct stored_run run = { 0 };
	SCOPED(vec_free) vec_u8 again = { 0 };
	if (binary_decode(data, size, &binary)) {
		binary_encode(&binary, &again);
		require_equal(again.items, data, size);
	}
	if (run_decode(data, size, &run))
		run_encode(&run, &again);
}

static void try_manifest(const struct item_schema *schema, const uint8_t *data, size_t size)
{
	SCOPED(packed_item_free) struct packed_item item = { 0 };
	SCOPED(vec_free) vec_u8 again = { 0 };
	if (!manifest_decode(schema, data, size, &item))
		return;
	manifest_encode(&item, &again);
	require_equal(again.items, data, size);
}

static void try_as_packed(const struct table_layout *layout, const uint8_t *data, size_t size)
{
	// The count that the frame would be right for, so that the planes are reached.
	uint64_t omitted = 0;
	size_t frame = layout->record_size > 1 ? LESSER(size, sizeof omitted) : 0, planes = 0;
	memcpy(&omitted, data, frame);
	for (size_t plane = 0; plane < layout->record_size; plane++)
		planes += plane >= 64 || !(omitted >> plane & 1);
	size_t count =
	        LESSER(ZSTD_getFrameContentSize(data + frame, size - frame), 2ULL * CHUNK_BYTES) /
	        GREATER(planes, 1);
	SCOPED(free_pointer) void *rows = xmalloc_array(count, layout->record_size);
	(void)!chunk_unpack(layout, data, size, rows, count);
}

static void try_as_rows(const struct table_layout *layout, const uint8_t *data, size_t size)
{
	size_t count = LESSER(size, (size_t)CHUNK_BYTES) / layout->record_size;
	SCOPED(free_pointer) void *rows = xmalloc_array(count, layout->record_size);
	SCOPED(vec_free) vec_u8 packed = { 0 };
	chunk_pack(layout, data, count, &packed);
	if (!chunk_unpack(layout, packed.items, packed.count, rows, count))
		abort();
	require_equal(rows, data, count * layout->record_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct item_schema *schema = size % 2 ? &index_schema : &run_schema;
	const struct table_layout *layout = &schema->layouts[size / 2 % schema->table_count];
	try_entries(data, size);
	try_manifest(&index_schema, data, size);
	try_manifest(&run_schema, data, size);
	try_as_packed(layout, data, size);
	try_as_rows(layout, data, size);
	return 0;
}
