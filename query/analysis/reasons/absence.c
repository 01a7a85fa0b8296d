// not-in-binary: a name that no selected binary has.
#include "query/analysis/reasons/draft.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "query/analysis/selection/function_match.h"
#include "query/analysis/selection/spelling.h"

enum { MOST_NEAR = 5, FUNCTIONS_PER_TASK = 2048, SHORTEST_PART = 4, LONGEST_WORD = 128 };

// How far a name is from the one asked for: a slip in spelling, then containing it.
enum { CONTAINS = 10, UNRELATED = UINT8_MAX };

struct near_search {
	const struct index *index;
	const char *word;
	uint8_t *distances;
};

static uint8_t word_distance(const char *wanted, const char *word)
{
	size_t slips = spelling_distance(wanted, word);
	if (slips != SIZE_MAX)
		return (uint8_t)slips;
	return strlen(wanted) >= SHORTEST_PART && strcasestr(word, wanted) ? CONTAINS : UNRELATED;
}

// A mangled symbol spells each identifier after its length, which is enough to rule most
// functions out without demangling them.
static bool symbol_may_be_near(const char *wanted, const char *symbol)
{
	if (!starts_with(symbol, "_Z") && !starts_with(symbol, "_R"))
		return true;
	while (*(symbol += strcspn(symbol, "123456789"))) {
		char *start;
		size_t length = strtoul(symbol, &start, 10);
		symbol = start;
		if (length > LONGEST_WORD || strnlen(start, length) < length)
			continue;
		char word[LONGEST_WORD + 1];
		memcpy(word, start, length);
		word[length] = 0;
		if (word_distance(wanted, word) != UNRELATED)
			return true;
		symbol += length;
	}
	return false;
}

static void add_last_word(struct text *out, const char *name)
{
	SCOPED(text_free) struct text brief = { 0 };
	name_add_brief(&brief, name);
	const char *colon = strrchr(text_string(&brief), ':');
	text_add(out, colon ? colon + 1 : text_string(&brief));
}

static void near_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct near_search *search = context;
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK, index_function_count(search->index));
	for (uint32_t row = (uint32_t)(task * FUNCTIONS_PER_TASK); row < end; row++) {
		const struct function *function = index_function(search->index, row);
		search->distances[row] = UNRELATED;
		if ((function->flags & FUNCTION_TOOLCHAIN) ||
		    !symbol_may_be_near(search->word,
		                        index_string(search->index, function->symbol)))
			continue;
		SCOPED(text_free) struct text name = { 0 };
		SCOPED(text_free) struct text word = { 0 };
		index_add_function_name(search->index, row, &name);
		add_last_word(&word, text_string(&name));
		search->distances[row] = word_distance(search->word, text_string(&word));
	}
}

static void find_near_names(struct draft *draft, const struct index *index, const char *word,
                            vec_string *names)
{
	uint32_t count = index_function_count(index);
	SCOPED(free_pointer) uint8_t *distances = xmalloc(count);
	workers_run(count / FUNCTIONS_PER_TASK + 1, near_task,
	            &(struct near_search){ index, word, distances });
	for (unsigned distance = 0; distance <= CONTAINS; distance++) {
		for (uint32_t row = 0; row < count && names->count < MOST_NEAR; row++) {
			if (distances[row] != distance)
				continue;
			SCOPED(text_free) struct text name = { 0 };
			SCOPED(text_free) struct text brief = { 0 };
			index_add_function_name(index, row, &name);
			name_add_brief(&brief, text_string(&name));
			if (!vec_string_has(names, text_string(&brief)))
				VEC_PUSH(names,
				         arena_string(&draft->reasons->arena, text_string(&brief)));
		}
	}
}

static void add_near_names(struct draft *draft, const struct selection *selection,
                           const char *pattern)
{
	SCOPED(text_free) struct text word = { 0 };
	SCOPED(vec_free) vec_string names = { 0 };
	add_last_word(&word, pattern);
	VEC_EACH (subject, &selection->subjects)
		find_near_names(draft, subject->index, text_string(&word), &names);
	struct fact *list = fact_add(draft, draft->evidence, "near", FACT_LIST, 0);
	for (size_t i = 0; i < names.count; i++) {
		say(draft, "%s%s", i ? ", " : " Near names: ", names.items[i]);
		fact_add_text(draft, list, NULL, names.items[i]);
	}
	if (names.count)
		say(draft, ".");
}

