#include "indexer/binary/elf/debug_link.h"

#include "db/base/text.h"

static struct cursor section_cursor(const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);
	struct cursor cursor = { .big_endian = file->big_endian };
	if (section && section->bytes) {
		cursor.data = section->bytes;
		cursor.size = section->header.sh_size;
	}
	return cursor;
}

// A NUL-terminated string; "" and an overrun if the NUL is missing.
static const char *read_name(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->position, left) : 0;
	const uint8_t *name = cursor_bytes(cursor, length + 1);
	return name ? (const char *)name : "";
}

static struct build_id read_id(struct cursor *cursor, size_t size)
{
	struct build_id id = { 0 };
	const uint8_t *bytes = cursor_bytes(cursor, size);
	if (bytes) {
		id.size = (uint8_t)LESSER(size, sizeof id.bytes);
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

struct debug_link debug_link_to_debug(const struct elf_file *binary)
{
	struct cursor cursor = section_cursor(binary, ".gnu_debuglink");
	const char *name = read_name(&cursor);
	cursor_skip(&cursor, -cursor.position & 3);
	uint32_t crc = cursor_u32(&cursor);
	if (cursor.overrun || !*name)
		return (struct debug_link){ binary->build_id, "" };
	return (struct debug_link){ binary->build_id, name, true, crc };
}

// Both ends of the link have a .debug_sup, with the same checksum.
static bool read_sup(const struct elf_file *file, bool of_supplement, struct debug_link *link)
{
	struct cursor cursor = section_cursor(file, ".debug_sup");
	cursor_skip(&cursor, 2); // version
	bool is_supplement = cursor_u8(&cursor);
	*link = (struct debug_link){ .name = read_name(&cursor) };
	link->id = read_id(&cursor, cursor_u8(&cursor)); // a ULEB128, but no checksum is that long
	return !cursor.overrun && is_supplement == of_supplement;
}

bool debug_link_to_alt(const struct elf_file *file, struct debug_link *link)
{
	struct cursor cursor = section_cursor(file, ".gnu_debugaltlink");
	*link = (struct debug_link){ .name = read_name(&cursor) };
	link->id = read_id(&cursor, cursor_left(&cursor));
	return !cursor.overrun || read_sup(file, false, link);
}

struct build_id debug_link_id_of(const struct elf_file *file)
{
	struct debug_link link;
	return read_sup(file, true, &link) ? link.id : file->build_id;
}

bool debug_file_recognise(const struct elf_file *file)
{
	if (elf_file_is_debug_only(file))
		return true;
	bool has_dwarf = false;
	VEC_EACH (section, &file->sections) {
		const GElf_Shdr *header = &section->header;
		if (header->sh_flags & SHF_ALLOC && section->bytes && header->sh_type != SHT_NOTE)
			return false;
		has_dwarf |= starts_with(section->name, ".debug_") ||
		             starts_with(section->name, ".zdebug_");
	}
	return has_dwarf;
}
