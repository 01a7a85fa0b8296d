#include "query/analysis/outline/steps.h"

#include "db/base/limits.h"
#include "query/analysis/outline/macro_habits.h"

enum { MOST_RENAMINGS = 4 }; // of a prefix, through macros

// Where the text being expanded goes.
struct expansion {
	uint32_t line, macro_line; // 0 outside any macro
	uint16_t depth;
	unsigned nesting;
	bool hides_count; // a parameter may stand for several arguments, or for none
};

struct expander {
	struct step_cache *cache;
	const struct definition *own;
	uint32_t source;       // of the text, if that is C and no macro itself; else NONE
	uint32_t tested_line;  // it holds a bare macro that may be the head of an `if`
	uint32_t joining_line; // it passes on a macro that pastes its arguments together
	uint16_t kept;         // the fewest blocks that were open since the last step
	uint16_t guard_depth;  // of the outermost open block that has a mark, or 0
	size_t work;
	bool has_tests, is_noinline, cut;
};

static void add_step(struct expander *expander, struct step step)
{
	step.kept = LESSER(expander->kept, step.depth);
	expander->kept = step.depth;
	if (step.kept < expander->guard_depth)
		expander->guard_depth = 0;
	if (!expander->guard_depth && (step.flags & MENTION_MARKS) && !step_opens_section(&step))
		expander->guard_depth = step.depth;
	step.is_guarded = expander->guard_depth;
	step.flags |= step.line == expander->tested_line || (step.flags & MENTION_REPEATED)
	                      ? STEP_UNSURE
	                      : 0;
	VEC_PUSH(&expander->cache->scratch, step);
}

// Most names are those of variables, and lead nowhere.
static bool is_worth_a_step(const struct outline_map *map, const struct mention *mention,
                            uint32_t traits)
{
	return traits ||
	       (mention->flags &
	        ~(unsigned)(MENTION_TYPE | MENTION_QUALIFIED | MENTION_OF_SELF | MENTION_INDEXED |
	                    MENTION_ADDRESSED | MENTION_CALLS_ENTRY | MENTION_JOINS)) ||
	       row_lists_has(&map->generated, mention->name);
}

static void expand_definition(struct expander *expander, uint32_t row, struct expansion place);

// A file that defines a macro before it uses it may define it anew below the user, for others.
static void expand_macros(struct expander *expander, uint32_t name, struct expansion place)
{
	const struct outline_map *map = expander->cache->map;
	bool is_defined_above = false;
	ROWS_EACH (link, &map->named, name) {
		const struct definition *macro = &map->definitions[link->row];
		is_defined_above |= macro->kind == DEFINITION_MACRO &&
		                    macro->source == expander->source &&
		                    macro->first_line < place.line;
	}
	ROWS_EACH (link, &map->named, name) {
		const struct definition *macro = &map->definitions[link->row];
		if (macro->kind == DEFINITION_MACRO &&
		    !(is_defined_above && macro->source == expander->source &&
		      macro->first_line > expander->own->last_line))
			expand_definition(expander, link->row, place);
	}
}

// Marks the steps from `first` on, which come from the arguments of a macro.
static void mark_arguments(struct step_cache *cache, size_t first, uint32_t macro_line)
{
	for (size_t at = first; at < cache->scratch.count; at++) {
		cache->scratch.items[at].flags |= STEP_IN_MACRO;
		cache->scratch.items[at].arity = 0;
		cache->scratch.items[at].macro_line = macro_line;
	}
}

static struct step placed_step(const struct expander *expander, const struct mention *mention,
                               struct expansion place)
{
	struct step step = { mention->name, mention->flags ? mention->scope : 0,
		             place.line ? place.line : mention->line };
	step.table = table_of_mention(expander->own, mention);
	step.macro_line = place.line ? place.macro_line : step.line;
	step.flags = mention->flags | (place.line ? STEP_IN_MACRO | STEP_EXPANDED : 0);
	step.arity = place.line && (place.hides_count || !(mention->flags & MENTION_CALL))
	                     ? 0
	                     : mention->arity;
	step.depth = (uint16_t)LESSER(place.depth + mention->depth, UINT16_MAX);
	return step;
}

