#include "query/analysis/diff/matching.h"

#include "db/io/path.h"
#include "db/names/rust_mangling.h"
#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/analysis/diff/body_pairs.h"
#include "query/analysis/diff/partners.h"

enum { FUNCTIONS_PER_TASK = 1024 };

struct matcher {
	struct matching *matching;
	bool rollup;
	bool manglings_differ;
	struct build *build; // the one whose keys are being made
};

static const char *symbol_of(const struct build *build, uint32_t function)
{
	return index_string(build->index, index_function(build->index, function)->symbol);
}

static uint64_t hash_file_name(const struct build *build, uint32_t function)
{
	const struct source_file *file =
	        index_file(build->index, index_function(build->index, function)->file);
	return hash_string(path_name(index_string(build->index, file->path)));
}

typedef void name_writer(struct text *out, const char *symbol);

static uint64_t hash_name(name_writer *write, const char *symbol, struct text *scratch)
{
	text_truncate(scratch, 0);
	write(scratch, symbol);
	return hash_string(text_string(scratch));
}

static void add_bit(struct map *bits, uint64_t key, uint32_t bit)
{
	map_put(bits, key, map_intern(bits, key, 0) | bit);
}

// Rust's manglings

static enum rust_mangling own_mangling(const struct build *build, uint32_t function)
{
	return index_function(build->index, function)->flags & FUNCTION_TOOLCHAIN
	               ? MANGLING_NOT_RUST
	               : rust_mangling_of(symbol_of(build, function));
}

// Rust's own library comes compiled, so one program can have both manglings. They differ between
// the sides if some function of the user's has changed from one to the other.
static bool manglings_differ(const struct matching *matching)
{
	unsigned met = 0;
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (build, &matching->builds[side])
			for (uint32_t i = 0; i < index_function_count(build->index); i++)
				met |= own_mangling(build, i);
	if (met != (MANGLING_LEGACY | MANGLING_V0))
		return false;
	SCOPED(map_free) struct map manglings = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (build, &matching->builds[side])
			for (uint32_t i = 0; i < index_function_count(build->index); i++)
				if (own_mangling(build, i))
					add_bit(&manglings,
					        hash_name(rust_add_common_name, symbol_of(build, i),
					                  &scratch),
					        own_mangling(build, i) << 2 * side);
	for (size_t slot = 0; slot < manglings.capacity; slot++)
		if (manglings.slots[slot].value == (MANGLING_LEGACY | MANGLING_V0 << 2) ||
		    manglings.slots[slot].value == (MANGLING_V0 | MANGLING_LEGACY << 2))
			return true;
	return false;
}

static bool needs_common_name(const struct matcher *matcher, const char *symbol)
{
	return matcher->manglings_differ && rust_mangling_of(symbol);
}

// Exact keys

static uint64_t exact_key(const struct matcher *matcher, uint32_t function, struct text *scratch)
{
	const struct build *build = matcher->build;
	const char *symbol = symbol_of(build, function);
	// An address names the same function only in the same code.
	if (!build_names(build, function))
		return hash_combine(build->subject->entry->code_digest, hash_string(symbol));
	if (needs_common_name(matcher, symbol))
		return hash_combine(hash_name(rust_add_common_name, symbol, scratch),
		                    hash_file_name(build, function));
	function_key_maker *make = matcher->rollup ? identity_of_family : identity_of_function;
	return make(&matcher->matching->identities, build->index, function, scratch);
}

static void make_exact_keys(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct matcher *matcher = context;
	SCOPED(text_free) struct text scratch = { 0 };
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK,
	                    index_function_count(matcher->build->index));
	for (size_t function = task * FUNCTIONS_PER_TASK; function < end; function++)
		matcher->build->keys[function] = exact_key(matcher, (uint32_t)function, &scratch);
}

static void note_sides(struct matching *matching)
{
	map_free(&matching->sides);
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (build, &matching->builds[side])
			for (uint32_t i = 0; i < index_function_count(build->index); i++)
				add_bit(&matching->sides, build->keys[i], 1U << side);
}

// Looser keys, for what is left over in two builds of one program

enum looseness {
	BY_NAME_AND_FILE_NAME, // its directory has moved, or the build roots were guessed apart
	BY_NAME,
	BY_RUST_TAIL,
	LOOSENESS_COUNT
};

static bool knows_files(const struct build *build)
{
	return build->subject->debug_level == DEBUG_FULL;
}

