#include "query/analysis/frames/chain_goal.h"

#include "query/analysis/code/call_sites.h"

enum { MOST_CALLERS_WALKED = 1 << 14 };

struct lead {
	uint32_t host;
	bool skips_caller; // the function that ends up in its place on the stack may link no frame
};

struct walk {
	struct chain_goal *goal;
	const struct index *index;
	unsigned hiding;
	VEC(struct lead) pending;
};

static void add_lead(struct walk *walk, struct lead lead)
{
	uint32_t known = map_get(&walk->goal->leading, lead.host);
	if (known != NONE && known >= lead.skips_caller)
		return;
	if (known == NONE && !host_callers_known(walk->index, lead.host))
		VEC_PUSH(&walk->goal->open_ends, lead.host);
	map_put(&walk->goal->leading, lead.host, lead.skips_caller);
	VEC_PUSH(&walk->pending, lead);
}

static void add_caller(struct walk *walk, struct lead callee, uint32_t call)
{
	uint32_t host = call_host(walk->index, call);
	if (index_call(walk->index, call)->flags & CALL_TAIL)
		add_lead(walk, (struct lead){ host, callee.skips_caller });
	else if (callee.skips_caller || hidden_as_sledless(walk->index, walk->hiding, host))
		add_lead(walk, (struct lead){ host, walk->hiding & HIDES_SKIPPED &&
		                                            !links_frame(walk->index, host) });
}

static void add_hosts_of_copies(struct walk *walk)
{
	const struct index *index = walk->index;
	struct span copies = index_function(index, walk->goal->function)->copies;
	for (uint32_t i = 0; i < copies.count; i++) {
		uint32_t host = body_host(
		        index,
		        index_copy(index, *index_function_copy(index, copies.first + i))->body);
		if (hidden_as_sledless(index, walk->hiding, host))
			add_lead(walk, (struct lead){ host });
	}
}

void chain_goal_explore(struct chain_goal *goal, const struct index *index, unsigned hiding)
{
	struct walk walk = { goal, index, hiding };
	VEC_EACH (host, &goal->hosts)
		add_lead(&walk, (struct lead){ *host, goal_skips_caller(index, hiding, *host) });
	if (goal->function != NONE)
		add_hosts_of_copies(&walk);
	for (uint32_t call = 0; goal->import && call < index_call_count(index); call++)
		if (chain_goal_is_import(goal, index, index_call(index, call)))
			add_caller(&walk, (struct lead){ NONE }, call);
	for (size_t walked = 0; walk.pending.count && !goal->all_leading;) {
		struct lead callee = walk.pending.items[--walk.pending.count];
		struct span callers = index_body_code(index, callee.host)->callers;
		walked += callers.count;
		goal->all_leading = walked > MOST_CALLERS_WALKED;
		for (uint32_t i = 0; i < callers.count && !goal->all_leading; i++)
			add_caller(&walk, callee, *index_caller(index, callers.first + i));
	}
	vec_free(&walk.pending);
}

void chain_goal_free(struct chain_goal *goal)
{
	vec_free(&goal->hosts);
	map_free(&goal->leading);
	vec_free(&goal->open_ends);
}

bool chain_goal_is(const struct chain_goal *goal, uint32_t host)
{
	VEC_EACH (own, &goal->hosts)
		if (*own == host)
			return true;
	return false;
}
