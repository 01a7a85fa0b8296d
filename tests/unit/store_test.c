// The store, on real LMDB files in a temporary directory.
#include "db/maintenance/maintenance.h"

#include "db/base/hash.h"
#include "db/base/text.h"
#include "db/catalog/store_private.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum { MANY = 400000 };

static void succeeds(struct error *err)
{
	if (err)
		fail_msg("%s", err->text);
}

static int enter_directory(void **state)
{
	const char *parent = getenv("TMPDIR");
	char *path = *state = xformat("%s/sledmap-store-XXXXXX", parent ? parent : "/tmp");
	return !mkdtemp(path) || chdir(path);
}

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

static int remove_directory(void **state)
{
	SCOPED(free_string) char *path = *state;
	return chdir("/") || nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

// Each offset three times, so that equal keys cross the borders of chunks.
static struct line line_number(uint32_t row)
{
	return (struct line){ .offset = 10 + row / 3 * 10, .line = (uint32_t)hash_u64(row) };
}

static enum put_outcome put_binary(struct store *store, uint8_t id, enum debug_level level,
                                   const char *path, uint32_t lines)
{
	SCOPED(binary_entry_free)
	struct binary_entry entry = { .sha256 = { { id } }, .debug_level = level };
	VEC_PUSH(&entry.paths, path);
	struct index_tables tables = { 0 };
	for (uint32_t row = 0; row < lines; row++)
		VEC_PUSH(&tables.lines, line_number(row));
	struct binary_put put = { &entry, &tables };
	succeeds(store_put_binaries(store, &put, 1, NULL, 0, NULL, 0));
	return put.outcome;
}

static enum put_outcome put_run(struct store *store, uint8_t id, uint8_t binary, uint8_t other,
                                const char *tag)
{
	SCOPED(run_entry_free) struct run_entry entry = { .id = { { id } } };
	VEC_PUSH(&entry.objects, (struct run_object){ .bound = true, .sha256 = { { binary } } });
	VEC_PUSH(&entry.objects, (struct run_object){ .bound = true, .sha256 = { { other } } });
	VEC_PUSH(&entry.tags, tag);
	enum put_outcome outcome;
	succeeds(store_put_run(store, &entry, &(struct run_tables){ 0 }, &outcome));
	return outcome;
}

static size_t count_runs(struct store *store, uint8_t binary)
{
	SCOPED(run_list_free) run_list runs = { 0 };
	succeeds(store_list_runs(store, &(struct sha256){ { binary } }, &runs));
	return runs.count;
}

static void a_store_is_made_by_its_first_write(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	struct error *err = store_open("a/b", STORE_READ, &store);
	assert_non_null(strstr(err->text, "no store yet"));
	error_free(err);
	succeeds(store_open("a/b", STORE_CREATE, &store));
	assert_int_equal(count_runs(store, 1), 0);
	assert_int_not_equal(access("a", F_OK), 0);
	put_binary(store, 1, DEBUG_FULL, "/app", 1);
	assert_int_equal(access("a/b/data.mdb", F_OK), 0);
}

static void rows_come_back_and_are_found_by_key(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	put_binary(store, 1, DEBUG_FULL, "/app", MANY);
	store_close(&store);
	succeeds(store_open("db", STORE_READ, &store));
	SCOPED(index_close) struct index *index = NULL;
	succeeds(index_open(store, &(struct sha256){ { 1 } }, &index));
	assert_int_equal(item_lower_bound(&index->item, INDEX_LINES, 0), 0);
	assert_int_equal(item_lower_bound(&index->item, INDEX_LINES, UINT64_MAX), MANY);
	assert_int_equal(item_lower_bound(&index->item, INDEX_BODIES, 5), 0);
	for (uint32_t row = 0; row < MANY; row++) {
		struct line expected = line_number(row);
		assert_memory_equal(index_line(index, row), &expected, sizeof expected);
		assert_int_equal(
		        item_lower_bound(&index->item, INDEX_LINES, expected.offset - row % 2),
		        row - row % 3);
	}
}

static void a_string_may_span_chunks(void **state)
{
	(void)state;
	SCOPED(text_free) struct text name = { 0 };
	for (unsigned i = 0; i < 30000; i++)
		text_add_decimal(&name, i);
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	struct run_tables tables = { 0 };
	uint32_t offset = string_pool_add(&tables.strings, name.data);
	enum put_outcome outcome;
	succeeds(store_put_run(store, &(struct run_entry){ 0 }, &tables, &outcome));
	SCOPED(run_close) struct run *run = NULL;
	succeeds(run_open(store, &(struct run_id){ 0 }, &run));
	assert_string_equal(run_string(run, offset), name.data);
}

static void only_a_better_index_replaces_one_and_runs_stay(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	assert_int_equal(put_binary(store, 1, DEBUG_SYMBOLS, "/b", 1), PUT_ADDED);
	put_run(store, 7, 1, 1, "old");
	assert_int_equal(put_binary(store, 1, DEBUG_FULL, "/a", 2), PUT_REPLACED);
	assert_int_equal(put_binary(store, 1, DEBUG_LINES, "/c", 3), PUT_KNOWN);
	SCOPED(binary_list_free) binary_list binaries = { 0 };
	succeeds(store_list_binaries(store, &binaries));
	assert_int_equal(binaries.count, 1);
	assert_int_equal(binaries.items[0].paths.count, 3);
	assert_int_equal(binaries.items[0].debug_level, DEBUG_FULL);
	assert_int_equal(count_runs(store, 1), 1);
}

static void a_run_put_again_moves_and_keeps_its_tags(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	put_binary(store, 1, DEBUG_FULL, "/a", 1);
	put_binary(store, 2, DEBUG_FULL, "/b", 1);
	assert_int_equal(put_run(store, 7, 1, 1, "old"), PUT_ADDED);
	put_run(store, 8, 2, 2, "other");
	assert_int_equal(put_run(store, 7, 2, 2, "new"), PUT_REPLACED);
	assert_int_equal(count_runs(store, 1), 0);
	assert_int_equal(count_runs(store, 2), 2);
	SCOPED(run_entry_free) struct run_entry last = { 0 };
	bool found;
	succeeds(store_last_run(store, &last, &found));
	assert_int_equal(last.id.bytes[0], 7);
	assert_int_equal(last.tags.count, 2);
}

static void an_open_index_outlives_its_replacement_and_a_growing_map(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	put_binary(store, 1, DEBUG_SYMBOLS, "/a", MANY);
	SCOPED(index_close) struct index *index = NULL;
	succeeds(index_open(store, &(struct sha256){ { 1 } }, &index));
	put_binary(store, 1, DEBUG_FULL, "/a", 1);
	for (uint8_t id = 2; id < 6; id++)
		put_binary(store, id, DEBUG_FULL, "/b", MANY);
	item_preload(&index->item, INDEX_LINES);
	assert_int_equal(index_line(index, MANY - 1)->line, line_number(MANY - 1).line);
}

static void removing_a_library_keeps_the_runs_of_its_program(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	put_binary(store, 1, DEBUG_FULL, "/program", 1);
	put_binary(store, 2, DEBUG_FULL, "/library", 1);
	put_run(store, 7, 1, 2, "both");
	put_run(store, 8, 2, 2, "library alone");
	SCOPED(removal_free) struct removal removal = { .force = true };
	VEC_PUSH(&removal.binaries, (struct sha256){ { 2 } });
	succeeds(store_remove(store, &removal));
	assert_int_equal(removal.removed_runs.count, 1);
	assert_int_equal(removal.removed_runs.items[0].id.bytes[0], 8);
	assert_int_equal(count_runs(store, 1), 1);
}

static void check_finds_a_row_that_refers_to_nothing(void **state)
{
	(void)state;
	SCOPED(store_close) struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	put_binary(store, 1, DEBUG_FULL, "/lines-without-files", 1);
	store_close(&store);
	succeeds(store_open("db", STORE_INSPECT, &store));
	SCOPED(problems_free) struct problems problems = { 0 };
	succeeds(store_check(store, &problems, &(struct store_totals){ 0 }));
	assert_int_equal(problems.list.count, 1);
	assert_string_equal(problems.list.items[0].name, "/lines-without-files");
	assert_non_null(strstr(problems.list.items[0].text,
	                       "row 0 of table lines that is outside table files"));
}

static void put_random_run(struct store *store, uint64_t seed)
{
	struct run_entry entry = { .id = { { (uint8_t)seed, (uint8_t)(seed >> 8 & 3) } } };
	struct run_tables tables = { 0 };
	for (uint64_t left = (seed >> 32) % (1U << (seed >> 16) % 18); left; left--)
		VEC_PUSH(&tables.payloads, (uint8_t)hash_combine(seed, left));
	enum put_outcome outcome;
	succeeds(store_put_run(store, &entry, &tables, &outcome));
}

static void remove_random_runs(struct store *store, uint64_t seed)
{
	SCOPED(removal_free) struct removal removal = { 0 };
	for (uint64_t left = seed % 500; left; left--)
		VEC_PUSH(&removal.runs,
		         (struct run_id){ { (uint8_t)(seed + left / 4), (uint8_t)(left % 4) } });
	succeeds(store_remove(store, &removal));
}

// Splits, merges, large values and a long free list: no shape of LMDB's may pass for damage.
static void a_store_stays_sound_through_random_writes(void **state)
{
	(void)state;
	const char *asked = getenv("WRITES");
	uint64_t writes = asked ? strtoull(asked, NULL, 10) : 300;
	SCOPED(store_close) struct store *store = NULL;
	SCOPED(problems_free) struct problems problems = { 0 };
	succeeds(store_open("db", STORE_CREATE, &store));
	for (uint64_t step = 1; step <= writes; step++) {
		(step % 97 ? put_random_run : remove_random_runs)(store, hash_u64(step));
		if (step % 150)
			continue;
		succeeds(store_check(store, &problems, &(struct store_totals){ 0 }));
		assert_int_equal(problems.list.count, 0);
	}
}

static struct error *raise_format(struct catalog *catalog, void *unused)
{
	(void)unused;
	catalog->root.format = 99;
	return catalog_save(catalog);
}

static void a_newer_format_is_refused_by_name(void **state)
{
	(void)state;
	struct store *store = NULL;
	succeeds(store_open("db", STORE_CREATE, &store));
	succeeds(store_write(store, 0, raise_format, NULL));
	store_close(&store);
	for (enum store_access access = STORE_READ; access <= STORE_CREATE; access++) {
		struct error *err = store_open("db", access, &store);
		assert_int_equal(err->kind, ERR_SYSTEM);
		assert_non_null(strstr(err->text, "the store has format 99"));
		error_free(err);
	}
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_store_is_made_by_its_first_write),
		STORE_TEST(rows_come_back_and_are_found_by_key),
		STORE_TEST(a_string_may_span_chunks),
		STORE_TEST(removing_a_library_keeps_the_runs_of_its_program),
		STORE_TEST(check_finds_a_row_that_refers_to_nothing),
		STORE_TEST(a_store_stays_sound_through_random_writes),
		STORE_TEST(a_newer_format_is_refused_by_name),
		STORE_TEST(only_a_better_index_replaces_one_and_runs_stay),
		STORE_TEST(a_run_put_again_moves_and_keeps_its_tags),
		STORE_TEST(an_open_index_outlives_its_replacement_and_a_growing_map),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
