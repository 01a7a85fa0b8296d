#include "indexer/record/session/code_files.h"

#include "db/base/hash.h"
#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/binary/elf/layout.h"
#include "indexer/record/session/build_tools.h"

enum { CODE_BYTES_IN_BULK = 1 << 20 };

// As in the filters of queries, `tests/*` must not match all of a checkout in ~/tests.
static bool matches_any(const vec_string *globs, const char *path, bool drops)
{
	VEC_EACH (given, globs) {
		SCOPED(free_string) char *top = path_absolute(".");
		path_climb_to_hold(top, path);
		SCOPED(free_string)
		char *glob = xformat("%s%s", *given, ends_with(*given, "/") ? "*" : "");
		SCOPED(free_string) char *as_path = path_absolute(glob);
		bool starts_above =
		        *glob == '/' || glob_names_directory(glob, path_name(top), drops);
		const char *below = starts_above ? NULL : path_below(path, top);
		if (glob_matches_path(glob, below ? below - 1 : path) ||
		    glob_matches(as_path, path))
			return true;
	}
	return false;
}

// Libraries are asked for by names such as libz.so.1, which are links to the file.
static bool matches_file(const vec_string *globs, const char *path, bool drops)
{
	SCOPED(free_string) char *name = xstrdup(path);
	while (!matches_any(globs, name, drops)) {
		char *dot = strrchr(name, '.');
		if (!dot || !strstr(path_name(name), ".so."))
			return false;
		*dot = 0;
	}
	return true;
}

static bool has_same_code(const struct binary_entry *one, const struct binary_entry *other)
{
	if (one->build_id.size != other->build_id.size)
		return false;
	return one->build_id.size
	               ? !memcmp(one->build_id.bytes, other->build_id.bytes, one->build_id.size)
	               : one->code_digest == other->code_digest;
}

static bool has_indexed_twin(struct session *session, const struct code_file *file)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	if (file->identity.build_id.size)
		error_free(store_list_binaries(session->store, &catalog));
	VEC_EACH (binary, &catalog)
		if (binary->debug_level > DEBUG_NONE && has_same_code(&file->identity, binary))
			return true;
	return false;
}

static bool is_below_here(const char *path)
{
	SCOPED(free_string) char *here = path_absolute(".");
	return path_below(path, here) != NULL;
}

// rustdoc runs tests, and also loads procedural macros itself.
static bool execution_builds(const struct execution *execution)
{
	return execution->tool == TOOL_BUILDER || execution->is_tool;
}

static bool is_wanted(struct session *session, const struct loaded_file *loaded,
                      const struct code_file *file, const struct elf_file *elf)
{
	const struct record_options *options = session->options;
	const struct execution *execution = loaded->execution;
	const char *path = loaded->path;
	if (matches_file(&options->excluded, path, true))
		return false;
	if (matches_file(&options->included, path, false))
		return true;
	if (execution_builds(execution) || build_tool_role(path) != TOOL_NONE)
		return false;
	bool system = path_is_system(path);
	bool described = elf_file_section(elf, "xray_instr_map") || elf_file_has_dwarf(elf);
	bool has_symbols = elf_file_section(elf, ".symtab");
	// The shell or env in front of a program are of no interest.
	if (loaded->is_program && execution->is_command)
		return !system || described || has_symbols;
	if (system)
		return false;
	if (described || elf_file_section(elf, ".gnu_debuglink"))
		return true;
	// `go test` strips the programs that it builds.
	bool just_built =
	        execution->tool == TOOL_RUNNER && (has_symbols || strstr(path, "/go-build"));
	return (loaded->is_program && (just_built || (has_symbols && is_below_here(path)))) ||
	       has_indexed_twin(session, file);
}

static const char *obstacle_to(enum record_mode mode, unsigned machine)
{
	if (mode == RECORD_PROBE && machine != EM_X86_64)
		return "--mode probe is for x86-64 only";
	if (mode == RECORD_SLEDS && machine != EM_X86_64 && machine != EM_AARCH64)
		return "--mode sleds is for x86-64 and AArch64 only";
	return NULL;
}

