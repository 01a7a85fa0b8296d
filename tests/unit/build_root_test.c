#include "indexer/binary/naming/source_paths.h"

#include "db/base/text.h"
#include "indexer/binary/naming/packages.h"

#include <setjmp.h>

#include <cmocka.h>

// Checks the relative paths of a build's files, in the order of their full paths. The first file
// is the main one; a file that is compiled ends in ".c".
static void expect(const char *compiled_in, const char *const *files, const char *expected)
{
	SCOPED(source_paths_free) struct source_paths paths = SOURCE_PATHS_INIT;
	SCOPED(index_tables_free) struct index_tables tables = { 0 };
	SCOPED(text_free) struct text relative = { 0 };
	VEC_PUSH(&tables.facts, (struct binary_facts){ 0 });
	for (; *files; files++)
		source_paths_add(&paths, *files, ends_with(*files, ".c"));
	source_paths_finish(&paths, &tables);
	packages_mark_files(compiled_in, &tables);
	source_paths_relate(&paths, paths.rows.items[1], compiled_in, &tables);
	for (size_t row = 1; row < tables.files.count; row++)
		text_format(&relative, "%s%s", row > 1 ? " " : "",
		            string_pool_get(&tables.strings, tables.files.items[row].relative));
	assert_string_equal(text_string(&relative), expected);
}

#define FILES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void the_root_holds_the_sources_and_headers(void **state)
{
	(void)state;
	expect("/home/a/p", FILES("/home/a/p/cli/a.c", "/home/a/p/inc/a.h"), "cli/a.c inc/a.h");
	expect("/home/a/p/cli", FILES("/home/a/p/cli/a.c", "/home/a/p/core/b.c"),
	       "cli/a.c core/b.c");
	expect("/home/a", FILES("/home/a/v1/a.c"), "a.c");
	expect("/home/a/p", FILES("/home/a/p/src/a.c"), "src/a.c");
}

static void a_separate_build_directory_does_not_show(void **state)
{
	(void)state;
	expect("/home/a/out", FILES("/home/a/p/a.c", "/home/a/out/config.h"), "config.h a.c");
	expect("/tmp/out", FILES("/usr/src/gtest/lib1/a.c", "/usr/src/gtest/lib2/a.h"),
	       "lib1/a.c lib2/a.h");
}

static void other_peoples_files_keep_their_paths(void **state)
{
	(void)state;
	expect("/home/a/p",
	       FILES("/home/a/p/a.c", "/home/a/.cargo/registry/x/b.c", "/opt/z/z.c",
	             "/usr/include/stdio.h"),
	       "/home/a/.cargo/registry/x/b.c a.c /opt/z/z.c /usr/include/stdio.h");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_root_holds_the_sources_and_headers),
		cmocka_unit_test(a_separate_build_directory_does_not_show),
		cmocka_unit_test(other_peoples_files_keep_their_paths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
