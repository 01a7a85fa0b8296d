#include "indexer/perf/fold/sample_files.h"

#include "db/base/text.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool build_id_was_recorded(const struct build_id *id, const struct build_id *recorded)
{
	enum { PERF_BUILD_ID_SIZE = 20 };
	uint8_t padded[2][sizeof id->bytes] = { 0 };
	memcpy(padded[0], id->bytes, id->size);
	memcpy(padded[1], recorded->bytes, recorded->size);
	return id->size && !memcmp(padded[0], padded[1], PERF_BUILD_ID_SIZE);
}

bool sample_object_is_file(const struct sample_object *object)
{
	// perf gives a JIT's code the path of its symbol map, and anonymous memory "//anon".
	return *object->path == '/' && object->path[1] != '/' && !object->is_kernel &&
	       !ends_with(object->path, ".map") && !starts_with(object->path, "/memfd:");
}

// A time by which the profile was written, or UINT64_MAX if it comes through a pipe.
static uint64_t profile_written_ns(const char *path)
{
	struct stat status;
	if ((strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status)) ||
	    !S_ISREG(status.st_mode))
		return UINT64_MAX;
	return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

static bool has_other_generation(const char *path, uint64_t generation)
{
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	long present = 0;
	return generation && descriptor >= 0 && !ioctl(descriptor, FS_IOC_GETVERSION, &present) &&
	       (uint32_t)present != (uint32_t)generation;
}

static enum match compare_without_build_id(const struct sample_object *object,
                                           const struct file_stamp *stamp, uint64_t written_ns)
{
	const struct mapped_file *mapped = &object->file;
	if (object->deleted || stamp->modified_ns > written_ns)
		return MATCH_CHANGED;
	// Another machine, or an overlay, numbers the same file differently.
	if (!mapped->inode || mapped->device != stamp->device)
		return MATCH_BY_PATH;
	// A linker removes its old output, and the new one often gets the same inode.
	if (mapped->inode != stamp->inode || has_other_generation(object->path, mapped->generation))
		return MATCH_CHANGED;
	return MATCH_BY_PATH;
}

enum match sample_object_open(const struct sample_stream *stream,
                              const struct sample_object *object, struct elf_file *file)
{
	*file = (struct elf_file){ 0 };
	if (!sample_object_is_file(object))
		return MATCH_NONE;
	struct file_stamp stamp;
	struct error *err = file_stamp_take(object->path, &stamp);
	if (!err)
		err = elf_file_open(object->path, false, file);
	enum match match = err ? MATCH_MISSING : MATCH_CHANGED;
	error_free(err);
	if (match == MATCH_CHANGED && !object->several) {
		if (!object->file.build_id.size)
			match = compare_without_build_id(object, &stamp,
			                                 profile_written_ns(stream->ingest->path));
		else if (build_id_was_recorded(&file->build_id, &object->file.build_id))
			match = MATCH_PROVEN;
	}
	if (match == MATCH_MISSING || match == MATCH_CHANGED) {
		elf_file_close(file);
		*file = (struct elf_file){ 0 };
	}
	return match;
}

bool elf_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
	VEC_EACH (segment, &file->segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    file_offset - segment->p_offset < segment->p_filesz) {
			*address = file_offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}