static void keep_originals(const struct code_file *file, const struct elf_file *elf)
{
	struct recorded_binary *binary = file->binary;
	bool takes_jumps = false;
	VEC_EXPECT(&binary->originals, binary->plan.probes.count);
	VEC_EACH (probe, &binary->plan.probes) {
		struct cursor code = elf_file_at(elf, binary->plan.code_base + probe->offset);
		struct probe_code original = { 0 };
		if (code.size >= JUMP_SIZE)
			memcpy(original.bytes, code.data, JUMP_SIZE);
		else
			*original.bytes = cursor_u8(&code);
		VEC_PUSH(&binary->originals, original);
		takes_jumps |= probe->takes_jump;
	}
	VEC_EACH (segment, &file->code)
		if (takes_jumps && segment->file_offset <= elf->size &&
		    segment->file_size <= elf->size - segment->file_offset)
			VEC_PUSH(&binary->segment_hashes,
			         hash_bytes(elf->bytes + segment->file_offset, segment->file_size));
}

static struct error *plan_binary(struct session *session, struct code_file *file,
                                 const struct elf_file *elf)
{
	struct recorded_binary *binary = file->binary;
	const struct binary_entry *entry = &binary->entry;
	enum record_mode mode = session->options->mode;
	const char *obstacle = obstacle_to(mode, file->machine);
	binary->plan =
	        (struct plan){ RUN_PROBE, entry->sha256, entry->build_id, entry->code_digest };
	binary->unwatchable = true;
	if (obstacle)
		code_file_unwatched(session, file, obstacle);
	if (obstacle || mode == RECORD_PERF)
		return NULL;
	// The heap then stays large, which a long run would have to carry.
	if (file->code.count && file->code.items[0].file_size >= CODE_BYTES_IN_BULK &&
	    !session->options->every_ns)
		memory_expect_bulk();
	TRY(plan_make(session->store, entry, elf, mode == RECORD_PROBE ? RUN_PROBE : RUN_SLEDS,
	              &binary->plan));
	// Basic mode only reads the sleds.
	if (mode == RECORD_BASIC)
		return NULL;
	if (binary->plan.lacks_sleds)
		code_file_unwatched(session, file,
		                    "some of its sleds are not as a compiler leaves them");
	if (mode == RECORD_SLEDS && !entry->sleds)
		note("%s has no XRay sleds; --mode probe needs none", file->path);
	keep_originals(file, elf);
	binary->unwatchable = false;
	return NULL;
}

// A file that is deleted, only in memory or in another mount namespace is read through /proc.
static const char *path_to_index(const struct loaded_file *loaded, const struct code_file *file)
{
	struct error *err = file_stamp_confirm(loaded->path, &file->stamp);
	const char *path = err ? loaded->access : loaded->path;
	error_free(err);
	return path;
}

static struct error *record_file(struct session *session, const struct loaded_file *loaded,
                                 struct code_file *file, const struct elf_file *elf)
{
	struct sha256 sha256;
	enum put_outcome outcome;
	TRY(binary_index(session->store, path_to_index(loaded, file), &session->options->indexing,
	                 &sha256, &outcome));
	uint64_t key = hash_bytes(sha256.bytes, SHA256_SIZE);
	uint32_t row = map_get(&session->binary_rows, key);
	if (row != NONE) {
		file->binary = session->binaries.items[row];
		return NULL;
	}
	struct recorded_binary *binary = arena_alloc(&session->arena, 1, sizeof *binary);
	bool found;
	TRY(store_get_binary(session->store, &sha256, &binary->entry, &found));
	if (!found)
		return error_new(ERR_INPUT, "%s: it was removed from the store", file->path);
	if (!has_same_code(&file->identity, &binary->entry)) {
		binary_entry_free(&binary->entry);
		return error_new(ERR_INPUT, "%s: another file has that name here", file->path);
	}
	binary->path = file->path;
	file->binary = binary;
	map_put(&session->binary_rows, key, (uint32_t)session->binaries.count);
	VEC_PUSH(&session->binaries, binary);
	return plan_binary(session, file, elf);
}

