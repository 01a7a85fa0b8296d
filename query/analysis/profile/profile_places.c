// Joins a run's sites to places and functions.
#include "query/analysis/profile/profile.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/filter.h"
#include "query/analysis/selection/function_match.h"
#include "query/analysis/selection/identity.h"

static uint64_t index_key(const struct index *index)
{
	return hash_u64((uintptr_t)index);
}

bool profile_has_subject(const struct profile *profile, const struct index *index)
{
	VEC_EACH (subject, &profile->selection->subjects)
		if (subject->index == index)
			return true;
	return false;
}

// Selected binaries are joined by identity. One binary alone keeps apart even the instances that
// differ only in a Rust hash, as its list of functions does.
static uint64_t function_key(struct profile *profile, const struct index *index, uint32_t function)
{
	const struct identities *identities = &profile->selection->identities;
	if (profile->rollup)
		return hash_combine(
		        profile_has_subject(profile, index) ? 0 : index_key(index),
		        identity_of_definition(identities, index, function, &profile->scratch));
	if (profile->selection->subjects.count > 1 && profile_has_subject(profile, index))
		return identity_of_function(identities, index, function, &profile->scratch);
	return hash_combine(index_key(index), function);
}

uint32_t profile_find_function(struct profile *profile, const struct index *index,
                               uint32_t function)
{
	return map_get(&profile->function_rows, function_key(profile, index, function));
}

static const char *readable_name(struct profile *profile, const struct index *index,
                                 uint32_t function)
{
	struct text *name = &profile->scratch;
	text_truncate(name, 0);
	index_add_function_name(index, function, name);
	if (!profile->rollup)
		return arena_string(&profile->arena, text_string(name));
	SCOPED(text_free) struct text definition = { 0 };
	name_add_brief(&definition, text_string(name));
	return arena_string(&profile->arena, text_string(&definition));
}

static uint32_t indexed_function(struct profile *profile, const struct index *index,
                                 uint32_t function, const char *object)
{
	uint32_t fresh = (uint32_t)profile->functions.count;
	uint32_t row =
	        map_intern(&profile->function_rows, function_key(profile, index, function), fresh);
	if (row != fresh)
		return row;
	struct profile_function added = {
		.name = readable_name(profile, index, function),
		.symbol = index_string(index, index_function(index, function)->symbol),
		.object = object,
		.index = index,
		.function = function,
	};

	VEC_PUSH(&profile->functions, added);
	return row;
}

// A function that is known only by the name in `scratch`.
static uint32_t named_function(struct profile *profile, const char *symbol, const char *object)
{
	const char *name = text_string(&profile->scratch);
	uint64_t key = hash_combine(hash_string(name), hash_string(object ? object : ""));
	uint32_t fresh = (uint32_t)profile->functions.count;
	uint32_t row = map_intern(&profile->function_rows, key, fresh);
	if (row == fresh)
		VEC_PUSH(&profile->functions, (struct profile_function){
		                                      .name = arena_string(&profile->arena, name),
		                                      .symbol = symbol,
		                                      .object = object,
		                                      .function = NONE,

		                              });
	return row;
}

static uint32_t unindexed_function(struct profile *profile, const struct run_object *object,
                                   const struct site *site, const char *spelled, const char *label)
{
	struct text *name = &profile->scratch;
	text_truncate(name, 0);
	if (*spelled) {
		symbol_add_demangled(name, spelled);
		// A stub is not the function that it jumps to.
		if (ends_with(spelled, "@plt") && !ends_with(text_string(name), "@plt"))
			text_add(name, "@plt");
	} else if (site->kind == SITE_XRAY_ID) {
		uint64_t number = object && object->number != NONE ? object->number : 0;
		text_add_char(name, '#');
		text_add_decimal(name, number << XRAY_FUNCTION_BITS | site->value);
	} else if (site->kind == SITE_ADDRESS) {
		text_add_address(name, site->value);
	} else {
		text_add(name, "[unknown]");
	}
	bool is_symbol = *spelled && !starts_with(spelled, "0x");
	return named_function(profile, is_symbol ? spelled : NULL, label);
}

static uint32_t intern_place(struct profile *profile, struct profile_place place)
{
	uint64_t key = hash_combine(index_key(place.index), place.address);
	key = hash_combine(key, map_key(place.body, place.function));
	key = hash_combine(key,
	                   hash_string(place.object ? place.object : "")); // twins share an index
	uint32_t fresh = (uint32_t)profile->places.count;
	uint32_t row = map_intern(&profile->place_rows, key, fresh);
	if (row == fresh)
		VEC_PUSH(&profile->places, place);
	return row;
}

