#include "query/analysis/selection/identity.h"

#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/projects.h"

enum { SAME = NONE - 1, CARGO_HASH_DIGITS = 16 };

// Files

// What follows `marker` and one more component of `path`, or NULL.
static const char *past_component(const char *path, const char *marker)
{
	const char *found = strstr(path, marker);
	const char *slash = found ? strchr(found + strlen(marker), '/') : NULL;
	return slash ? slash + 1 : NULL;
}

// Rust's paths hold hashes too: /rustc/COMMIT/library/, .cargo/registry/src/HOST-HASH/, and a
// build script's build/CRATE-HASH/out/.
static uint64_t hash_path(const char *path)
{
	const char *stable = starts_with(path, "/rustc/") ? past_component(path, "/rustc/") : NULL;
	if (!stable)
		stable = past_component(path, ".cargo/registry/src/");
	if (stable)
		return hash_string(stable);
	const char *out = strstr(path, "/out/");
	if (!out || out - path <= CARGO_HASH_DIGITS)
		return hash_string(path);
	const char *dash = out - CARGO_HASH_DIGITS - 1;
	if (*dash != '-' || strspn(dash + 1, "0123456789abcdef") != CARGO_HASH_DIGITS)
		return hash_string(path);
	const char *crate = memrchr(path, '/', (size_t)(dash - path));
	crate = crate ? crate + 1 : path;
	return hash_combine(hash_bytes(crate, (size_t)(dash - crate)), hash_string(out));
}

// The longest tail of the file's path that is some binary's relative path, or else its own.
static const char *fullest_tail(const struct identities *identities, const struct index *index,
                                const struct source_file *file)
{
	const char *relative = index_string(index, file->relative);
	const char *path = index_string(index, file->path);
	if (!identities->relatives.count || !ends_with(path, relative))
		return relative;
	const char *own = path + strlen(path) - strlen(relative);
	for (const char *tail = path; tail < own; tail += strcspn(tail, "/") + 1)
		if (map_get(&identities->relatives, hash_path(tail)) != NONE)
			return tail;
	return relative;
}

// A path from the build root means one file only within a project.
static uint64_t hash_tail(const struct identities *identities, const struct index *index,
                          const struct source_file *file, const char *tail)
{
	if (!identities->projects.count || file->relative == file->path)
		return hash_path(tail);
	const char *path = index_string(index, file->path);
	uint64_t root = tail == index_string(index, file->relative)
	                        ? hash_string(index_string(index, index_facts(index)->build_root))
	                        : hash_bytes(path, (size_t)(tail - path) - (tail > path));
	uint32_t project = map_get(&identities->projects, root);
	return hash_path(tail) + (project == NONE ? 0 : project);
}

uint64_t identity_of_file(const struct identities *identities, const struct index *index,
                          uint32_t row)
{
	uint32_t variant = mapped_paths_resolve(&identities->mapped, &index, &row);
	const struct source_file *file = index_file(index, row);
	uint64_t key = hash_tail(identities, index, file, fullest_tail(identities, index, file));
	uint32_t fuller = map_get(&identities->relatives, key);
	key = fuller == NONE || fuller == SAME ? key : identities->fuller.items[fuller];
	return variant ? hash_combine(key, variant) : key;
}

static uint64_t file_key(const struct identities *identities, const struct index *index,
                         uint32_t function)
{
	return identity_of_file(identities, index, index_function(index, function)->file);
}

// A checkout under another name has no longer tail of its own to be found by, so it follows the
// binaries that share its relative path.
static void learn_fuller_paths(struct identities *identities, const struct index *index)
{
	for (uint32_t i = 0; i < index_file_count(index); i++) {
		const struct source_file *file = index_file(index, i);
		uint64_t own =
		        hash_tail(identities, index, file, index_string(index, file->relative));
		uint64_t fullest =
		        hash_tail(identities, index, file, fullest_tail(identities, index, file));
		if (fullest == own || map_get(&identities->relatives, own) < SAME)
			continue;
		map_put(&identities->relatives, own, (uint32_t)identities->fuller.count);
		VEC_PUSH(&identities->fuller, fullest);
	}
}

// Names

static const char *name_in(struct text *scratch, const struct index *index, uint32_t function)
{
	text_truncate(scratch, 0);
	index_add_function_name(index, function, scratch);
	return text_string(scratch);
}

// Of the name without return type, template arguments and parameters.
static uint64_t hash_plain_name(const char *name)
{
	SCOPED(text_free) struct text plain = { 0 };
	name_add_brief(&plain, name);
	return hash_string(text_string(&plain));
}

static bool is_unmangled(const struct index *index, const struct function *function)
{
	if (!(function->flags & FUNCTION_INTERNAL) || function->bodies.count)
		return false;
	const char *symbol = index_string(index, function->symbol);
	return !starts_with(symbol, "_Z") && !starts_with(symbol, "_R");
}

struct families {
	struct map short_names; // of those that are worth a look
	struct map members;     // by family: the sum of its names' hashes in the first binary
	struct map unmangled;   // those that have a member without a linkage name
	vec_u64 differing; // those whose members are not the same in all binaries that have some
};

