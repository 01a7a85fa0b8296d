#include "query/analysis/coverage/checkout_paths.h"

#include "db/io/path.h"
#include "db/io/source_places.h"
#include "db/names/symbol_name.h"
#include "db/records/source_match.h"

static void list_functions(const struct function_list *list, const char *path, struct arena *arena,
                           named_lines *functions)
{
	SCOPED(function_text_free) struct function_text text = { 0 };
	VEC_EACH (row, &list->functions) {
		function_describe_for_lines(list, row, &text);
		if (!text.path || !text.function->line || strcmp(text.path, path) != 0)
			continue;
		function_list_describe(list, row, true, &text);
		SCOPED(text_free) struct text brief = { 0 };
		name_add_brief(&brief, text.name);
		const char *scope_end = strrchr(text_string(&brief), ':');
		const char *name = scope_end ? scope_end + 1 : text_string(&brief);
		VEC_PUSH(functions,
		         (struct named_line){ arena_string(arena, name), text.function->line });
	}
}

const char *checkout_paths_find(struct checkout_paths *checkout, const struct counted *counted,
                                const char *path)
{
	if (!checkout->is_read)
		source_tree_read(".", &checkout->tree);
	checkout->is_read = true;
	SCOPED(vec_free) vec_string candidates = { 0 };
	source_tree_find(&checkout->tree, path_name(path), &candidates);
	const struct listed_file *listed = line_list_file(&counted->all_lines, path);
	bool has_digest = listed && listed->facts && source_has_digest(listed->facts);
	SCOPED(vec_free) named_lines functions = { 0 };
	if (candidates.count && !has_digest)
		list_functions(&counted->functions, path, &checkout->tree.arena, &functions);
	const char *best = NULL;
	size_t best_fit = 0;
	SCOPED(text_free) struct text content = { 0 };
	VEC_EACH (candidate, &candidates) {
		uint64_t modified_ns;
		if (source_file_read(*candidate, &content, &modified_ns) != READ_DONE)
			continue;
		size_t fit = has_digest ? source_matches(listed->facts, &content, modified_ns)
		                        : source_count_functions(text_string(&content), &functions);
		if (fit >= best_fit)
			best = fit > best_fit ? *candidate : NULL;
		best_fit = GREATER(fit, best_fit);
	}
	return best;
}

void checkout_paths_free(struct checkout_paths *checkout)
{
	source_tree_free(&checkout->tree);
}
