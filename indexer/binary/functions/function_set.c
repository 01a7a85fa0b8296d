#include "indexer/binary/functions/function_set.h"

#include "db/base/text.h"
#include "indexer/binary/naming/parts.h"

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

void function_set_init(struct function_set *set, const struct symbols *symbols)
{
	VEC_EACH (symbol, &symbols->code)
		if (symbol->flags & SYMBOL_RESOLVER)
			map_put(&set->dispatched,
			        hash_bytes(symbol->name.text, strcspn(symbol->name.text, ".")), 0);
}

// The variants of `f` for each processor are "f.avx2", "f.arch_haswell.1" and so on.
static struct linkage whole_of(struct function_set *set, struct linkage name)
{
	if (name.is_plain)
		return name;
	const char *dot = set->dispatched.count ? memchr(name.text, '.', name.length) : NULL;
	size_t length = dot ? (size_t)(dot - name.text) : 0;
	if (dot && !starts_with(dot, ".resolver") && !starts_with(dot, ".ifunc") &&
	    map_get(&set->dispatched, hash_bytes(name.text, length)) != NONE)
		return linkage_of(arena_substring(&set->arena, name.text, length));
	return linkage_of_whole(name, &set->arena);
}

bool function_set_is_part(struct function_set *set, const struct symbol *symbol)
{
	return whole_of(set, symbol->name).text != symbol->name.text;
}

bool function_has_part(struct function_set *set, uint32_t function, const struct symbol *symbol)
{
	struct linkage whole = whole_of(set, symbol->name);
	return whole.text != symbol->name.text &&
	       linkage_same_function(&whole, &set->drafts.items[function].key);
}

// A declaration, with the name that it is looked up by.
struct lookup {
	const struct unit_scan *scan;
	const struct declaration *declaration;
	struct function_key key;
	uint32_t file;
	bool external, is_part;
};

static struct lookup lookup_by(struct function_set *set, const struct unit_scan *scan,
                               const struct declaration *declaration, struct linkage name)
{
	struct linkage whole = whole_of(set, name);
	return (struct lookup){ scan,
		                declaration,
		                { whole, 0, NONE },
		                declaration->file ? declaration->file : scan->file,
		                declaration->flags & DECLARED_EXTERNAL,
		                whole.text != name.text || linkage_names_clone(&name) };
}

static struct lookup lookup_of(struct function_set *set, const struct unit_scan *scan,
                               const struct declaration *declaration)
{
	struct lookup lookup = lookup_by(set, scan, declaration, declaration->key);
	if ((declaration->flags & (DECLARED_BY_NAME | DECLARED_EXTERNAL)) == DECLARED_BY_NAME)
		lookup.key.line = declaration->line;
	return lookup;
}

// One name can have two definitions: a static on each side of an #ifdef, or a weak function and
// the one that overrides it.
static bool is_other_definition(const struct lookup *lookup, const struct function_draft *draft)
{
	const struct declaration *declaration = lookup->declaration;
	if (lookup->is_part || !draft->has_definition || !declaration->line || !draft->line ||
	    unit_is_rust(lookup->scan) ||
	    (declaration->file == draft->file && declaration->line == draft->line))
		return false;
	return !lookup->external ||
	       (draft->in_c && !draft->shareable && declaration->file == lookup->scan->file);
}

// rustc gives a function a symbol of its own in each crate that compiles it. Closures on one line
// can be alike in all else.
static bool may_have_other_symbols(const struct lookup *lookup)
{
	const struct declaration *declaration = lookup->declaration;
	return unit_is_rust(lookup->scan) && declaration->name && declaration->line &&
	       symbol_is_mangled(lookup->key.name.text) &&
	       (declaration->name[0] != '{' || strchr(declaration->name, '<'));
}

static struct function_key key_by_source(const struct lookup *lookup, uint32_t function)
{
	return (struct function_key){ linkage_of_name(lookup->declaration->name),
		                      lookup->declaration->line, function };
}

static uint32_t find_under_other_symbol(struct function_set *set, const struct lookup *lookup)
{
	struct function_key key = key_by_source(lookup, NONE);
	uint32_t found = intern(set, &key, lookup->file);
	return found != NONE && symbols_read_alike(set->drafts.items[found].key.text,
	                                           lookup->key.name.text)
	               ? found
	               : NONE;
}

