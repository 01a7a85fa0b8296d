#include "indexer/xray/bind/trace_libraries.h"

#include "db/io/path.h"
#include "indexer/xray/bind/sled_check.h"

enum { MOST_LINKED = 4096 };

// The program, or something in the closure of its DT_NEEDED entries.
struct linked {
	const char *name;
	const struct candidate *binary; // NULL if it is not indexed, or has several builds
	bool takes_number;
	bool started;
};

struct link_walk {
	struct trace_binding *binding;
	VEC(struct linked) linked; // in the order they are loaded
	uint32_t next_number;
	bool all_known;
};

// Libraries that come with the toolchain, have no sleds, and need no others but these.
static bool is_runtime_library(const char *name)
{
	static const char *const prefixes[] = {
		"libc.",      "libm.",      "libdl.",     "librt.",     "libpthread.",
		"libresolv.", "libutil.",   "libgcc_s.",  "libstdc++.", "libc++.",
		"libc++abi.", "libunwind.", "libatomic.", "ld-linux",   "ld64.",
	};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return false;
}

static bool was_captured(const struct capture *capture, const struct binary_entry *entry)
{
	VEC_EACH (binary, &capture->binaries)
		if (!memcmp(&binary->sha256, &entry->sha256, sizeof entry->sha256))
			return true;
	return false;
}

// "libz.so.1" is a link to "libz.so.1.3", and the index has the real path.
static struct error *goes_by(struct trace_binding *binding, uint32_t row, const char *name,
                             bool *matches)
{
	bool may_match = false;
	*matches = false;
	VEC_EACH (path, &binding->catalog.items[row].paths) {
		*matches |= !strcmp(path_name(*path), name);
		may_match |= !strncmp(path_name(*path), name, strcspn(name, ".-"));
	}
	if (*matches || !may_match)
		return NULL;
	const struct candidate *library;
	TRY(binding_candidate(binding, row, &library));
	*matches = !strcmp(index_string(library->index, index_facts(library->index)->soname), name);
	return NULL;
}

static bool share_a_tag(const struct binary_entry *one, const struct binary_entry *other)
{
	VEC_EACH (tag, &one->tags)
		if (vec_string_has(&other->tags, *tag))
			return true;
	return false;
}

// Of several builds, the capture tells which ran, or else a tag that it shares with the program.
static struct error *find_builds(struct trace_binding *binding, const char *name, vec_u32 *rows)
{
	SCOPED(vec_free) vec_u32 tagged = { 0 };
	for (uint32_t row = 0; row < binding->catalog.count; row++) {
		const struct binary_entry *entry = &binding->catalog.items[row];
		bool matches = false;
		if (entry->flags & BINARY_EXECUTABLE)
			continue;
		if (!binding->capture->binaries.count || was_captured(binding->capture, entry))
			TRY(goes_by(binding, row, name, &matches));
		if (matches)
			binding_add_build(binding, row, rows);
		if (matches && share_a_tag(entry, binding->objects[0]->entry))
			binding_add_build(binding, row, &tagged);
	}
	if (tagged.count == 1) {
		rows->items[0] = tagged.items[0];
		rows->count = 1;
	}
	return NULL;
}

static size_t linked_row(const struct link_walk *walk, const char *name)
{
	size_t row = 1;
	while (row < walk->linked.count && strcmp(walk->linked.items[row].name, name) != 0)
		row++;
	return row;
}

static const char *needed_name(const struct linked *linked, uint32_t number)
{
	const struct index *index = linked->binary ? linked->binary->index : NULL;
	if (!index || number >= index_needed_count(index))
		return NULL;
	return path_name(index_string(index, *index_needed(index, number)));
}

static struct error *load(struct link_walk *walk, const char *name)
{
	struct trace_binding *binding = walk->binding;
	SCOPED(vec_free) vec_u32 rows = { 0 };
	if (!is_runtime_library(name))
		TRY(find_builds(binding, name, &rows));
	struct linked library = { .name = name };
	if (rows.count == 1)
		TRY(binding_candidate(binding, rows.items[0], &library.binary));
	else if (!is_runtime_library(name))
		walk->all_known = false;
	library.takes_number =
	        rows.count && library_is_patchable(&binding->catalog.items[*rows.items]);
	VEC_PUSH(&walk->linked, library);
	return NULL;
}

