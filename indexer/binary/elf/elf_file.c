#include "indexer/binary/elf/elf_file.h"

#include "db/base/limits.h"
#include "db/base/text.h"
#include "db/lmdb/fault.h"

#include <ar.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *damaged(const char *what)
{
	return error_hint(error_new(ERR_INPUT, "ELF file is cut short or damaged: %s", what),
	                  "Copy or build it again.");
}

static bool lies_inside(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

static struct error *check_magic(const void *bytes, size_t size)
{
	if (size >= SARMAG &&
	    (!memcmp(bytes, ARMAG, SARMAG) || !memcmp(bytes, "!<thin>\n", SARMAG)))
		return error_hint(
		        error_new(ERR_INPUT,
		                  "is an archive, whose code has no addresses or XRay ids yet"),
		        "Index the program or shared library that it is linked into.");
	if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return error_hint(
		        error_new(ERR_INPUT, "is not an ELF file"),
		        "Name a compiled program or shared library. Traces go to `sledmap ingest`.");
	return NULL;
}

static struct error *check_type(const GElf_Ehdr *header)
{
	if (header->e_type == ET_EXEC || header->e_type == ET_DYN)
		return NULL;
	const char *what =
	        header->e_type == ET_REL
	                ? "a relocatable object, whose code has no addresses or XRay ids yet"
	        : header->e_type == ET_CORE ? "a core dump"
	                                    : "an ELF file of an unknown type";
	return error_hint(error_new(ERR_INPUT, "is %s", what),
	                  "Index the linked program or shared library.");
}

static struct error *read_sections(struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	size_t count, names;
	// libelf takes a table past the end of the file for no table at all.
	if (header->e_shoff &&
	    !lies_inside(file, header->e_shoff,
	                 (uint64_t)GREATER(header->e_shnum, 1) * header->e_shentsize))
		return damaged("its section table lies past the end");
	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names))
		return damaged(elf_errmsg(-1));
	for (size_t number = 0; number < count; number++) {
		struct elf_section section = { .handle = elf_getscn(file->elf, number) };
		if (!gelf_getshdr(section.handle, &section.header))
			return damaged(elf_errmsg(-1));
		const char *name = elf_strptr(file->elf, names, section.header.sh_name);
		section.name = name ? name : "";
		if (section.header.sh_type != SHT_NOBITS && section.header.sh_type != SHT_NULL) {
			if (!lies_inside(file, section.header.sh_offset, section.header.sh_size))
				return damaged("a section lies past the end");
			section.bytes = file->bytes + section.header.sh_offset;
		}
		VEC_PUSH(&file->sections, section);
	}
	return NULL;
}

struct cursor elf_section_packed(const struct elf_file *file, const struct elf_section *section,
                                 uint32_t *method, uint64_t *size)
{
	struct cursor bytes =
	        cursor_over(section->bytes, section->bytes ? section->header.sh_size : 0);
	*method = 0;
	*size = bytes.size;
	if (section->header.sh_flags & SHF_COMPRESSED) {
		bytes.big_endian = file->big_endian;
		*method = cursor_u32(&bytes);
		cursor_skip(&bytes, file->word_size - 4);
		*size = cursor_uint(&bytes, file->word_size);
		cursor_skip(&bytes, file->word_size); // alignment
	} else if (starts_with(section->name, ".zdebug_") && bytes.size > 4 &&
	           !memcmp(bytes.data, "ZLIB", 4)) {
		bytes.big_endian = true;
		cursor_skip(&bytes, 4);
		*method = ELFCOMPRESS_ZLIB;
		*size = cursor_u64(&bytes);
	}
	return bytes;
}

static struct error *check_expansion(const struct elf_file *file)
{
	uint64_t packed = 0, unpacked = 0, size;
	uint32_t method;
	VEC_EACH (section, &file->sections) {
		size_t stored = elf_section_packed(file, section, &method, &size).size;
		packed += method ? stored : 0;
		unpacked += method ? LESSER(size, UINT64_MAX / 2 / file->sections.count) : 0;
	}
	// Sections that overlap count once.
	if (unpacked <=
	    LIMIT_DEBUG_ALLOWANCE_BYTES + LIMIT_DEBUG_EXPANSION * LESSER(packed, file->size))
		return NULL;
	return error_hint(
	        error_new(ERR_INPUT, "its debug sections decompress to over %d times their size",
	                  LIMIT_DEBUG_EXPANSION),
	        "If that is right, run `objcopy --decompress-debug-sections` on it first.");
}

static struct error *read_segments(struct elf_file *file)
{
	size_t count;
	if (elf_getphdrnum(file->elf, &count))
		return damaged(elf_errmsg(-1));
	// A debug file keeps the segments of its binary, but not their bytes.
	bool has_bytes = !elf_file_is_debug_only(file);
	for (size_t number = 0; number < count; number++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(file->elf, (int)number, &segment))
			return damaged(elf_errmsg(-1));
		if (has_bytes && segment.p_type == PT_LOAD && segment.p_filesz &&
		    !lies_inside(file, segment.p_offset, segment.p_filesz))
			return damaged("a segment lies past the end");
		VEC_PUSH(&file->segments, segment);
	}
	return NULL;
}