// 0 if the function has no such key.
static uint64_t loose_key(const struct matcher *matcher, const struct build *build,
                          uint32_t function, enum looseness looseness, struct text *scratch)
{
	const struct function *row = index_function(build->index, function);
	const char *symbol = symbol_of(build, function);
	bool is_rust = needs_common_name(matcher, symbol);
	bool files_known = knows_files(build) && knows_files(build->partner);
	name_writer *write = is_rust ? rust_add_common_name : symbol_add_demangled;
	switch (looseness) {
	case BY_NAME_AND_FILE_NAME:
		return hash_combine(hash_name(write, symbol, scratch),
		                    hash_file_name(build, function));
	case BY_NAME:
		// Static functions of one name in two files are two functions.
		if (files_known && row->file && row->flags & FUNCTION_INTERNAL && !is_rust)
			return 0;
		return hash_name(write, symbol, scratch);
	default:
		return is_rust ? hash_combine(hash_name(rust_add_common_tail, symbol, scratch),
		                              files_known ? hash_file_name(build, function) : 0)
		               : 0;
	}
}

struct leftover {
	struct build *build;
	enum side side;
	uint32_t function;
	uint64_t key;
	bool is_matched;
};

typedef VEC(struct leftover) leftover_list;

static uint64_t key_within_pair(const struct build *old, uint64_t key)
{
	return hash_combine(key, hash_bytes(&old->subject->entry->sha256, sizeof(struct sha256)));
}

static void adopt_key(struct leftover *leftover, uint64_t key)
{
	const struct build *old =
	        leftover->side == OLD ? leftover->build : leftover->build->partner;
	leftover->build->keys[leftover->function] = key_within_pair(old, key);
	leftover->is_matched = true;
}

static void match_loosely(const struct matcher *matcher, leftover_list *leftovers,
                          enum looseness looseness)
{
	SCOPED(map_free) struct map sides = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (each, leftovers) {
		each->key = each->is_matched ? 0
		                             : loose_key(matcher, each->build, each->function,
		                                         looseness, &scratch);
		add_bit(&sides, each->key, 1U << each->side);
	}
	VEC_EACH (each, leftovers)
		if (each->key && map_get(&sides, each->key) == (1 << OLD | 1 << NEW))
			adopt_key(each, each->key);
}

// Debug info and symbol tables may call one function by different ones of its aliases.
static void match_aliases(leftover_list *leftovers)
{
	SCOPED(map_free) struct map old_rows = { 0 };
	VEC_EACH (each, leftovers) {
		const struct index *index = each->build->index;
		struct span symbols = index_function(index, each->function)->symbols;
		for (uint32_t i = 0; i < symbols.count && !each->is_matched; i++) {
			const char *symbol = index_string(
			        index, *index_function_symbol(index, symbols.first + i));
			uint64_t key = hash_bytes(symbol, symbol_stem_length(symbol));
			if (each->side == OLD) {
				map_put(&old_rows, key, (uint32_t)(each - leftovers->items));
				continue;
			}
			uint32_t row = map_get(&old_rows, key);
			const struct leftover *old = row == NONE ? NULL : &leftovers->items[row];
			// What has the same main symbol was told apart by its file.
			if (!old || !strcmp(symbol_of(old->build, old->function),
			                    symbol_of(each->build, each->function)))
				continue;
			each->build->keys[each->function] = old->build->keys[old->function];
			each->is_matched = true;
		}
	}
}

static uint64_t rust_definition_key(const struct build *build, uint32_t function,
                                    struct text *scratch)
{
	return hash_combine(hash_name(rust_add_common_tail, symbol_of(build, function), scratch),
	                    hash_file_name(build, function) +
	                            index_function(build->index, function)->line);
}

// What is left of a generic joins its instances on the other side, though those have a match: some
// come compiled in Rust's library, and are mangled alike in both builds.
static void match_rust_definitions(leftover_list *leftovers, const struct build *other)
{
	SCOPED(map_free) struct map definitions = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	for (uint32_t i = 0; i < index_function_count(other->index); i++)
		if (rust_mangling_of(symbol_of(other, i)) && index_function(other->index, i)->line)
			map_put(&definitions, rust_definition_key(other, i, &scratch), i);
	VEC_EACH (each, leftovers) {
		if (each->is_matched || each->build == other)
			continue;
		uint32_t function = map_get(
		        &definitions, rust_definition_key(each->build, each->function, &scratch));
		if (function != NONE)
			each->build->keys[each->function] = other->keys[function];
	}
}

