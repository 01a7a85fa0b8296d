// What the C++ standard library calls by name in the types that it is given. Names that mean little
// else, such as `rbegin`, are DEFINITION_IMPLICIT. These are common, so each needs a reason.
#include "query/analysis/vanished/doubts/doubts.h"

// clang-format off
static const struct facility {
	const char *names;   // the program must mention one of these
	const char *members;
} facilities[] = {
	{ "stack queue priority_queue", "front back emplace_back pop_back pop_front" },
	{ "front_inserter front_insert_iterator", "push_front" },
	{ "inserter insert_iterator", "insert" },
	{ "to", "reserve capacity insert emplace emplace_back" }, // of std::ranges
	{ "allocate allocator allocator_traits", "construct destroy" },
	{ "tuple_size", "get" },
	{ "formatter", "parse format" },
};

// Of character traits, clocks and random generators.
static const char static_members[] =
        "assign eq lt compare length find move copy eof not_eof to_char_type to_int_type "
        "eq_int_type now min max";

// The library picks these for itself: templates that a program specialises, and a nested type.
static const char chosen_types[] =
        "hash less greater equal_to default_delete char_traits numeric_limits formatter "
        "allocator_traits pointer_traits iterator_traits coroutine_traits promise_type";
// clang-format on

// Takes the first of the words, and gives its hash; 0 after the last.
static uint32_t next_name(const char **words)
{
	size_t length = strcspn(*words, " ");
	uint32_t name = length ? (uint32_t)hash_bytes(*words, length) : 0;
	*words += length + ((*words)[length] == ' ');
	return name;
}

static struct vanishing doubt_at(const struct definition *definition)
{
	return (struct vanishing){ GROUND_IMPLICIT, definition->source, definition->first_line };
}

static void add_members(struct doubts *doubts, uint32_t name)
{
	ROWS_EACH (link, &doubts->map->named, name) {
		const struct definition *member = &doubts->map->definitions[link->row];
		if (member->kind == DEFINITION_FUNCTION &&
		    index_source(doubts->index, member->source)->language == LANGUAGE_C)
			doubts_add_definition(doubts, link->row, doubt_at(member));
	}
}

// A bit for each facility that the source mentions or defines.
static uint32_t find_facilities(const struct outline_map *map)
{
	SCOPED(map_free) struct map wanted = { 0 };
	uint32_t found = 0, to = (uint32_t)hash_bytes("to", strlen("to"));
	for (uint32_t i = 0; i < COUNT_OF(facilities); i++)
		for (const char *words = facilities[i].names; *words;) {
			uint32_t name = next_name(&words);
			map_put(&wanted, name, i);
			found |= (uint32_t)row_lists_has(&map->named, name) << i;
		}
	for (uint32_t row = 0; row < index_mention_count(map->index); row++) {
		const struct mention *mention = index_mention(map->index, row);
		// The name `to` is common among variables.
		bool is_variable = mention->flags == MENTION_PASSED_MEMBER ||
		                   (mention->name == to &&
		                    !(mention->flags & (MENTION_CALL | MENTION_QUALIFIED)));
		uint32_t facility = is_variable ? NONE : map_get(&wanted, mention->name);
		found |= facility == NONE ? 0 : 1U << facility;
	}
	return found;
}

void doubts_add_library_calls(struct doubts *doubts)
{
	const struct outline_map *map = doubts->map;
	if (doubts->builds->all_c)
		return;
	uint32_t found = find_facilities(map);
	for (size_t i = 0; i < COUNT_OF(facilities); i++)
		for (const char *words = facilities[i].members; (found >> i & 1) && *words;)
			add_members(doubts, next_name(&words));
	for (const char *words = static_members; *words;) {
		uint32_t name = next_name(&words);
		if (name_has_flag(map, name, DEFINITION_STATIC))
			add_members(doubts, name);
	}
	for (const char *words = chosen_types; *words;) {
		uint32_t type = next_name(&words);
		ROWS_EACH (link, &map->named, type)
			if (map->definitions[link->row].kind >= DEFINITION_CLASS &&
			    map->definitions[link->row].kind <= DEFINITION_TYPE)
				doubts_use_name(doubts, type,
				                doubt_at(&map->definitions[link->row]));
		ROWS_EACH (link, &map->members, type)
			doubts_add_definition(doubts, link->row,
			                      doubt_at(&map->definitions[link->row]));
	}
}
