#include "indexer/binary/dwarf/dwarf_file.h"

#include "db/base/text.h"
#include "db/lmdb/fault.h"
#include "db/system/workers.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

struct inflation {
	Elf_Scn *section;
	struct cursor packed;
	uint32_t method;
	uint8_t *bytes; // NULL after a failure
	uint64_t size;
};

typedef VEC(struct inflation) inflation_list;

// SECTION_COUNT for a section that the index does not need.
static enum dwarf_section section_named(const char *name, bool split)
{
	static const char *const suffixes[SECTION_COUNT] = {
		"info",        "abbrev", "line",   "line_str", "str",
		"str_offsets", "addr",   "ranges", "rnglists", "cu_index",
	};
	if (!starts_with(name, ".debug_") && !starts_with(name, ".zdebug_"))
		return SECTION_COUNT;
	const char *suffix = strchr(name, '_') + 1;
	for (enum dwarf_section section = 0; section < SECTION_COUNT; section++)
		if (starts_with(suffix, suffixes[section]) &&
		    !strcmp(suffix + strlen(suffixes[section]),
		            split && section != SECTION_CU_INDEX ? ".dwo" : ""))
			return section;
	return SECTION_COUNT;
}

// libdw goes by names: one that lacks ".dwo" would stop it from reading a split file.
static void hide_from_libdw(Elf_Scn *section)
{
	GElf_Shdr header;
	if (gelf_getshdr(section, &header)) {
		header.sh_name = 0;
		gelf_update_shdr(section, &header);
	}
}

