// The end of a sample stream: frames become sites, and what could not be trusted becomes caveats.
#include "indexer/perf/fold/sample_stream.h"

#include "db/base/note.h"
#include "db/base/text.h"
#include "db/io/path.h"
#include "db/tables/index_search.h"
#include "indexer/perf/fold/broken_stacks.h"
#include "indexer/perf/fold/sample_returns.h"
#include "indexer/perf/fold/sample_stubs.h"

struct site_maker {
	struct sample_stream *stream;
	const struct sample_binding *binding;
	bool text_is_unwound;
	vec_u32 run_objects; // for each of the stream's objects, once a site lies in it
	vec_u32 sites;       // for each frame; NONE until a node needs it
	struct map site_rows;
	uint64_t refuted, by_name, ambiguous;
	const char *first_ambiguous;
};

static void site_maker_free(struct site_maker *maker)
{
	vec_free(&maker->run_objects);
	vec_free(&maker->sites);
	map_free(&maker->site_rows);
}

static const struct object_binding *binding_of(const struct site_maker *maker,
                                               const struct sample_frame *frame)
{
	return frame->object == NONE ? NULL : &maker->binding->objects.items[frame->object];
}

// Text does not say how its stacks were walked, but unwinding takes 1 from each return address.
static bool text_is_unwound(const struct site_maker *maker)
{
	size_t plain = 0, less_one = 0, labels = 0;
	for (size_t row = 0; row < maker->stream->frames.count; row++) {
		const struct sample_frame *frame = &maker->stream->frames.items[row];
		struct placement placed = maker->binding->placements[row];
		labels += !!(frame->flags & SAMPLE_INLINE_LABEL);
		if (!(frame->flags & SAMPLE_PRINTED) || !(frame->flags & SAMPLE_RETURN) ||
		    placed.placing != PLACED_AT_ADDRESS)
			continue;
		const struct object_binding *object = binding_of(maker, frame);
		plain += return_address_check(object->index, &object->file, placed.address) ==
		         RETURN_CONFIRMED;
		less_one += return_address_check(object->index, &object->file,
		                                 placed.address + 1) == RETURN_CONFIRMED;
	}
	return plain || less_one ? less_one > plain : labels != 0;
}

// In an unwound stack, the frame above a signal handler's is where the thread was interrupted.
static void find_interrupted_frames(struct site_maker *maker)
{
	struct sample_frame *frames = maker->stream->frames.items;
	const struct run_tables *tables = &maker->stream->ingest->tables;
	VEC_EACH (node, &tables->nodes) {
		const struct sample_frame *frame = &frames[node->site];
		struct placement placed = maker->binding->placements[node->site];
		if (node->parent != NONE && placed.placing == PLACED_AT_ADDRESS &&
		    address_is_sigreturn(&binding_of(maker, frame)->file, placed.address + 1))
			frames[tables->nodes.items[node->parent].site].flags &=
			        ~(uint32_t)SAMPLE_RETURN;
	}
}

// Objects that are one binary, or that have one path and no binary, are one object of the run.
static uint32_t run_object_for(struct site_maker *maker, uint32_t row)
{
	if (row == NONE || maker->run_objects.items[row] != NONE)
		return row == NONE ? NONE : maker->run_objects.items[row];
	struct run_entry *entry = &maker->stream->ingest->entry;
	const struct object_binding *binding = &maker->binding->objects.items[row];
	const char *path = maker->stream->objects.items[row].path;
	const struct run_object *same =
	        binding->index ? run_object_of(entry, &binding->sha256) : NULL;
	VEC_EACH (object, &entry->objects)
		if (!binding->index && !object->bound && !strcmp(object->name, path))
			same = object;
	if (!same) {
		struct run_object added = {
			.bound = binding->index != NULL,
			.name = arena_string(&entry->arena, path),
			.number = NONE,
			.system = binding->index ? binding->system
			                         : *path != '/' || path_is_system(path),
		};
		if (added.bound)
			added.sha256 = binding->sha256;
		VEC_PUSH(&entry->objects, added);
		same = &VEC_LAST(&entry->objects);
	}
	return maker->run_objects.items[row] = (uint32_t)(same - entry->objects.items);
}

