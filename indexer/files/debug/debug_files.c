#include "indexer/files/debug/debug_files.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/binary/elf/debug_link.h"
#include "indexer/files/debug/debug_embedded.h"
#include "indexer/files/debug/debug_server.h"

#include <zlib.h>

// The search for one file.
struct search {
	const struct elf_file *linking; // the file that names it
	struct debug_link link;
	bool is_alt;
	struct elf_file *best;
	struct archives *archives;
	struct error *refusal; // of the first candidate that did not fit
};

static struct error *check_crc(const struct elf_file *file, uint32_t expected)
{
	enum { STEP_BYTES = 1 << 20 }; // released one by one, so the file is never all in memory
	uLong crc = 0;
	for (size_t at = 0; at < file->size; at += STEP_BYTES) {
		size_t size = LESSER(file->size - at, (size_t)STEP_BYTES);
		crc = crc32_z(crc, file->bytes + at, size);
		elf_file_release(file, file->bytes + at, size);
	}
	if (crc != expected)
		return error_new(ERR_INPUT,
		                 "its CRC is not the one in .gnu_debuglink: it is of "
		                 "another build, or was changed after the link was added");
	return NULL;
}

// A build id can be set by hand, and then proves little.
static bool code_lies_alike(const struct elf_file *binary, const struct elf_file *debug)
{
	const struct elf_section *ours = elf_file_section(binary, ".text");
	const struct elf_section *theirs = elf_file_section(debug, ".text");
	return binary->header.e_machine == debug->header.e_machine &&
	       (!ours || !theirs ||
	        (ours->header.sh_addr == theirs->header.sh_addr &&
	         ours->header.sh_size == theirs->header.sh_size));
}

static struct error *check_fit(const struct search *search, const struct elf_file *file,
                               bool by_name)
{
	const struct debug_link *link = &search->link;
	struct build_id id = debug_link_id_of(file);
	bool same_id = build_ids_match(&id, &link->id);
	if (!same_id && (!link->has_crc || !by_name || (id.size && link->id.size)))
		return error_new(ERR_INPUT, "its build id differs: it is of another build");
	if (by_name && link->has_crc)
		TRY(check_crc(file, link->crc));
	if (!search->is_alt && !code_lies_alike(search->linking, file))
		return error_new(ERR_INPUT, "its code lies elsewhere: it is of another build");
	return NULL;
}

static bool is_finished(const struct search *search)
{
	return search->best->elf && (search->is_alt || elf_file_has_dwarf(search->best));
}

static bool has_debug_info(const struct elf_file *file)
{
	return elf_file_has_dwarf(file) || elf_file_section(file, ".symtab");
}

static void try_file(struct search *search, const char *path, bool by_name)
{
	// A relative link in a file starts from where it really is.
	SCOPED(free_string) char *real_path = path_absolute(path);
	if (!strcmp(real_path, search->linking->path))
		return;
	struct elf_file file;
	struct error *err = archives_open_elf(search->archives, real_path, true, &file);
	if (!err)
		err = check_fit(search, &file, by_name);
	if (!err && (search->is_alt || has_debug_info(&file))) {
		elf_file_close(search->best);
		*search->best = file;
		return;
	}
	elf_file_close(&file);
	if (search->refusal)
		error_free(err);
	else
		search->refusal = error_wrap(err, "%s", real_path);
}

static struct error *find(struct search *search, const struct debug_request *request,
                          struct debug_trail *trail)
{
	const struct debug_link *link = &search->link;
	const char *from = search->linking->path;
	search->archives = request->places->archives;
	SCOPED(debug_candidates_free) struct debug_candidates candidates = { 0 };
	TRY(debug_places_list(request->places, from, &link->id, link->name, &candidates));
	debug_trail_add(trail, from, &link->id, link->name, &candidates);
	VEC_EACH (candidate, &candidates.files)
		if (!is_finished(search))
			try_file(search, candidate->path, candidate->by_name);
	if (!is_finished(search) && request->debuginfod && link->id.size) {
		SCOPED(free_string) char *fetched = debug_server_fetch(&link->id, from);
		if (fetched)
			try_file(search, fetched, false);
	}
	if (search->refusal && !search->best->elf)
		warning("%s: not using the debug file %s", from, search->refusal->text);
	error_free(search->refusal);
	return NULL;
}

static struct error *find_debug(const struct elf_file *binary, const struct debug_request *request,
                                struct debug_trail *trail, struct debug_files *files)
{
	struct search search = { binary, debug_link_to_debug(binary), .best = &files->debug };
	SCOPED(free_string) char *usual_name = xformat("%s.debug", path_name(binary->path));
	if (!*search.link.name && search.link.id.size)
		search.link.name = usual_name;
	TRY(find(&search, request, trail));
	if (files->debug.elf || elf_file_section(binary, ".symtab"))
		return NULL;
	struct error *damage = debug_embedded_open(binary, &files->embedded, &files->debug);
	if (damage)
		warning("%s: not using its .gnu_debugdata: %s", binary->path, damage->text);
	error_free(damage);
	return NULL;
}

struct error *debug_files_open(const struct elf_file *binary, const struct debug_request *request,
                               struct debug_trail *trail, struct debug_files *files)
{
	if (!elf_file_has_dwarf(binary))
		TRY(find_debug(binary, request, trail, files));
	struct search search = { .linking = files->debug.elf ? &files->debug : binary,
		                 .is_alt = true,
		                 .best = &files->alt };
	if (request->symbols_only || !debug_link_to_alt(search.linking, &search.link))
		return NULL;
	return find(&search, request, trail);
}

void debug_files_close(struct debug_files *files)
{
	elf_file_close(&files->debug);
	elf_file_close(&files->alt);
	vec_free(&files->embedded);
}

static struct error *await(const struct debug_places *places, const char *binary_path,
                           const char *name, struct debug_trail *trail)
{
	const struct build_id no_id = { 0 };
	SCOPED(debug_candidates_free) struct debug_candidates candidates = { 0 };
	TRY(debug_places_list(places, binary_path, &no_id, name, &candidates));
	debug_trail_add(trail, binary_path, &no_id, name, &candidates);
	return NULL;
}

struct error *debug_files_await_split(const struct debug_places *places, const char *binary_path,
                                      const struct text *absent, struct debug_trail *trail)
{
	if (!absent->length)
		return NULL;
	for (size_t at = 0; at < absent->length; at += strlen(absent->data + at) + 1)
		TRY(await(places, binary_path, absent->data + at, trail));
	SCOPED(free_string) char *package = xformat("%s.dwp", path_name(binary_path));
	return await(places, binary_path, package, trail);
}
