// Everything that `ingest` reads. The program's name says which parser it keeps to, and
// $SLEDMAP_DB is a store whose only program is the one that the seeds came from.
#include "db/base/hash.h"
#include "db/io/path.h"
#include "db/system/workers.h"
#include "indexer/run/ingest.h"
#include "tests/fuzz/target.h"

enum { ANY_TYPE = -1, XRAY_TYPE_OFFSET = 2, FEW_EVENTS = 50 };

extern const struct run_format xray_log_format, xray_profile_format, xray_yaml_format,
        perf_data_format, perf_script_format, recording_format;

static const struct parser {
	const char *name;
	const struct run_format *format;
	int xray_type;
	bool names_its_binaries;
} parsers[] = {
	{ "basic", &xray_log_format, 0 },
	{ "fdr", &xray_log_format, 1 },
	{ "profiling", &xray_profile_format, ANY_TYPE },
	{ "yaml", &xray_yaml_format, ANY_TYPE },
	{ "perf-text", &perf_script_format, ANY_TYPE, true },
	{ "perf-data", &perf_data_format, ANY_TYPE, true },
	{ "recording", &recording_format, ANY_TYPE, true },
};

static const struct parser *parser;
static struct store *store;
static struct sha256 program;

int LLVMFuzzerInitialize(int *count, char ***words)
{
	(void)count;
	for (size_t i = 0; i < COUNT_OF(parsers); i++)
		if (!strcmp(path_name(**words), parsers[i].name))
			parser = &parsers[i];
	const char *directory = getenv("SLEDMAP_DB");
	if (!parser || !directory)
		error_exit(error_new(ERR_USAGE, "run this through tests/fuzz/run.sh"));
	SCOPED(binary_list_free) binary_list binaries = { 0 };
	struct error *err = store_open(directory, STORE_UPDATE, &store);
	if (err || (err = store_list_binaries(store, &binaries)))
		error_exit(err);
	VEC_EACH (binary, &binaries)
		if (binary->sleds)
			program = binary->sha256;
	workers_set_limit(1);
	return 0;
}

// A recording ends with a hash of the rest, which would stop every mutation at the door.
static void mend_checksum(uint8_t *bytes, size_t size)
{
	uint64_t checksum;
	if (parser->format != &recording_format || size < sizeof checksum)
		return;
	checksum = hash_bytes(bytes, size - sizeof checksum);
	memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= XRAY_TYPE_OFFSET || !parser->format->recognises(data, size) ||
	    (parser->xray_type != ANY_TYPE && data[XRAY_TYPE_OFFSET] != parser->xray_type))
		return 0;
	// The last byte picks the options: any other choice would take a byte away from the format.
	uint8_t choice = data[size - 1];
	bool bound = !parser->names_its_binaries && choice & 1;
	struct ingest_options options = { .binary = bound ? &program : NULL,
		                          .unbound = !parser->names_its_binaries && !bound,
		                          .force = choice & 2,
		                          .max_events =
		                                  choice & 4 ? FEW_EVENTS : DEFAULT_MAX_EVENTS };
	SCOPED(free_pointer) uint8_t *bytes = memcpy(xmalloc(size), data, size);
	mend_checksum(bytes, size);
	SCOPED(ingest_free) struct ingest ingest = { store, &options, "input" };
	bool recognised;
	struct error *err = input_open_memory(bytes, size, &ingest.input);
	if (!err && !(err = ingest_read(&ingest, &recognised))) {
		struct packed_item item = { 0 };
		run_tables_finish(&ingest.tables, &item);
		require_sound(&run_schema, &item);
	}
	error_free(err);
	return 0;
}