static uint32_t add_site(struct site_maker *maker, struct site site, const char *name)
{
	struct run_tables *tables = &maker->stream->ingest->tables;
	site.name = string_pool_add(&tables->strings, name);
	site.order = NONE;
	uint64_t key = hash_combine(hash_u64(map_key(site.object, site.name)), site.value);
	uint32_t row = map_intern(&maker->site_rows, hash_combine(key, site.kind),
	                          (uint32_t)tables->sites.count);
	if (row == tables->sites.count)
		VEC_PUSH(&tables->sites, site);
	tables->sites.items[row].flags |= site.flags;
	return row;
}

// A frame that is in no function of the index. Without a name it goes by its address.
static uint32_t add_named_site(struct site_maker *maker, const struct sample_frame *frame)
{
	struct site site = { .kind = SITE_NAME, .object = run_object_for(maker, frame->object) };
	if (frame->name || frame->object == NONE || frame->flags & SAMPLE_UNNAMED)
		return add_site(maker, site, string_pool_get(&maker->stream->names, frame->name));
	SCOPED(text_free) struct text name = { 0 };
	text_add_address(&name, frame->address);
	return add_site(maker, site, text_string(&name));
}

// A name for an address at which the index has none. For a stub the file is asked first, as perf
// misnames some.
static void add_spare_name(struct text *name, const struct site_maker *maker,
                           const struct sample_frame *frame, uint64_t address)
{
	const struct object_binding *object = binding_of(maker, frame);
	const struct index *index = object->index;
	uint32_t body = index_body_at(index, address);
	if (body != NONE &&
	    !(index_function(index, index_body(index, body)->function)->flags & FUNCTION_UNNAMED))
		return;
	elf_add_stub_name(name, &object->file, address);
	const char *spelled = string_pool_get(&maker->stream->names, frame->name);
	if (!name->length && !(object->file.elf && *spelled == '@'))
		text_add(name, spelled);
}

static uint32_t add_addressed_site(struct site_maker *maker, const struct sample_frame *frame,
                                   uint64_t address)
{
	const struct object_binding *object = binding_of(maker, frame);
	enum return_check check = RETURN_CONFIRMED;
	if (frame->flags & SAMPLE_RETURN) {
		address -= !(frame->flags & SAMPLE_PRINTED && maker->text_is_unwound);
		if (object->match != MATCH_FORCED)
			check = return_address_check(object->index, &object->file, address + 1);
	}
	if (check == RETURN_REFUTED) {
		maker->refuted++;
		return add_site(maker, (struct site){ .kind = SITE_NAME, .object = NONE }, NULL);
	}
	struct site site = { .object = run_object_for(maker, frame->object) };
	if (check == RETURN_FROM_SIGNAL) {
		site.kind = SITE_NAME;
		return add_site(maker, site, "__restore_rt");
	}
	if (check == RETURN_CONFIRMED) {
		site.kind = SITE_ADDRESS;
		site.value = address;
		site.flags = SITE_ENTERED;
	} else {
		// It names the frame, and proves nothing.
		site.kind = SITE_NAME;
		site.value = address + 1;
	}
	SCOPED(text_free) struct text name = { 0 };
	add_spare_name(&name, maker, frame, address);
	return add_site(maker, site, text_string(&name));
}

static uint32_t site_of_frame(struct site_maker *maker, uint32_t row)
{
	const struct sample_frame *frame = &maker->stream->frames.items[row];
	struct placement placed = maker->binding->placements[row];
	switch (placed.placing) {
	case PLACED_AT_ADDRESS:
		return add_addressed_site(maker, frame, placed.address);
	case PLACED_BY_NAME:
		maker->by_name += !binding_of(maker, frame)->system;
		// A caller's address could not be checked, so only a leaf is evidence.
		return add_site(
		        maker,
		        (struct site){ .kind = SITE_NAME,
		                       .value = placed.address + 1,
		                       .object = run_object_for(maker, frame->object),
		                       .flags = frame->flags & SAMPLE_RETURN ? 0 : SITE_ENTERED },
		        NULL);
	case PLACED_AMBIGUOUS:
		if (!binding_of(maker, frame)->system && !maker->ambiguous++)
			maker->first_ambiguous =
			        string_pool_get(&maker->stream->names, frame->name);
		return add_named_site(maker, frame);
	default:
		return add_named_site(maker, frame);
	}
}

static uint32_t site_for(struct site_maker *maker, uint32_t frame)
{
	if (maker->sites.items[frame] == NONE)
		maker->sites.items[frame] = site_of_frame(maker, frame);
	return maker->sites.items[frame];
}

