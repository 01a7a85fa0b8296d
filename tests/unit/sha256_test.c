// The examples of FIPS 180-2, for whichever library the build chose.
#include "db/base/text.h"
#include "db/io/sha256.h"

#include <setjmp.h>

#include <cmocka.h>

static void expect(const char *piece, size_t repeats, const char *expected)
{
	struct sha256_state *state = sha256_begin();
	for (size_t i = 0; i < repeats; i++)
		sha256_add(state, (const uint8_t *)piece, strlen(piece));
	uint8_t digest[32];
	char digits[2 * sizeof digest + 1];
	sha256_end(state, digest);
	hex_encode(digest, sizeof digest, digits);
	assert_string_equal(digits, expected);
}

static void known_messages_give_their_digests(void **state)
{
	(void)state;
	expect("", 0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
	expect("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
	expect("aaaaaaaaaaaaaaaaaaaaaaaaa", 40000,
	       "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(known_messages_give_their_digests) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
