#include "query/analysis/lines/run_search.h"
#include "query/analysis/reasons/draft.h"

static bool has_several_tagged_runs(const struct explainer *explainer)
{
	size_t tagged = 0;
	VEC_EACH (part, &explainer->subject->runs)
		tagged += explainer->selection->runs.items[part->run].tags.count != 0;
	return tagged > 1;
}

// A tag that all the runs have, such as that of the whole test suite, tells none of them apart.
static void list_tags(const struct explainer *explainer, const vec_u8 *statuses, vec_string *tags)
{
	const struct run_entry *runs = explainer->selection->runs.items;
	SCOPED(map_free) struct map uses = { 0 };
	VEC_EACH (part, &explainer->subject->runs)
		VEC_EACH (tag, &runs[part->run].tags)
			map_put(&uses, hash_string(*tag),
			        map_intern(&uses, hash_string(*tag), 0) + 1);
	for (size_t i = 0; i < statuses->count; i++) {
		VEC_EACH (tag, &runs[i].tags) {
			if (statuses->items[i] != STATUS_RAN ||
			    map_get(&uses, hash_string(*tag)) >= explainer->subject->runs.count)
				continue;
			map_put(&uses, hash_string(*tag), NONE - 1); // listed
			VEC_PUSH(tags, *tag);
		}
	}
	VEC_SORT(tags, compare_string);
}

struct error *explain_tests(struct draft *draft)
{
	const struct explainer *explainer = draft->explainer;
	if (draft->verdict.status != STATUS_RAN || !draft->with_evidence ||
	    !has_several_tagged_runs(explainer))
		return NULL;
	SCOPED(vec_free) vec_u8 statuses = { 0 };
	TRY(runs_of_function(explainer->selection, explainer->subject, draft->row, &statuses));
	SCOPED(vec_free) vec_string tags = { 0 };
	list_tags(explainer, &statuses, &tags);
	if (!tags.count)
		return NULL;
	reason_open(draft);
	say(draft, "It ran in the runs tagged ");
	struct fact *listed = fact_add(draft, draft->evidence, "tags", FACT_LIST, 0);
	for (size_t i = 0; i < LESSER(tags.count, (size_t)MOST_LISTED); i++) {
		if (say_next(draft, i, tags.count))
			say(draft, "%s", tags.items[i]);
		fact_add_text(draft, listed, NULL, tags.items[i]);
	}
	say_rest(draft, tags.count);
	say(draft, tags.count > MOST_SPOKEN ? "; `sledmap runs --ran FUNCTION` lists them." : ".");
	reason_close(draft, "ran-in");
	return NULL;
}
