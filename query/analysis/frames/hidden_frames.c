#include "query/analysis/frames/hidden_frames.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/frames/chain_goal.h"

// Calls looked at from one call site. The number of chains can grow exponentially.
enum { MOST_WORK = 1 << 12 };

// A host and the call by which the chain leaves it. The first step's host is not hidden.
struct chain_step {
	uint32_t host;
	uint32_t call; // NONE if the chain ends in the host
	bool gap_follows;
};

static void add_gap(hidden_frames *frames)
{
	if (!frames->count || VEC_LAST(frames).function != NONE)
		VEC_PUSH(frames, (struct hidden_frame){ NONE, NONE, NONE, NONE, FRAME_RECORDED });
}

static void add_copy(const struct index *index, uint32_t copy, uint32_t call, hidden_frames *frames)
{
	const struct inline_copy *row = index_copy(index, copy);
	VEC_PUSH(frames,
	         (struct hidden_frame){ row->function, row->body, copy, call, FRAME_INLINED });
}

bool body_is_shared(const struct index *index, uint32_t body)
{
	struct span folded = index_folded_bodies(index, body);
	for (uint32_t member = folded.first; member < folded.first + folded.count; member++)
		if (index_body(index, member)->function != index_body(index, body)->function)
			return true;
	return false;
}

void hidden_frames_inlined_at(const struct index *index, uint32_t body, uint64_t address,
                              vec_u32 *scratch, hidden_frames *frames)
{
	index_copies_at(index, body, address, scratch);
	if (scratch->count && body_is_shared(index, body)) {
		add_gap(frames);
		return;
	}
	VEC_EACH (copy, scratch)
		add_copy(index, *copy, NONE, frames);
}

// The optimiser merges like calls from several copies, and gives the result line 0 in the scope
// that they share.
static bool may_be_merged(const struct index *index, const struct chain_step *step)
{
	if (!index_body(index, step->host)->copies.count)
		return false;
	const struct line *line = index_line_at(index, call_address(index, step->call));
	return line && !line->line;
}

static enum frame_kind kind_of(const struct chain_search *search, const struct chain_step *step)
{
	if (step->call != NONE && index_call(search->index, step->call)->flags & CALL_TAIL)
		return FRAME_TAIL_CALLER;
	if (hidden_as_sledless(search->index, search->hiding, step->host))
		return FRAME_NO_SLED;
	bool skipped = step->call != NONE || search->hiding & HIDES_LEAF_CALLER;
	return skipped ? FRAME_SKIPPED : FRAME_TAIL_CALLER;
}

static void spell_step(struct chain_search *search, const struct chain_step *step)
{
	const struct index *index = search->index;
	bool first = step == search->path.items;
	bool nameless = search->exhaustive && body_is_shared(index, step->host);
	if (!first && nameless)
		add_gap(&search->chain);
	else if (!first)
		VEC_PUSH(&search->chain,
		         (struct hidden_frame){ index_body(index, step->host)->function, step->host,
		                                NONE, step->call, kind_of(search, step) });
	if (step->call != NONE) {
		index_copies_at(index, step->host, call_address(index, step->call),
		                &search->copies);
		for (size_t i = first ? search->skipped_copies : 0; i < search->copies.count; i++) {
			if (nameless)
				add_gap(&search->chain);
			else
				add_copy(index, search->copies.items[i], step->call,
				         &search->chain);
		}
	}
	if (step->gap_follows ||
	    (search->exhaustive && step->call != NONE && may_be_merged(index, step)))
		add_gap(&search->chain);
}

static void spell_path(struct chain_search *search)
{
	search->chain.count = 0;
	search->last_host = VEC_LAST(&search->path).host;
	VEC_EACH (step, &search->path)
		spell_step(search, step);
}

static void visit_chain(struct chain_search *search)
{
	search->stopped = search->stopped || !search->visit(search->context, &search->chain);
}

// For a chain that cannot be followed further.
static void visit_open_path(struct chain_search *search)
{
	if (!search->exhaustive)
		return;
	spell_path(search);
	add_gap(&search->chain);
	visit_chain(search);
}

