#include "indexer/binary/elf/debug_setting.h"

#include "db/io/path.h"

#include <ctype.h>
#include <unistd.h>

bool built_by_rustc(const struct elf_file *file)
{
	static const char mark[] = "rustc version";
	const struct elf_section *comment = elf_file_section(file, ".comment");
	return comment && comment->bytes &&
	       memmem(comment->bytes, comment->header.sh_size, mark, strlen(mark));
}

// Cargo keeps a lock in each profile's directory, and programs there or one level down.
static char *find_profile(const char *binary)
{
	SCOPED(free_string) char *directory = path_absolute(binary);
	for (int level = 0; level < 2 && strrchr(directory, '/'); level++) {
		*strrchr(directory, '/') = 0;
		SCOPED(free_string) char *lock = xformat("%s/.cargo-lock", directory);
		if (!access(lock, F_OK))
			return xstrdup(strcmp(path_name(directory), "debug") ? path_name(directory)
			                                                     : "dev");
	}
	return NULL;
}

char *rust_debug_setting(const struct elf_file *file, bool is_stripped)
{
	SCOPED(free_string) char *profile = find_profile(file->path);
	if (!profile)
		return xformat("rustc -g%s (Cargo: debug = true in the profile)",
		               is_stripped ? " -C strip=none" : "");
	for (char *letter = profile; *letter; letter++)
		*letter = isalnum((unsigned char)*letter) ? (char)toupper((unsigned char)*letter)
		                                          : '_';
	return is_stripped ? xformat("CARGO_PROFILE_%s_DEBUG=true CARGO_PROFILE_%s_STRIP=none",
	                             profile, profile)
	                   : xformat("CARGO_PROFILE_%s_DEBUG=true", profile);
}
