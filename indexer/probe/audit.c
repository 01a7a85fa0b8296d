// The entry points of the probe library, which `record` loads through LD_AUDIT. The loader calls
// la_objopen() when an object is mapped and not yet relocated, so before its constructors and its
// IFUNC resolvers.
#include "indexer/probe/guards.h"
#include "indexer/probe/machine.h"
#include "indexer/probe/recorder.h"

#include <fcntl.h>
#include <link.h>

static const char *program_name = "";
static char *log_number; // the digits in XRAY_OPTIONS, or NULL
static uintptr_t vdso;
static bool run_by_loader; // as in `ld.so PROGRAM`
static uint32_t process = NONE;
static bool libc_guarded, abandoned;

static const char *variable(char **environment, const char *name_and_sign)
{
	const char *value = NULL;
	while (*environment && !value)
		value = after_prefix(*environment++, name_and_sign);
	return value;
}

static const char *last_component(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '/')
			path = at + 1;
	return path;
}

static void read_auxiliary_vector(char **environment)
{
	while (*environment++)
		;
	for (const Elf64_auxv_t *entry = (void *)environment; entry->a_type != AT_NULL; entry++) {
		if (entry->a_type == AT_PAGESZ)
			page_size = entry->a_un.a_val;
		else if (entry->a_type == AT_SYSINFO_EHDR)
			vdso = entry->a_un.a_val;
		else if (entry->a_type == AT_BASE)
			run_by_loader = !entry->a_un.a_val;
	}
}

// glibc passes these arguments to every constructor.
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	const char *directory = variable(environment, DIRECTORY_VARIABLE "=");
	if (!directory || !recorder_join(directory))
		return;
	if (count)
		program_name = arguments[0];
	read_auxiliary_vector(environment);
	if (board->flags & BOARD_XRAY_LOGS)
		for (const char *at = variable(environment, "XRAY_OPTIONS="); at && *at; at++)
			if (after_prefix(at, LOG_PREFIX))
				log_number = (char *)after_prefix(at, LOG_PREFIX);
	probes_start();
}

EXPORTED unsigned la_version(unsigned version)
{
	return board ? LESSER(version, (unsigned)LAV_CURRENT) : 0;
}

static void number_the_log(void)
{
	char *end = log_number;
	while (end && *end >= '0' && *end <= '9')
		end++;
	for (uint32_t left = process; end != log_number; left /= 10)
		*--end = (char)('0' + left % 10);
}