// If the name is another definition's, it narrows `lookup` to its own line and file.
static uint32_t find(struct function_set *set, struct lookup *lookup)
{
	uint32_t found = lookup->external ? intern(set, &lookup->key, SCOPE_EXTERNAL) : NONE;
	if (found == NONE)
		found = intern(set, &lookup->key, lookup->file);
	if (found == NONE)
		return may_have_other_symbols(lookup) ? find_under_other_symbol(set, lookup) : NONE;
	if (!is_other_definition(lookup, &set->drafts.items[found]))
		return found;
	lookup->key.line = lookup->declaration->line;
	return intern(set, &lookup->key, lookup->file);
}

// A name is entered under its file even when it is external: one unit may call external what
// another does not, as rustc's do. A name that is not known becomes `fallback`, or if that is NONE,
// a new function.
static uint32_t find_or_add(struct function_set *set, struct lookup lookup, uint32_t fallback)
{
	uint32_t function = find(set, &lookup);
	if (function == NONE)
		function = fallback;
	if (function == NONE) {
		function = add_draft(set, lookup.key.name, FUNCTION_INTERNAL);
		if (may_have_other_symbols(&lookup)) {
			struct function_key key = key_by_source(&lookup, function);
			intern(set, &key, lookup.file);
		}
	}
	lookup.key.function = function;
	if (lookup.external)
		intern(set, &lookup.key, SCOPE_EXTERNAL);
	intern(set, &lookup.key, lookup.file);
	return function;
}

// With -funique-internal-linkage-names, clang mangles the statics of C too.
static bool is_in_c(const struct function_draft *draft, const struct lookup *lookup)
{
	const char *symbol = draft->key.text;
	if (symbol_is_mangled(symbol))
		return unit_is_c(lookup->scan) && strstr(symbol, ".__uniq.");
	return !(lookup->declaration->flags & DECLARED_BY_NAME);
}

// A part says where its function is only until the definition does.
static void describe(struct function_draft *draft, const struct lookup *lookup)
{
	const struct unit_scan *scan = lookup->scan;
	const struct declaration *declaration = lookup->declaration;
	bool leads = !lookup->is_part && !draft->has_definition && declaration->line;
	if (leads || (!draft->line && (declaration->line || !draft->file))) {
		draft->file = declaration->file;
		draft->line = declaration->line;
	}
	if (leads || !draft->has_definition) {
		draft->flags &= ~(uint32_t)FUNCTION_ARTIFICIAL;
		draft->flags |= declaration->flags & DECLARED_ARTIFICIAL ? FUNCTION_ARTIFICIAL : 0U;
	}
	draft->has_definition |= leads;
	draft->language = scan->language;
	if (!draft->name && !lookup->is_part) {
		draft->name = declaration->name;
		draft->in_c = is_in_c(draft, lookup);
	}
	if (lookup->external)
		draft->flags &= ~(uint32_t)FUNCTION_INTERNAL;
	if (declaration->flags & DECLARED_INLINE)
		draft->flags |= FUNCTION_DECLARED_INLINE;
	if (scan->lines_only || scan->fault)
		draft->flags |= FUNCTION_COPIES_UNKNOWN;
	if (declaration->file || !lookup->is_part)
		draft->shareable |= declaration->file != scan->file || unit_is_rust(scan);
}

uint32_t function_find(struct function_set *set, const struct unit_scan *scan,
                       const struct declaration *declaration)
{
	if (declaration->function != NONE || !declaration->key.text)
		return declaration->function;
	struct lookup lookup = lookup_of(set, scan, declaration);
	return find(set, &lookup);
}

