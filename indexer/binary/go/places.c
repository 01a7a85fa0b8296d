#include "indexer/binary/go/places.h"

#include "db/io/path.h"
#include "db/names/go_name.h"
#include "indexer/binary/source/definition_finder.h"

struct place {
	uint32_t file, line;
};

static struct place place_at(const struct index_tables *tables, uint32_t offset)
{
	const struct line *line = units_line_at(tables, offset);
	return line ? (struct place){ line->file, line->line } : (struct place){ 0 };
}

// The function's first instruction is its own, unless it is that of a copy, whose call then is.
static void lower_place(const struct index_tables *tables, const struct unit_scan *scan,
                        struct span ranges, const struct scanned_copy *copies, uint32_t count,
                        uint16_t depth, struct place *place)
{
	if (!ranges.count)
		return;
	uint32_t start = scan->ranges.items[ranges.first].offset;
	struct place found = place_at(tables, start);
	for (uint32_t i = 0; i < count && copies[i].depth > depth; i++)
		if (copies[i].depth == depth + 1 && copies[i].ranges.count &&
		    scan->ranges.items[copies[i].ranges.first].offset == start)
			found = (struct place){ copies[i].file, copies[i].line };
	if (found.line && (!place->line || (found.file == place->file && found.line < place->line)))
		*place = found;
}

static bool is_closure(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && !glob_matches("*.init.[0-9]*", name) &&
	       (glob_matches(".func[0-9]*", dot) || glob_matches(".[0-9]*", dot));
}

// Wrappers, and what initialises a package's variables. The source's own `init` is "init.0".
static bool is_generated(const char *name)
{
	const char *after_package = name + go_name_package_length(name);
	return glob_matches("*.deferwrap[0-9]*", name) || glob_matches("*.gowrap[0-9]*", name) ||
	       ends_with(name, "-fm") || !strcmp(after_package, ".init") ||
	       starts_with(after_package, ".map.init.");
}

static void settle(struct definition_finder *finder, struct place place,
                   struct declaration *declaration)
{
	const char *name = declaration->name ? declaration->name : "";
	if (is_generated(name))
		declaration->flags |= DECLARED_ARTIFICIAL;
	declaration->file = declaration->file ? declaration->file : place.file;
	if (!declaration->file) // only the compiler's own wrappers have none
		declaration->flags |= DECLARED_ARTIFICIAL;
	if (declaration->line || !place.line || place.file != declaration->file)
		return;
	const struct definition *definition =
	        definition_finder_at(finder, place.file, place.line,
	                             is_closure(name) ? DEFINITION_CLOSURE : DEFINITION_FUNCTION);
	declaration->line = definition ? definition->first_line : place.line;
	// Older compilers name the wrapper of a `go` or `defer` like a closure.
	if (!definition && is_closure(name) &&
	    source_was_read(&finder->tables->sources.items[place.file]))
		declaration->flags |= DECLARED_ARTIFICIAL;
}

static void place_unit(struct definition_finder *finder, struct unit_scan *scan)
{
	SCOPED(free_pointer)
	struct place *places = xcalloc(scan->declarations.count, sizeof *places);
	VEC_EACH (subprogram, &scan->subprograms) {
		uint32_t count = subprogram->copies.count;
		const struct scanned_copy *copies =
		        count ? &scan->copies.items[subprogram->copies.first] : NULL;
		lower_place(finder->tables, scan, subprogram->ranges, copies, count, 0,
		            &places[subprogram->declaration]);
		for (uint32_t i = 0; i < count; i++)
			lower_place(finder->tables, scan, copies[i].ranges, copies + i + 1,
			            count - i - 1, copies[i].depth, &places[copies[i].declaration]);
	}
	for (size_t row = 0; row < scan->declarations.count; row++)
		settle(finder, places[row], &scan->declarations.items[row]);
}

static size_t parent_length(const char *closure)
{
	return (size_t)(strrchr(closure, '.') - closure);
}

// Where a function is inlined, the compiler copies its closures and names them after the host. The
// shortest name for a place is the closure's own. Siblings on one line stay apart.
static void name_copied_closures(struct units *units)
{
	SCOPED(map_free) struct map rows = { 0 };
	SCOPED(vec_free) VEC(struct declaration) originals = { 0 };
	VEC_RESERVE(&originals, 1);
	for (int pass = 0; pass < 2; pass++)
		VEC_EACH (scan, &units->scans)
			for (size_t i = 0; unit_is_go(scan) && i < scan->declarations.count; i++) {
				struct declaration *declaration = &scan->declarations.items[i];
				if (!declaration->name || !declaration->line ||
				    (declaration->flags & DECLARED_ARTIFICIAL) ||
				    !is_closure(declaration->name))
					continue;
				uint32_t row = map_intern(
				        &rows, map_key(declaration->file, declaration->line),
				        (uint32_t)originals.count);
				if (row == originals.count)
					VEC_PUSH(&originals, *declaration);
				struct declaration *original = &originals.items[row];
				size_t length = parent_length(declaration->name);
				bool is_sibling =
				        length == parent_length(original->name) &&
				        !memcmp(declaration->name, original->name, length);
				if (!pass && strlen(declaration->name) < strlen(original->name))
					*original = *declaration;
				else if (pass && !is_sibling &&
				         !starts_with(declaration->name, original->name)) {
					declaration->key = original->key;
					declaration->name = original->name;
				}
			}
}

void go_place_declarations(const struct index_tables *tables, struct units *units)
{
	SCOPED(definition_finder_free) struct definition_finder finder = { tables };
	VEC_EACH (scan, &units->scans)
		if (unit_is_go(scan))
			place_unit(&finder, scan);
	name_copied_closures(units);
}
