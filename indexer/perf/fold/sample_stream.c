#include "indexer/perf/fold/sample_stream.h"

#include "db/base/limits.h"
#include "db/base/text.h"
#include "indexer/perf/fold/sample_binding.h"

// Stands for the parent of a root in the keys of `node_rows`. No node's row reaches it.
#define ROOT_BIT (1U << 31)

enum { KNOWN_STACKS = 1 << 15, MOST_WAITING = 32 };

void sample_stream_free(struct sample_stream *stream)
{
	sample_binding_free(stream->binding);
	VEC_EACH (object, &stream->objects)
		vec_free(&object->mappings);
	vec_free(&stream->objects);
	vec_free(&stream->frames);
	vec_free(&stream->waiting);
	vec_free(&stream->waiting_frames);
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

static struct known_stack *known_stack_of(const struct sample_stream *stream, uint64_t hash)
{
	return &stream->known_stacks[hash % KNOWN_STACKS];
}

// Moves `node` from the root to the caller of the leaf.
static void find_callers(struct sample_stream *stream, struct waiting_sample *waiting)
{
	struct sample *sample = &waiting->sample;
	if (sample->depth == 1)
		return;
	if (UNLIKELY(stream->ingest->tables.nodes.count >= LIMIT_CALL_PATHS)) {
		stream->samples_past_limit++;
		sample->cut = true;
		waiting->node = root_of(stream, sample);
		return;
	}
	struct known_stack *known = known_stack_of(stream, waiting->callers_hash);
	if (known->hash != waiting->callers_hash) {
		uint32_t node = waiting->node;
		for (size_t at = sample->depth - 1; at; at--)
			node = find_child(stream, sample, node, sample->frames[at]);
		*known = (struct known_stack){ waiting->callers_hash, node };
	}
	waiting->node = known->node;
}

static void count_sample(struct ingest *ingest, uint32_t row, uint64_t weight)
{
	struct node *node = &ingest->tables.nodes.items[row];
	struct measure *measure = &ingest->entry.measures.items[node->measure];
	node->count++;
	node->self += weight;
	measure->samples++;
	measure->weight += weight;
}

// Each step of a sample misses the cache. So it is taken for many samples in turn, and asks for
// the memory of the next step, and the misses overlap.
void sample_stream_flush(struct sample_stream *stream)
{
	struct ingest *ingest = stream->ingest;
	const uint32_t *frames = stream->waiting_frames.items;
	VEC_EACH (waiting, &stream->waiting) {
		waiting->sample.frames = frames;
		frames += waiting->sample.depth;
		find_callers(stream, waiting);
		map_prefetch(&stream->node_rows, map_key(waiting->node, waiting->sample.frames[0]));
	}
	VEC_EACH (waiting, &stream->waiting) {
		waiting->node = find_child(stream, &waiting->sample, waiting->node,
		                           waiting->sample.frames[0]);
		__builtin_prefetch(&ingest->tables.nodes.items[waiting->node].count);
	}
	VEC_EACH (waiting, &stream->waiting) {
		const struct sample *sample = &waiting->sample;
		count_sample(ingest, waiting->node, sample->weight);
		if (sample->fingerprint && !stream->samples_past_limit)
			*known_stack_of(stream, sample->fingerprint) =
			        (struct known_stack){ sample->fingerprint, waiting->node,
				                      sample->cut };
	}
	stream->waiting.count = stream->waiting_frames.count = 0;
}

void sample_stream_add(struct sample_stream *stream, const struct sample *sample)
{
	if (UNLIKELY(!stream->known_stacks))
		stream->known_stacks = xcalloc(KNOWN_STACKS, sizeof *stream->known_stacks);
	stream->cut_stacks += sample->cut;
	struct waiting_sample waiting = { *sample, .node = root_of(stream, sample) };
	if (LIKELY(sample->depth)) {
		VEC_APPEND(&stream->waiting_frames, sample->frames, sample->depth);
		waiting.callers_hash =
		        hash_combine(hash_bytes(sample->frames + 1,
		                                (sample->depth - 1) * sizeof *sample->frames),
		                     waiting.node);
		__builtin_prefetch(known_stack_of(stream, waiting.callers_hash));
	} else {
		struct sample_frame unknown = { .object = NONE, .symbol_offset = NONE };
		VEC_PUSH(&stream->waiting_frames, sample_stream_frame(stream, unknown));
		waiting.sample.depth = 1;
	}
	VEC_PUSH(&stream->waiting, waiting);
	if (stream->waiting.count == MOST_WAITING)
		sample_stream_flush(stream);
}

bool sample_stream_repeat(struct sample_stream *stream, uint64_t fingerprint, uint64_t weight)
{
	if (!fingerprint || !stream->known_stacks)
		return false;
	const struct known_stack *known = known_stack_of(stream, fingerprint);
	if (known->hash != fingerprint)
		return false;
	stream->cut_stacks += known->cut;
	count_sample(stream->ingest, known->node, weight);
	return true;
}

void sample_stream_expect(const struct sample_stream *stream, uint64_t fingerprint)
{
	if (stream->known_stacks)
		__builtin_prefetch(known_stack_of(stream, fingerprint));
}

struct error *sample_stream_bind(struct sample_stream *stream)
{
	if (stream->binding)
		return NULL;
	sample_stream_flush(stream);
	map_free(&stream->node_rows); // makes room for the indexer
	map_free(&stream->frame_rows);
	stream->binding = xcalloc(1, sizeof *stream->binding);
	return sample_binding_make(stream, stream->binding);
}
