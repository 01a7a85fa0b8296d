#include "db/records/entries.h"

#include "db/io/path.h"

void binary_entry_free(struct binary_entry *entry)
{
	vec_free(&entry->paths);
	vec_free(&entry->tagged_paths);
	vec_free(&entry->tags);
	arena_free(&entry->arena);
	*entry = (struct binary_entry){ 0 };
}

void run_entry_free(struct run_entry *entry)
{
	vec_free(&entry->objects);
	vec_free(&entry->caveats);
	vec_free(&entry->measures);
	vec_free(&entry->tags);
	arena_free(&entry->arena);
	*entry = (struct run_entry){ 0 };
}

const char *binary_path(const struct binary_entry *entry)
{
	return entry->paths.count ? entry->paths.items[0] : "";
}

const char *binary_name(const struct binary_entry *entry)
{
	return path_name(binary_path(entry));
}

bool binaries_are_twins(const struct binary_entry *one, const struct binary_entry *other)
{
	if (!memcmp(&one->sha256, &other->sha256, sizeof one->sha256))
		return true;
	return one->build_id.size && one->code_digest == other->code_digest &&
	       one->build_id.size == other->build_id.size &&
	       !memcmp(one->build_id.bytes, other->build_id.bytes, one->build_id.size);
}

int binary_compare_indexes(const struct binary_entry *one, const struct binary_entry *other)
{
	return COMPARE(other->flags & BINARY_SYMBOLS_ONLY, one->flags & BINARY_SYMBOLS_ONLY) ?: COMPARE(one->debug_level, other->debug_level) ?: COMPARE(one->analysis, other->analysis);
}

const char *debug_level_name(enum debug_level level)
{
	static const char *const names[] = { "none", "symbols", "partial", "line-tables", "full" };
	return names[level];
}

const char *sled_kind_name(enum sled_kind kind)
{
	static const char *const names[] = { "entry",      "exit",         "tail-exit",
		                             "entry-args", "custom-event", "typed-event" };
	return kind < COUNT_OF(names) ? names[kind] : "unknown";
}

const char *run_kind_name(enum run_kind kind)
{
	static const char *const names[] = {
		"xray-basic",  "xray-fdr",  "xray-profiling", "xray-yaml",
		"perf-script", "perf-data", "probe",          "sleds",
	};
	return names[kind];
}

bool run_is_traced(const struct run_entry *run)
{
	return run->kind <= RUN_YAML;
}

bool run_is_sampled(const struct run_entry *run)
{
	return run->kind == RUN_PERF_SCRIPT || run->kind == RUN_PERF_DATA;
}

bool run_has_caveat(const struct run_entry *run, enum caveat_kind kind)
{
	VEC_EACH (caveat, &run->caveats)
		if (caveat_is(caveat, kind))
			return true;
	return false;
}

const struct run_object *run_object_of(const struct run_entry *run, const struct sha256 *binary)
{
	VEC_EACH (object, &run->objects)
		if (object->bound && !memcmp(&object->sha256, binary, sizeof *binary))
			return object;
	return NULL;
}

bool run_is_complete(const struct run_entry *run)
{
	bool watched_any = false;
	VEC_EACH (object, &run->objects) {
		// `record` lists only what it was to watch.
		bool missed = object->watch == WATCH_NOTHING &&
		              (run->kind == RUN_PROBE || run->kind == RUN_SLEDS);
		if (missed)
			return false;
		if (!object->bound || object->watch == WATCH_NOTHING)
			continue;
		if (!object->complete)
			return false;
		watched_any = true;
	}
	return watched_any;
}

void run_copy_caveat(struct run_entry *run, const struct caveat *caveat)
{
	struct caveat copy = *caveat;
	copy.code = arena_string(&run->arena, caveat->code);
	copy.text = arena_string(&run->arena, caveat->text);
	VEC_PUSH(&run->caveats, copy);
}

void run_add_caveat(struct run_entry *run, enum caveat_kind kind, bool hides_calls, uint64_t count,
                    const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	run_copy_caveat(run, &(struct caveat){ caveat_code(kind), text, count, hides_calls });
}
