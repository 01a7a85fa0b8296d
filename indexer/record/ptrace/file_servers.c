#include "indexer/record/ptrace/file_servers.h"

#include "db/io/path.h"
#include "indexer/record/ptrace/release.h"
#include "indexer/record/session/proc.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sys/vfs.h>
#include <time.h>

#define FUSE_DEVICE "/dev/fuse"

// Older headers lack it.
enum { FUSE_TYPE = 0x65735546 };

void file_servers_note_path(struct tasks *tasks, const char *path)
{
	tasks->may_serve_files |=
	        !strcmp(path, FUSE_DEVICE) || starts_with(path_name(path), "fusermount");
}

static bool is_server(const struct task *task)
{
	DIR *descriptors = opendir(proc_path(task->id, "fd").text);
	if (!descriptors)
		return false;
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
		SCOPED(free_string)
		char *target = proc_link(proc_path(task->id, "fd/%s", entry->d_name).text);
		found = !strcmp(target, FUSE_DEVICE);
	}
	closedir(descriptors);
	return found;
}

// Gives `&served` for FUSE, else NULL. To look for a missing file asks its directory's server.
static void *ask_file_system(void *access)
{
	static char served;
	SCOPED(free_string) char *path = access;
	struct statfs system = { 0 };
	int failed;
	while ((failed = statfs(path, &system)) && errno == ENOENT && strchr(path, '/'))
		*strrchr(path, '/') = 0;
	return (failed ? errno == ENOSYS : system.f_type == FUSE_TYPE) ? &served : NULL;
}

// Even this question goes to the server, so another thread asks, and no answer counts as yes.
static bool may_be_served(const char *access)
{
	pthread_t asker;
	char *path = xstrdup(access);
	if (pthread_create(&asker, NULL, ask_file_system, path) != 0) {
		free(path);
		return true;
	}
	void *answer;
	struct timespec limit;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (pthread_timedjoin_np(asker, &answer, &limit) == 0)
		return answer;
	pthread_detach(asker);
	return true;
}

// The task itself comes first, so that no two servers are held for each other.
static struct task *find_server(struct task *task)
{
	if (is_server(task))
		return task;
	VEC_EACH (other, &task->tasks->all)
		if ((*other)->space && is_server(*other))
			return *other;
	return NULL;
}

bool file_servers_clear_way(struct task *task, const char *access)
{
	bool may_put_off = HOST_MACHINE == EM_X86_64 && task->space->spare_syscall;
	struct task *server =
	        task->tasks->may_serve_files && may_put_off ? find_server(task) : NULL;
	if (!server || (!server->space->released && !may_be_served(access)))
		return true;
	release_process(
	        server, CAVEAT_PROCESS_ESCAPED,
	        "is a FUSE server, and ran unwatched once a program or library was loaded through FUSE");
	if (!task_put_off_call(task))
		return false;
	if (server == task)
		task_resume(task, 0);
	else
		task->awaited = server->id;
	return false;
}