// `within` is a copy in the path's last host, or NONE.
static void visit_goal_copies(struct chain_search *search, uint32_t within)
{
	const struct index *index = search->index;
	struct span span = index_body(index, VEC_LAST(&search->path).host)->copies;
	uint32_t depth = within == NONE ? 0 : index_copy(index, within)->depth;
	SCOPED(vec_free) vec_u32 above = { 0 };
	for (uint32_t row = within == NONE ? span.first : within + 1;
	     row < span.first + span.count && index_copy(index, row)->depth > depth &&
	     !search->stopped;
	     row++) {
		const struct inline_copy *copy = index_copy(index, row);
		above.count = LESSER(above.count, copy->depth - depth - 1);
		if (copy->function == search->goal->function) {
			spell_path(search);
			VEC_EACH (outer, &above)
				add_copy(index, *outer, NONE, &search->chain);
			visit_chain(search);
		}
		VEC_PUSH(&above, row);
	}
}

static void follow_call(struct chain_search *search, bool must_skip);

// `must_skip`: the frame above is hidden only if this one's caller is stepped over.
static void leave_by(struct chain_search *search, uint32_t call, bool must_skip)
{
	const struct index *index = search->index;
	uint32_t host = VEC_LAST(&search->path).host;
	VEC_LAST(&search->path).call = call;
	if (index_call(index, call)->flags & CALL_TAIL) {
		follow_call(search, must_skip);
		return;
	}
	bool links = links_frame(index, host);
	if (must_skip && links)
		return;
	if (hidden_as_sledless(index, search->hiding, host))
		follow_call(search, false);
	else if (search->hiding & HIDES_SKIPPED && (must_skip || links))
		follow_call(search,
		            true); // the outermost skipped frame is the one that the walk lands on
}

static void search_host(struct chain_search *search, uint32_t host, bool must_skip)
{
	const struct index *index = search->index;
	VEC_PUSH(&search->path, (struct chain_step){ host, NONE });
	bool sledless = hidden_as_sledless(index, search->hiding, host);
	if (search->goal->function != NONE && sledless)
		visit_goal_copies(search, NONE);
	if (!(index_body_code(index, host)->flags & CODE_DECODED) &&
	    (sledless || !(search->hiding & HIDES_SLEDLESS)))
		visit_open_path(search);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(index, host, &calls);
	for (size_t i = 0; i < calls.count && !search->stopped; i++)
		leave_by(search, calls.items[i], must_skip);
	search->path.count--;
}

// Whether a log would have shown the last step's jump.
static bool last_jump_is_logged(const struct chain_search *search)
{
	const struct chain_step *last = &VEC_LAST(&search->path);
	return search->path.count > 1 && !(search->hiding & HIDES_LAST_JUMP) &&
	       !last->gap_follows && index_call(search->index, last->call)->flags & CALL_TAIL &&
	       index_body(search->index, last->host)->flags & BODY_ENTRY_SLED;
}

static bool is_on_path(const struct chain_search *search, uint32_t host)
{
	for (size_t i = 1; i < search->path.count; i++)
		if (search->path.items[i].host == host)
			return true;
	return false;
}

static bool pointers_may_lead_there(const struct chain_search *search)
{
	const struct chain_goal *goal = search->goal;
	return search->exhaustive &&
	       (goal->open_ends.count || goal->all_leading || goal->elsewhere);
}

// Any host may have one, so the goal cannot narrow this search. One way to each is enough.
static void seek_pointer_call(struct chain_search *search, uint32_t host, bool must_skip)
{
	uint64_t key = map_key(host, must_skip);
	if (search->path.count > search->most_bodies || search->work > MOST_WORK ||
	    search->path.count >= map_get(&search->depths, key))
		return;
	map_put(&search->depths, key, (uint32_t)search->path.count);
	search_host(search, host, must_skip);
}

static void arrive(struct chain_search *search, uint32_t host, bool must_skip)
{
	const struct chain_goal *goal = search->goal;
	if (search->judge && !search->past_pointer) {
		seek_pointer_call(search, host, must_skip);
		return;
	}
	if (chain_goal_is(goal, host)) {
		if ((!must_skip || goal_skips_caller(search->index, search->hiding, host)) &&
		    !last_jump_is_logged(search)) {
			spell_path(search);
			search->last_host = host;
			visit_chain(search);
		}
		return;
	}
	if (!goal->all_leading && map_get(&goal->leading, host) == NONE &&
	    !pointers_may_lead_there(search))
		return;
	if (is_on_path(search, host)) {
		visit_open_path(search);
	} else if (search->work > MOST_WORK || search->path.count > search->most_bodies) {
		search->cut_short = true;
		visit_open_path(search);
	} else {
		search_host(search, host, must_skip);
	}
}

