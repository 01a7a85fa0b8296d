#include "indexer/run/ingest.h"

#include "db/io/path.h"

#include <elf.h>

enum { HEAD_SIZE = 64 << 10 };

extern const struct run_format xray_log_format, xray_profile_format, xray_yaml_format;
extern const struct run_format perf_data_format, perf_script_format, recording_format;

// Formats with a magic number come first. perf's text has none, and comes last.
static const struct run_format *const formats[] = {
	&xray_profile_format, &perf_data_format, &recording_format,
	&xray_log_format,     &xray_yaml_format, &perf_script_format,
};

static const struct run_format *format_of(const struct input *input)
{
	size_t size = LESSER(input->available, (size_t)HEAD_SIZE);
	for (size_t i = 0; size && i < COUNT_OF(formats); i++)
		if (formats[i]->recognises(input->data, size))
			return formats[i];
	return NULL;
}

static bool begins_with(const struct input *input, const char *magic)
{
	return input->available >= strlen(magic) && !memcmp(input->data, magic, strlen(magic));
}

static struct error *unknown_format(const struct input *input)
{
	if (!input->available)
		return error_hint(
		        error_new(ERR_INPUT, input->cut_short ? "the compressed stream is cut short"
		                                              : "the input is empty"),
		        "check that the program that wrote it ran to its end");
	if (begins_with(input, ELFMAG))
		return error_hint(error_new(ERR_INPUT, "this is an ELF file, not a trace"),
		                  "add binaries with `sledmap index`");
	if (begins_with(input, "\xfd"
	                       "7zXZ") ||
	    begins_with(input, "BZh"))
		return error_hint(error_new(ERR_INPUT, "only gzip and zstd are decompressed"),
		                  "pipe it through its decompressor into `sledmap ingest -`");
	return error_hint(
	        error_new(ERR_INPUT, "not a trace in any known format"),
	        "ingest reads XRay logs (basic, FDR, profiling, YAML), perf.data, the text of\n"
	        "`perf script`, and what `sledmap record --keep` leaves");
}

static void label_run(struct ingest *ingest)
{
	struct run_entry *entry = &ingest->entry;
	if (!entry->source && !strcmp(ingest->path, "-"))
		entry->source = "-";
	if (!entry->source) {
		SCOPED(free_string) char *path = path_absolute(ingest->path);
		entry->source = arena_string(&entry->arena, path);
	}
	VEC_EACH (tag, &ingest->options->tags)
		vec_string_insert(&entry->tags, arena_string(&entry->arena, *tag));
}

static struct error *read_run(struct ingest *ingest, bool *recognised)
{
	*recognised = true;
	if (!ingest->input.source)
		TRY(input_open(ingest->path, &ingest->input));
	TRY(input_fill(&ingest->input, HEAD_SIZE));
	const struct run_format *format = format_of(&ingest->input);
	*recognised = format != NULL;
	if (!format)
		return unknown_format(&ingest->input);
	TRY(format->read(ingest));
	struct run_id hash;
	TRY(input_finish(&ingest->input, hash.bytes));
	if (!ingest->has_id)
		ingest->entry.id = hash;
	label_run(ingest);
	return NULL;
}

struct error *ingest_read(struct ingest *ingest, bool *recognised)
{
	struct error *err = read_run(ingest, recognised);
	input_close(&ingest->input);
	return error_wrap(err, "%s", strcmp(ingest->path, "-") ? ingest->path : "standard input");
}

struct error *ingest_store(struct ingest *ingest, enum put_outcome *outcome)
{
	return store_put_run(ingest->store, &ingest->entry, &ingest->tables, outcome);
}

void ingest_free(struct ingest *ingest)
{
	input_close(&ingest->input);
	run_entry_free(&ingest->entry);
	run_tables_free(&ingest->tables);
}

struct error *ingest_file(struct store *store, const char *path,
                          const struct ingest_options *options, struct run_entry *stored,
                          enum put_outcome *outcome)
{
	SCOPED(ingest_free) struct ingest ingest = { store, options, path };
	bool recognised;
	TRY(ingest_read(&ingest, &recognised));
	TRY(ingest_store(&ingest, outcome));
	*stored = ingest.entry;
	ingest.entry = (struct run_entry){ 0 };
	return NULL;
}
