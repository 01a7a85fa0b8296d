#include "indexer/record/session/escapes.h"

#include "db/io/path.h"
#include "indexer/binary/elf/symbols.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/tally.h"

static bool leads_to_other_code(const char *import)
{
	static const char *const beginnings[] = { "exec",        "fexec",  "posix_spawn",
		                                  "pidfd_spawn", "system", "popen",
		                                  "wordexp",     "dl",     "syscall",
		                                  "mprotect",    "mmap" };
	for (size_t i = 0; i < COUNT_OF(beginnings); i++)
		if (starts_with(import, beginnings[i]))
			return true;
	return false;
}

static bool needs_only_libc(const struct elf_file *file)
{
	SCOPED(index_tables_free) struct index_tables headers = { 0 };
	SCOPED(layout_free) struct layout layout = { 0 };
	layout_read(file, &layout, &headers);
	return headers.needed.count == 1 &&
	       starts_with(string_pool_get(&headers.strings, headers.needed.items[0]), "libc.so");
}

bool program_may_run_others(const char *access)
{
	SCOPED(elf_file_close) struct elf_file file = { 0 };
	struct error *err = elf_file_open(access, false, &file);
	const struct elf_section *table = err ? NULL : symbol_table_dynamic(&file).section;
	error_free(err);
	if (!table || !needs_only_libc(&file))
		return true;
	Elf_Data *symbols = elf_getdata(table->handle, NULL);
	GElf_Sym symbol;
	for (int number = 0; symbols && gelf_getsym(symbols, number, &symbol); number++) {
		const char *name = elf_strptr(file.elf, table->header.sh_link, symbol.st_name);
		if (symbol.st_shndx == SHN_UNDEF && (!name || leads_to_other_code(name)))
			return true;
	}
	return !symbols;
}

void escape_of_program(struct session *session, pid_t process, const char *access, const char *why)
{
	SCOPED(free_string) char *path = path_absolute(access);
	SCOPED(text_free) struct text environment = { 0 };
	proc_read(process, "environ", &environment);
	struct execution *execution = execution_begin(
	        session, NULL, path, environment_value(&environment, "SLEDMAP_TEST"));
	execution->is_command = session->executions.count == 1;
	struct code_file *file = code_file_meet(
	        session, &(struct loaded_file){ path, access, execution, true }, NULL);
	if (file && file->binary)
		execution_watch(session, execution, file->binary);
	else if (file)
		file->ran_unrecorded = true;
	execution_leave(session, execution);
	if (program_may_run_others(access)) {
		session_doubt(session, &session->doubts, CAVEAT_PROCESS_ESCAPED, "%s %s", path,
		              why);
		return;
	}
	VEC_EACH (binary, &session->binaries)
		if ((file && *binary == file->binary) ||
		    starts_with(path_name((*binary)->path), "libc.so") ||
		    starts_with(path_name((*binary)->path), "ld-"))
			session_doubt(session, &(*binary)->doubts, CAVEAT_PROCESS_ESCAPED, "%s %s",
			              path, why);
}