// The recorder may see other files under the same name: /proc/self is its own, and qemu moves /lib.
static bool real_path(const char *path, char *buffer, size_t size)
{
	long file = SYSTEM(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	if (file < 0)
		return false;
	char link[32] = "/proc/self/fd/";
	append_decimal(link, sizeof link, (uint32_t)file);
	long length = SYSTEM(readlinkat, AT_FDCWD, link, buffer, size - 1);
	SYSTEM(close, file);
	buffer[GREATER(length, 0)] = 0;
	return length > 0;
}

static bool report(const struct link_map *map, struct reply *reply)
{
	static struct request request; // too big for a small stack; the loader's lock is held
	bool is_program = process == NONE;
	request.kind = is_program ? REQUEST_PROGRAM : REQUEST_LIBRARY;
	request.process = process;
	request.name[0] = request.path[0] = 0;
	append(request.name, sizeof request.name, last_component(program_name));

	const char *name = is_program ? program_name : map->l_name;
	if (!real_path(is_program && !run_by_loader ? "/proc/self/exe" : name, request.path,
	               sizeof request.path))
		append_absolute(request.path, sizeof request.path, name);

	if (!recorder_ask(&request, reply))
		return false;
	if (is_program) {
		process = reply->process;
		number_the_log();
	}
	return true;
}

// Gives 0 or an enum plan_failure.
static unsigned carry_out(struct object *object)
{
	struct plan *plan = object->plan;
	if (!plan->guard_count && plan->kind == PROBES_NONE)
		return 0;
	if (!guards_match(object))
		return FAILED_MISMATCH;
	if (!object_protect_text(object, WRITABLE_TEXT))
		return FAILED_WRITE;
	unsigned failure = guards_place(object) ? 0 : FAILED_MEMORY;
	if (!failure && plan->kind != PROBES_NONE) {
		failure = probes_arm(object);
		object->armed = !failure;
		plan->armed += !failure;
	}
	uintptr_t thunks = (uintptr_t)object->thunks;
	if (thunks)
		protect(thunks, thunks + object->thunks_size, TEXT);
	if (!object->armed || plan->kind != PROBES_TRAPS)
		object_protect_text(object, TEXT);
	return failure;
}

// Gives whether all that the recorder asked for was done, or it has been told why not.
static bool open_object(const struct link_map *map, uintptr_t *cookie, bool *guarded)
{
	struct reply reply;
	if (abandoned || !report(map, &reply))
		return false;
	if (reply.object == NONE)
		return true;
	struct plan *plan = recorder_map_plan(reply.object, map->l_addr);
	if (!plan)
		return false;
	unsigned failure = FAILED_MISMATCH;
	if (plan->dynamic == (uintptr_t)map->l_ld - map->l_addr) {
		struct object *object = object_add(plan, map->l_addr, reply.object);
		failure = object ? carry_out(object) : FAILED_MEMORY;
		*cookie = (uintptr_t)object;
	}
	plan->failures |= failure;
	*guarded = !failure && plan->guard_count;
	return true;
}

// Without guards in libc an exec goes unnoticed, and a blocked SIGTRAP would kill the program.
static void abandon(void)
{
	abandoned = true;
	board->unreported_objects++;
	for (struct object *object = NULL; (object = object_next_armed(object, 0, UINTPTR_MAX));)
		probes_abandon(object);
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
	(void)namespace;
	*cookie = 0;
	if (vdso && (uintptr_t)map->l_ld - vdso < 2 * page_size)
		return 0;
	bool guarded = false;
	if (!open_object(map, cookie, &guarded))
		board->unreported_objects++;
	if (!libc_guarded && after_prefix(last_component(map->l_name), "libc.so")) {
		libc_guarded = guarded;
		if (!guarded)
			abandon();
	}
	return board->flags & BOARD_XRAY_LOGS ? LA_FLG_BINDFROM | LA_FLG_BINDTO : 0;
}

EXPORTED unsigned la_objclose(uintptr_t *cookie)
{
	// The loader also closes maps that it never opened here; their cookie is its own.
	struct object *object = object_from_cookie(*cookie);
	if (object)
		object->closed = true;
	return 0;
}

// XRay numbers libraries as their constructors register, and no log says which got which number.
struct xray_trampolines {
	void *entry, *exit, *tail_exit, *log_arguments;
};
typedef int32_t xray_registrar(void *sleds, void *sleds_end, void *index, void *index_end,
                               struct xray_trampolines trampolines);
static xray_registrar *xray_register;

static int32_t register_library(void *sleds, void *sleds_end, void *index, void *index_end,
                                struct xray_trampolines trampolines)
{
	int32_t number = xray_register(sleds, sleds_end, index, index_end, trampolines);
	const struct object *object = object_at((uintptr_t)sleds);
	if (object && number > 0) {
		struct request request = { REQUEST_XRAY_LIBRARY, process, object->number,
			                   (uint32_t)number };
		recorder_ask(&request, &(struct reply){ 0 });
	}
	return number;
}

// NOLINTBEGIN(readability-non-const-parameter): <link.h> declares it so
EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned row, uintptr_t *from, uintptr_t *to,
                                unsigned *flags, const char *name)
{
	(void)row, (void)from, (void)to, (void)flags;
	const char *rest = after_prefix(name, "__xray_register_dso");
	if (!rest || *rest)
		return symbol->st_value;
	xray_register = (xray_registrar *)symbol->st_value;
	return (uintptr_t)register_library;
}
// NOLINTEND(readability-non-const-parameter)