// With the whole section at hand, libdeflate is much faster than zlib.
static bool inflate_zlib(const uint8_t *packed, size_t packed_size, uint8_t *bytes, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (!decompressor)
		out_of_memory();
	bool whole = libdeflate_zlib_decompress(decompressor, packed, packed_size, bytes, size,
	                                        NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(decompressor);
	return whole;
}

static void inflate_section(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct inflation *job = (struct inflation *)context + task;
	size_t packed_size = cursor_left(&job->packed);
	const uint8_t *packed = cursor_bytes(&job->packed, packed_size);
	// The size has been checked only where there is a method.
	if (!packed || !job->method)
		return;
	uint8_t *bytes = xmalloc(job->size);
	size_t size = job->size;
	bool whole = job->method == ELFCOMPRESS_ZSTD
	                     ? ZSTD_decompress(bytes, size, packed, packed_size) == size
	                     : job->method == ELFCOMPRESS_ZLIB &&
	                               inflate_zlib(packed, packed_size, bytes, size);
	if (whole)
		job->bytes = bytes;
	else
		free(bytes);
}

// Makes these the section's bytes for libdw, whose newer versions ask libelf for the raw data.
static bool show_to_libdw(Elf_Scn *section, const uint8_t *bytes, size_t size)
{
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	if (!data || !raw)
		return false;
	data->d_buf = raw->d_buf = (void *)bytes;
	data->d_size = raw->d_size = size;
	data->d_type = raw->d_type = ELF_T_BYTE;
	return true;
}

static bool install(struct dwarf_file *file, const struct inflation *job)
{
	if (!job->bytes)
		return false;
	VEC_PUSH(&file->buffers, job->bytes);
	GElf_Shdr header;
	if (!show_to_libdw(job->section, job->bytes, job->size) ||
	    !gelf_getshdr(job->section, &header))
		return false;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(job->section, &header);
}

// libdw would inflate every section, one after another, and before 0.189 it knows no zstd.
static bool prepare_sections(const struct elf_file *source, bool split, struct dwarf_file *file,
                             Elf_Scn *handles[SECTION_COUNT])
{
	SCOPED(vec_free) inflation_list jobs = { 0 };
	VEC_EACH (section, &source->sections) {
		Elf_Scn *handle = elf_getscn(file->elf, (size_t)(section - source->sections.items));
		enum dwarf_section kind = section_named(section->name, split);
		if (kind == SECTION_COUNT || handles[kind] || !section->bytes) {
			if (strstr(section->name, "debug"))
				hide_from_libdw(handle);
			continue;
		}
		handles[kind] = handle;
		struct inflation job = { handle };
		job.packed = elf_section_packed(source, section, &job.method, &job.size);
		// libdw inflates the old .zdebug sections whatever is done to them here.
		if (section->header.sh_flags & SHF_COMPRESSED)
			VEC_PUSH(&jobs, job);
	}
	workers_run(jobs.count, inflate_section, jobs.items);
	bool whole = true;
	VEC_EACH (job, &jobs) {
		whole &= install(file, job);
		elf_file_release(source, job->packed.data, job->packed.size);
	}
	return whole;
}

static void open_elf(const struct elf_file *source, struct dwarf_file *file)
{
	if (source->is_part) {
		// libelf maps only whole files. It edits the section headers in this private view.
		void *bytes = mmap(NULL, source->size, PROT_READ | PROT_WRITE,
		                   MAP_PRIVATE | MAP_NORESERVE, source->descriptor,
		                   (off_t)source->offset);
		if (bytes == MAP_FAILED)
			out_of_memory();
		file->mapping = cursor_over(bytes, source->size);
		file->owns_mapping = true;
		file->elf = elf_memory(bytes, source->size);
	} else if (source->mapped) {
		// Read-only, so that libelf edits copies of the section headers.
		file->elf = elf_begin(source->descriptor, ELF_C_READ_MMAP, NULL);
		size_t size = 0;
		const char *bytes = elf_rawfile(file->elf, &size);
		// libelf falls back on malloc(), which gives no page boundary.
		if (bytes && (uintptr_t)bytes % (size_t)getpagesize() == 0) {
			file->mapping = cursor_over(bytes, size);
			fault_watch(bytes, size, source->path);
		}
	} else {
		VEC_PUSH(&file->buffers,
		         memcpy(xmalloc(source->size), source->bytes, source->size));
		file->elf = elf_memory(VEC_LAST(&file->buffers), source->size);
	}
}

bool dwarf_file_open(const struct elf_file *source, bool split, struct dwarf_file *file)
{
	Elf_Scn *handles[SECTION_COUNT] = { 0 };
	open_elf(source, file);
	if (!file->elf || !prepare_sections(source, split, file, handles))
		return false;
	dwarf_end(dwarf_file_begin(file)); // inflates the old .zdebug sections
	for (size_t kind = 0; kind < SECTION_COUNT; kind++) {
		Elf_Data *data = elf_getdata(handles[kind], NULL);
		if (!data || !data->d_buf)
			continue;
		file->handles[kind] = handles[kind];
		file->sections[kind] = cursor_over(data->d_buf, data->d_size);
		file->sections[kind].big_endian = source->big_endian;
		file->whole_sections[kind] = file->sections[kind];
	}
	hide_from_libdw(handles[SECTION_CU_INDEX]); // it describes the sections before they are cut
	return true;
}

bool dwarf_file_cut(struct dwarf_file *file, enum dwarf_section section, uint64_t offset,
                    uint64_t size)
{
	struct cursor whole = file->whole_sections[section];
	cursor_skip(&whole, offset);
	const uint8_t *bytes = cursor_bytes(&whole, size);
	if (!bytes)
		return !size;
	file->sections[section].data = bytes;
	file->sections[section].size = size;
	return show_to_libdw(file->handles[section], bytes, size);
}

Dwarf *dwarf_file_begin(struct dwarf_file *file)
{
	return file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (file->mapping.data)
		fault_unwatch(file->mapping.data);
	elf_end(file->elf);
	if (file->owns_mapping)
		munmap((void *)file->mapping.data, file->mapping.size);
	VEC_EACH (buffer, &file->buffers)
		free(*buffer);
	vec_free(&file->buffers);
	*file = (struct dwarf_file){ 0 };
}

void dwarf_file_release(const struct dwarf_file *file, const void *bytes, size_t size)
{
	size_t offset = (uintptr_t)bytes - (uintptr_t)file->mapping.data;
	if (offset < file->mapping.size)
		mapping_release(bytes, LESSER(size, file->mapping.size - offset));
}
