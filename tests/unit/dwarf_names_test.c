// The index hashes a function's DW_AT_name to avoid demangling it, and must find the function by
// its demangled name all the same. Files named as arguments are checked too.
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/binary_reader.h"
#include "indexer/binary/naming/linkage.h"

#include <setjmp.h>

#include <cmocka.h>

static char **paths;

static bool same_function(const char *one, const char *other)
{
	struct linkage first = linkage_of(one), second = linkage_of(other);
	return linkage_same_function(&first, &second);
}

static void variants_and_clones_are_one_function(void **state)
{
	(void)state;
	assert_true(same_function("_ZN5ShapeC1Ei", "_ZN5ShapeC4Ei"));
	assert_true(same_function("_ZN5ShapeD1Ev.cold", "_ZN5ShapeD2Ev"));
	assert_true(same_function("_ZN7DerivedCI14BaseEi", "_ZN7DerivedCI24BaseEi"));
	assert_true(same_function("parse.constprop.0.isra.0", "parse.llvm.123"));
}

static void other_names_are_other_functions(void **state)
{
	(void)state;
	assert_false(same_function("_ZN5ShapeD0Ev", "_ZN5ShapeD2Ev"));
	assert_false(same_function("_ZN6cipher3RC2Ev", "_ZN6cipher3RC4Ev"));
	assert_false(same_function("RC2", "RC4"));
}

static void a_symbol_spells_whole_identifiers(void **state)
{
	(void)state;
	assert_true(symbol_spells("_ZN2ns12parse_headerIiEEvv", "parse_header<int>"));
	assert_false(symbol_spells("_ZN2ns12parse_headerEv", "parse"));
	assert_false(symbol_spells("_ZN2ns12parse_headerEv", "header"));
}

static void check_names_of(const char *path)
{
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
	SCOPED(index_tables_free) struct index_tables tables = { 0 };
	SCOPED(map_free) struct map listed = { 0 };
	SCOPED(text_free) struct text name = { 0 };
	assert_null(elf_file_open(path, false, &file));
	assert_null(binary_read(&(struct binary_sources){ .code = &file }, &entry, &tables));
	assert_true(tables.functions.count > 0);
	VEC_EACH (row, &tables.names)
		map_put(&listed, map_key(row->hash, row->function), 0);
	size_t missing = 0;
	for (uint32_t row = 0; row < tables.functions.count; row++) {
		const struct function *function = &tables.functions.items[row];
		text_truncate(&name, 0);
		symbol_add_demangled(
		        &name, string_pool_get(&tables.strings,
		                               function->name ? function->name : function->symbol));
		if (!symbol_is_mangled(text_string(&name)) &&
		    map_get(&listed, map_key(name_short_hash(text_string(&name)), row)) == NONE &&
		    missing++ < 10)
			print_message("%s is not listed under its name\n", text_string(&name));
	}
	assert_int_equal(missing, 0);
}

static void every_function_is_listed_under_its_readable_name(void **state)
{
	(void)state;
	check_names_of("/proc/self/exe");
	for (char **path = paths; *path; path++)
		check_names_of(*path);
}

int main(int argument_count, char **arguments)
{
	paths = arguments + (argument_count > 0);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(variants_and_clones_are_one_function),
		cmocka_unit_test(other_names_are_other_functions),
		cmocka_unit_test(a_symbol_spells_whole_identifiers),
		cmocka_unit_test(every_function_is_listed_under_its_readable_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