static bool is_selected(const struct selection *selection, const struct binary_entry *entry)
{
	VEC_EACH (subject, &selection->subjects)
		if (binaries_are_twins(subject->entry, entry))
			return true;
	return false;
}

static struct error *add_other_builds(struct draft *draft, const struct selection *selection,
                                      const char *pattern, const char *otherwise)
{
	struct fact *list = fact_add(draft, draft->evidence, "builds", FACT_LIST, 0);
	SCOPED(vec_free) vec_u32 matches = { 0 };
	size_t count = 0;
	VEC_EACH (entry, &selection->catalog) {
		// An id means another function in each build.
		if (is_selected(selection, entry) || starts_with(pattern, "id:"))
			continue;
		SCOPED(index_close) struct index *index = NULL;
		TRY(index_open(selection->store, &entry->sha256, &index));
		functions_matching(index, pattern, &matches);
		if (!matches.count)
			continue;
		char hash[SHA256_HEX_SIZE];
		hex_encode(entry->sha256.bytes, SHA256_SIZE, hash);
		if (count < MOST_SPOKEN)
			say(draft, "%s%s (%.12s%s%s)",
			    count ? ", " : " Other indexed builds have it: ", binary_name(entry),
			    hash, entry->tags.count ? ", tag:" : "",
			    entry->tags.count ? entry->tags.items[0] : "");
		count++;
		struct fact *item = fact_add_item(draft, list);
		fact_add_text(draft, item, "name", binary_name(entry));
		fact_add_text(draft, item, "sha256", hash);
		struct fact *tags = fact_add(draft, item, "tags", FACT_LIST, 0);
		VEC_EACH (tag, &entry->tags)
			fact_add_text(draft, tags, NULL, *tag);
	}
	say_rest(draft, count);
	say(draft, "%s", count ? "." : otherwise);
	return NULL;
}

static bool has_file(const struct selection *selection, const char *glob)
{
	VEC_EACH (subject, &selection->subjects)
		for (uint32_t file = 1; file < index_file_count(subject->index); file++)
			if (glob_matches_path(glob, index_file_path(subject->index, file)))
				return true;
	return false;
}

// What to make of a pattern that is FILE or FILE:LINE, or NULL if it is a name.
static const char *explain_place(const struct selection *selection, const char *pattern,
                                 struct arena *arena)
{
	uint32_t line = line_of_pattern(pattern);
	const char *given = arena_substring(
	        arena, pattern, line ? (size_t)(strrchr(pattern, ':') - pattern) : strlen(pattern));
	SCOPED(text_free) struct text path = { 0 };
	path_add_normalised(&path, NULL, given);
	if (has_file(selection, path.data))
		return arena_format(
		        arena, " %s; `sledmap functions --file %s` lists its functions.",
		        line ? "None starts on or above that line" : "That is a file", given);
	return line ? arena_format(arena, " The debug info names no file %s.", given) : NULL;
}

static void add_thin_debug_info(struct draft *draft, const struct selection *selection)
{
	VEC_EACH (subject, &selection->subjects) {
		if (subject->debug_level == DEBUG_FULL)
			continue;
		reason_open(draft);
		say(draft,
		    "The debug info of %s is missing or thin, so a function that was inlined away there cannot be found. To add it, %s.",
		    binary_name(subject->entry), index_debug_remedy(subject->index));
		fact_add_text(draft, draft->evidence, "debug_info",
		              debug_level_name(subject->debug_level));
		reason_close(draft, "no-debug-info");
		return;
	}
}

struct error *reasons_explain_absence(struct selection *selection, const char *pattern,
                                      struct reasons *reasons)
{
	struct draft draft = { .with_evidence = true, .reasons = reasons };
	reason_open(&draft);
	say(&draft, "No function of %s matches.",
	    selection->subjects.count == 1 ? binary_name(selection->subjects.items[0].entry)
	                                   : "the selected binaries");
	const char *place = explain_place(selection, pattern, &reasons->arena);
	if (place)
		fact_add(&draft, draft.evidence, "near", FACT_LIST, 0);
	else
		add_near_names(&draft, selection, pattern);
	struct error *err = add_other_builds(
	        &draft, selection, pattern,
	        place ? place
	              : " If the source has it, the optimiser or the linker removed it without a trace, or it is in a library.");
	reason_close(&draft, "not-in-binary");
	add_thin_debug_info(&draft, selection);
	text_free(&draft.sentence);
	return err;
}