// A pointer may lead to any open end; a library may too, with frames of its own between.
static void follow_unknown_call(struct chain_search *search, const struct call *call,
                                bool must_skip)
{
	const struct chain_goal *goal = search->goal;
	bool indirect = call->flags & CALL_INDIRECT;
	if (goal->elsewhere) {
		spell_path(search);
		visit_chain(search);
	} else if (indirect || import_may_call_back(index_string(search->index, call->import))) {
		VEC_LAST(&search->path).gap_follows = !indirect;
		if (goal->all_leading)
			visit_open_path(search);
		for (size_t i = 0; i < goal->open_ends.count && !search->stopped;
		     i++, search->work++)
			arrive(search, goal->open_ends.items[i], must_skip && indirect);
		VEC_LAST(&search->path).gap_follows = false;
	}
}

static void follow_judged_pointer(struct chain_search *search, bool must_skip)
{
	search->past_pointer = true;
	VEC_EACH (target, &search->goal->open_ends) {
		bool may_lead = false;
		for (size_t i = search->path.count; i-- && !may_lead;)
			may_lead = search->judge(search->context, VEC_LAST(&search->path).call,
			                         search->path.items[i].host, *target);
		if (may_lead && !search->stopped)
			arrive(search, *target, must_skip);
	}
	search->past_pointer = false;
}

static void follow_call(struct chain_search *search, bool must_skip)
{
	const struct call *call = index_call(search->index, VEC_LAST(&search->path).call);
	search->work++;
	if (call->callee != NONE) {
		arrive(search, call->callee, must_skip);
	} else if (search->judge && !search->past_pointer) {
		if (call->flags & CALL_INDIRECT)
			follow_judged_pointer(search, must_skip);
	} else if (chain_goal_is_import(search->goal, search->index, call) && !must_skip) {
		spell_path(search);
		visit_chain(search);
	} else if (pointers_may_lead_there(search)) {
		follow_unknown_call(search, call, must_skip);
	}
}

static void start(struct chain_search *search, uint32_t host, uint32_t call, size_t skipped_copies)
{
	search->path.count = search->work = 0;
	search->skipped_copies = skipped_copies;
	VEC_PUSH(&search->path, (struct chain_step){ host, call });
}

void chain_search_from_call(struct chain_search *search, uint32_t call, size_t skipped_copies)
{
	start(search, call_host(search->index, call), call, skipped_copies);
	follow_call(search, false);
}

void chain_search_from_pointer(struct chain_search *search, uint32_t call, size_t skipped_copies,
                               uint32_t callee)
{
	start(search, call_host(search->index, call), call, skipped_copies);
	arrive(search, callee, false);
}

void chain_search_from_outside(struct chain_search *search, uint32_t host)
{
	start(search, NONE, NONE, 0);
	arrive(search, host, false);
}

void chain_search_within(struct chain_search *search, uint32_t host, uint32_t copy)
{
	start(search, host, NONE, 0);
	visit_goal_copies(search, copy);
}

void chain_search_give_up(struct chain_search *search, uint32_t call)
{
	start(search, call_host(search->index, call), call, 0);
	uint32_t callee = index_call(search->index, call)->callee;
	if (callee != NONE)
		VEC_PUSH(&search->path, (struct chain_step){ callee, NONE });
	visit_open_path(search);
}

void chain_search_aim_at_body(struct chain_search *search, uint32_t host)
{
	search->goal = xmalloc(sizeof *search->goal);
	*search->goal = (struct chain_goal){ .function = NONE, .elsewhere = host == NONE };
	if (host != NONE)
		VEC_PUSH(&search->goal->hosts, host);
	chain_goal_explore(search->goal, search->index, search->hiding);
}

void chain_search_aim_at_function(struct chain_search *search, uint32_t function)
{
	const struct index *index = search->index;
	search->goal = xmalloc(sizeof *search->goal);
	*search->goal = (struct chain_goal){ .function = function };
	struct span bodies = index_function(index, function)->bodies;
	for (uint32_t i = 0; i < bodies.count; i++)
		VEC_PUSH(&search->goal->hosts,
		         body_host(index, *index_function_body(index, bodies.first + i)));
	chain_goal_explore(search->goal, index, search->hiding);
}

void chain_search_aim_at_import(struct chain_search *search, const char *symbol)
{
	search->goal = xmalloc(sizeof *search->goal);
	*search->goal = (struct chain_goal){ .function = NONE, .import = symbol };
	chain_goal_explore(search->goal, search->index, search->hiding);
}

void chain_search_free(struct chain_search *search)
{
	if (search->goal)
		chain_goal_free(search->goal);
	free(search->goal);
	vec_free(&search->path);
	map_free(&search->depths);
	vec_free(&search->chain);
	vec_free(&search->copies);
}
