#include "indexer/files/archive/held_bytes.h"

#include "db/io/sha256.h"
#include "indexer/binary/elf/debug_link.h"

#include <sys/mman.h>
#include <unistd.h>

uint64_t held_bytes_limit(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2;
}

static struct error *cannot_hold(void)
{
	return error_hint(error_errno(ERR_SYSTEM, "cannot hold its programs in memory"),
	                  "Unpack it, and index the directory.");
}

static struct error *copy_in(const struct held_bytes *held, struct stream *stream, uint64_t room,
                             uint64_t *size)
{
	for (struct cursor bytes = { .size = 1 }; bytes.size && *size <= room;) {
		TRY(stream_next(stream, &bytes));
		while (cursor_left(&bytes)) {
			ssize_t count = pwrite(held->descriptor, bytes.data + bytes.position,
			                       cursor_left(&bytes), (off_t)(held->size + *size));
			if (count <= 0)
				return cannot_hold();
			cursor_skip(&bytes, (size_t)count);
			*size += (size_t)count;
		}
	}
	return NULL;
}

// False for an object file, a core dump and the like.
static bool describe(const struct elf_file *file, struct member_facts *facts)
{
	facts->id = debug_link_id_of(file);
	facts->has_dwarf = elf_file_has_dwarf(file);
	if (debug_file_recognise(file)) {
		facts->kind = MEMBER_DEBUG_FILE;
		return true;
	}
	facts->kind = MEMBER_BINARY;
	struct sha256_state *state = sha256_begin();
	sha256_add(state, file->bytes, file->size);
	sha256_end(state, facts->sha256.bytes);
	return elf_file_is_linked(file);
}

struct error *held_bytes_add(struct held_bytes *held, struct stream *stream, uint64_t room,
                             bool *is_held, struct member_facts *facts, uint64_t *offset)
{
	if (held->descriptor < 0 && (held->descriptor = memfd_create("archive", MFD_CLOEXEC)) < 0)
		return cannot_hold();
	TRY(copy_in(held, stream, room, &facts->size));
	if (facts->size > room)
		return NULL;
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	TRY(elf_file_open_part("", held->descriptor, held->size, facts->size, true, &file));
	*is_held = describe(&file, facts);
	*offset = held->size;
	if (*is_held)
		held->size += facts->size + (-facts->size & ((size_t)getpagesize() - 1));
	return NULL;
}

void held_bytes_free(struct held_bytes *held)
{
	close_descriptor(&held->descriptor);
	*held = (struct held_bytes)HELD_BYTES_INIT;
}
