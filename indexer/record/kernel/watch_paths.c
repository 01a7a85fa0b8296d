#include "indexer/record/kernel/watch_paths.h"

#include "db/base/limits.h"
#include "db/base/note.h"
#include "db/io/path.h"
#include "indexer/files/walk.h"
#include "indexer/record/kernel/processes.h"
#include "indexer/record/session/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

bool names_c_runtime(const char *name)
{
	static const char *const globs[] = { "libc.so*",  "libc-[0-9]*.so", "libc.musl-*",
		                             "ld.so*",    "ld64.so*",       "ld-[0-9]*.so",
		                             "ld-linux*", "ld-musl-*" };
	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (glob_matches(globs[i], name))
			return true;
	return false;
}

// In a container, an absolute link must not lead out of it.
static int open_in_root(const struct watch_path *path, int flags)
{
	struct open_how how = { .flags = (unsigned)flags | O_CLOEXEC,
		                .resolve = path->root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT };
	return (int)syscall(SYS_openat2, path->root, path->path, &how, sizeof how);
}

bool watch_path_stamp(const struct watch_path *path, struct file_stamp *stamp)
{
	SCOPED(close_descriptor) int place = open_in_root(path, O_PATH);
	return place >= 0 && file_stamp_of(place, stamp);
}

int watch_path_open(const struct watch_path *path)
{
	return open_in_root(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

static struct watch_path *add_path(struct watch_paths *paths, struct watch_path fresh)
{
	VEC_EACH (path, &paths->list)
		if (path->root == fresh.root && !strcmp(path->path, fresh.path))
			return path;
	fresh.path = arena_string(&paths->arena, fresh.path);
	fresh.shown = fresh.shown ? arena_string(&paths->arena, fresh.shown) : fresh.path;
	fresh.running = -1;
	VEC_PUSH(&paths->list, fresh);
	return &VEC_LAST(&paths->list);
}

// Directories

static bool is_elf(const char *path)
{
	SCOPED(close_descriptor) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG];
	return file >= 0 && read(file, magic, SELFMAG) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

void watch_paths_refresh(struct watch_paths *paths)
{
	size_t kept = 0;
	VEC_EACH (path, &paths->list)
		if (path->named || path->root != AT_FDCWD || !access(path->path, F_OK))
			paths->list.items[kept++] = *path;
	paths->list.count = kept;
	SCOPED(walk_free) struct walk walk = { 0 };
	walk_paths(&paths->directories, &(struct walk_options){ 0 }, &walk);
	// A link may lead to anything, such as the system's own libraries.
	VEC_EACH (file, &walk.files)
		if (file->kind == WALKED_FILE && !file->linked &&
		    paths->list.count <= LIMIT_WATCHED_FILES && is_elf(file->path))
			add_path(paths, (struct watch_path){ AT_FDCWD, file->path });
}

// As opposed to one package's directory below it.
static bool is_system_directory(const char *directory)
{
	SCOPED(free_string) char *real = path_absolute(directory);
	SCOPED(free_string) char *inside = xformat("%s/file", real);
	return !strcmp(real, "/") || !strcmp(real, "/usr") ||
	       (path_is_system(inside) &&
	        (!path_is_system(real) || glob_matches("*-linux-*", path_name(real))));
}

static struct error *add_operand(struct watch_paths *paths, const char *operand, bool force)
{
	struct stat status;
	if (stat(operand, &status))
		return error_hint(error_errno(ERR_INPUT, "%s", operand), "Check the path.");
	SCOPED(free_string) char *here = path_absolute(".");
	SCOPED(free_string)
	char *path = *operand == '/' ? xstrdup(operand) : xformat("%s/%s", here, operand);
	if (!S_ISDIR(status.st_mode)) {
		add_path(paths, (struct watch_path){ AT_FDCWD, path, operand, true });
		return NULL;
	}
	if (!force && is_system_directory(path))
		return error_hint(error_new(ERR_USAGE, "%s is a system directory", operand),
		                  "Probes there would slow down the whole machine. Name your "
		                  "service's own files, or add --force.");
	VEC_PUSH(&paths->directories, arena_string(&paths->arena, path));
	return NULL;
}

// Processes

struct process_root {
	int pid;
	int directory;    // AT_FDCWD if the process has our mounts
	const char *name; // as we see it: "/" for a container, "/srv/jail" after a chroot
};

static struct error *unreadable(int pid)
{
	if (errno == ENOENT || errno == ESRCH)
		return error_new(ERR_INPUT, "there is no process %d that runs a program", pid);
	return error_hint(error_errno(ERR_SYSTEM, "cannot examine process %d", pid),
	                  "That takes root, or CAP_SYS_PTRACE.");
}

static bool is_same_place(const char *one, const char *other)
{
	struct stat first, second;
	return !stat(one, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

// The path as the process knows it.
static const char *path_in_root(const struct process_root *root, const char *path)
{
	const char *below = strcmp(root->name, "/") ? path_below(path, root->name) : NULL;
	return below ? below - 1 : path;
}

// `link` leads to the very file that the process runs, even one that is deleted.
static void add_of_process(struct watch_paths *paths, const struct process_root *root,
                           const char *mapped, const char *link, bool named)
{
	bool in_container = root->directory != AT_FDCWD;
	SCOPED(free_string)
	char *inside = path_before_deletion(in_container ? path_in_root(root, mapped) : mapped);
	SCOPED(free_string)
	char *shown = in_container ? xformat("/proc/%d/root%s", root->pid, inside) : NULL;
	struct watch_path *path =
	        add_path(paths, (struct watch_path){ root->directory, inside, shown, named });
	if (path->running < 0)
		path->running = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void add_libraries(struct watch_paths *paths, const struct process_root *root)
{
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(root->pid, &maps);
	VEC_EACH (mapping, &maps.code) {
		struct proc_path link = proc_path(root->pid, "map_files/%" PRIx64 "-%" PRIx64,
		                                  mapping->start, mapping->end);
		// Only CAP_SYS_ADMIN may follow that link. Without it, the name must do.
		SCOPED(free_string) char *by_name = proc_mapping_access(root->pid, mapping);
		if (!path_is_system(path_in_root(root, mapping->path)) &&
		    !names_c_runtime(path_name(mapping->path)) &&
		    (is_elf(link.text) || is_elf(by_name)))
			add_of_process(paths, root, mapping->path, link.text, false);
	}
}

static struct error *add_process(struct watch_paths *paths, int pid)
{
	struct proc_path program_link = proc_path(pid, "exe"), root_link = proc_path(pid, "root");
	struct stat status;
	if (stat(program_link.text, &status))
		return unreadable(pid);
	SCOPED(free_string) char *program = proc_link(program_link.text);
	SCOPED(free_string) char *root_name = proc_link(root_link.text);
	struct process_root root = { pid, AT_FDCWD, root_name };
	if (!is_same_place(proc_path(pid, "ns/mnt").text, "/proc/self/ns/mnt")) {
		root.directory = open(root_link.text, O_PATH | O_CLOEXEC);
		if (root.directory < 0)
			return unreadable(pid);
		VEC_PUSH(&paths->roots, (uint32_t)root.directory);
	}
	add_of_process(paths, &root, program, program_link.text, true);
	add_libraries(paths, &root);
	return NULL;
}

struct error *watch_paths_find(const struct watch_options *options, struct watch_paths *paths)
{
	VEC_EACH (operand, &options->paths)
		TRY(add_operand(paths, *operand, options->force));
	watch_paths_refresh(paths);
	VEC_EACH (pid, &options->pids)
		TRY(add_process(paths, (int)*pid));
	if (paths->list.count > LIMIT_WATCHED_FILES)
		return error_hint(error_new(ERR_INPUT,
		                            "that is over the limit of %d files to watch",
		                            LIMIT_WATCHED_FILES),
		                  "Name only the programs and libraries of the service.");
	return NULL;
}

void watch_paths_free(struct watch_paths *paths)
{
	VEC_EACH (path, &paths->list)
		close_descriptor(&path->running);
	VEC_EACH (root, &paths->roots)
		close((int)*root);
	vec_free(&paths->list);
	vec_free(&paths->directories);
	vec_free(&paths->roots);
	arena_free(&paths->arena);
}
