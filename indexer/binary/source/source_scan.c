#include "indexer/binary/source/source_scan.h"

#include "db/base/text.h"
#include "indexer/binary/source/active_lines.h"
#include "indexer/binary/source/lexer/namespace_macros.h"
#include "indexer/binary/source/rust_conditions.h"
#include "indexer/binary/source/rust_modules.h"
#include "indexer/binary/source/test_code.h"

static void find_includes(const struct tokens *tokens, struct source_scan *scan)
{
	SCOPED(map_free)
	struct map texts = { 0 }; // by a macro's name: the row where its text begins
	const struct token *list = tokens->directives.items;
	VEC_EACH (token, &tokens->directives) {
		if (token->kind != TOKEN_DIRECTIVE)
			continue;
		if (token_starts_define(tokens, token))
			map_put(&texts, token[2].hash, (uint32_t)(token + 3 - list));
		bool is_next = token_is(tokens, token + 1, "include_next");
		if (!is_next && !token_is(tokens, token + 1, "include") &&
		    !token_is(tokens, token + 1, "import"))
			continue;
		uint32_t text = token[2].kind == TOKEN_NAME ? map_get(&texts, token[2].hash) : NONE;
		const struct token *operand = text == NONE ? token + 2 : &list[text];
		const char *opener = operand->length ? tokens->text + operand->offset : "";
		if (*opener != '"' && *opener != '<')
			continue;
		const char *name =
		        arena_substring(&scan->arena, opener + 1, strcspn(opener + 1, "\">\n"));
		uint32_t flags = (*opener == '"' ? INCLUDE_QUOTED : 0U) |
		                 ((token->flags & TOKEN_CONDITIONAL) || operand != token + 2
		                          ? INCLUDE_CONDITIONAL
		                          : 0U);
		VEC_PUSH(&scan->includes,
		         (struct scanned_include){ name, is_next ? INCLUDE_NEXT : flags });
	}
}

static bool only_forbids(const struct tokens *tokens, const struct token *option)
{
	const char *text = tokens->text + option->offset;
	return option[1].kind == ')' &&
	       (starts_with(text, "\"no-") || starts_with(text, "\"-fno-") ||
	        token_is(tokens, option, "\"O0\"") || token_is(tokens, option, "\"-O0\""));
}

// As in `#pragma GCC optimize("O3")`, or the attribute.
static bool asks_for_optimisation(const struct tokens *tokens, const token_list *list)
{
	VEC_EACH (token, list)
		if (token->kind == TOKEN_NAME &&
		    (token[1].kind == TOKEN_LITERAL ||
		     (token[1].kind == '(' && token[2].kind == TOKEN_LITERAL &&
		      !only_forbids(tokens, token + 2))) &&
		    (token_is(tokens, token, "optimize") ||
		     token_is(tokens, token, "__optimize__")))
			return true;
	return false;
}

void source_scan_run(const char *text, size_t size, enum source_language language,
                     struct source_scan *scan)
{
	SCOPED(tokens_free) struct tokens tokens = { 0 };
	tokens_read(text, size, language, &tokens);
	if (language == LANGUAGE_C)
		namespace_macros_mark(&tokens);
	scan->optimises =
	        language == LANGUAGE_C && (asks_for_optimisation(&tokens, &tokens.directives) ||
	                                   asks_for_optimisation(&tokens, &tokens.code));
	find_includes(&tokens, scan);
	if (language == LANGUAGE_RUST)
		rust_modules_find(&tokens, scan);
	outline_read(&tokens, &scan->outline);
	terms_read(&tokens, &scan->outline, &scan->terms);
	spellings_find(&tokens, &scan->arena, &scan->spellings);
	test_code_mark(&tokens, &scan->outline);
	if (language == LANGUAGE_RUST)
		rust_conditions_mark(&tokens);
	statements_read(&tokens, &scan->statements);
	active_lines_count(&tokens, scan->statements.rows.items, scan->statements.rows.count);
	exclusions_find(text, &scan->exclusions);
}

#define STORE_ROWS(place, table, rows)                                                             \
	do {                                                                                       \
		(place) = (struct span){ (uint32_t)(table)->count, (uint32_t)(rows)->count };      \
		VEC_APPEND(table, (rows)->items, (rows)->count);                                   \
	} while (0)

static void store_outline(const struct outline *outline, uint32_t source,
                          struct index_tables *tables)
{
	VEC_EACH (definition, &outline->definitions) {
		VEC_PUSH(&tables->definitions, *definition);
		VEC_LAST(&tables->definitions).source = source;
		VEC_LAST(&tables->definitions).mentions.first += (uint32_t)tables->mentions.count;
	}
	VEC_APPEND(&tables->mentions, outline->mentions.items, outline->mentions.count);
}

static void store_terms(const struct terms *terms, struct index_tables *tables)
{
	VEC_EACH (span, &terms->spans)
		VEC_PUSH(&tables->term_spans,
		         (struct span){ span->first + (uint32_t)tables->terms.count, span->count });
	VEC_APPEND(&tables->terms, terms->rows.items, terms->rows.count);
}

// `first` is the row of the file's first definition.
static void store_spellings(const spelling_list *spellings, size_t first, enum definition_kind kind,
                            struct index_tables *tables)
{
	SCOPED(map_free) struct map rows = { 0 };
	VEC_EACH (spelling, spellings)
		map_put(&rows, map_key(spelling->line, spelling->name),
		        (uint32_t)(spelling - spellings->items));
	for (size_t row = first; spellings->count && row < tables->definitions.count; row++) {
		struct definition *definition = &tables->definitions.items[row];
		uint32_t found = map_get(&rows, map_key(definition->first_line, definition->name));
		if (found != NONE && definition->kind == kind)
			definition->spelling =
			        string_pool_add(&tables->strings, spellings->items[found].text);
	}
}

void source_scan_store(const struct source_scan *scan, uint32_t source, struct index_tables *tables)
{
	struct source_facts *row = &tables->sources.items[source];
	size_t first_definition = tables->definitions.count;
	row->flags |= scan->optimises ? SOURCE_OPTIMISES : 0;
	store_outline(&scan->outline, source, tables);
	store_terms(&scan->terms, tables);
	if (row->language == LANGUAGE_C)
		store_spellings(&scan->spellings, first_definition, DEFINITION_MACRO, tables);
	else if (source < tables->files.count && !tables->files.items[source].flags)
		store_spellings(&scan->spellings, first_definition, DEFINITION_FUNCTION, tables);
	row->includes.first = (uint32_t)tables->includes.count;
	// A system header's own includes cannot name a function of the program.
	if (!(row->flags & SOURCE_TOOLCHAIN))
		VEC_EACH (include, &scan->includes)
			VEC_PUSH(&tables->includes,
			         (struct include){ string_pool_add(&tables->strings, include->name),
			                           NONE, include->flags });
	row->includes.count = (uint32_t)tables->includes.count - row->includes.first;
	STORE_ROWS(row->statements, &tables->statements, &scan->statements.rows);
	STORE_ROWS(row->successors, &tables->successors, &scan->statements.successors);
	STORE_ROWS(row->exclusions, &tables->exclusions, &scan->exclusions);
}

void source_scan_free(struct source_scan *scan)
{
	vec_free(&scan->includes);
	statements_free(&scan->statements);
	vec_free(&scan->exclusions);
	vec_free(&scan->spellings);
	outline_free(&scan->outline);
	terms_free(&scan->terms);
	arena_free(&scan->arena);
}
