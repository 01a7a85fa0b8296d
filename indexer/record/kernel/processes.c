#include "indexer/record/kernel/processes.h"

#include "db/base/hash.h"
#include "db/io/path.h"
#include "indexer/record/session/proc.h"

#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

char *path_before_deletion(const char *path)
{
	static const char mark[] = " (deleted)";
	return xformat("%.*s", (int)(strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0)),
	               path);
}

// Where its code and its stack were put, which the kernel chooses at random. 0 if it has ended.
static uint64_t lineage_of(int pid)
{
	enum { START_CODE = 26, START_STACK = 28 }; // fields, as proc(5) numbers them
	SCOPED(text_free) struct text line = { 0 };
	proc_read(pid, "stat", &line);
	const char *field =
	        strrchr(text_string(&line), ')'); // ends field 2, which may hold anything
	uint64_t lineage = 0;
	for (int number = 3; field && number <= START_STACK; number++) {
		field = strchr(field + 1, ' ');
		uint64_t value = field ? strtoull(field, NULL, 10) : 0;
		if ((number == START_CODE || number == START_STACK) && value)
			lineage = hash_combine(lineage, value);
	}
	return lineage;
}

// On a stacked file system a mapping may not have the numbers that stat() gives, so we make one to
// compare with. NULL if that fails.
static const struct proc_mapping *map_for_comparison(int file, struct proc_maps *own)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
	if (page == MAP_FAILED)
		return NULL;
	proc_maps_read(getpid(), own);
	munmap(page, 1);
	VEC_EACH (mapping, &own->code)
		if (mapping->start == (uintptr_t)page)
			return mapping;
	return NULL;
}

// Containers that share a layer of their image show its files on devices of their own.
static bool runs_file(int pid, const struct proc_mapping *wanted)
{
	SCOPED(proc_maps_free) struct proc_maps maps = { 0 };
	proc_maps_read(pid, &maps);
	VEC_EACH (mapping, &maps.code)
		if (mapping->inode == wanted->inode &&
		    (!strcmp(mapping->device, wanted->device) ||
		     !strcmp(path_name(mapping->path), path_name(wanted->path))))
			return true;
	return false;
}

void census_take(int file, struct census *census)
{
	SCOPED(proc_maps_free) struct proc_maps own = { 0 };
	const struct proc_mapping *wanted = map_for_comparison(file, &own);
	DIR *directory = wanted ? opendir("/proc") : NULL;
	census->processes.count = 0;
	if (!directory)
		return;
	uint64_t pid;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (parse_decimal(entry->d_name, &pid) && pid != (uint64_t)getpid() &&
		    runs_file((int)pid, wanted))
			VEC_PUSH(&census->processes,
			         (struct process){ (int)pid, lineage_of((int)pid) });
	closedir(directory);
}

bool census_has_survivor(const struct census *census)
{
	VEC_EACH (process, &census->processes)
		if (process->lineage && lineage_of(process->pid) == process->lineage)
			return true;
	return false;
}

bool census_has_lineage(const struct census *census, uint64_t lineage)
{
	VEC_EACH (process, &census->processes)
		if (process->lineage == lineage)
			return true;
	return false;
}

void census_free(struct census *census)
{
	vec_free(&census->processes);
}