// Turns each node's frame into a site. perf's own inline labels go where the index has the address,
// so that the text of a recording gives the figures of its perf.data.
static void rewrite_nodes(struct site_maker *maker)
{
	struct run_tables *tables = &maker->stream->ingest->tables;
	SCOPED(vec_free) vec_u32 moved_to = { 0 };
	SCOPED(vec_free) vec_u32 frames = { 0 }; // for each node that is kept
	VEC_RESERVE(&moved_to, tables->nodes.count);
	VEC_RESERVE(&frames, tables->nodes.count);
	VEC_EACH (each, &tables->nodes) {
		struct node node = *each;
		uint32_t flags = maker->stream->frames.items[node.site].flags;
		if (node.parent != NONE) {
			node.parent = moved_to.items[node.parent];
			uint32_t above = frames.items[node.parent];
			if (flags & SAMPLE_INLINE_LABEL &&
			    maker->binding->placements[above].placing == PLACED_AT_ADDRESS) {
				tables->nodes.items[node.parent].count += node.count;
				tables->nodes.items[node.parent].self += node.self;
				VEC_PUSH(&moved_to, node.parent);
				continue;
			}
			if (maker->text_is_unwound ||
			    maker->stream->frames.items[above].flags & SAMPLE_UNWOUND)
				node.flags |= NODE_UNWOUND;
		}
		VEC_PUSH(&moved_to, (uint32_t)frames.count);
		VEC_PUSH(&frames, node.site);
		node.site = site_for(maker, node.site);
		tables->nodes.items[frames.count - 1] = node;
	}
	tables->nodes.count = frames.count;
}

static void diagnose_stacks(struct site_maker *maker)
{
	struct sample_stream *stream = maker->stream;
	if (maker->text_is_unwound)
		return;
	SCOPED(free_pointer)
	struct walked_object *objects =
	        xcalloc(stream->ingest->entry.objects.count + 1, sizeof *objects);
	for (size_t row = 0; row < stream->objects.count; row++)
		if (maker->run_objects.items[row] != NONE)
			objects[maker->run_objects.items[row]] =
			        (struct walked_object){ &maker->binding->objects.items[row],
				                        stream->objects.items[row].is_kernel };
	broken_stacks_diagnose(stream, objects);
}

static void add_match_caveat(struct site_maker *maker, enum match match, enum caveat_kind kind,
                             const char *meaning)
{
	const char *first = NULL;
	size_t count = 0;
	for (size_t row = 0; row < maker->stream->objects.count; row++) {
		const struct object_binding *object = &maker->binding->objects.items[row];
		const char *path = maker->stream->objects.items[row].path;
		if (object->match != match || !object->frames.count ||
		    (match == MATCH_BY_PATH && object->system))
			continue;
		// The user's own binary is the one worth naming.
		if (!count++ || (path_is_system(first) && !path_is_system(path)))
			first = path;
	}
	if (!count)
		return;
	SCOPED(free_string) char *others = xformat(" (and %zu more)", count - 1);
	run_add_caveat(&maker->stream->ingest->entry, kind, false, count, "%s%s %s", first,
	               count > 1 ? others : "", meaning);
}

static void add_binding_caveats(struct site_maker *maker)
{
	struct run_entry *entry = &maker->stream->ingest->entry;
	add_match_caveat(maker, MATCH_CHANGED, CAVEAT_BINARY_CHANGED,
	                 "is not the build that was recorded, so its frames are joined to no "
	                 "function. Index that build and ingest the profile again.");
	add_match_caveat(
	        maker, MATCH_MISSING, CAVEAT_BINARY_MISSING,
	        "is neither on disk nor known in the store, so its frames are joined to no "
	        "function. Ingest the profile again with --binary.");
	add_match_caveat(maker, MATCH_BY_PATH, CAVEAT_MATCHED_BY_PATH,
	                 "was matched by its path, as the profile has no build id for it. "
	                 "`perf record --buildid-mmap` records one.");
	add_match_caveat(maker, MATCH_FORCED, CAVEAT_FORCED_BINDING,
	                 "was bound to another build by --force, so its figures may be wrong.");
	if (maker->by_name)
		run_add_caveat(
		        entry, CAVEAT_JOINED_BY_NAME, false, maker->by_name,
		        "Some frames have no usable address and were joined by name, which says "
		        "nothing of inlined code. Ingest the perf.data file itself.");
	if (maker->ambiguous)
		run_add_caveat(
		        entry, CAVEAT_AMBIGUOUS_NAMES, false, maker->ambiguous,
		        "Some frames have no usable address and an ambiguous name, such as %s, "
		        "so they are joined to no function. Ingest the perf.data file itself.",
		        maker->first_ambiguous);
	if (maker->refuted && !run_has_caveat(entry, CAVEAT_STACKS_BROKEN))
		run_add_caveat(
		        entry, CAVEAT_FALSE_FRAMES, false, maker->refuted,
		        "Some return addresses follow no call and are shown as [unknown]. Code "
		        "without frame pointers leaves them; --call-graph dwarf does not.");
}