static uint64_t code_digest_of(const struct elf_file *elf)
{
	SCOPED(index_tables_free) struct index_tables unused = { 0 };
	SCOPED(layout_free) struct layout layout = { 0 };
	layout_read(elf, &layout, &unused);
	return layout_code_digest(elf, &layout);
}

static struct code_file *add_file(struct session *session, const char *path,
                                  const struct file_stamp *stamp, const struct elf_file *elf)
{
	struct code_file *file = arena_alloc(&session->arena, 1, sizeof *file);
	*file = (struct code_file){ arena_string(&session->arena, path), *stamp,
		                    (uint32_t)session->files.count };
	file->identity.build_id = elf->build_id;
	if (!elf->build_id.size)
		file->identity.code_digest = code_digest_of(elf);
	file->machine = elf->word_size == 8 && !elf->big_endian ? elf->header.e_machine : EM_NONE;
	VEC_EACH (segment, &elf->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			VEC_PUSH(&file->code, (struct segment){ segment->p_vaddr, segment->p_offset,
			                                        segment->p_filesz, true });
	map_put(&session->file_rows, hash_bytes(stamp, sizeof *stamp), file->row);
	VEC_PUSH(&session->files, file);
	return file;
}

static bool take_stamp(const char *access, struct file_stamp *stamp)
{
	struct error *err = file_stamp_take(access, stamp);
	bool taken = !err;
	error_free(err);
	return taken;
}

static struct code_file *find_by_stamp(const struct session *session,
                                       const struct file_stamp *stamp)
{
	uint32_t row = map_get(&session->file_rows, hash_bytes(stamp, sizeof *stamp));
	return row == NONE ? NULL : session->files.items[row];
}

struct code_file *code_file_meet(struct session *session, const struct loaded_file *loaded,
                                 struct error **failure)
{
	struct file_stamp stamp;
	if (!take_stamp(loaded->access, &stamp))
		return NULL;
	struct code_file *file = find_by_stamp(session, &stamp);
	enum tool tool =
	        execution_builds(loaded->execution) ? TOOL_BUILDER : loaded->execution->tool;
	if (file && (file->binary || (file->declined_under & 1U << tool)))
		return file;
	SCOPED(elf_file_close) struct elf_file elf = { 0 };
	struct error *err = elf_file_open(loaded->access, false, &elf);
	if (err) {
		error_free(err);
		return NULL;
	}
	if (!file)
		file = add_file(session, loaded->path, &stamp, &elf);
	if (is_wanted(session, loaded, file, &elf))
		err = record_file(session, loaded, file, &elf);
	if (!file->binary)
		file->declined_under |= 1U << tool;
	if (err) {
		code_file_unwatched(session, file, err->text);
		if (!file->binary && !failure)
			warning("not recorded: %s", err->text);
	}
	if (failure)
		*failure = err;
	else
		error_free(err);
	return file;
}

void code_file_unwatched(struct session *session, struct code_file *file, const char *why)
{
	if (file->binary)
		session_doubt(session, &file->binary->doubts, CAVEAT_OBJECT_NOT_ARMED,
		              "%s was not watched: %s", file->path, why);
	else
		file->ran_unrecorded = true;
}

void code_files_share_doubts(struct session *session)
{
	VEC_EACH (each, &session->files) {
		const struct code_file *file = *each;
		if (!file->ran_unrecorded && !(file->binary && file->binary->doubts.count))
			continue;
		VEC_EACH (other, &session->binaries) {
			struct recorded_binary *binary = *other;
			if (!binary->doubts.count && has_same_code(&file->identity, &binary->entry))
				session_doubt(
				        session, &binary->doubts, CAVEAT_OBJECT_NOT_ARMED,
				        "the code of %s also ran unwatched, as %s; index it first, or name it with --include",
				        binary->path, file->path);
		}
	}
}
