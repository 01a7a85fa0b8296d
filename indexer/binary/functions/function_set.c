#include "indexer/binary/functions/function_set.h"

#include "db/base/text.h"

#include <inttypes.h>

// Where a name is valid: everywhere, in one row of `files`, or in one linked object.
#define SCOPE_EXTERNAL NONE
#define SCOPE_OBJECT(source) (1U << 31 | (source))

struct function_key {
	struct linkage name;
	uint32_t line; // tells overloads apart where the name cannot; else 0
	uint32_t function;
};

// The function of that name in `scope`. If there is none, `key->function` becomes it.
static uint32_t intern(struct function_set *set, const struct function_key *key, uint32_t scope)
{
	// Names of one hash take a series of slots.
	for (uint32_t hash = key->name.hash + key->line * 0x9e3779b1;; hash++) {
		uint32_t row = map_get(&set->key_rows, map_key(scope, hash));
		if (row == NONE) {
			if (key->function == NONE)
				return NONE;
			VEC_PUSH(&set->keys, *key);
			map_put(&set->key_rows, map_key(scope, hash),
			        (uint32_t)set->keys.count - 1);
			return key->function;
		}
		const struct function_key *known = &set->keys.items[row];
		if (known->line == key->line && linkage_same_function(&known->name, &key->name))
			return known->function;
	}
}

static uint32_t add_draft(struct function_set *set, struct linkage name, uint32_t flags)
{
	VEC_PUSH(&set->drafts,
	         (struct function_draft){ .key = name, .flags = flags, .last_body = NONE });
	return (uint32_t)set->drafts.count - 1;
}

static uint32_t find(struct function_set *set, struct function_key key, uint32_t file,
                     bool external)
{
	key.function = NONE;
	uint32_t found = external ? intern(set, &key, SCOPE_EXTERNAL) : NONE;
	return found != NONE ? found : intern(set, &key, file);
}

// A name is entered under its file even when it is external: one unit may call external what
// another does not, as rustc's do.
static uint32_t find_or_add(struct function_set *set, struct function_key key, uint32_t file,
                            bool external)
{
	uint32_t found = find(set, key, file, external);
	if (found != NONE)
		key.function = found;
	else if (key.function == NONE)
		key.function = add_draft(set, key.name, FUNCTION_INTERNAL);
	if (external)
		intern(set, &key, SCOPE_EXTERNAL);
	intern(set, &key, file);
	return key.function;
}

static void describe(struct function_draft *draft, const struct unit_scan *scan,
                     const struct declaration *declaration, bool external)
{
	if (!draft->line && (declaration->line || !draft->file)) {
		draft->file = declaration->file;
		draft->line = declaration->line;
	}
	if (!draft->name) {
		draft->name = declaration->name;
		draft->in_c = !(declaration->flags & DECLARED_BY_NAME) &&
		              !symbol_is_mangled(draft->key.text);
	}
	if (external)
		draft->flags &= ~(uint32_t)FUNCTION_INTERNAL;
	if (declaration->flags & DECLARED_ARTIFICIAL)
		draft->flags |= FUNCTION_ARTIFICIAL;
	if (declaration->flags & DECLARED_INLINE)
		draft->flags |= FUNCTION_DECLARED_INLINE;
	if (scan->lines_only || scan->fault)
		draft->flags |= FUNCTION_COPIES_UNKNOWN;
	draft->shareable |= declaration->file != scan->file || unit_is_rust(scan);
}

static uint32_t scope_of(const struct unit_scan *scan, const struct declaration *declaration)
{
	return declaration->file ? declaration->file : scan->file;
}

static struct function_key key_of(const struct declaration *declaration, uint32_t function)
{
	bool may_be_overloaded =
	        (declaration->flags & (DECLARED_BY_NAME | DECLARED_EXTERNAL)) == DECLARED_BY_NAME;
	return (struct function_key){ declaration->key, may_be_overloaded ? declaration->line : 0,
		                      function };
}

static uint32_t enter_declaration(struct function_set *set, const struct unit_scan *scan,
                                  const struct declaration *declaration, uint32_t function)
{
	return find_or_add(set, key_of(declaration, function), scope_of(scan, declaration),
	                   declaration->flags & DECLARED_EXTERNAL);
}

