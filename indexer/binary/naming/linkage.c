#include "indexer/binary/naming/linkage.h"

#include "db/base/hash.h"
#include "db/base/limits.h"
#include "db/names/symbol_name.h"

#include <ctype.h>

// Whether a byte may be the digit of C1, CI2, D4 and the like. D0, which also frees the object,
// has other code than those.
static inline bool may_be_variant(uint8_t before, uint8_t digit)
{
	return ((uint8_t)(before - 'C') < 2 || before == 'I') && (uint8_t)(digit - '1') < 5;
}

// Hashes with those digits blanked, 16 bytes at a time: a large program has 20 MB of names.
static uint32_t hash_without_variants(const char *text, size_t length)
{
	typedef uint8_t bytes __attribute__((vector_size(16)));
	uint64_t hash = length;
	for (size_t at = 1; at < length; at += sizeof(bytes)) {
		char padded[1 + sizeof(bytes)] = { 0 };
		const char *source = text + at - 1;
		if (length - at < sizeof(bytes))
			source = memcpy(padded, source, length - at + 1);
		bytes before, digits;
		memcpy(&before, source, sizeof before);
		memcpy(&digits, source + 1, sizeof digits);
		digits &= (bytes) ~(((before - 'C' < 2) | (before == 'I')) & (digits - '1' < 5));
		uint64_t halves[2];
		memcpy(halves, &digits, sizeof halves);
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + halves[0];
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + halves[1];
	}
	return (uint32_t)hash_u64(hash);
}

static struct linkage linkage_over(const char *text, size_t length)
{
	uint32_t hash = starts_with(text, "_Z") ? hash_without_variants(text, length)
	                                        : (uint32_t)hash_bytes(text, length);
	bool is_plain = !text[length] && !memchr(text, '.', length) && !starts_with(text, "_ZT") &&
	                !(length >= 4 && !memcmp(text + length - 4, "D0Ev", 4));
	return (struct linkage){ text, length & INT32_MAX, is_plain, hash };
}

struct linkage linkage_of(const char *symbol)
{
	return linkage_over(symbol, symbol_stem_length(symbol));
}

struct linkage linkage_of_name(const char *name)
{
	return linkage_over(name, strlen(name));
}

bool linkage_names_clone(const struct linkage *name)
{
	if (name->is_plain)
		return false;
	for (const char *dot = name->text + name->length; *dot == '.';
	     dot += 1 + strcspn(dot + 1, ".@"))
		if (!starts_with(dot, ".llvm.") && !starts_with(dot, ".lto_priv.") &&
		    !starts_with(dot, ".__uniq.") &&
		    strspn(dot + 1, "0123456789ABCDEF") < strcspn(dot + 1, ".@"))
			return true;
	return false;
}

bool linkage_same_stem(const struct linkage *one, const struct linkage *other)
{
	return one->hash == other->hash && one->length == other->length &&
	       (one->text == other->text || !memcmp(one->text, other->text, one->length));
}

bool symbols_read_alike(const char *one, const char *other)
{
	SCOPED(text_free) struct text first = { 0 };
	SCOPED(text_free) struct text second = { 0 };
	symbol_add_demangled(&first, one);
	symbol_add_demangled(&second, other);
	// If it cannot, joining is the safe error: it never hides that a function ran.
	return symbol_is_mangled(text_string(&first)) ||
	       !strcmp(text_string(&first), text_string(&second));
}

bool linkage_same_function(const struct linkage *one, const struct linkage *other)
{
	if (one->hash != other->hash || one->length != other->length)
		return false;
	if (linkage_same_stem(one, other))
		return true;
	if (!starts_with(one->text, "_Z") || !starts_with(other->text, "_Z"))
		return false;
	const uint8_t *left = (const uint8_t *)one->text, *right = (const uint8_t *)other->text;
	for (size_t at = 1; at < one->length; at++)
		if (left[at] != right[at] && !(may_be_variant(left[at - 1], left[at]) &&
		                               may_be_variant(right[at - 1], right[at])))
			return false;
	// Such a digit may also sit in an identifier, as in `class RC4`. Only the demangler can
	// tell.
	return symbols_read_alike(one->text, other->text);
}

struct error *error_name_too_long(void)
{
	return error_hint(error_new(ERR_INPUT,
	                            "a function's name is longer than the limit of %d bytes",
	                            LIMIT_NAME_BYTES),
	                  "Shorten it, or if the file is damaged, copy or build it again.");
}

bool symbol_spells(const char *symbol, const char *name)
{
	size_t length = 0;
	while (isalnum((unsigned char)name[length]) || name[length] == '_')
		length++;
	if (!length)
		return false;
	const char *end = symbol + strlen(symbol);
	for (const char *at = symbol; (at = memmem(at, (size_t)(end - at), name, length)); at++) {
		size_t left = length;
		for (const char *digit = at;
		     left && digit > symbol && digit[-1] == '0' + (char)(left % 10); digit--)
			left /= 10;
		if (!left)
			return true;
	}
	return false;
}