uint32_t function_of_declaration(struct function_set *set, const struct unit_scan *scan,
                                 struct declaration *declaration)
{
	if (declaration->function != NONE)
		return declaration->function;
	struct lookup lookup = { scan, declaration };
	if (declaration->key.text) {
		lookup = lookup_of(set, scan, declaration);
		declaration->function = find_or_add(set, lookup, NONE);
		// A part, or another crate's instance, is still found by its own name if it has no
		// body.
		if (!linkage_same_function(&declaration->key,
		                           &set->drafts.items[declaration->function].key) &&
		    symbol_is_mangled(declaration->key.text))
			VEC_PUSH(&set->symbols, (struct function_symbol){ declaration->key.text,
			                                                  declaration->function });
	} else {
		declaration->function =
		        add_draft(set, linkage_of_name("(unnamed)"),
		                  FUNCTION_INTERNAL | FUNCTION_UNNAMED | FUNCTION_COPIES_UNKNOWN);
	}
	describe(&set->drafts.items[declaration->function], &lookup);
	return declaration->function;
}

uint32_t function_of_named_code(struct function_set *set, const struct unit_scan *scan,
                                struct declaration *declaration, const struct symbol *symbol)
{
	struct lookup lookup = lookup_by(set, scan, declaration, symbol->name);
	lookup.external |= !(symbol->flags & SYMBOL_LOCAL);
	// The parts of an external function are local, and their DIEs may not say whose they are.
	uint32_t function = lookup.is_part && !lookup.external ? find(set, &lookup) : NONE;
	if (function == NONE && lookup.is_part && !declaration->file)
		function = intern(set, &lookup.key, SCOPE_EXTERNAL);
	if (function == NONE)
		function = find_or_add(set, lookup, NONE);
	describe(&set->drafts.items[function], &lookup);
	if (declaration->function != NONE)
		return function;
	declaration->function = function;
	// Units that hold only copies of it will ask by its source name. If that also names another
	// function, the copies may be of either.
	uint32_t namesake = declaration->key.text
	                            ? find_or_add(set, lookup_of(set, scan, declaration), function)
	                            : function;
	if (namesake != function && set->drafts.items[function].shareable)
		set->drafts.items[function].flags |= FUNCTION_COPIES_UNKNOWN;
	return function;
}

// An IFUNC symbol has the address of its resolver, which runs whether or not it is ever called.
static struct linkage name_of_code(struct function_set *set, const struct symbol *symbol)
{
	if (!(symbol->flags & SYMBOL_RESOLVER))
		return whole_of(set, symbol->name);
	return linkage_of(arena_format(&set->arena, "%.*s.resolver", (int)symbol->name.length,
	                               symbol->name.text));
}

static uint32_t object_of(const struct symbols *symbols, const struct symbol *symbol)
{
	// Linkers make hidden symbols local: lld leaves them hidden, ld lists them under no file.
	bool external = !(symbol->flags & SYMBOL_LOCAL) || (symbol->flags & SYMBOL_HIDDEN) ||
	                (symbol->source != NONE && !*symbol_source(symbols, symbol));
	return external ? SCOPE_EXTERNAL : SCOPE_OBJECT(symbol->source & (NONE >> 2));
}

void function_set_expect_thunks(struct function_set *set, const struct symbols *symbols)
{
	SCOPED(map_free) struct map targets = { 0 };
	VEC_EACH (symbol, &symbols->code)
		if (symbol->function == NONE && !symbol->name.is_plain &&
		    starts_with(symbol->name.text, "_ZT"))
			map_put(&targets, whole_of(set, symbol->name).hash, 0);
	VEC_EACH (symbol, &symbols->code)
		if (symbol->function != NONE && map_get(&targets, symbol->name.hash) != NONE)
			intern(set, &(struct function_key){ symbol->name, 0, symbol->function },
			       object_of(symbols, symbol));
}

uint32_t function_of_symbol(struct function_set *set, const struct symbols *symbols,
                            const struct symbol *symbol)
{
	uint32_t scope = object_of(symbols, symbol);
	struct function_key key = { name_of_code(set, symbol), 0, NONE };
	uint32_t function = intern(set, &key, scope);
	// The clones and parts of an external function are local.
	if (function == NONE &&
	    (key.name.text != symbol->name.text || symbol->name.text[symbol->name.length]))
		function = intern(set, &key, SCOPE_EXTERNAL);
	if (function != NONE)
		return function;
	key.function = add_draft(set, key.name, scope == SCOPE_EXTERNAL ? 0 : FUNCTION_INTERNAL);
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
	map_free(&set->dispatched);
	arena_free(&set->arena);
}
