// The sled map, symbols, DWARF and code of an ELF file, and our use of libelf and libdw.
#include "db/system/workers.h"
#include "indexer/binary/functions/binary_reader.h"
#include "tests/fuzz/target.h"

static struct error *read_binary(uint8_t *bytes, size_t size)
{
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	SCOPED(index_tables_free) struct index_tables tables = { 0 };
	struct packed_item item = { 0 };
	TRY(elf_file_open_memory("input", bytes, size, false, &file));
	TRY(binary_read(&(struct binary_sources){ .code = &file }, &entry, &tables));
	index_tables_finish(&tables, &item);
	require_sound(&index_schema, &item);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	workers_set_limit(1);
	SCOPED(free_pointer) uint8_t *bytes = xmalloc(size); // libelf may write to it
	memcpy(bytes, data, size);
	error_free(read_binary(bytes, size));
	return 0;
}