// As with `#define add table.add`, where the arguments go to whatever the macro stands for.
static bool may_stand_for_pointer(const struct outline_map *map, uint32_t name)
{
	ROWS_EACH (link, &map->named, name) {
		const struct definition *macro = &map->definitions[link->row];
		if (macro->kind != DEFINITION_MACRO || macro->arity ||
		    index_source(map->index, macro->source)->language != LANGUAGE_C ||
		    !macro->mentions.count)
			continue;
		const struct mention *last = index_mention(
		        map->index, macro->mentions.first + macro->mentions.count - 1);
		if ((last->flags & MENTION_MEMBER) ||
		    (!name_is_kind(map, last->name, DEFINITION_FUNCTION) &&
		     !name_is_kind(map, last->name, DEFINITION_MACRO)))
			return true;
	}
	return false;
}

// Those of the languages' libraries that can leave their user only by a call.
static bool is_standard_macro(uint32_t name)
{
	static const char *const names[] = {
		"assert",          "assert_eq",       "assert_ne", "debug_assert",
		"debug_assert_eq", "debug_assert_ne", "cfg",       "format",
		"format_args",     "matches",         "vec",       "write",
		"writeln",         "print",           "println",   "eprint",
		"eprintln",
	};
	return name_is_among(name, names, COUNT_OF(names));
}

// Some macros of Rust's library stand for one call.
static void name_call_of_macro(struct step *step)
{
	static const struct {
		const char *macro, *function;
		uint32_t flags;
	} calls[] = {
		{ "print", "_print" },
		{ "println", "_print" },
		{ "eprint", "_eprint" },
		{ "eprintln", "_eprint" },
		{ "write", "write_fmt", MENTION_MEMBER },
		{ "writeln", "write_fmt", MENTION_MEMBER },
	};
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (step->name == (uint32_t)hash_string(calls[i].macro)) {
			step->name = (uint32_t)hash_string(calls[i].function);
			step->flags |= calls[i].flags;
			step->arity = 0;
			return;
		}
}

static void repeat_steps(struct step_cache *cache, size_t first)
{
	for (struct step *step = cache->scratch.items + first; first++ < cache->scratch.count;
	     step++)
		step->flags |= STEP_UNSURE | (step->flags & MENTION_CALL ? MENTION_REPEATED : 0U);
}

static void expand_mention(struct expander *expander, const struct mention *mention,
                           uint32_t traits, size_t first_argument, struct expansion place)
{
	struct step_cache *cache = expander->cache;
	struct step step = placed_step(expander, mention, place);
	expander->kept = (uint16_t)LESSER(expander->kept, place.depth + mention->kept);

	// Nearly all of those are fields.
	if (mention->flags == MENTION_PASSED_MEMBER &&
	    !(traits_have_kind(traits, DEFINITION_FUNCTION) &&
	      traits_have_flag(traits, DEFINITION_STATIC)))
		return;

	bool is_call = mention->flags & MENTION_CALL, is_spelled = mention->flags & MENTION_MACRO;
	bool is_macro =
	        !(mention->flags & MENTION_MEMBER) && traits_have_kind(traits, DEFINITION_MACRO);
	bool is_function = traits_have_kind(traits, DEFINITION_FUNCTION);
	bool drops_arguments = is_macro && is_call && !is_function &&
	                       !traits_have_flag(traits, DEFINITION_EVALUATES);
	for (size_t at = first_argument; drops_arguments && at < cache->scratch.count; at++)
		cache->scratch.items[at].flags = MENTION_TYPE;
	if (is_call && (is_macro || is_spelled))
		mark_arguments(cache, first_argument, step.macro_line);
	// The scanner took this one for a function, and so its arguments for always evaluated.
	for (size_t at = first_argument; is_macro && !is_spelled && at < cache->scratch.count; at++)
		cache->scratch.items[at].flags |= STEP_UNSURE;
	uint32_t habits = is_macro ? macro_habits(&cache->habits, cache->map, mention->name) : 0;
	if (is_call && (habits & MACRO_REPEATS))
		repeat_steps(cache, first_argument);
	if (is_macro) {
		size_t first = cache->scratch.count;
		expand_macros(expander, mention->name,
		              (struct expansion){ step.line, step.macro_line, step.depth,
		                                  place.nesting + 1, is_call && step.arity <= 1 });
		// One that is not called is an argument, or renamed, and may then be called often.
		if (is_call ? mention->flags & MENTION_REPEATED : habits & MACRO_HAS_PARAMETERS)
			repeat_steps(cache, first);
		if (!is_call && (habits & MACRO_JOINS))
			expander->joining_line = step.macro_line;
	}
	// A macro may rename a method.
	if (!is_macro && is_call && traits_have_kind(traits, DEFINITION_MACRO) &&
	    expander->source != NONE)
		expand_macros(expander, mention->name,
		              (struct expansion){ step.line, step.macro_line,
		                                  (uint16_t)LESSER(step.depth + 1, UINT16_MAX),
		                                  place.nesting + 1, true });
	if (is_macro && !is_call && !place.line && expander->source != NONE &&
	    !traits_have_flag(traits, DEFINITION_STRAIGHT))
		expander->tested_line = step.line;
	if (is_macro && is_call && may_stand_for_pointer(cache->map, mention->name)) {
		struct step call = step;
		call.name = 0;
		call.flags = MENTION_CALL | MENTION_POINTER | STEP_UNSURE | STEP_IN_MACRO;
		add_step(expander, call);
	}
	step.calls_closure = is_call && traits_have_kind(traits, DEFINITION_CLOSURE);
	// A macro that was not read may test, and may return as Rust's `try!` and `panic!` do.
	expander->has_tests |= is_spelled && !is_macro;
	if (is_spelled && !is_macro && !is_standard_macro(mention->name))
		step.flags |= MENTION_JUMP;
	else if (is_spelled && !is_macro)
		name_call_of_macro(&step);
	// In another branch of an #if, the same name may be a function's.
	if (is_macro ? is_function : is_worth_a_step(cache->map, mention, traits))
		add_step(expander, step);
}