static void add_stream_caveats(const struct sample_stream *stream)
{
	struct run_entry *entry = &stream->ingest->entry;
	if (stream->lost_records)
		run_add_caveat(
		        entry, CAVEAT_RECORDS_LOST, true, stream->lost_records,
		        "perf lost %ju record%s. Lower the frequency (-F) or enlarge the buffer (-m).",
		        (uintmax_t)stream->lost_records, plural(stream->lost_records));
	if (stream->cut_stacks)
		run_add_caveat(
		        entry, CAVEAT_STACKS_CUT, false, stream->cut_stacks,
		        "Outer callers are missing from %ju stack%s, so their totals are too low. "
		        "They are deeper than perf copies (--call-graph dwarf,SIZE; "
		        "kernel.perf_event_max_stack), or pass through a file that is gone.",
		        (uintmax_t)stream->cut_stacks, plural(stream->cut_stacks));
	if (stream->samples_past_limit)
		run_add_caveat(
		        entry, CAVEAT_TOO_MANY_PATHS, false, stream->samples_past_limit,
		        "The call tree reached its limit, and later samples kept only their leaf.");
	if (stream->has_branch_stacks)
		run_add_caveat(
		        entry, CAVEAT_LBR_STACKS, false, 0,
		        "The callers are in LBR records, which sledmap does not read, so only self figures hold. Record with -g or --call-graph dwarf.");
	if (stream->has_hardware_trace)
		run_add_caveat(
		        entry, CAVEAT_HARDWARE_TRACE, false, 0,
		        "The file holds a hardware trace, such as Intel PT, which sledmap does not decode. Pipe `perf script --itrace=i10usg` into `sledmap ingest -`.");
	else if (!entry->records)
		run_add_caveat(
		        entry, CAVEAT_NO_SAMPLES, false, 0,
		        "The profile holds no samples. Run for longer, or raise the frequency (-F).");
}

// Of perf's modifiers, only those that choose user or kernel code change what is measured. Without
// the others, "cpu-clock:pppH" adds up with "cpu-clock".
static const char *plain_event_name(struct arena *arena, const char *name)
{
	const char *colon = strrchr(name, ':');
	if (!colon || colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")])
		return name;
	bool user = strchr(colon, 'u'), kernel = strchr(colon, 'k');
	return arena_format(arena, "%.*s%s", (int)(colon - name), name,
	                    user == kernel ? ""
	                    : user         ? ":u"
	                                   : ":k");
}

struct error *sample_stream_finish(struct sample_stream *stream)
{
	TRY(sample_stream_bind(stream));
	SCOPED(site_maker_free) struct site_maker maker = { stream, stream->binding };
	maker.text_is_unwound = text_is_unwound(&maker);
	if (maker.text_is_unwound)
		find_interrupted_frames(&maker);
	while (maker.run_objects.count < stream->objects.count)
		VEC_PUSH(&maker.run_objects, NONE);
	while (maker.sites.count < stream->frames.count)
		VEC_PUSH(&maker.sites, NONE);
	for (uint32_t row = 0; row < stream->objects.count; row++)
		if (maker.binding->objects.items[row].index)
			run_object_for(&maker, row);
	rewrite_nodes(&maker);

	struct run_entry *entry = &stream->ingest->entry;
	SCOPED(vec_free) vec_u64 threads = { 0 };
	VEC_EACH (thread, &stream->ingest->tables.threads)
		VEC_PUSH(&threads, map_key(thread->pid, thread->tid));
	vec_u64_sort_unique(&threads);
	entry->threads = (uint32_t)threads.count;
	VEC_EACH (measure, &entry->measures)
		measure->name = plain_event_name(&entry->arena, measure->name);
	diagnose_stacks(&maker); // first, as it explains the most
	add_binding_caveats(&maker);
	add_stream_caveats(stream);
	return NULL;
}