static bool is_placed(const struct trace_binding *binding, const struct candidate *library)
{
	for (size_t number = 0; number < XRAY_OBJECTS; number++)
		if (binding->objects[number] &&
		    binaries_are_twins(binding->objects[number]->entry, library->entry))
			return true;
	VEC_EACH (other, &binding->unwatched)
		if (*other == library)
			return true;
	return false;
}

// A build that the user named stands for every other build of that library.
static bool is_named(const struct trace_binding *binding, const struct candidate *library)
{
	for (size_t number = 1; number < XRAY_OBJECTS; number++)
		if (binding->objects[number] && binding->bases[number] == BASIS_GIVEN &&
		    !strcmp(binary_name(binding->objects[number]->entry),
		            binary_name(library->entry)))
			return true;
	return false;
}

static void place(struct link_walk *walk, const struct candidate *library, bool takes_number,
                  enum binding_basis basis)
{
	struct trace_binding *binding = walk->binding;
	uint32_t number = takes_number ? walk->next_number++ : NONE;
	if (!library || !library->entry->sleds || is_placed(binding, library) ||
	    is_named(binding, library))
		return;
	if (number < XRAY_OBJECTS && !binding->objects[number]) {
		binding->objects[number] = library;
		binding->bases[number] = basis;
	} else {
		VEC_PUSH(&binding->unwatched, library);
	}
}

// glibc starts the library that it loaded last first, but each after those it needs.
static void start(struct link_walk *walk, size_t row) // NOLINT(misc-no-recursion): MOST_LINKED
{
	if (row >= walk->linked.count || walk->linked.items[row].started)
		return;
	struct linked *library = &walk->linked.items[row];
	library->started = true;
	const char *name;
	for (uint32_t i = 0; (name = needed_name(library, i)); i++)
		start(walk, linked_row(walk, name));
	place(walk, library->binary, library->takes_number,
	      walk->all_known ? BASIS_LINK_ORDER : BASIS_GUESS);
}

static struct error *place_captured(struct link_walk *walk)
{
	const struct capture *capture = walk->binding->capture;
	for (size_t i = 1; i < capture->binaries.count; i++) {
		uint32_t row = binding_find(walk->binding, &capture->binaries.items[i].sha256);
		const struct candidate *library;
		if (row == NONE)
			break;
		TRY(binding_candidate(walk->binding, row, &library));
		if (!is_placed(walk->binding, library))
			place(walk, library, library_is_patchable(library->entry),
			      BASIS_LOAD_ORDER);
	}
	return NULL;
}

// A capture lists every library that has sleds.
static bool capture_is_indexed(const struct trace_binding *binding)
{
	VEC_EACH (binary, &binding->capture->binaries)
		if (binding_find(binding, &binary->sha256) == NONE)
			return false;
	return binding->capture->binaries.count;
}

static struct error *walk_links(struct link_walk *walk)
{
	VEC_PUSH(&walk->linked, (struct linked){ .binary = walk->binding->objects[0] });
	for (size_t row = 0; row < walk->linked.count; row++) {
		const char *name;
		for (uint32_t i = 0; (name = needed_name(&walk->linked.items[row], i)); i++)
			if (walk->linked.count < MOST_LINKED &&
			    linked_row(walk, name) == walk->linked.count)
				TRY(load(walk, name));
	}
	walk->all_known |= capture_is_indexed(walk->binding);
	for (size_t row = walk->linked.count; --row;)
		start(walk, row);
	return place_captured(walk);
}

static struct error *bind_given(struct trace_binding *binding, uint32_t number,
                                const struct sha256 *sha256)
{
	uint32_t row = binding_find(binding, sha256);
	if (!number || number >= XRAY_OBJECTS || binding->objects[number] || row == NONE)
		return NULL;
	binding->bases[number] = BASIS_GIVEN;
	return binding_candidate(binding, row, &binding->objects[number]);
}

struct error *libraries_propose(struct trace_binding *binding, const struct run_entry *earlier)
{
	const struct ingest_options *options = binding->ingest->options;
	VEC_EACH (library, &options->libraries)
		TRY(bind_given(binding, library->number, &library->sha256));
	VEC_EACH (binary, &binding->capture->binaries)
		TRY(bind_given(binding, binary->number, &binary->sha256));
	for (size_t i = 0; earlier && !options->libraries.count && i < earlier->objects.count; i++)
		if (earlier->objects.items[i].bound)
			TRY(bind_given(binding, earlier->objects.items[i].number,
			               &earlier->objects.items[i].sha256));