uint32_t profile_site_place(struct profile *profile, const struct run_entry *entry,
                            const struct run *run, const struct site *site,
                            const struct index *index)
{
	const struct run_object *object =
	        site->object < entry->objects.count ? &entry->objects.items[site->object] : NULL;
	const char *label =
	        object && object->name && *object->name ? path_name(object->name) : NULL;
	struct profile_place place = {
		.index = index,
		.address = site->kind == SITE_ADDRESS ? site->value : 0,
		.body = index ? index_body_of_site(index, site) : NONE,
		.object = label,
	};
	if (place.body != NONE)
		place.function = indexed_function(profile, index,
		                                  index_body(index, place.body)->function, label);
	else
		place.function = unindexed_function(profile, object, site,
		                                    run_string(run, site->name), label);
	return intern_place(profile, place);
}

uint32_t profile_add_place(struct profile *profile, uint32_t near, uint32_t function, uint32_t body)
{
	struct profile_place beside = profile->places.items[near];
	struct profile_place place = {
		.index = beside.index,
		.body = body,
		.function = indexed_function(profile, beside.index, function, beside.object),
		.object = beside.object,
	};
	return intern_place(profile, place);
}

uint32_t profile_add_label(struct profile *profile, const char *label)
{
	text_truncate(&profile->scratch, 0);
	text_add(&profile->scratch, label);
	return intern_place(
	        profile, (struct profile_place){ .body = NONE,
	                                         .function = named_function(profile, NULL, NULL) });
}

const char *profile_function_path(const struct profile_function *function)
{
	const struct index *index = function->index;
	return index ? index_file_path(index, index_function(index, function->function)->file)
	             : NULL;
}

uint32_t profile_function_line(const struct profile_function *function)
{
	return function->index ? index_function(function->index, function->function)->line : 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct profile_place *a = left, *b = right;
	return COMPARE(a->function, b->function) ?: strcmp(a->object, b->object);
}

// `places` are those of one function, in order of their objects.
static const char *list_objects(struct profile *profile, const struct profile_place *places,
                                size_t count)
{
	enum { MOST_NAMED = 3 };
	struct text *list = &profile->scratch;
	text_truncate(list, 0);
	size_t objects = 0;
	for (size_t i = 0; i < count; i++)
		if ((!i || compare_places(&places[i - 1], &places[i])) && ++objects <= MOST_NAMED)
			text_format(list, "%s%s", i ? ", " : "", places[i].object);
	if (objects > MOST_NAMED)
		text_format(list, " and %zu more", objects - MOST_NAMED);
	return objects == 1 ? places->object : arena_string(&profile->arena, text_string(list));
}

void profile_name_objects(struct profile *profile)
{
	SCOPED(vec_free) VEC(struct profile_place) places = { 0 };
	VEC_EACH (place, &profile->places)
		if (place->object)
			VEC_PUSH(&places, *place);
	VEC_SORT(&places, compare_places);
	for (size_t first = 0, end = 0; first < places.count; first = end) {
		uint32_t function = places.items[first].function;
		while (end < places.count && places.items[end].function == function)
			end++;
		profile->functions.items[function].object =
		        list_objects(profile, places.items + first, end - first);
	}
}

static int compare_if_known(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

int profile_compare_functions(const struct profile_function *a, const struct profile_function *b)
{
	int order = strcmp(a->name, b->name);
	if (!order)
		order = compare_if_known(a->object, b->object);
	if (!order)
		order = compare_if_known(a->symbol, b->symbol);
	if (!order)
		order = compare_if_known(profile_function_path(a), profile_function_path(b));
	return order ? order : COMPARE(a->function, b->function);
}

static bool name_matches(const struct profile_function *function, const char *pattern)
{
	if (starts_with(pattern, "id:"))
		return *function->name == '#' &&
		       !strcmp(function->name + 1, pattern + strlen("id:"));
	return glob_matches_function(pattern, function->name, function->symbol);
}

void profile_flag_matches(struct profile *profile, const char *pattern, bool *flags)
{
	SCOPED(map_free) struct map searched = { 0 };
	SCOPED(vec_free) vec_u32 matches = { 0 };
	VEC_EACH (place, &profile->places) {
		uint32_t fresh = (uint32_t)searched.count;
		if (!place->index || map_intern(&searched, index_key(place->index), fresh) != fresh)
			continue;
		functions_matching(place->index, pattern, &matches);
		VEC_EACH (match, &matches) {
			uint32_t row = profile_find_function(profile, place->index, *match);
			if (row != NONE)
				flags[row] = true;
		}
	}
	for (size_t row = 0; row < profile->functions.count; row++) {
		const struct profile_function *function = &profile->functions.items[row];
		if (!function->index)
			flags[row] |= name_matches(function, pattern);
	}
}

void profile_add_short_name(struct text *out, const struct profile_function *function)
{
	// A name that was not demangled may be anything, such as a JIT compiler's label.
	if (!function->symbol || !strcmp(function->symbol, function->name)) {
		text_add(out, function->name);
		return;
	}
	name_add_brief(out, function->name);
}
