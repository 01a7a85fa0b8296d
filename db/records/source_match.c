#include "db/records/source_match.h"

#include "db/base/hash.h"
#include "db/records/ticks.h"

#include <nettle/md5.h>

static bool has_md5(const struct text *content, const uint8_t *expected)
{
	struct md5_ctx state;
	uint8_t digest[MD5_DIGEST_SIZE];
	md5_init(&state);
	md5_update(&state, content->length, (const uint8_t *)content->data);
	md5_digest(&state, sizeof digest, digest);
	return !memcmp(digest, expected, sizeof digest);
}

bool source_matches(const struct source_facts *source, const struct text *content,
                    uint64_t modified_ns)
{
	if (source_was_read(source))
		return hash_bytes(content->data, content->length) == source->content_hash;
	if (source->flags & SOURCE_HAS_MD5)
		return has_md5(content, source->md5);
	// An archive keeps only whole seconds.
	return modified_ns <
	       source->built_ns + (source->built_ns % NS_PER_SECOND ? 1 : NS_PER_SECOND);
}

static bool line_has_name(const char *line, const char *name)
{
	return memmem(line, strcspn(line, "\n"), name, strcspn(name, "<"));
}

size_t source_count_functions(const char *text, const named_lines *functions)
{
	SCOPED(vec_free) vec_string lines = { 0 };
	for (; text; text = strchr(text, '\n'), text += text != NULL)
		VEC_PUSH(&lines, text);
	size_t found = 0;
	VEC_EACH (function, functions)
		found += function->line - 1 < lines.count &&
		         line_has_name(lines.items[function->line - 1], function->name);
	return 2 * found >= functions->count ? found : 0;
}