static void match_leftovers(const struct matcher *matcher, struct build *old)
{
	SCOPED(vec_free) leftover_list leftovers = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		struct build *build = side == OLD ? old : old->partner;
		for (uint32_t i = 0; i < index_function_count(build->index); i++)
			if (build_names(build, i) &&
			    !matching_has_both(matcher->matching, build->keys[i]))
				VEC_PUSH(&leftovers, (struct leftover){ build, side, i });
	}
	for (enum looseness looseness = 0; looseness < LOOSENESS_COUNT; looseness++)
		match_loosely(matcher, &leftovers, looseness);
	match_aliases(&leftovers);
	if (matcher->manglings_differ) {
		match_rust_definitions(&leftovers, old);
		match_rust_definitions(&leftovers, old->partner);
	}
}

// Functions without a name

static bool has_unnamed(const struct build *build)
{
	for (uint32_t function = 0; function < index_function_count(build->index); function++)
		if (!build_names(build, function))
			return true;
	return false;
}

static bool levels_differ(const struct build *build)
{
	return build->subject->debug_level != build->partner->subject->debug_level;
}

// Builds with different debug info may have no name of a function in common.
static bool needs_partner(const struct matching *matching, const struct build *build, uint32_t body)
{
	uint32_t function = index_body(build->index, body)->function;
	return !build_names(build, function) ||
	       (levels_differ(build) && !matching_has_both(matching, build->keys[function]));
}

// Gives one key to those functions at a pair of addresses that need a partner. It is the key of one
// that needs none, if there is such.
static void share_key(const struct matching *matching, struct build *old,
                      const uint32_t bodies[SIDE_COUNT])
{
	struct build *builds[SIDE_COUNT] = { old, old->partner };
	uint64_t key = build_key_of_body(old, bodies[OLD]);
	if (!build_names(old, index_body(old->index, bodies[OLD])->function))
		key = build_key_of_body(builds[NEW], bodies[NEW]);
	SCOPED(vec_free) VEC(uint64_t *) needy = { 0 };
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		struct build *build = builds[side];
		struct span folded = index_folded_bodies(build->index, bodies[side]);
		for (uint32_t body = folded.first; body < folded.first + folded.count; body++)
			if (needs_partner(matching, build, body))
				VEC_PUSH(&needy,
				         &build->keys[index_body(build->index, body)->function]);
			else
				key = build_key_of_body(build, body);
	}
	VEC_EACH (own, &needy)
		**own = key;
}

static void match_by_content(const struct matching *matching, struct build *old)
{
	if (!has_unnamed(old) && !has_unnamed(old->partner) && !levels_differ(old))
		return;
	SCOPED(free_pointer) uint32_t *partners = body_pairs_find(old, old->partner);
	for (uint32_t body = 0; body < index_body_count(old->index); body++)
		if (partners[body] != NONE)
			share_key(matching, old, (uint32_t[]){ body, partners[body] });
}

// Binaries that changed places have all their functions on both sides, so those are matched only at
// one path.
static void set_keys_apart(struct matching *matching, const struct build *old)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (build, &matching->builds[side])
			if (build->partner == (side == OLD ? old->partner : old))
				for (uint32_t i = 0; i < index_function_count(build->index); i++)
					build->keys[i] = key_within_pair(old, build->keys[i]);
}

static struct build build_of(const struct subject *subject)
{
	struct build build = { subject, subject->index };
	build.keys = xcalloc(index_function_count(build.index), sizeof *build.keys);
	build.variables = xcalloc(1, sizeof *build.variables);
	build.variables->index = build.index;
	return build;
}

void matching_build(const struct selection selections[SIDE_COUNT], bool rollup,
                    struct matching *matching)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		selection_name_binaries(&selections[side], side, &matching->identities);
		VEC_EACH (subject, &selections[side].subjects)
			VEC_PUSH(&matching->builds[side], build_of(subject));
	}
	identities_settle(&matching->identities);
	partners_find(selections, matching);
	struct matcher matcher = { matching, rollup, manglings_differ(matching) };
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (build, &matching->builds[side]) {
			matcher.build = build;
			workers_run(index_function_count(build->index) / FUNCTIONS_PER_TASK + 1,
			            make_exact_keys, &matcher);
		}
	VEC_EACH (old, &matching->builds[OLD])
		if (partners_were_shuffled(matching, old))
			set_keys_apart(matching, old);
	note_sides(matching);
	VEC_EACH (old, &matching->builds[OLD])
		if (build_is_replaced(old))
			match_leftovers(&matcher, old);
	note_sides(matching);
	VEC_EACH (old, &matching->builds[OLD])
		if (build_is_replaced(old))
			match_by_content(matching, old);
	note_sides(matching);
}

void matching_free(struct matching *matching)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++) {
		VEC_EACH (build, &matching->builds[side]) {
			free(build->keys);
			variable_names_free(build->variables);
			free(build->variables);
		}
		vec_free(&matching->builds[side]);
	}
	identities_free(&matching->identities);
	map_free(&matching->sides);
}
