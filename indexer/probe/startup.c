#include "indexer/probe/startup.h"

#include "indexer/probe/guards.h"

#include <elf.h>

#define TUNABLES "GLIBC_TUNABLES="
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="

enum { DEFAULT_OPTIONAL_TLS = 512, OTHER_SPARE_TLS = 512 }; // glibc's; it keeps over 1,000 more

struct startup startup = { .name = "" };

static size_t count_variables(void)
{
	size_t count = 0;
	while (startup.environment[count])
		count++;
	return count;
}

void startup_read(int count, char **arguments, char **environment)
{
	startup.arguments = arguments;
	startup.environment = environment;
	if (count)
		startup.name = arguments[0];
	const Elf64_auxv_t *entry = (void *)(environment + count_variables() + 1);
	for (; entry->a_type != AT_NULL; entry++) {
		if (entry->a_type == AT_PAGESZ)
			page_size = entry->a_un.a_val;
		else if (entry->a_type == AT_SYSINFO_EHDR)
			startup.vdso = entry->a_un.a_val;
		else if (entry->a_type == AT_BASE)
			startup.run_by_loader = !entry->a_un.a_val;
		else if (entry->a_type == AT_EXECFN)
			startup.executed = (const char *)entry->a_un.a_val;
	}
}

char *startup_variable(const char *name_and_sign)
{
	const char *value = NULL;
	for (char **variable = startup.environment; *variable && !value; variable++)
		value = after_prefix(*variable, name_and_sign);
	return (char *)value;
}

static uint32_t optional_tls(const char *tunables)
{
	const char *digits = after_last(tunables, TLS_TUNABLE);
	uint32_t size = digits ? 0 : DEFAULT_OPTIONAL_TLS;
	for (; digits && *digits >= '0' && *digits <= '9'; digits++)
		size = size * 10 + (uint32_t)(*digits - '0');
	return size;
}

// Under the name it was started by, unless that is a script's.
static void restart(char *tunables)
{
	static char program[PROTOCOL_PATH_SIZE], executed[PROTOCOL_PATH_SIZE];
	size_t size = (count_variables() + 2) * sizeof(char *), count = 0;
	char **environment = map_memory(0, size, -1);
	if (!environment || !real_path("/proc/self/exe", program, sizeof program))
		return;
	bool same = startup.executed && real_path(startup.executed, executed, sizeof executed) &&
	            !memcmp(program, executed, sizeof program);
	for (char **variable = startup.environment; *variable; variable++)
		if (!after_prefix(*variable, TUNABLES))
			environment[count++] = *variable;
	environment[count] = tunables;
	long arguments[6] = { (long)(same ? startup.executed : program), (long)startup.arguments,
		              (long)environment };
	guard_system_call(SYS_execve, arguments);
	SYSTEM(munmap, environment, size);
}

void startup_reserve_tls(uint32_t size)
{
	static uint32_t needed;
	static char tunables[PROTOCOL_PATH_SIZE];
	const char *present = startup_variable(TUNABLES);
	needed += size;
	if (needed <= optional_tls(present) + OTHER_SPARE_TLS || startup.run_by_loader)
		return;
	tunables[0] = 0;
	append(tunables, sizeof tunables, TUNABLES);
	if (present && *present) {
		append(tunables, sizeof tunables, present);
		append(tunables, sizeof tunables, ":");
	}
	append(tunables, sizeof tunables, TLS_TUNABLE);
	append_decimal(tunables, sizeof tunables, needed);
	if (optional_tls(tunables) == needed) // else it was cut short, and this would never end
		restart(tunables);
}