static void survey_families(const struct identities *identities, const struct index *index,
                            struct families *families)
{
	SCOPED(text_free) struct text scratch = { 0 };
	SCOPED(map_free) struct map sums = { 0 };
	SCOPED(vec_free) vec_u64 met = { 0 };
	for (uint32_t i = 0; i < index_function_count(index); i++) {
		const struct function *function = index_function(index, i);
		if (!(function->flags & FUNCTION_INTERNAL) ||
		    map_get(&families->short_names, index_function_short_name(index, i)) == NONE)
			continue;
		uint64_t family = identity_of_family(identities, index, i, &scratch);
		uint32_t sum = map_intern(&sums, family, 0) +
		               2 * (uint32_t)hash_string(text_string(&scratch));
		map_put(&sums, family, sum); // even, and so never NONE
		VEC_PUSH(&met, family);
		if (is_unmangled(index, function))
			map_put(&families->unmangled, family, 0);
	}
	VEC_EACH (family, &met)
		if (map_intern(&families->members, *family, map_get(&sums, *family)) !=
		    map_get(&sums, *family))
			VEC_PUSH(&families->differing, *family);
}

// Joining a family's instances lets one run for another, so it is done only where the binaries do
// not agree on their names.
static void learn_parameterless(struct identities *identities)
{
	struct families families = { 0 };
	VEC_EACH (binary, &identities->binaries)
		for (uint32_t i = 0; i < index_function_count(binary->index); i++)
			if (is_unmangled(binary->index, index_function(binary->index, i)))
				map_put(&families.short_names,
				        index_function_short_name(binary->index, i), 0);
	VEC_EACH (binary, &identities->binaries)
		survey_families(identities, binary->index, &families);
	VEC_EACH (family, &families.differing)
		if (map_get(&families.unmangled, *family) != NONE)
			map_put(&identities->parameterless, *family, 0);
	map_free(&families.short_names);
	map_free(&families.members);
	map_free(&families.unmangled);
	vec_free(&families.differing);
}

void identities_settle(struct identities *identities)
{
	if (identities->binaries.count < 2)
		return;
	projects_find(identities->binaries.items, identities->binaries.count,
	              &identities->projects);
	mapped_paths_find(identities->binaries.items, identities->binaries.count,
	                  &identities->mapped);
	VEC_EACH (binary, &identities->binaries)
		for (uint32_t i = 0; i < index_file_count(binary->index); i++)
			map_put(&identities->relatives,
			        hash_path(index_string(binary->index,
			                               index_file(binary->index, i)->relative)),
			        SAME);
	VEC_EACH (binary, &identities->binaries)
		learn_fuller_paths(identities, binary->index);
	learn_parameterless(identities);
}

void identities_free(struct identities *identities)
{
	VEC_EACH (binary, &identities->binaries)
		row_lists_free(&binary->functions);
	vec_free(&identities->binaries);
	mapped_paths_free(&identities->mapped);
	map_free(&identities->projects);
	map_free(&identities->relatives);
	vec_free(&identities->fuller);
	map_free(&identities->parameterless);
}

// Rust's legacy symbols give all the closures of a function one name. 0 for any other function.
static uint64_t closure_key(const struct index *index, const struct function *function)
{
	const char *leaf =
	        function->flags & FUNCTION_NAME_IS_LEAF ? index_string(index, function->name) : "";
	return *leaf == '{' ? hash_bytes(leaf, strcspn(leaf, "<")) : 0;
}

uint64_t identity_of_function(const struct identities *identities, const struct index *index,
                              uint32_t function, struct text *scratch)
{
	const struct function *row = index_function(index, function);
	const char *name = name_in(scratch, index, function);
	uint64_t file = file_key(identities, index, function);
	uint64_t key = hash_string(name);
	if (identities->parameterless.count && (row->flags & FUNCTION_INTERNAL)) {
		uint64_t plain = hash_plain_name(name);
		if (map_get(&identities->parameterless, hash_combine(plain, file)) != NONE)
			key = plain;
	}
	// The `main` of a test harness is not the crate's own.
	bool is_harness = (row->flags & FUNCTION_ARTIFICIAL) && ends_with(name, "::main");
	return hash_combine(key + closure_key(index, row) + is_harness, file);
}

uint64_t identity_of_definition(const struct identities *identities, const struct index *index,
                                uint32_t function, struct text *scratch)
{
	uint32_t line = index_function(index, function)->line;
	const char *name = name_in(scratch, index, function);
	// With a place in the source the short name is enough, and the scope may spell types: the
	// lambda in f(int) and in f(long) is one definition.
	uint64_t key = line ? name_short_hash(name) : hash_plain_name(name);
	key += closure_key(index, index_function(index, function));
	return hash_combine(hash_combine(key, file_key(identities, index, function)), line);
}

uint64_t identity_of_family(const struct identities *identities, const struct index *index,
                            uint32_t function, struct text *scratch)
{
	return hash_combine(hash_plain_name(name_in(scratch, index, function)),
	                    file_key(identities, index, function));
}

uint64_t function_identity(const struct index *index, uint32_t function, struct text *scratch)
{
	return identity_of_function(&(struct identities){ 0 }, index, function, scratch);
}
