// The entry points of the probe library, which `record` loads through LD_AUDIT. The loader calls
// la_objopen() when an object is mapped and not yet relocated, so before its constructors and its
// IFUNC resolvers.
#include "indexer/probe/guards.h"
#include "indexer/probe/machine.h"
#include "indexer/probe/recorder.h"
#include "indexer/probe/startup.h"

#include <link.h>

static bool started; // the libraries that the program is linked to are loaded
static bool libc_guarded, abandoned;

static const char *last_component(const char *path)
{
	const char *name = after_last(path, "/");
	return name ? name : path;
}

// glibc passes these arguments to every constructor.
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	startup_read(count, arguments, environment);
	const char *directory = startup_variable(DIRECTORY_VARIABLE "=");
	if (directory && recorder_join(directory))
		probes_start();
}

EXPORTED unsigned la_version(unsigned version)
{
	return board ? LESSER(version, (unsigned)LAV_CURRENT) : 0;
}

static void number_the_log(void)
{
	char *log_number = (char *)after_last(startup_variable("XRAY_OPTIONS="), LOG_PREFIX);
	char *end = log_number;
	while (end && *end >= '0' && *end <= '9')
		end++;
	for (uint32_t left = this_process; end != log_number; left /= 10)
		*--end = (char)('0' + left % 10);
}

static bool report(const struct link_map *map, struct reply *reply)
{
	static struct request request; // too big for a small stack; the loader's lock is held
	bool is_program = this_process == NONE;
	request.kind = is_program ? REQUEST_PROGRAM : REQUEST_LIBRARY;
	request.process = this_process;
	request.name[0] = request.path[0] = 0;
	append(request.name, sizeof request.name, last_component(startup.name));

	const char *name = is_program ? startup.name : map->l_name;
	if (!real_path(is_program && !startup.run_by_loader ? "/proc/self/exe" : name, request.path,
	               sizeof request.path))
		append_absolute(request.path, sizeof request.path, name);

	if (!recorder_ask(&request, reply))
		return false;
	if (is_program) {
		this_process = reply->process;
		if (board->flags & BOARD_XRAY_LOGS)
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
	if (!started && map->l_name[0])
		startup_reserve_tls(reply.static_tls);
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

// NOLINTBEGIN(readability-*-parameter*): <link.h> declares these
EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
	(void)namespace;
	*cookie = 0;
	if (startup.vdso && (uintptr_t)map->l_ld - startup.vdso < 2 * page_size)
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

EXPORTED void la_activity(uintptr_t *cookie, unsigned activity)
{
	(void)cookie;
	started |= activity == LA_ACT_CONSISTENT;
}

EXPORTED unsigned la_objclose(uintptr_t *cookie)
{
	// The loader also closes maps that it never opened here; their cookie is its own.
	struct object *object = object_from_cookie(*cookie);
	if (object)
		object->closed = true;
	return 0;
}
// NOLINTEND(readability-*-parameter*)
