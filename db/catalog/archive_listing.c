#include "db/catalog/archive_listing.h"

#include "db/base/text.h"
#include "db/io/cursor.h"

struct error *archive_stamp_take(const char *path, struct file_stamp *stamp)
{
	SCOPED(free_string) char *index = xformat("%s/" OCI_INDEX_NAME, path);
	struct stat status;
	return file_stamp_take(stat(index, &status) ? path : index, stamp);
}

static const char *key_of(struct arena *arena, const char *real_path)
{
	return arena_format(arena, "archive:%s", real_path);
}

// The stamp, a byte for `is_settled`, and then the facts, name and fault of each member.
struct memo archive_listing_memo(struct arena *arena, const char *real_path,
                                 const struct archive_listing *listing)
{
	SCOPED(text_free) struct text bytes = { 0 };
	text_add_bytes(&bytes, &listing->stamp, sizeof listing->stamp);
	text_add_char(&bytes, listing->is_settled);
	VEC_EACH (member, &listing->members) {
		text_add_bytes(&bytes, &member->facts, sizeof member->facts);
		text_add_bytes(&bytes, member->name, strlen(member->name) + 1);
		text_add_bytes(&bytes, member->fault, strlen(member->fault) + 1);
	}
	void *value = memcpy(arena_alloc(arena, bytes.length, 1), bytes.data, bytes.length);
	return (struct memo){ key_of(arena, real_path), value, bytes.length };
}

static void read_struct(struct cursor *cursor, size_t size, void *out)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	if (bytes)
		memcpy(out, bytes, size);
}

static const char *read_string(struct cursor *cursor, struct arena *arena)
{
	const char *text = cursor_string(cursor);
	return arena_string(arena, text ? text : "");
}

struct error *archive_listing_recall(struct store *store, const char *real_path,
                                     struct archive_listing *listing, bool *found)
{
	SCOPED(vec_free) vec_u8 value = { 0 };
	TRY(store_get_memo(store, key_of(&listing->arena, real_path), &value));
	struct cursor cursor = cursor_over(value.items, value.count);
	read_struct(&cursor, sizeof listing->stamp, &listing->stamp);
	listing->is_settled = cursor_u8(&cursor);
	while (!cursor.overrun && cursor_left(&cursor)) {
		struct archive_member member = { 0 };
		read_struct(&cursor, sizeof member.facts, &member.facts);
		member.name = read_string(&cursor, &listing->arena);
		member.fault = read_string(&cursor, &listing->arena);
		cursor.overrun |= member.facts.id.size > sizeof member.facts.id.bytes;
		VEC_PUSH(&listing->members, member);
	}
	*found = !cursor.overrun;
	return NULL;
}

const struct archive_member *archive_listing_find(const struct archive_listing *listing,
                                                  const char *name)
{
	if (!listing->members.count)
		return NULL;
	return bsearch(&name, listing->members.items, listing->members.count,
	               sizeof *listing->members.items, compare_string);
}

void archive_listing_free(struct archive_listing *listing)
{
	vec_free(&listing->members);
	arena_free(&listing->arena);
	*listing = (struct archive_listing){ 0 };
}
