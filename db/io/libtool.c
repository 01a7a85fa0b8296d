#include "db/io/libtool.h"

#include "db/io/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 1024 };

// Opening a pipe or a device could block, or take its data.
static void read_head(const char *path, char head[HEAD_BYTES])
{
	struct stat status;
	int file = !stat(path, &status) && S_ISREG(status.st_mode)
	                   ? open(path, O_RDONLY | O_CLOEXEC)
	                   : -1;
	ssize_t size = file < 0 ? 0 : read(file, head, HEAD_BYTES - 1);
	head[GREATER(size, 0)] = 0;
	if (file >= 0)
		close(file);
}

char *libtool_unwrap(const char *path)
{
	// Where a program must be linked again to run in place, the script runs the one with "lt-".
	static const struct {
		const char *before_name, *prefix;
	} forms[] = {
		{ " - temporary wrapper script for .libs/", "lt-" },
		{ " - temporary wrapper script for .libs/", "" },
		{ "\ndlname='", "" },
	};
	SCOPED(free_string)
	char *directory = xformat("%.*s.libs/", (int)(path_name(path) - path), path);
	char head[HEAD_BYTES] = "";
	if (!access(directory, F_OK))
		read_head(path, head);
	for (size_t i = 0; *head == '#' && i < COUNT_OF(forms); i++) {
		const char *name = strstr(head, forms[i].before_name);
		if (!name)
			continue;
		name += strlen(forms[i].before_name);
		char *binary = xformat("%s%s%.*s", directory, forms[i].prefix,
		                       (int)strcspn(name, "'\n/"), name);
		struct stat status;
		if (!stat(binary, &status) && S_ISREG(status.st_mode))
			return binary;
		free(binary);
	}
	return xstrdup(path);
}
