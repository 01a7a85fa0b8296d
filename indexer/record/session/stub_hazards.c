#include "indexer/record/session/stub_hazards.h"

#include "indexer/record/session/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool holds_file_of_proc(pid_t process)
{
	DIR *all = opendir(proc_path(process, "fd").text);
	if (!all)
		return true;
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(all));) {
		SCOPED(free_string)
		char *path = proc_link(proc_path(process, "fd/%.16s", entry->d_name).text);
		found = starts_with(path, "/proc");
	}
	closedir(all);
	return found;
}

// `iretq` would not find its frame on a shadow stack.
static bool has_shadow_stack(pid_t process)
{
	SCOPED(text_free) struct text status = { 0 };
	proc_read(process, "status", &status);
	return strstr(text_string(&status), "x86_Thread_features:\tshstk") != NULL;
}

static bool has_memory_limit(pid_t process)
{
	struct rlimit limit;
	return prlimit(process, RLIMIT_AS, NULL, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

_Noreturn static void rehearse_calls(void)
{
	prctl(PR_SET_DUMPABLE, 0); // no core file
	size_t size = (size_t)getpagesize();
	int file = memfd_create("sledmap", MFD_CLOEXEC);
	bool allowed = fallocate(file, 0, 0, (off_t)(2 * size)) == 0;
	char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
	allowed &= mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, pages + size) !=
	           MAP_FAILED;
	_exit(!allowed);
}

// Every process has the filter that the recorder inherited, from a container or from systemd. Only
// a trial tells whether it kills for a call.
static bool filter_forbids_calls(void)
{
	static bool known, forbids;
	if (!known && proc_status_number(getpid(), "Seccomp", 10)) {
		pid_t child = fork();
		if (!child)
			rehearse_calls();
		int status;
		forbids = child < 0 || waitpid(child, &status, 0) != child || status;
	}
	known = true;
	return forbids;
}

bool stubs_would_disturb(pid_t process)
{
	return has_memory_limit(process) || holds_file_of_proc(process) ||
	       has_shadow_stack(process) || filter_forbids_calls();
}
