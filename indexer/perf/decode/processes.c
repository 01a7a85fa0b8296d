#include "indexer/perf/decode/processes.h"

enum { CACHE_BITS = 15, FLAG_BITS = 2 };

_Static_assert((SAMPLE_RETURN | SAMPLE_UNWOUND) >> FLAG_BITS == 0, "the cache key holds the flags");

void processes_free(struct processes *processes)
{
	VEC_EACH (space, &processes->spaces)
		vec_free(&space->regions);
	vec_free(&processes->spaces);
	vec_free(&processes->threads);
	map_free(&processes->space_rows);
	map_free(&processes->thread_rows);
	free(processes->known_frames);
	arena_free(&processes->arena);
}

static struct address_space *space_of(struct processes *processes, uint32_t pid)
{
	uint32_t row = map_intern(&processes->space_rows, pid, (uint32_t)processes->spaces.count);
	if (row == processes->spaces.count)
		VEC_PUSH(&processes->spaces,
		         (struct address_space){ .version = ++processes->last_version });
	return &processes->spaces.items[row];
}

const struct address_space *processes_space(struct processes *processes, uint32_t pid)
{
	return space_of(processes, pid);
}

static struct live_thread *thread_of(struct processes *processes, uint32_t tid)
{
	uint32_t row = map_intern(&processes->thread_rows, tid, (uint32_t)processes->threads.count);
	if (row == processes->threads.count)
		VEC_PUSH(&processes->threads,
		         (struct live_thread){ tid ? "" : "swapper", .row = NONE });
	return &processes->threads.items[row];
}

// The first region that ends after `address`, or the count.
static size_t region_after(const struct address_space *space, uint64_t address)
{
	const struct region *regions = space->regions.items;
	size_t begun = rows_up_to(regions, space->regions.count, sizeof *regions, address);
	return begun - (begun && regions[begun - 1].end > address);
}

void processes_map(struct processes *processes, uint32_t pid, struct region region)
{
	if (region.end <= region.start)
		return;
	struct address_space *space = space_of(processes, pid);
	size_t first = region_after(space, region.start), end = first;
	while (end < space->regions.count && space->regions.items[end].start < region.end)
		end++;
	if (first == end && region.object == NONE)
		return;

	// What is left of the first region that it covers, itself, and what is left of the last.
	struct region pieces[3];
	size_t count = 0;
	if (first < end && space->regions.items[first].start < region.start) {
		pieces[count] = space->regions.items[first];
		pieces[count++].end = region.start;
	}
	if (region.object != NONE)
		pieces[count++] = region;
	if (first < end && space->regions.items[end - 1].end > region.end) {
		struct region last = space->regions.items[end - 1];
		pieces[count++] = (struct region){ region.end, last.end,
			                           last.file_offset + (region.end - last.start),
			                           last.object };
	}
	VEC_RESERVE(&space->regions, COUNT_OF(pieces));
	struct region *regions = space->regions.items;
	memmove(regions + first + count, regions + end,
	        (space->regions.count - end) * sizeof *regions);
	memcpy(regions + first, pieces, count * sizeof *regions);
	space->regions.count += count - (end - first);
	space->version = ++processes->last_version;
}

void processes_fork(struct processes *processes, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                    uint32_t parent_tid)
{
	const char *name = thread_of(processes, parent_tid)->name;
	*thread_of(processes, tid) = (struct live_thread){ name, pid, NONE };
	if (pid == parent_pid)
		return;
	struct address_space parent = *space_of(processes, parent_pid);
	struct address_space *child = space_of(processes, pid);
	child->regions.count = 0;
	VEC_APPEND(&child->regions, parent.regions.items, parent.regions.count);
	child->version = parent.version;
}

void processes_rename(struct processes *processes, uint32_t pid, uint32_t tid, const char *name,
                      bool is_exec)
{
	*thread_of(processes, tid) =
	        (struct live_thread){ arena_string(&processes->arena, name), pid, NONE };
	if (!is_exec)
		return;
	struct address_space *space = space_of(processes, pid);
	vec_free(&space->regions);
	space->version = ++processes->last_version;
}

uint32_t processes_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
	struct live_thread *thread = thread_of(processes, tid);
	if (thread->row == NONE || thread->pid != pid) {
		thread->pid = pid;
		thread->row = sample_stream_thread(processes->stream, pid, tid, thread->name,
		                                   strlen(thread->name));
	}
	return thread->row;
}

static uint32_t find_frame(struct sample_stream *stream, const struct address_space *space,
                           uint64_t address, uint32_t flags)
{
	struct sample_frame frame = { .object = NONE, .symbol_offset = NONE };
	uint64_t inside = address - !!(flags & SAMPLE_RETURN);
	size_t at = region_after(space, inside);
	if (at < space->regions.count && space->regions.items[at].start <= inside) {
		const struct region *region = &space->regions.items[at];
		frame.object = region->object;
		frame.address = address - region->start + region->file_offset;
		frame.flags = flags;
		// Code made at run time has too many addresses, and they mean nothing afterwards.
		if (!strcmp(stream->objects.items[frame.object].path, "//anon"))
			frame = (struct sample_frame){ 0, frame.object, 0, NONE, SAMPLE_UNNAMED };
	}
	return sample_stream_frame(stream, frame);
}

void processes_add_frames(struct processes *processes, const struct address_space *space,
                          const uint8_t *addresses, size_t count, uint32_t first_flags,
                          vec_u32 *frames)
{
	if (UNLIKELY(!processes->known_frames))
		processes->known_frames =
		        xcalloc((size_t)1 << CACHE_BITS, sizeof *processes->known_frames);
	VEC_RESERVE(frames, count);
	uint32_t *out = frames->items + frames->count, version = space->version << FLAG_BITS;
	struct known_frame *cache = processes->known_frames;
	frames->count += count;
	for (uint32_t flags = first_flags; count--; flags = SAMPLE_RETURN) {
		uint64_t address;
		memcpy(&address, addresses, sizeof address);
		addresses += sizeof address;
		uint32_t key = version | flags;
		struct known_frame *known =
		        &cache[(address + key) * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
		if (UNLIKELY(known->address != address || known->version_and_flags != key))
			*known = (struct known_frame){
				address, key, find_frame(processes->stream, space, address, flags)
			};
		*out++ = known->frame;
	}
}