static bool may_join_arguments(struct expander *expander, const struct mention *call,
                               uint32_t macro_line, uint32_t traits)
{
	if (!traits_have_kind(traits, DEFINITION_MACRO))
		return (call->flags & MENTION_JOINS) ||
		       (!call->name && macro_line == expander->joining_line);
	return macro_line == expander->joining_line ||
	       (macro_habits(&expander->cache->habits, expander->cache->map, call->name) &
	        MACRO_JOINS);
}

// Each name in the arguments of such a macro may start a longer one.
static void add_prefixes(struct expander *expander, const struct mention *mentions, uint32_t count,
                         struct step step, unsigned nesting)
{
	const struct outline_map *map = expander->cache->map;
	expander->work += count;
	for (uint32_t i = 0; i < count && expander->work <= LIMIT_MACRO_STEPS; i++) {
		step.name = mentions[i].name;
		if (!step.name || (mentions[i].flags & MENTION_CALL))
			continue;
		add_step(expander, step);
		ROWS_EACH (link, &map->named, step.name) {
			const struct definition *macro = &map->definitions[link->row];
			if (macro->kind == DEFINITION_MACRO && nesting < MOST_RENAMINGS)
				add_prefixes(expander,
				             index_mention_span(map->index, macro->mentions),
				             macro->mentions.count, step, nesting + 1);
		}
	}
}

static void expand_definition(struct expander *expander, uint32_t row, struct expansion place)
{
	struct step_cache *cache = expander->cache;
	struct span span = cache->map->definitions[row].mentions;
	if (cache->expanding[row])
		return;
	expander->work += place.line ? span.count + 1 : 0;
	if (expander->work > LIMIT_MACRO_STEPS || place.nesting > LIMIT_SOURCE_NESTING) {
		expander->cut = true;
		return;
	}
	cache->expanding[row] = true;
	expander->is_noinline |= (cache->map->definitions[row].flags & DEFINITION_NOINLINE) != 0;
	expander->has_tests |= !(cache->map->definitions[row].flags & DEFINITION_STRAIGHT);
	const struct mention *mentions = index_mention_span(cache->map->index, span);
	SCOPED(free_pointer) size_t *starts = xmalloc_array(span.count, sizeof *starts);
	for (uint32_t i = 0, past_macro = 0; i < span.count; i++) {
		starts[i] = cache->scratch.count;
		uint32_t arguments = LESSER(mentions[i].arguments, i);
		// A macro of C's may stand for several arguments.
		struct mention mention = mentions[i];
		if (past_macro > i - arguments && expander->source != NONE)
			mention.arity = 0;
		uint32_t traits = name_traits(cache->map, mention.name);
		if (traits_have_kind(traits, DEFINITION_MACRO))
			past_macro = i + 1;
		expand_mention(expander, &mention, traits, starts[i - arguments], place);
		uint32_t macro_line = place.line ? place.macro_line : mention.line;
		if (!arguments || !may_join_arguments(expander, &mention, macro_line, traits))
			continue;
		struct step prefix = placed_step(expander, &mentions[i], place);
		prefix.flags = MENTION_PREFIX | STEP_IN_MACRO | STEP_EXPANDED;
		add_prefixes(expander, &mentions[i - arguments], arguments, prefix, 0);
	}
	expander->kept = LESSER(expander->kept, place.depth);
	cache->expanding[row] = false;
}

