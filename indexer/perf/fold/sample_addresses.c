#include "indexer/perf/fold/sample_addresses.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

enum { SMALLEST_PAGE = 4096 };

struct placing_state {
	struct frame_placer placer;
	struct fit fit;
	struct map named;       // a name -> its row in `spans`
	VEC(struct span) spans; // in `bodies`
	vec_u32 bodies;
	vec_u64 options; // the addresses that the frame at hand may stand for
	vec_u64 biases;  // runtime less link-time addresses, learned from named frames
	uint32_t offset_votes, link_votes; // where only the name told an offset from an address
	struct text name, bare;
};

static void placing_state_free(struct placing_state *state)
{
	map_free(&state->named);
	vec_free(&state->spans);
	vec_free(&state->bodies);
	vec_free(&state->options);
	vec_free(&state->biases);
	text_free(&state->name);
	text_free(&state->bare);
}

static bool address_of_offset(const struct index *index, uint64_t offset, uint64_t *address)
{
	for (uint32_t row = 0; row < index_segment_count(index); row++) {
		const struct segment *segment = index_segment(index, row);
		// The end is allowed: a return address may follow the very last instruction.
		if (segment->executable && offset - segment->file_offset <= segment->file_size) {
			*address = offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}

static bool is_code(const struct index *index, uint64_t address)
{
	return address >= index_facts(index)->code_base && address <= index_facts(index)->code_end;
}

// perf prints a demangled name without its parameters.
static void add_functions_called(struct placing_state *state, const char *name, vec_u32 *functions)
{
	const struct index *index = state->placer.index;
	SCOPED(vec_free) vec_u32 hashed = { 0 };
	index_functions_hashed(index, name_short_hash(name), &hashed);
	VEC_EACH (function, &hashed) {
		text_truncate(&state->name, 0);
		text_truncate(&state->bare, 0);
		const struct function *row = index_function(index, *function);
		if (row->flags & FUNCTION_NAME_IS_LEAF) // perf knows only what the symbol says
			symbol_add_demangled(&state->name, index_string(index, row->symbol));
		else
			index_add_function_name(index, *function, &state->name);
		name_add_bare(&state->bare, text_string(&state->name));
		if (!strcmp(text_string(&state->bare), name) ||
		    !strcmp(text_string(&state->name), name))
			VEC_PUSH(functions, *function);
	}
}

// The bodies of every function that perf may have meant by a name.
static struct span bodies_named(struct placing_state *state, uint32_t spelled)
{
	uint32_t row = map_intern(&state->named, spelled, (uint32_t)state->spans.count);
	if (row < state->spans.count)
		return state->spans.items[row];
	const struct index *index = state->placer.index;
	const char *name = string_pool_get(&state->placer.stream->names, spelled);
	SCOPED(free_string) char *stem = xformat("%.*s", (int)symbol_stem_length(name), name);
	SCOPED(vec_free) vec_u32 functions = { 0 };
	// A stub is not the function that it jumps to, which may be another library's.
	if (!ends_with(name, "@plt")) {
		index_functions_with_symbol(index, name, &functions);
		index_functions_with_symbol(index, stem, &functions);
		add_functions_called(state, stem, &functions);
	}
	vec_u32_sort_unique(&functions);

	struct span span = { (uint32_t)state->bodies.count, 0 };
	VEC_EACH (function, &functions) {
		struct span bodies = index_function(index, *function)->bodies;
		VEC_APPEND(&state->bodies, index_function_body_span(index, bodies), bodies.count);
		span.count += bodies.count;
	}
	VEC_PUSH(&state->spans, span);
	return span;
}

static const struct body *named_body(const struct placing_state *state, struct span named,
                                     uint32_t at)
{
	return index_body(state->placer.index, state->bodies.items[named.first + at]);
}

// The end counts, since perf may have named a return address less 1.
static bool body_fits(const struct body *body, const struct sample_frame *frame, uint64_t address)
{
	if (frame->symbol_offset != NONE)
		return address == body->address + frame->symbol_offset;
	return address - body->address < (uint64_t)body->size + !!(frame->flags & SAMPLE_RETURN);
}

static bool name_fits(const struct placing_state *state, struct span named,
                      const struct sample_frame *frame, uint64_t address)
{
	for (uint32_t i = 0; i < named.count; i++)
		if (body_fits(named_body(state, named, i), frame, address))
			return true;
	return false;
}

static const struct sample_mapping *mapping_at(const struct sample_object *object, uint64_t address)
{
	if (!object)
		return NULL;
	size_t low = rows_up_to(object->mappings.items, object->mappings.count,
	                        sizeof *object->mappings.items, address);
	// A remapped page lies inside an earlier, longer mapping of the same code.
	enum { LOOK_BACK = 64 };
	for (size_t at = low; at && low - at < LOOK_BACK; at--) {
		const struct sample_mapping *mapping = &object->mappings.items[at - 1];
		if (address - mapping->start < mapping->size)
			return mapping;
	}
	return NULL;
}

// Sets `options` to what a printed address can be without an unknown bias: a runtime address in a
// known mapping, else a file offset and then a link-time address. False if it must have one.
static bool find_direct_options(struct placing_state *state, uint64_t printed)
{
	const struct index *index = state->placer.index;
	const struct sample_mapping *mapping = mapping_at(state->placer.object, printed);
	uint64_t address = 0;
	state->options.count = 0;
	if (address_of_offset(index,
	                      mapping ? printed - mapping->start + mapping->file_offset : printed,
	                      &address))
		VEC_PUSH(&state->options, address);
	if (!mapping && address != printed && is_code(index, printed))
		VEC_PUSH(&state->options, printed);
	return mapping || printed <= index_facts(index)->code_end ||
	       !(index_facts(index)->flags & BINARY_PIE);
}

// Adds each address in the named bodies that shares its low bits with the frame's.
static void find_biased_options(struct placing_state *state, struct span named,
                                const struct sample_frame *frame)
{
	for (uint32_t i = 0; i < named.count; i++) {
		const struct body *body = named_body(state, named, i);
		uint64_t offset = (frame->address - body->address) % SMALLEST_PAGE;
		if (frame->symbol_offset == NONE) {
			for (; body_fits(body, frame, body->address + offset);
			     offset += SMALLEST_PAGE)
				VEC_PUSH(&state->options, body->address + offset);
		} else if (offset == frame->symbol_offset % SMALLEST_PAGE) {
			VEC_PUSH(&state->options, body->address + frame->symbol_offset);
		}
	}
	vec_u64_sort_unique(&state->options);
}

// Places a frame if its name leaves one address, and learns from it how addresses are printed.
static void place_by_name(struct placing_state *state, const struct sample_frame *frame,
                          struct placement *placement)
{
	struct span named = bodies_named(state, frame->name);
	if (!named.count)
		return;
	bool direct = find_direct_options(state, frame->address);
	if (!direct)
		find_biased_options(state, named, frame);
	size_t offered = state->options.count, fitting = 0;
	uint64_t address = 0;
	VEC_EACH (option, &state->options) {
		if (name_fits(state, named, frame, *option)) {
			address = *option;
			fitting++;
		}
	}
	// perf stretches a symbol without a size over whatever follows it.
	bool excused = frame->flags & SAMPLE_LOOSE_NAME ||
	               named_body(state, named, 0)->flags & BODY_SIZE_GUESSED;
	state->fit.names_fitting += fitting > 0;
	state->fit.names_contradicting += !fitting && !excused;
	if (fitting != 1)
		return;
	*placement = (struct placement){ address, PLACED_AT_ADDRESS };
	if (!direct)
		VEC_PUSH(&state->biases, frame->address - address);
	else if (offered > 1)
		++*(address == frame->address ? &state->link_votes : &state->offset_votes);
}

// The address that the other frames suggest for this one.
static bool likely_address(struct placing_state *state, uint64_t printed, uint64_t *address)
{
	if (find_direct_options(state, printed)) {
		size_t count = state->options.count;
		if (!count || (count > 1 && !state->link_votes == !state->offset_votes))
			return false;
		*address = state->options.items[count > 1 && state->link_votes];
		return true;
	}
	size_t low = rows_up_to(state->biases.items, state->biases.count, sizeof printed, printed);
	*address = low ? printed - state->biases.items[low - 1] : 0;
	return low && is_code(state->placer.index, *address);
}

static void place_in_named_function(const struct placing_state *state, struct span named,
                                    struct placement *placement)
{
	if (!named.count)
		return;
	const struct body *first = named_body(state, named, 0);
	bool alone = first->function == named_body(state, named, named.count - 1)->function;
	*placement =
	        (struct placement){ first->address, alone ? PLACED_BY_NAME : PLACED_AMBIGUOUS };
}

// Whether perf printed a symbol as it stands, which must then be in the symbol table.
static bool is_plain_symbol(const struct placing_state *state, const struct sample_frame *frame)
{
	const char *name = string_pool_get(&state->placer.stream->names, frame->name);
	return *name && !(frame->flags & SAMPLE_LOOSE_NAME) && !strpbrk(name, ":<( @");
}

// Whether DWARF could have given the frame's name to that address.
static bool is_inlined_at(struct placing_state *state, const struct sample_frame *frame,
                          uint32_t body, uint64_t address)
{
	const struct index *index = state->placer.index;
	uint32_t hash = name_short_hash(string_pool_get(&state->placer.stream->names, frame->name));
	SCOPED(vec_free) vec_u32 functions = { 0 };
	index_functions_hashed(index, hash, &functions);
	SCOPED(vec_free) vec_u32 copies = { 0 };
	index_copies_at(index, body, address, &copies);
	VEC_EACH (function, &functions) {
		if (*function == index_body(index, body)->function)
			return true;
		VEC_EACH (copy, &copies)
			if (*function == index_copy(index, *copy)->function)
				return true;
	}
	return false;
}

// Whether a frame may be at `address`, though its name is not that of a body there.
static bool allows_other_name(struct placing_state *state, const struct sample_frame *frame,
                              uint64_t address)
{
	const struct index *index = state->placer.index;
	uint32_t row = index_body_at(index, address);
	if (row == NONE)
		return state->placer.object != NULL;
	const struct body *body = index_body(index, row);
	if (!state->placer.object)
		return frame->flags & SAMPLE_LOOSE_NAME &&
		       (frame->symbol_offset != NONE ? body_fits(body, frame, address)
		                                     : is_inlined_at(state, frame, row, address));
	if (index_function(index, body->function)->flags & FUNCTION_UNNAMED)
		return true;
	state->fit.unnamed_in_bodies += !!(frame->flags & SAMPLE_UNNAMED);
	if (!is_plain_symbol(state, frame))
		return true;
	state->fit.names_contradicting++;
	return false;
}

static void place_by_other_frames(struct placing_state *state, const struct sample_frame *frame,
                                  struct placement *placement)
{
	struct span named = frame->name ? bodies_named(state, frame->name) : (struct span){ 0 };
	bool name_binds = named.count && !(frame->flags & SAMPLE_LOOSE_NAME);
	uint64_t address;
	if (frame->address && !state->placer.names_only &&
	    likely_address(state, frame->address, &address) &&
	    (name_binds ? name_fits(state, named, frame, address)
	                : allows_other_name(state, frame, address))) {
		*placement = (struct placement){ address, PLACED_AT_ADDRESS };
		return;
	}
	// Without an object, a name alone may as well be some other library's.
	if (state->placer.object || !frame->address || state->placer.names_only)
		place_in_named_function(state, named, placement);
}

static void place_offset(struct placing_state *state, const struct sample_frame *frame,
                         struct placement *placement)
{
	if (address_of_offset(state->placer.index, frame->address, &placement->address))
		placement->placing = PLACED_AT_ADDRESS;
	else if (!(frame->flags & SAMPLE_RETURN))
		state->fit.outside_code++;
}

struct fit frames_place(const struct frame_placer *placer, const vec_u32 *rows,
                        struct placement *placements)
{
	SCOPED(placing_state_free) struct placing_state state = { *placer };
	const struct sample_frame *frames = placer->stream->frames.items;
	VEC_EACH (row, rows) {
		const struct sample_frame *frame = &frames[*row];
		placements[*row] = (struct placement){ 0 };
		if (!(frame->flags & SAMPLE_PRINTED))
			place_offset(&state, frame, &placements[*row]);
		else if (frame->name && frame->address && !placer->names_only)
			place_by_name(&state, frame, &placements[*row]);
	}
	vec_u64_sort_unique(&state.biases);
	VEC_EACH (row, rows)
		if (frames[*row].flags & SAMPLE_PRINTED && !placements[*row].placing)
			place_by_other_frames(&state, &frames[*row], &placements[*row]);
	return state.fit;
}
