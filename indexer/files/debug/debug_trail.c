#include "indexer/files/debug/debug_trail.h"

#include "db/io/cursor.h"

// A trail is a series of these, each followed by its two strings with their terminators.
struct step {
	uint64_t found; // a digest of the candidates
	uint32_t path_size, name_size;
	struct build_id id;
	uint8_t padding[7];
};

static uint64_t digest(const struct debug_candidates *candidates)
{
	uint64_t sum = 0;
	VEC_EACH (file, &candidates->files)
		sum += file->stamp;
	return sum;
}

void debug_trail_add(struct debug_trail *trail, const char *linking_path, const struct build_id *id,
                     const char *name, const struct debug_candidates *found)
{
	struct step step = { digest(found), (uint32_t)strlen(linking_path) + 1,
		             (uint32_t)strlen(name) + 1, *id };
	text_add_bytes(&trail->bytes, &step, sizeof step);
	text_add_bytes(&trail->bytes, linking_path, step.path_size);
	text_add_bytes(&trail->bytes, name, step.name_size);
}

static const char *key_of(struct arena *arena, const char *path, const struct sha256 *sha256)
{
	char digits[SHA256_HEX_SIZE];
	hex_encode(sha256->bytes, sizeof sha256->bytes, digits);
	return arena_format(arena, "debug-trail:%s:%s", digits, path);
}

struct memo debug_trail_memo(const struct debug_trail *trail, struct arena *arena, const char *path,
                             const struct sha256 *sha256)
{
	// With the terminator, as an empty value reads as no memo.
	return (struct memo){ key_of(arena, path, sha256), text_string(&trail->bytes),
		              trail->bytes.length + 1 };
}

static const char *read_string(struct cursor *cursor, uint32_t size)
{
	const char *text = (const char *)cursor_bytes(cursor, size);
	return text && size && !text[size - 1] ? text : NULL;
}

static struct error *check_step(const struct debug_places *places, struct cursor *trail,
                                enum trail_state *state)
{
	struct step step = { 0 };
	const uint8_t *bytes = cursor_bytes(trail, sizeof step);
	if (bytes)
		memcpy(&step, bytes, sizeof step);
	const char *path = read_string(trail, step.path_size);
	const char *name = read_string(trail, step.name_size);
	if (!path || path[0] != '/' || !name || step.id.size > sizeof step.id.bytes) {
		*state = TRAIL_UNKNOWN;
		return NULL;
	}
	SCOPED(debug_candidates_free) struct debug_candidates now = { 0 };
	TRY(debug_places_list(places, path, &step.id, name, &now));
	if (now.files.count && digest(&now) != step.found)
		*state = TRAIL_CHANGED;
	return NULL;
}

struct error *debug_trail_check(const struct debug_places *places, const char *path,
                                const struct sha256 *sha256, enum trail_state *state)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_u8 value = { 0 };
	TRY(store_get_memo(places->store, key_of(&arena, path, sha256), &value));
	*state = value.count ? TRAIL_SAME : TRAIL_UNKNOWN;
	struct cursor trail = cursor_over(value.items, value.count);
	while (*state == TRAIL_SAME && cursor_left(&trail) > 1)
		TRY(check_step(places, &trail, state));
	return NULL;
}

void debug_trail_free(struct debug_trail *trail)
{
	text_free(&trail->bytes);
}