// Of the calls of one name on one line, or of the writes of a line. A run is a stretch of steps
// that control takes all or none of.
struct tally {
	uint32_t count, first_run, last_run;
};

static uint64_t tally_key(const struct step *step)
{
	return step->flags & MENTION_CALL ? map_key(step->macro_line, step->name)
	                                  : map_key(NONE, step->macro_line);
}

// All the code of a macro has one place, so its stores tell only if its writes share a run. Returns
// whether there are any writes.
static bool compare_line_mates(struct step *steps, size_t count)
{
	enum { TALLIED = MENTION_CALL | MENTION_WRITE };
	SCOPED(map_free) struct map rows = { 0 }; // of `tallies`
	SCOPED(free_pointer) struct tally *tallies = xcalloc(count, sizeof *tallies);
	uint32_t run = 0;
	for (struct step *step = steps; step < steps + count; step++) {
		run += step > steps && step_starts_run(step);
		if (!(step->flags & TALLIED))
			continue;
		struct tally *tally =
		        &tallies[map_intern(&rows, tally_key(step), (uint32_t)rows.count)];
		tally->first_run = tally->count ? tally->first_run : run;
		tally->last_run = run;
		tally->count = step->flags & MENTION_REPEATED
		                       ? MOST_REPEATS
		                       : LESSER(tally->count + 1, MOST_REPEATS);
	}
	bool has_writes = false;
	for (struct step *step = steps; step < steps + count; step++) {
		if (!(step->flags & TALLIED))
			continue;
		struct tally tally = tallies[map_get(&rows, tally_key(step))];
		bool is_scattered = tally.first_run != tally.last_run;
		has_writes |= !(step->flags & MENTION_CALL);
		if (step->flags & MENTION_CALL) {
			step->repeats = tally.count & MOST_REPEATS;
			step->is_scattered = is_scattered;
		} else if (is_scattered && !step->column) {
			step->flags &= ~(uint32_t)MENTION_WRITE;
		}
	}
	return has_writes;
}

struct steps steps_expand(struct step_cache *cache, uint32_t definition)
{
	struct steps *steps = &cache->of_definition[definition];
	if (steps->items)
		return *steps;
	const struct definition *own = &cache->map->definitions[definition];
	bool is_c = index_source(cache->map->index, own->source)->language == LANGUAGE_C;
	struct expander expander = { cache, own,
		                     is_c && own->kind != DEFINITION_MACRO ? own->source : NONE };
	cache->scratch.count = 0;
	expand_definition(&expander, definition, (struct expansion){ 0 });
	size_t count = cache->scratch.count;
	struct step *items = arena_alloc(&cache->arena, count + 1, sizeof *items);
	if (count)
		memcpy(items, cache->scratch.items, count * sizeof *items);
	bool has_writes = compare_line_mates(items, count);
	return *steps = (struct steps){ items,
		                        (uint32_t)count,
		                        !expander.has_tests && !expander.cut,
		                        expander.is_noinline,
		                        expander.cut,
		                        has_writes };
}

void step_cache_init(struct step_cache *cache, const struct outline_map *map)
{
	uint32_t count = index_definition_count(map->index);
	*cache = (struct step_cache){ map, xcalloc(count, sizeof *cache->of_definition),
		                      xcalloc(count, sizeof *cache->expanding) };
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->of_definition);
	free(cache->expanding);
	map_free(&cache->habits);
	vec_free(&cache->scratch);
	arena_free(&cache->arena);
}