uint32_t function_find(struct function_set *set, const struct unit_scan *scan,
                       const struct declaration *declaration)
{
	if (declaration->function != NONE || !declaration->key.text)
		return declaration->function;
	return find(set, key_of(declaration, NONE), scope_of(scan, declaration),
	            declaration->flags & DECLARED_EXTERNAL);
}

uint32_t function_of_declaration(struct function_set *set, const struct unit_scan *scan,
                                 struct declaration *declaration)
{
	if (declaration->function != NONE)
		return declaration->function;
	if (declaration->key.text)
		declaration->function = enter_declaration(set, scan, declaration, NONE);
	else
		declaration->function =
		        add_draft(set, linkage_of_name("(unnamed)"),
		                  FUNCTION_INTERNAL | FUNCTION_UNNAMED | FUNCTION_COPIES_UNKNOWN);
	describe(&set->drafts.items[declaration->function], scan, declaration,
	         declaration->flags & DECLARED_EXTERNAL);
	return declaration->function;
}

uint32_t function_of_named_code(struct function_set *set, const struct unit_scan *scan,
                                struct declaration *declaration, const struct symbol *symbol)
{
	bool external = (declaration->flags & DECLARED_EXTERNAL) || !(symbol->flags & SYMBOL_LOCAL);
	uint32_t function = find_or_add(set, (struct function_key){ symbol->name, 0, NONE },
	                                scope_of(scan, declaration), external);
	describe(&set->drafts.items[function], scan, declaration, external);
	// gcc describes the deleting destructor by the same DIE as the others, which are the ones
	// inlined.
	if (declaration->function != NONE ||
	    strstr(symbol->name.text, "D0Ev") ==
	            symbol->name.text + symbol->name.length - strlen("D0Ev"))
		return function;
	declaration->function = function;
	// Units that hold only copies of it will ask by its source name. If that also names another
	// function, the copies may be of either.
	uint32_t namesake = declaration->key.text
	                            ? enter_declaration(set, scan, declaration, function)
	                            : function;
	if (namesake != function && set->drafts.items[function].shareable)
		set->drafts.items[function].flags |= FUNCTION_COPIES_UNKNOWN;
	return function;
}

uint32_t function_of_symbol(struct function_set *set, const struct symbols *symbols,
                            const struct symbol *symbol)
{
	// Linkers make hidden symbols local: lld leaves them hidden, ld lists them under no file.
	bool external = !(symbol->flags & SYMBOL_LOCAL) || (symbol->flags & SYMBOL_HIDDEN) ||
	                (symbol->source != NONE && !*symbol_source(symbols, symbol));
	uint32_t scope = external ? SCOPE_EXTERNAL : SCOPE_OBJECT(symbol->source & (NONE >> 2));
	struct function_key key = { symbol->name, 0, NONE };
	uint32_t function = intern(set, &key, scope);
	// The clones of an external function are local.
	if (function == NONE && symbol->name.text[symbol->name.length])
		function = intern(set, &key, SCOPE_EXTERNAL);
	if (function != NONE)
		return function;
	key.function = add_draft(set, symbol->name, external ? 0 : FUNCTION_INTERNAL);
	return intern(set, &key, scope);
}

uint32_t function_add_unnamed(struct function_set *set, uint64_t address)
{
	return add_draft(set, linkage_of_name(arena_format(&set->arena, "0x%" PRIx64, address)),
	                 FUNCTION_UNNAMED);
}

void function_take_symbol(struct function_set *set, uint32_t function, struct symbol *symbol)
{
	symbol->function = function;
	VEC_PUSH(&set->symbols, (struct function_symbol){ symbol->name.text, function });
	// Inline functions and templates are weak.
	set->drafts.items[function].shareable |=
	        (symbol->flags & SYMBOL_WEAK) && symbol_is_mangled(symbol->name.text);
}

void function_set_free(struct function_set *set)
{
	vec_free(&set->drafts);
	vec_free(&set->symbols);
	vec_free(&set->keys);
	map_free(&set->key_rows);
	arena_free(&set->arena);
}
