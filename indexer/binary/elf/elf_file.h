// An ELF file opened through libelf, of either class and byte order. Opening checks that every
// section lies inside the file, so section bytes need no further bounds check against it.
#pragma once

#include "db/base/error.h"
#include "db/base/vec.h"
#include "db/io/cursor.h"
#include "db/records/table.h"

#include <gelf.h>

struct elf_section {
	const char *name;
	GElf_Shdr header;
	Elf_Scn *handle;
	const uint8_t *bytes; // as in the file; NULL for SHT_NOBITS
};

struct elf_file {
	char *path;
	const uint8_t *bytes; // the whole file
	size_t size;
	bool mapped;    // `bytes` is a private mapping of `path`, and not the caller's memory
	int descriptor; // open while `mapped`
	bool is_part;   // it is a member of an archive, and starts at `offset` of `descriptor`
	uint64_t offset;
	Elf *elf;
	GElf_Ehdr header;
	bool big_endian;
	unsigned word_size;               // 4 or 8
	VEC(struct elf_section) sections; // by section number
	VEC(GElf_Phdr) segments;
	struct build_id build_id;
};

// Errors do not name the path: the caller adds it. Objects, archives and cores are refused
// unless `any_type` is set, which .dwo and dwz files need.
MUST_USE struct error *elf_file_open(const char *path, bool any_type, struct elf_file *file);

// As elf_file_open(), for a part of an open file that starts on a page. It borrows nothing.
MUST_USE struct error *elf_file_open_part(const char *path, int descriptor, uint64_t offset,
                                          size_t size, bool any_type, struct elf_file *file);

// As elf_file_open(), over writable memory that outlives the file.
MUST_USE struct error *elf_file_open_memory(const char *path, void *bytes, size_t size,
                                            bool any_type, struct elf_file *file);

void elf_file_close(struct elf_file *file); // a zeroed one is fine

// Whether it is a program or a shared library, or the debug file of one.
static inline bool elf_file_is_linked(const struct elf_file *file)
{
	return file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN;
}

// The first section of that name, or NULL.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

// A section's bytes, from after its compression header if it has one. `*method` is an ELFCOMPRESS_
// value, or 0; `*size` is that of its content, which opening has checked against the limit.
struct cursor elf_section_packed(const struct elf_file *file, const struct elf_section *section,
                                 uint32_t *method, uint64_t *size);

// A cursor, in the file's byte order, from a link-time address to the end of its segment's
// bytes. It is empty if the file holds nothing there.
struct cursor elf_file_at(const struct elf_file *file, uint64_t address);

// Drops the pages of these bytes from memory. They are read from the file again if need be.
void elf_file_release(const struct elf_file *file, const void *bytes, size_t size);

// As elf_file_release(), for any unmodified mapping of a file.
void mapping_release(const void *bytes, size_t size);

// Whether it holds only another file's debug info: its code sections have no bytes.
bool elf_file_is_debug_only(const struct elf_file *file);

// Whether it has DWARF of its own, compressed or not.
bool elf_file_has_dwarf(const struct elf_file *file);
