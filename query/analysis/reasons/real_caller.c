#include "query/analysis/reasons/real_caller.h"

#include "db/names/symbol_name.h"
#include "query/analysis/frames/restored_link.h"

static struct error *find_place(const struct draft *draft, const struct run_entry *entry,
                                const struct site *site, struct profile_place *place)
{
	*place = (struct profile_place){ .address = site->kind == SITE_ADDRESS ? site->value : 0 };
	if (site->object < entry->objects.count && entry->objects.items[site->object].bound)
		TRY(selection_index_of(draft->explainer->selection,
		                       &entry->objects.items[site->object].sha256, &place->index));
	place->body = place->index ? index_body_of_site(place->index, site) : NONE;
	return NULL;
}

static void add_place_name(const struct profile_place *place, const struct run *run,
                           const struct site *site, struct text *name)
{
	if (place->body != NONE)
		index_add_function_name(place->index,
		                        index_body(place->index, place->body)->function, name);
	else if (site->name)
		symbol_add_demangled(name, run_string(run, site->name));
	else if (site->kind == SITE_XRAY_ID)
		text_format(name, "#%u", (uint32_t)site->value);
	else
		text_add(name, "[unknown]");
}

// The last frame that is certain to lie between `from` and the function, if there is one.
static struct hidden_frame last_hidden_frame(const struct draft *draft, bool sampled,
                                             const struct entrance *entrance,
                                             const struct profile_place *from,
                                             const struct profile_place *own)
{
	struct agreement agreed = { 0 };
	struct hidden_frame last = { NONE };
	if (from->body == NONE || own->body == NONE || (entrance->flags & NODE_PARENT_UNSURE))
		return last;
	if (entrance->tail_caller != NONE) {
		last = (struct hidden_frame){ index_body(from->index, from->body)->function,
			                      .kind = FRAME_TAIL_CALLER };
		link_tail_exit(from, own, HIDES_SLEDLESS, &agreed);
	} else if (!sampled) {
		link_traced_call(from, own, HIDES_SLEDLESS | HIDES_LAST_JUMP, &agreed);
	} else {
		unsigned leaf = place_is_return_address(own) ? 0 : HIDES_LEAF_CALLER;
		link_sampled(from, own, entrance->flags & NODE_UNWOUND ? 0 : HIDES_SKIPPED | leaf,
		             &agreed);
	}
	// The first part of a function that gcc split is not its caller.
	while (agreed.frames.count && from->index == draft->index &&
	       VEC_LAST(&agreed.frames).function == draft->row)
		agreed.frames.count--;
	last = agreed.frames.count ? VEC_LAST(&agreed.frames) : last;
	vec_free(&agreed.frames);
	return last;
}

// For a place in an inlined copy of the function: what that was inlined into.
static struct hidden_frame caller_of_copy(const struct draft *draft,
                                          const struct profile_place *own)
{
	SCOPED(vec_free) vec_u32 copies = { 0 };
	index_copies_at(own->index, own->body, own->address, &copies);
	struct hidden_frame caller = { NONE, .kind = FRAME_INLINED };
	for (size_t i = 0;
	     i < copies.count && index_copy(own->index, copies.items[i])->function != draft->row;
	     i++)
		caller.function = index_copy(own->index, copies.items[i])->function;
	return caller;
}

struct error *real_caller_find(const struct draft *draft, const struct run_entry *entry,
                               const struct run *run, const struct entrance *entrance,
                               struct real_caller *real)
{
	struct profile_place own, above, from;
	TRY(find_place(draft, entry, run_site(run, entrance->own), &own));
	bool inlined = own.address && own.body != NONE &&
	               !(index_body(own.index, own.body)->flags & BODY_FOLDED) &&
	               index_body(own.index, own.body)->function != draft->row;
	const struct site *site = run_site(run, inlined ? entrance->own : entrance->above);
	TRY(find_place(draft, entry, site, &above));
	add_place_name(&above, run, site, &real->above);
	from = above;
	if (entrance->tail_caller != NONE)
		TRY(find_place(draft, entry, run_site(run, entrance->tail_caller), &from));
	struct hidden_frame hidden =
	        inlined ? caller_of_copy(draft, &own)
	                : last_hidden_frame(draft, run_is_sampled(entry), entrance, &from, &own);
	if (hidden.function != NONE)
		index_add_function_name(from.index, hidden.function, &real->hidden);
	real->hidden_as = hidden.kind;
	return NULL;
}

void real_caller_free(struct real_caller *real)
{
	text_free(&real->above);
	text_free(&real->hidden);
}
