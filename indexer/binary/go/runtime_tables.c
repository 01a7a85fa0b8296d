#include "indexer/binary/go/runtime_tables.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

// Places in `moduledata`, in words. Go 1.20 put two more before the last.
enum { MODULE_TEXT = 22, MODULE_FUNCTION_DATA = 38, MODULE_ADDED_IN_1_20 = 2 };

static struct cursor section_cursor(const struct elf_file *file, const struct elf_section *section)
{
	struct cursor bytes =
	        cursor_over(section->bytes, section->bytes ? section->header.sh_size : 0);
	bytes.big_endian = file->big_endian;
	return bytes;
}

static uint64_t word_at(struct cursor bytes, uint64_t offset, unsigned size)
{
	bytes.position = 0;
	cursor_skip(&bytes, offset);
	return cursor_uint(&bytes, size);
}

// No symbol need name it, but it starts with the addresses of the header and of the names.
static bool find_module(uint64_t header, uint64_t names, struct go_tables *tables)
{
	const struct elf_file *file = tables->file;
	uint64_t size = file->word_size;
	uint64_t function_data =
	        MODULE_FUNCTION_DATA + (tables->has_start_lines ? MODULE_ADDED_IN_1_20 : 0U);
	VEC_EACH (section, &file->sections) {
		if (!(section->header.sh_flags & SHF_WRITE))
			continue;
		struct cursor bytes = section_cursor(file, section);
		for (uint64_t at = 0; at + (function_data + 1) * size <= bytes.size; at += size) {
			if (word_at(bytes, at, file->word_size) != header ||
			    word_at(bytes, at + size, file->word_size) != names)
				continue;
			tables->text = word_at(bytes, at + MODULE_TEXT * size, file->word_size);
			tables->function_data =
			        word_at(bytes, at + function_data * size, file->word_size);
			return true;
		}
	}
	return false;
}

// What starts at the offset that `header` gives next.
static struct cursor take_part(struct cursor *header, unsigned word_size)
{
	uint64_t offset = cursor_uint(header, word_size);
	header->overrun |= offset > header->size;
	struct cursor part = header->overrun
	                             ? cursor_over(NULL, 0)
	                             : cursor_over(header->data + offset, header->size - offset);
	part.big_endian = header->big_endian;
	return part;
}

bool go_tables_find(const struct elf_file *file, struct go_tables *tables)
{
	const struct elf_section *section = elf_file_section(file, ".gopclntab");
	if (!section)
		section = elf_file_section(file, ".data.rel.ro.gopclntab");
	if (!section)
		return false;
	struct cursor header = section_cursor(file, section);
	uint32_t magic = cursor_u32(&header);
	cursor_skip(&header, 2);
	*tables = (struct go_tables){ file, magic == MAGIC_1_20, cursor_u8(&header) };
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || !tables->pc_step ||
	    cursor_u8(&header) != file->word_size)
		return false;
	tables->function_count = cursor_uint(&header, file->word_size);
	cursor_skip(&header,
	            2ULL * file->word_size); // the number of files, and an address that may be 0
	tables->names = take_part(&header, file->word_size);
	tables->unit_files = take_part(&header, file->word_size);
	tables->file_names = take_part(&header, file->word_size);
	tables->pc_values = take_part(&header, file->word_size);
	tables->functions = take_part(&header, file->word_size);
	uint64_t address = section->header.sh_addr;
	return !header.overrun && tables->function_count <= tables->functions.size / 8 &&
	       find_module(address, address + (uint64_t)(tables->names.data - header.data), tables);
}