	struct link_walk walk = { .binding = binding, .next_number = 1, .all_known = true };
	struct error *err = walk_links(&walk);
	vec_free(&walk.linked);
	return err;
}

static uint32_t body_of(const struct index *index, uint32_t id)
{
	uint32_t row = id_function(id) - 1;
	return row < index_xray_function_count(index) ? index_xray_function(index, row)->body
	                                              : NONE;
}

static bool imports(const struct trace_binding *binding, uint32_t caller, uint32_t callee)
{
	const struct candidate *from = binding->objects[id_object(caller)];
	const struct index *to = binding->objects[id_object(callee)]->index;
	uint32_t from_body = from ? body_of(from->index, caller) : NONE,
	         to_body = body_of(to, callee);
	if (to_body == NONE || from_body == NONE || from_body >= index_body_code_count(from->index))
		return false;
	const char *symbol = index_string(to, index_body(to, to_body)->symbol);
	struct span calls = index_body_code(from->index, from_body)->calls;
	for (uint32_t i = 0; i < calls.count; i++) {
		uint32_t import = index_call(from->index, calls.first + i)->import;
		if (import && !strcmp(index_string(from->index, import), symbol))
			return true;
	}
	return false;
}

// Whether the log enters the object from another that imports the very function it then names.
static bool is_called_by_name(const struct trace_binding *binding, const struct trace_fold *fold,
                              uint32_t number)
{
	VEC_EACH (node, &fold->nodes) {
		if (node->tally == NONE || id_object(fold->tallies.items[node->tally].id) != number)
			continue;
		uint32_t from = node->tail_caller != NONE ? node->tail_caller : node->parent;
		uint32_t tally = fold->nodes.items[from].tally;
		if (tally != NONE && id_object(fold->tallies.items[tally].id) != number &&
		    imports(binding, fold->tallies.items[tally].id,
		            fold->tallies.items[node->tally].id))
			return true;
	}
	return false;
}

static void take_back(struct trace_binding *binding, uint32_t number)
{
	VEC_PUSH(&binding->unwatched, binding->objects[number]);
	binding->objects[number] = NULL;
}

void libraries_confirm(struct trace_binding *binding, const struct trace *trace)
{
	bool order_holds = true, all_named = true;
	for (uint32_t number = 1; number < XRAY_OBJECTS; number++) {
		const struct candidate *library = binding->objects[number];
		if (library && binding->bases[number] != BASIS_GIVEN &&
		    sleds_contradicted(trace, number, library->index, NULL)) {
			take_back(binding, number);
			order_holds = false;
		}
		all_named &= binding->objects[number] || !trace->fold.has_object[number];
	}
	for (uint32_t number = 1; number < XRAY_OBJECTS; number++) {
		enum binding_basis basis = binding->bases[number];
		bool sure = basis == BASIS_GIVEN || (basis == BASIS_LINK_ORDER && order_holds) ||
		            (basis == BASIS_LOAD_ORDER && all_named);
		if (binding->objects[number] && !sure && trace->fold.has_object[number] &&
		    !is_called_by_name(binding, &trace->fold, number))
			take_back(binding, number);
	}
}

bool libraries_are_all_logged(const struct trace_guide *guide)
{
	SCOPED(map_free) struct map logged = { 0 };
	for (uint32_t object = 1; object < XRAY_OBJECTS; object++)
		if (guide->indexes[object])
			map_put(&logged,
			        hash_string(
			                index_string(guide->indexes[object],
			                             index_facts(guide->indexes[object])->soname)),
			        0);
	for (uint32_t object = 0; object < XRAY_OBJECTS; object++) {
		const struct index *index = guide->indexes[object];
		for (uint32_t i = 0; index && i < index_needed_count(index); i++) {
			const char *name = path_name(index_string(index, *index_needed(index, i)));
			if (!is_runtime_library(name) &&
			    map_get(&logged, hash_string(name)) == NONE)
				return false;
		}
	}
	return true;
}
