#include "indexer/batch/survey.h"

#include "indexer/binary/elf/debug_link.h"
#include "indexer/files/archive/unpack.h"

#include <ar.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct memo survey_memo(const struct batch_file *file, struct arena *arena)
{
	// Kept apart, as a binary that lent its DWARF must still be indexed when it is named.
	const char *use = file->only_lends ? "debug-lender" : "debug-file";
	return (struct memo){ arena_format(arena, "%s:%s", use, file->walked.path), &file->debug,
		              sizeof file->debug };
}

static struct error *recall_debug_file(struct store *store, struct batch_file *file)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_u8 value = { 0 };
	TRY(store_get_memo(store, survey_memo(file, &arena).key, &value));
	if (value.count == sizeof file->debug &&
	    !memcmp(value.items, &file->debug.stamp, sizeof file->debug.stamp)) {
		memcpy(&file->debug, value.items, sizeof file->debug);
		file->role = ROLE_DEBUG;
	}
	return NULL;
}

// Why a file needs no closer look as ELF, or NULL.
static const char *reason_to_pass_over(const char *path, uint64_t size)
{
	if (size < SELFMAG) // also most of /proc, where reading can block
		return "not ELF";
	char head[SARMAG] = { 0 };
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (descriptor < 0 || read(descriptor, head, sizeof head) < 0)
		return NULL;
	if (!memcmp(head, ARMAG, SARMAG))
		return "static library";
	return memcmp(head, ELFMAG, SELFMAG) ? "not ELF" : NULL;
}

static struct error *look_inside(struct batch_file *file)
{
	SCOPED(elf_file_close) struct elf_file elf = { 0 };
	TRY(elf_file_open(file->walked.path, true, &elf));
	bool is_linked = elf_file_is_linked(&elf);
	if (debug_file_recognise(&elf) ||
	    (file->only_lends && is_linked && elf_file_has_dwarf(&elf))) {
		file->role = ROLE_DEBUG;
		file->debug.id = debug_link_id_of(&elf);
		file->is_fresh = true;
		file->is_settled = file->job->settled;
	} else if (is_linked || file->walked.named) { // the reader gives the reason for a refusal
		file->role = ROLE_BINARY;
	} else {
		file->skipped_as =
		        elf.header.e_type == ET_REL ? "relocatable object" : "not a program";
	}
	return NULL;
}

static void survey_member(struct batch_file *file, const struct member_facts *facts)
{
	bool lends = facts->kind == MEMBER_DEBUG_FILE || (file->only_lends && facts->has_dwarf);
	file->role = lends ? ROLE_DEBUG : ROLE_BINARY;
	file->debug.id = facts->id;
	file->is_fresh &= lends;
}

static struct error *survey_archive(struct archives *archives, struct batch_file *file)
{
	TRY(archives_list(archives, file->walked.path, &file->listing, &file->is_fresh));
	if (file->listing)
		file->role = ROLE_ARCHIVE;
	return NULL;
}

static struct error *survey_regular(const struct debug_places *places, struct batch_file *file)
{
	const char *path = file->walked.path;
	file->job = xcalloc(1, sizeof *file->job);
	TRY(binary_job_start(places, path, file->job));
	if (file->job->member) {
		survey_member(file, &file->job->member->facts);
		return NULL;
	}
	if (file->job->recalled && !file->only_lends) {
		file->role = ROLE_BINARY;
		return NULL;
	}
	file->debug.stamp = file->job->identity.stamp;
	TRY(recall_debug_file(places->store, file));
	if (file->role == ROLE_DEBUG)
		return NULL;
	uint64_t size = file->debug.stamp.size;
	if (has_archive_name(file->walked.shown) ||
	    (file->walked.named && reason_to_pass_over(path, size)))
		TRY(survey_archive(places->archives, file));
	if (file->role == ROLE_ARCHIVE)
		return NULL;
	if (!file->walked.named)
		file->skipped_as = reason_to_pass_over(path, size);
	return file->skipped_as ? NULL : look_inside(file);
}

struct error *survey_file(const struct debug_places *places, struct batch_file *file)
{
	struct error *err = NULL;
	switch (file->walked.kind) {
	case WALKED_FILE:
		// In an unpacked image, a link to /usr/bin/env means the image's, and not ours.
		if (file->walked.leads_out && !file->only_lends)
			file->skipped_as = "link out of the tree";
		else
			err = survey_regular(places, file);
		break;
	case WALKED_IMAGE:
		err = survey_archive(places->archives, file);
		break;
	case WALKED_SPECIAL:
		file->skipped_as = "not a regular file";
		break;
	case WALKED_DIRECTORY_LINK:
		file->skipped_as = "link to a directory";
		break;
	case WALKED_UNREADABLE:
		errno = file->walked.cause;
		err = error_hint(error_errno(ERR_INPUT, "cannot be listed"),
		                 "Check the path and its permissions.");
		break;
	}
	if (file->role != ROLE_BINARY)
		batch_file_drop_job(file);
	return batch_file_fail(file, err);
}
