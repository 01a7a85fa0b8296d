// Which functions are a dependency's, and which are tests. Follows builder_classify().
#include "db/io/path.h"
#include "db/names/crate_name.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/naming/packages.h"
#include "indexer/binary/source/definition_finder.h"

#include <dwarf.h>

struct owner_survey {
	struct index_builder *builder;
	struct definition_finder definitions;
	bool has_harness; // it is a test binary of Rust's
	bool listed_crates;
	struct map dependencies; // by a hash of the crate's name
	struct text name;
};

static const char *readable_name(struct owner_survey *survey, const struct function_draft *draft)
{
	text_truncate(&survey->name, 0);
	symbol_add_demangled(&survey->name, draft->key.text);
	return text_string(&survey->name);
}

// LTO leaves only an inlined copy of it.
static bool has_harness(const struct index_builder *builder)
{
	VEC_EACH (draft, &builder->functions.drafts)
		if ((!draft->language || draft->language == DW_LANG_Rust) &&
		    strstr(draft->key.text, "16test_main_static"))
			return true;
	return false;
}

// Cargo runs a test or a benchmark from there, also one that brings its own harness.
static bool lies_in_deps(const char *path)
{
	const char *folder = strstr(path, "/deps/");
	return folder && folder + strlen("/deps/") == path_name(path);
}

static bool is_dependency_by_name(struct owner_survey *survey, const struct function_draft *draft)
{
	if (!survey->listed_crates)
		packages_list_crates(survey->builder->file->path, &survey->dependencies);
	survey->listed_crates = true;
	if (!survey->dependencies.count)
		return false;
	struct crate_name crate = crate_of_function(readable_name(survey, draft), NULL);
	return map_get(&survey->dependencies, hash_bytes(crate.text, crate.length)) != NONE;
}

// The harness writes a `main` in place of the crate's own, and says that it is on the first line.
static bool is_main_of_harness(struct owner_survey *survey, const struct function_draft *draft)
{
	if (draft->line > 1 || !symbol_spells(draft->key.text, "main"))
		return false;
	const char *separator = strstr(readable_name(survey, draft), "::");
	return separator && !strcmp(separator, "::main");
}

// A module that is compiled only for tests may be a file of its own, and then only its name tells.
static bool is_test(struct owner_survey *survey, const struct function_draft *draft)
{
	const struct definition *definition =
	        definition_finder_at(&survey->definitions, draft->file, draft->line, NONE);
	if (definition && (definition->flags & DEFINITION_TEST))
		return true;
	return symbol_spells(draft->key.text, "tests") &&
	       strstr(readable_name(survey, draft), "::tests::");
}

// `derive(Eq)` writes one only so that the compiler checks the fields. Nothing ever calls it.
static bool is_check_of_derive(const struct function_draft *draft)
{
	return symbol_spells(draft->key.text, "assert_fields_are_eq") ||
	       symbol_spells(draft->key.text, "assert_receiver_is_total_eq");
}

static uint32_t flags_by_rust_name(struct owner_survey *survey, const struct function_draft *draft)
{
	if (symbol_is_of_doctest(draft->key.text))
		return FUNCTION_TEST;
	if (!draft->file && is_dependency_by_name(survey, draft))
		return FUNCTION_DEPENDENCY;
	if (is_check_of_derive(draft) || (survey->has_harness && is_main_of_harness(survey, draft)))
		return FUNCTION_TOOLCHAIN | FUNCTION_ARTIFICIAL;
	return survey->has_harness && is_test(survey, draft) ? FUNCTION_TEST : 0;
}

void builder_find_owners(struct index_builder *builder)
{
	struct owner_survey survey = { builder, { builder->tables }, has_harness(builder) };
	VEC_EACH (draft, &builder->functions.drafts) {
		uint32_t file_flags = builder->tables->files.items[draft->file].flags;
		if (draft->flags & FUNCTION_TOOLCHAIN)
			continue;
		if (file_flags & FILE_DEPENDENCY)
			draft->flags |= FUNCTION_DEPENDENCY;
		else if (draft->language == DW_LANG_Rust ||
		         (!draft->language && symbol_is_rust(draft->key.text)))
			draft->flags |= flags_by_rust_name(&survey, draft);
		if ((file_flags & FILE_TEST) && !(draft->flags & FUNCTION_TOOLCHAIN) &&
		    (survey.has_harness || draft->language == DW_LANG_Go ||
		     (draft->language == DW_LANG_Rust && lies_in_deps(builder->file->path))))
			draft->flags |= FUNCTION_TEST;
	}
	definition_finder_free(&survey.definitions);
	map_free(&survey.dependencies);
	text_free(&survey.name);
}
