#include "indexer/probe/recorder.h"

#include "indexer/probe/object.h"

#include <fcntl.h>
#include <linux/un.h>
#include <sys/socket.h>

// AArch64 sleds store into the plan themselves.
#if defined(__aarch64__)
enum { SLEDS_REACH_PLAN = true };
#else
enum { SLEDS_REACH_PLAN = false };
#endif

uint32_t this_process = NONE;

static char directory[UNIX_PATH_MAX];

static long open_file(const char *name, uint32_t number)
{
	char path[UNIX_PATH_MAX + 32] = "";
	append(path, sizeof path, directory);
	append(path, sizeof path, name);
	if (number != NONE)
		append_decimal(path, sizeof path, number);
	return SYSTEM(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
}

bool recorder_join(const char *path)
{
	append(directory, sizeof directory, path);
	append(directory, sizeof directory, "/");
	long descriptor = open_file(BOARD_NAME, NONE);
	if (descriptor < 0)
		return false;
	board = map_memory(0, sizeof *board, descriptor);
	SYSTEM(close, descriptor);
	if (!board)
		return false;
	unsigned self = (unsigned)SYSTEM(getpid);
	for (unsigned i = 0; i < LESSER(board->slots_used, (unsigned)EXEC_SLOTS); i++) {
		unsigned expected = self;
		if (atomic_compare_exchange_strong(&board->slots[i].pid, &expected, 0))
			break;
	}
	return true;
}

static long uninterrupted(long number, long descriptor, const void *data, size_t size, long flags)
{
	long result;
	do
		result = system_call(number, descriptor, (long)data, (long)size, flags, 0, 0);
	while (result == -EINTR);
	return result;
}

bool recorder_ask(const struct request *request, struct reply *reply)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	append(address.sun_path, sizeof address.sun_path, directory);
	append(address.sun_path, sizeof address.sun_path, SOCKET_NAME);
	long link = SYSTEM(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (link < 0)
		return false;
	bool answered =
	        uninterrupted(SYS_connect, link, &address, sizeof address, 0) == 0 &&
	        uninterrupted(SYS_sendto, link, request, sizeof *request, MSG_NOSIGNAL) > 0 &&
	        uninterrupted(SYS_recvfrom, link, reply, sizeof *reply, 0) == sizeof *reply;
	SYSTEM(close, link);
	return answered;
}

struct plan *recorder_map_plan(uint32_t object, uintptr_t bias)
{
	long descriptor = open_file(PLAN_PREFIX, object);
	if (descriptor < 0)
		return NULL;
	struct plan head = { 0 }, *plan = NULL;
	if (SYSTEM(pread64, descriptor, &head, sizeof head, 0) == sizeof head) {
		size_t size = plan_size(head.guard_count, head.probe_count);
		plan = SLEDS_REACH_PLAN && head.kind == PROBES_SLEDS
		               ? map_near(bias + head.image.start, bias + head.image.end, size,
		                          descriptor)
		               : map_memory(0, size, descriptor);
	}
	SYSTEM(close, descriptor);
	return plan;
}
