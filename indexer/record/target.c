#include "indexer/record/target.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/batch/binary_index.h"
#include "indexer/record/plan_file.h"

#include <sys/xattr.h>
#include <unistd.h>

static bool matches_any(const vec_string *globs, const char *path, const char *real_path)
{
	VEC_EACH (glob, globs) {
		SCOPED(free_string) char *as_path = path_absolute(*glob);
		if (glob_matches_path(*glob, path) || glob_matches_path(*glob, real_path) ||
		    glob_matches(as_path, real_path))
			return true;
	}
	return false;
}

static bool is_wanted(const struct session *session, const char *path, const struct elf_file *file,
                      enum target_role role)
{
	const struct record_options *options = session->options;
	if (matches_any(&options->excluded, path, file->path))
		return false;
	if (matches_any(&options->included, path, file->path))
		return true;
	bool system = path_is_system(file->path);
	bool described = elf_file_section(file, "xray_instr_map") || elf_file_has_dwarf(file);
	// The shell, make or env in front of a program are of no interest.
	if (role == TARGET_COMMAND)
		return !system || described || elf_file_section(file, ".symtab");
	return !system && (described || elf_file_section(file, ".gnu_debuglink"));
}

static bool has_segment(const struct elf_file *file, uint32_t type)
{
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == type)
			return true;
	return false;
}

const char *program_obstacle(const char *path)
{
	struct stat status;
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	if (stat(path, &status) != 0)
		return NULL;
	if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	    ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
		return "it is setuid or setgid";
	if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		return "it has file capabilities";
	struct error *err = elf_file_open(path, false, &file);
	bool is_elf = !err;
	error_free(err);
	if (is_elf && !has_segment(&file, PT_INTERP))
		return "it is statically linked";
	return is_elf && file.word_size == 4 ? "it is a 32-bit program" : NULL;
}

static struct error *index_target(struct session *session, struct target *target)
{
	struct index_options options = { .tags = session->options->tags,
		                         .debug_directories = session->options->debug_directories };
	struct sha256 sha256;
	enum put_outcome outcome;
	TRY(binary_index(session->store, target->path, &options, &sha256, &outcome));
	return store_get_binary(session->store, &sha256, &target->binary, &target->recorded);
}

static struct error *examine(struct session *session, const char *path, enum target_role role,
                             uint32_t row)
{
	struct target *target = &session->targets.items[row];
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	struct error *err = elf_file_open(target->path, false, &file);
	if (err && role != TARGET_LOADED) {
		error_free(err); // a script: its interpreter speaks for itself
		return NULL;
	}
	TRY(error_wrap(err, "%s", target->path));
	if (is_wanted(session, path, &file, role))
		TRY(index_target(session, target));
	return role == TARGET_LOADED ? plan_file_write(session, row, &file) : NULL;
}

struct error *target_plan_command(struct session *session, uint32_t row)
{
	if (row == NONE)
		return NULL;
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	struct error *is_script = elf_file_open(session->targets.items[row].path, false, &file);
	if (!is_script)
		return plan_file_write(session, row, &file);
	error_free(is_script);
	return NULL;
}

struct error *target_meet(struct session *session, const char *path, enum target_role role,
                          uint32_t *row)
{
	struct file_stamp stamp;
	struct error *err = file_stamp_take(path, &stamp);
	*row = NONE;
	if (err) {
		error_free(err); // loaded from memory, or deleted since
		return NULL;
	}
	for (*row = 0; *row < session->targets.count; ++*row)
		if (!memcmp(&session->targets.items[*row].stamp, &stamp, sizeof stamp))
			return NULL;

	SCOPED(free_string) char *real_path = path_absolute(path);
	VEC_PUSH(&session->targets,
	         (struct target){ arena_string(&session->arena, real_path), stamp });
	err = examine(session, path, role, *row);
	if (err)
		session->targets.items[*row].obstacle = arena_string(&session->arena, err->text);
	return err;
}
