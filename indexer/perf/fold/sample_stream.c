#include "indexer/perf/fold/sample_stream.h"

#include "db/base/limits.h"
#include "db/base/text.h"

// Stands for the parent of a root in the keys of `node_rows`. No node's row reaches it.
#define ROOT_BIT (1U << 31)

enum { KNOWN_STACKS = 1 << 15 };

void sample_stream_free(struct sample_stream *stream)
{
	VEC_EACH (object, &stream->objects)
		vec_free(&object->mappings);
	vec_free(&stream->objects);
	vec_free(&stream->frames);
	free(stream->known_stacks);
	string_pool_free(&stream->names);
	map_free(&stream->object_rows);
	map_free(&stream->frame_rows);
	map_free(&stream->thread_rows);
	map_free(&stream->root_rows);
	map_free(&stream->node_rows);
	arena_free(&stream->arena);
}

static bool is_kernel_path(const char *path)
{
	return starts_with(path, "[kernel") || starts_with(path, "[guest") ||
	       strstr(path, "/vmlinux") || ends_with(path, ".ko") || strstr(path, ".ko.");
}

static uint64_t hash_file(const struct mapped_file *file)
{
	uint64_t hash = hash_bytes(file->build_id.bytes, file->build_id.size);
	return hash_combine(hash_combine(hash_combine(hash, file->device), file->inode),
	                    file->generation);
}

uint32_t sample_stream_object(struct sample_stream *stream, const char *path, size_t length,
                              const struct mapped_file *file)
{
	static const char mark[] = " (deleted)";
	uint64_t key = hash_combine(hash_bytes(path, length), file ? hash_file(file) : 0);
	uint32_t row = map_intern(&stream->object_rows, key, (uint32_t)stream->objects.count);
	if (row < stream->objects.count)
		return row;
	char *kept = arena_substring(&stream->arena, path, length);
	struct sample_object object = { .path = kept, .deleted = ends_with(kept, mark) };
	if (object.deleted)
		kept[strlen(kept) - strlen(mark)] = 0;
	object.is_kernel = is_kernel_path(kept);
	if (file)
		object.file = *file;
	VEC_PUSH(&stream->objects, object);
	return row;
}

uint32_t sample_stream_frame(struct sample_stream *stream, struct sample_frame frame)
{
	uint32_t row = map_intern(&stream->frame_rows, hash_bytes(&frame, sizeof frame),
	                          (uint32_t)stream->frames.count);
	if (row == stream->frames.count)
		VEC_PUSH(&stream->frames, frame);
	return row;
}

uint32_t sample_stream_thread(struct sample_stream *stream, uint32_t pid, uint32_t tid,
                              const char *name, size_t length)
{
	struct run_tables *tables = &stream->ingest->tables;
	uint64_t key = hash_combine(hash_bytes(name, length), map_key(pid, tid));
	uint32_t row = map_intern(&stream->thread_rows, key, (uint32_t)tables->threads.count);
	if (row == tables->threads.count)
		VEC_PUSH(&tables->threads,
		         (struct thread){ pid, tid,
		                          string_pool_add_bytes(&tables->strings, name,
		                                                strnlen(name, length)) });
	return row;
}

uint32_t sample_stream_measure(struct sample_stream *stream, const char *name, size_t length)
{
	struct run_entry *entry = &stream->ingest->entry;
	length = strnlen(name, length);
	for (uint32_t row = 0; row < entry->measures.count; row++) {
		const char *known = entry->measures.items[row].name;
		if (!strncmp(known, name, length) && !known[length])
			return row;
	}
	if (entry->measures.count == LIMIT_PERF_EVENTS)
		return NONE;
	VEC_PUSH(&entry->measures,
	         (struct measure){ arena_substring(&entry->arena, name, length) });
	return (uint32_t)entry->measures.count - 1;
}

static uint32_t root_of(struct sample_stream *stream, const struct sample *sample)
{
	uint64_t key = map_key(sample->thread, sample->measure << 1 | sample->cut);
	return ROOT_BIT | map_intern(&stream->root_rows, key, (uint32_t)stream->root_rows.count);
}

// `parent` is a node, or from root_of().
static uint32_t find_child(struct sample_stream *stream, const struct sample *sample,
                           uint32_t parent, uint32_t frame)
{
	struct run_tables *tables = &stream->ingest->tables;
	uint32_t row = map_intern(&stream->node_rows, map_key(parent, frame),
	                          (uint32_t)tables->nodes.count);
	if (row == tables->nodes.count)
		VEC_PUSH(&tables->nodes,
		         (struct node){
		                 .parent = parent & ROOT_BIT ? NONE : parent,
		                 .site = frame,
		                 .thread = sample->thread,
		                 .measure = (uint16_t)sample->measure,
		                 .flags = parent & ROOT_BIT && sample->cut ? NODE_CUT : 0,
		                 .tail_caller = NONE,
		         });
	return row;
}

// The node of the sample's leaf. Walking down the tree would miss the cache at every frame.
static uint32_t find_path(struct sample_stream *stream, const struct sample *sample)
{
	uint32_t node = root_of(stream, sample);
	if (sample->depth > 1) {
		if (!stream->known_stacks)
			stream->known_stacks = xcalloc(KNOWN_STACKS, sizeof *stream->known_stacks);
		uint64_t hash =
		        hash_combine(hash_bytes(sample->frames + 1,
		                                (sample->depth - 1) * sizeof *sample->frames),
		                     node);
		struct known_stack *known = &stream->known_stacks[hash % KNOWN_STACKS];
		if (known->hash != hash) {
			for (size_t at = sample->depth - 1; at; at--)
				node = find_child(stream, sample, node, sample->frames[at]);
			*known = (struct known_stack){ hash, node };
		}
		node = known->node;
	}
	return find_child(stream, sample, node, sample->frames[0]);
}

static void count_sample(struct sample_stream *stream, const struct sample *sample)
{
	uint32_t row = find_path(stream, sample);
	struct ingest *ingest = stream->ingest;
	ingest->tables.nodes.items[row].count++;
	ingest->tables.nodes.items[row].self += sample->weight;
	ingest->entry.measures.items[sample->measure].samples++;
	ingest->entry.measures.items[sample->measure].weight += sample->weight;
}

static void count_as_frame(struct sample_stream *stream, struct sample sample, uint32_t frame,
                           bool cut)
{
	sample.frames = &frame;
	sample.depth = 1;
	sample.cut = cut;
	count_sample(stream, &sample);
}

void sample_stream_add(struct sample_stream *stream, const struct sample *sample)
{
	stream->cut_stacks += sample->cut;
	if (UNLIKELY(!sample->depth)) {
		struct sample_frame unknown = { .object = NONE, .symbol_offset = NONE };
		count_as_frame(stream, *sample, sample_stream_frame(stream, unknown), sample->cut);
	} else if (UNLIKELY(stream->ingest->tables.nodes.count >= LIMIT_CALL_PATHS &&
	                    sample->depth > 1)) {
		stream->samples_past_limit++;
		count_as_frame(stream, *sample, sample->frames[0], true);
	} else {
		count_sample(stream, sample);
	}
}
