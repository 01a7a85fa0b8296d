#include "indexer/record/session/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct proc_path proc_path(pid_t pid, const char *format, ...)
{
	struct proc_path path;
	size_t length = (size_t)snprintf(path.text, sizeof path.text, "/proc/%d/", pid);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
	va_end(arguments);
	return path;
}

void proc_read(pid_t pid, const char *name, struct text *content)
{
	SCOPED(close_descriptor)
	int file = open(proc_path(pid, "%s", name).text, O_RDONLY | O_CLOEXEC);
	char block[8192];
	for (ssize_t size; file >= 0 && (size = read(file, block, sizeof block)) > 0;)
		text_add_bytes(content, block, (size_t)size);
}

char *proc_link(const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof target);
	return xformat("%.*s", (int)GREATER(length, 0), target);
}

uint64_t proc_status_number(pid_t pid, const char *field, int base)
{
	SCOPED(text_free) struct text status = { 0 };
	proc_read(pid, "status", &status);
	SCOPED(free_string) char *heading = xformat("\n%s:\t", field);
	const char *line = strstr(text_string(&status), heading);
	return line ? strtoull(memrchr(line, '\t', 1 + strcspn(line + 1, "\n")), NULL, base) : 0;
}

bool proc_is_zombie(pid_t pid)
{
	SCOPED(text_free) struct text status = { 0 };
	proc_read(pid, "status", &status);
	return strstr(text_string(&status), "\nState:\tZ") != NULL;
}

bool proc_is_ours(void)
{
	SCOPED(free_string) char *self = proc_link("/proc/self");
	return strtol(self, NULL, 10) == getpid();
}

bool proc_share_pid_namespace(pid_t one, pid_t other)
{
	SCOPED(free_string) char *ones = proc_link(proc_path(one, "ns/pid").text);
	SCOPED(free_string) char *others = proc_link(proc_path(other, "ns/pid").text);
	return !strcmp(ones, others);
}

const char *environment_value(const struct text *environment, const char *name)
{
	size_t length = strlen(name);
	for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
		if (starts_with(environment->data + at, name) &&
		    environment->data[at + length] == '=')
			return environment->data + at + length + 1;
	return NULL;
}

static const char *unescape_newlines(char *path)
{
	for (char *escape = path; (escape = strstr(escape, "\\012")); *escape = '\n')
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	return path;
}

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
void proc_maps_read(pid_t pid, struct proc_maps *maps)
{
	proc_read(pid, "maps", &maps->content);
	char *rest = maps->content.data;
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *range = strsep(&line, " "), *permissions = strsep(&line, " ");
		const char *offset = strsep(&line, " "), *device = strsep(&line, " ");
		if (!line)
			continue;
		char *dash;
		uint64_t start = strtoull(range, &dash, 16), end = strtoull(dash + 1, NULL, 16);
		int protection = (strchr(permissions, 'r') ? PROT_READ : 0) |
		                 (strchr(permissions, 'w') ? PROT_WRITE : 0) |
		                 (strchr(permissions, 'x') ? PROT_EXEC : 0);
		if (strchr(permissions, 's'))
			VEC_PUSH(&maps->shared, (struct proc_shared){ start, end, protection });
		if (!(protection & PROT_EXEC) || !strchr(line, '/'))
			continue;
		VEC_PUSH(&maps->code,
		         (struct proc_mapping){ start, end, strtoull(offset, NULL, 16),
		                                strtoull(line, NULL, 10),
		                                unescape_newlines(strchr(line, '/')), device,
		                                .writable = protection & PROT_WRITE });
	}
}

void proc_maps_free(struct proc_maps *maps)
{
	vec_free(&maps->code);
	vec_free(&maps->shared);
	text_free(&maps->content);
}

char *proc_mapping_access(pid_t pid, const struct proc_mapping *mapping)
{
	struct stat status;
	if (stat(mapping->path, &status) == 0 && status.st_ino == mapping->inode)
		return xstrdup(mapping->path);
	return xformat("/proc/%d/root%s", pid, mapping->path);
}