static void find_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
	if (file->build_id.size || !lies_inside(file, offset, size))
		return;
	struct cursor notes = cursor_over(file->bytes + offset, size);
	notes.big_endian = file->big_endian;
	size_t mask = alignment == 8 ? 7 : 3;
	while (cursor_left(&notes)) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t content_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, name_size);
		cursor_skip(&notes, -notes.position & mask);
		const uint8_t *content = cursor_bytes(&notes, content_size);
		if (name && content && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			file->build_id.size =
			        (uint8_t)LESSER(content_size, sizeof file->build_id.bytes);
			memcpy(file->build_id.bytes, content, file->build_id.size);
			return;
		}
		cursor_skip(&notes, -notes.position & mask);
	}
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static struct error *parse(struct elf_file *file, bool any_type)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	pthread_once(&started, start_libelf);
	TRY(check_magic(file->bytes, file->size));
	file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return damaged("its header is not whole");
	file->big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	file->word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	if (!any_type)
		TRY(check_type(&file->header));
	TRY(read_sections(file));
	TRY(check_expansion(file));
	TRY(read_segments(file));
	VEC_EACH (section, &file->sections)
		if (section->header.sh_type == SHT_NOTE)
			find_build_id(file, section->header.sh_offset, section->header.sh_size,
			              section->header.sh_addralign);
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == PT_NOTE)
			find_build_id(file, segment->p_offset, segment->p_filesz, segment->p_align);
	return NULL;
}

static struct error *parse_or_close(struct elf_file *file, bool any_type)
{
	struct error *err = parse(file, any_type);
	if (err)
		elf_file_close(file);
	return err;
}

struct error *elf_file_open_memory(const char *path, void *bytes, size_t size, bool any_type,
                                   struct elf_file *file)
{
	*file = (struct elf_file){ .path = xstrdup(path), .bytes = bytes, .size = size };
	return parse_or_close(file, any_type);
}

// Takes over `descriptor`.
static struct error *open_mapped(const char *path, int descriptor, uint64_t offset, size_t size,
                                 bool any_type, struct elf_file *file)
{
	// Writable, because libelf takes the memory it is given for its own.
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
	                   descriptor, (off_t)offset);
	if (bytes == MAP_FAILED) {
		struct error *err = error_errno(ERR_SYSTEM, "cannot be mapped");
		close(descriptor);
		return error_hint(err, "Raise the address-space limit (ulimit -v).");
	}
	file->path = xstrdup(path);
	file->bytes = bytes;
	file->size = size;
	file->mapped = true;
	file->descriptor = descriptor;
	fault_watch(bytes, size, path);
	return parse_or_close(file, any_type);
}

struct error *elf_file_open(const char *path, bool any_type, struct elf_file *file)
{
	*file = (struct elf_file){ 0 };
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (descriptor < 0 || fstat(descriptor, &status))
		return error_hint(error_errno(ERR_INPUT, "cannot be opened"),
		                  "Check the path and its permissions.");
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return check_magic("", 0);
	int taken = descriptor;
	descriptor = -1;
	return open_mapped(path, taken, 0, (size_t)status.st_size, any_type, file);
}

struct error *elf_file_open_part(const char *path, int descriptor, uint64_t offset, size_t size,
                                 bool any_type, struct elf_file *file)
{
	*file = (struct elf_file){ .is_part = true, .offset = offset };
	int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	if (own < 0)
		return error_errno(ERR_SYSTEM, "cannot be opened");
	return open_mapped(path, own, offset, size, any_type, file);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->mapped) {
		fault_unwatch(file->bytes);
		munmap((void *)file->bytes, file->size);
		close(file->descriptor);
	}
	vec_free(&file->sections);
	vec_free(&file->segments);
	free(file->path);
	*file = (struct elf_file){ 0 };
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	VEC_EACH (section, &file->sections)
		if (!strcmp(section->name, name))
			return section;
	return NULL;
}

struct cursor elf_file_at(const struct elf_file *file, uint64_t address)
{
	struct cursor cursor = { .big_endian = file->big_endian };
	VEC_EACH (segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && into < segment->p_filesz &&
		    lies_inside(file, segment->p_offset, segment->p_filesz)) {
			cursor.data = file->bytes + segment->p_offset + into;
			cursor.size = segment->p_filesz - into;
			break;
		}
	}
	return cursor;
}

void mapping_release(const void *bytes, size_t size)
{
	size_t page = (size_t)getpagesize();
	size_t head = -(uintptr_t)bytes & (page - 1);
	if (size >= head + page)
		madvise((char *)bytes + head, (size - head) & ~(page - 1), MADV_DONTNEED);
}

void elf_file_release(const struct elf_file *file, const void *bytes, size_t size)
{
	if (file->mapped && bytes)
		mapping_release(bytes, size);
}

bool elf_file_is_debug_only(const struct elf_file *file)
{
	bool emptied = false;
	VEC_EACH (section, &file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		if (section->header.sh_type != SHT_NOBITS)
			return false;
		emptied = true;
	}
	return emptied;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	const struct elf_section *info = elf_file_section(file, ".debug_info");
	if (!info)
		info = elf_file_section(file, ".zdebug_info");
	return info && info->bytes && info->header.sh_size;
}
