// The narrow readers beside libdw must give what libdw gives. They are tried on this program's own
// DWARF, or on that of the files named as arguments, as `make oracle` does.
#include "db/io/path.h"
#include "indexer/binary/dwarf/line_program.h"
#include "indexer/binary/dwarf/range_lists.h"

#include <dwarf.h>
#include <setjmp.h>

#include <cmocka.h>

struct subject {
	struct elf_file source;
	struct dwarf_file file;
	Dwarf *dwarf;
	struct layout layout;
};

static const char *subject_path = "/proc/self/exe";

static int open_subject(void **state)
{
	struct subject *subject = *state = xcalloc(1, sizeof *subject);
	assert_null(elf_file_open(subject_path, false, &subject->source));
	assert_true(dwarf_file_open(&subject->source, false, &subject->file));
	assert_non_null(subject->dwarf = dwarf_file_begin(&subject->file));
	// Not by layout_read(), so that a separate debug file will do.
	VEC_EACH (section, &subject->source.sections)
		if (section->header.sh_flags & SHF_EXECINSTR)
			VEC_PUSH(&subject->layout.code,
			         (struct address_range){ section->header.sh_addr,
			                                 section->header.sh_addr +
			                                         section->header.sh_size });
	return 0;
}

static int close_subject(void **state)
{
	struct subject *subject = *state;
	layout_free(&subject->layout);
	dwarf_end(subject->dwarf);
	dwarf_file_close(&subject->file);
	elf_file_close(&subject->source);
	free(subject);
	return 0;
}

struct comparison {
	struct die_walk walk;
	struct range_lists lists;
	address_range_list ranges;
	size_t dies, range_count;
};

static void compare_ranges(struct comparison *comparison, struct die *ours, Dwarf_Die *theirs)
{
	assert_true(range_lists_read(&comparison->lists, ours, &comparison->ranges));
	size_t count = 0;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(theirs, next, &base, &start, &end)) > 0;) {
		if (start >= end)
			continue;
		assert_true(count < comparison->ranges.count);
		assert_int_equal(comparison->ranges.items[count].start, start);
		assert_int_equal(comparison->ranges.items[count++].end, end);
	}
	assert_int_equal(comparison->ranges.count, count);
	comparison->range_count += count;
}

static void compare_die(struct comparison *comparison, Dwarf_Die *handle, uint32_t depth)
{
	struct die ours, theirs;
	uint32_t lowest;
	assert_true(die_walk_next(&comparison->walk, &ours, &lowest));
	assert_true(die_read_slowly(handle, &theirs));
	assert_ptr_equal(ours.handle.addr, handle->addr);
	assert_int_equal(ours.depth, depth);
	assert_int_equal(ours.tag, theirs.tag);
	for (enum field field = 0; field < FIELD_LOW_PC; field++)
		assert_int_equal(die_number(&ours, field), die_number(&theirs, field));
	for (enum field field = FIELD_NAME; field < FIELD_COUNT; field++) {
		assert_int_equal(die_has(&ours, field), die_has(&theirs, field));
		if (die_has(&ours, field))
			assert_ptr_equal(ours.places[field], theirs.places[field]);
	}
	compare_ranges(comparison, &ours, handle);
	comparison->dies++;
}

// NOLINTNEXTLINE(misc-no-recursion): the plainest walk makes the best oracle
static void compare_children(struct comparison *comparison, Dwarf_Die *parent, uint32_t depth)
{
	Dwarf_Die child;
	for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_subprogram ||
		    dwarf_tag(&child) == DW_TAG_inlined_subroutine)
			compare_die(comparison, &child, depth);
		compare_children(comparison, &child, depth + 1);
	}
}

static void the_walk_meets_the_same_functions_copies_and_ranges(void **state)
{
	struct subject *subject = *state;
	struct comparison comparison = { 0 };
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(subject->dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		struct die die;
		die_walk_begin(&comparison.walk, &unit, false);
		assert_true(die_read(&comparison.walk, &unit, &die));
		range_lists_begin(&subject->file, &comparison.walk.encoding, &die,
		                  &comparison.lists);
		compare_children(&comparison, &unit, 1);
		assert_false(die_walk_next(&comparison.walk, &die, &(uint32_t){ 0 }));
		assert_false(comparison.walk.bytes.overrun);
		die_walk_free(&comparison.walk);
	}
	vec_free(&comparison.ranges);
	assert_true(comparison.dies > 0 && comparison.range_count > 0);
}

static const char *path_of(const struct source_paths *paths, uint32_t id)
{
	return id ? string_pool_get(&paths->pool, paths->paths.items[id - 1].text) : "";
}

// libdw sorts the rows of all sequences together, so any of those at one address may be ours.
static bool libdw_has_row(Dwarf_Lines *lines, size_t count, const struct line *row,
                          const char *path)
{
	size_t low = 0;
	Dwarf_Addr address;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		dwarf_lineaddr(dwarf_onesrcline(lines, middle), &address);
		if (address < row->offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (Dwarf_Line *line; (line = dwarf_onesrcline(lines, low++)) &&
	                       !dwarf_lineaddr(line, &address) && address == row->offset;) {
		int number, column;
		dwarf_lineno(line, &number);
		dwarf_linecol(line, &column);
		if ((uint32_t)number == row->line && column == row->column &&
		    !strcmp(path_name(dwarf_linesrc(line, NULL, NULL)), path_name(path)))
			return true;
	}
	return false;
}

static void the_line_tables_have_the_same_rows(void **state)
{
	struct subject *subject = *state;
	SCOPED(source_paths_free) struct source_paths paths = SOURCE_PATHS_INIT;
	size_t compared = 0;
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(subject->dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		SCOPED(line_program_free) struct line_program program = { 0 };
		struct unit_lines ours = { 0 };
		assert_true(line_program_open(&subject->file, &unit, &paths, &program));
		assert_true(line_program_run(&program, &subject->layout, &ours));
		Dwarf_Lines *theirs = NULL;
		size_t count = 0;
		dwarf_getsrclines(&unit, &theirs, &count);
		VEC_EACH (row, &ours.rows)
			assert_true(libdw_has_row(theirs, count, row, path_of(&paths, row->file)));
		compared += ours.rows.count;
		vec_free(&ours.rows);
		vec_free(&ours.sequences);
	}
	assert_true(compared > 0);
}

int main(int argument_count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_walk_meets_the_same_functions_copies_and_ranges),
		cmocka_unit_test(the_line_tables_have_the_same_rows),
	};
	int failed = 0;
	for (int i = 1; i < GREATER(argument_count, 2); i++) {
		subject_path = i < argument_count ? arguments[i] : subject_path;
		failed += cmocka_run_group_tests(tests, open_subject, close_subject);
	}
	return failed;
}
