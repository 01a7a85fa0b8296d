// Which stamps may be believed later. The race itself lasts milliseconds, and cannot be staged.
#include "db/catalog/file_identity.h"

#include <setjmp.h>
#include <stdarg.h>
#include <time.h>

#include <cmocka.h>

static const uint64_t second = 1000000000;

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * second + (uint64_t)now.tv_nsec;
}

static bool settles(uint64_t changed_ns, uint64_t size)
{
	return file_stamp_settle(&(struct file_stamp){ .size = size, .changed_ns = changed_ns });
}

static void an_old_file_is_settled(void **state)
{
	(void)state;
	assert_true(settles((now_ns() - second) | 1, 100));
	assert_true(settles((now_ns() / second - 3) * second, 100));
}

static void a_file_written_in_this_tick_is_not(void **state)
{
	(void)state;
	// If this thread was held up for the length of a tick, the answer proves nothing.
	uint64_t written;
	bool settled;
	do {
		written = now_ns() | 1;
		settled = settles(written, 100);
	} while (now_ns() > written + second / 100);
	assert_false(settled);
}

static void a_clock_of_whole_seconds_has_a_longer_tick(void **state)
{
	(void)state;
	assert_false(settles(now_ns() / second * second, 100));
}

static void a_large_file_is_waited_for_unless_it_is_from_the_future(void **state)
{
	(void)state;
	assert_true(settles(now_ns() | 1, 1 << 30));
	assert_false(settles((now_ns() + 3600 * second) | 1, 1 << 30));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_old_file_is_settled),
		cmocka_unit_test(a_file_written_in_this_tick_is_not),
		cmocka_unit_test(a_clock_of_whole_seconds_has_a_longer_tick),
		cmocka_unit_test(a_large_file_is_waited_for_unless_it_is_from_the_future),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
