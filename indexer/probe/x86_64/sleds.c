// An entry sled is 11 bytes, and one of these:
//
//	eb 09  ...              as compiled: jumps over itself
//	eb 04  ...   e8 THUNK   armed
//	41 ba  ID    e8 XRAY    patched by XRay
//	41 ba  ID    e8 THUNK   patched by XRay, then armed
//
// The first hit undoes the arming. A store in the sled would need no undoing, but threads would
// then fight over its cache line on every call.
#include "indexer/probe/guards.h"
#include "indexer/probe/x86_64/probes.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { SLED_SIZE = 11, CALL_AT = 6, SHORT_JUMP = 0xeb, SKIP_SLED = 9, SKIP_TO_CALL = 4 };
enum { CALL = 0xe8, XRAY_FIRST = 0x41 };

struct __attribute__((packed)) sled {
	volatile uint8_t first, second;
	uint32_t id;
	volatile uint8_t call;
	volatile int32_t distance;
};
_Static_assert(sizeof(struct sled) == SLED_SIZE && offsetof(struct sled, call) == CALL_AT, "");

static struct sled *sled_of(const struct object *object, uint32_t probe)
{
	return (struct sled *)object_probe(object, probe);
}

static int32_t distance_to_thunk(const struct object *object, const struct sled *sled)
{
	return (int32_t)(object->thunks - (const uint8_t *)(sled + 1));
}

// Gives false for bytes that are no sled.
static bool arm(const struct object *object, uint32_t probe)
{
	struct sled *sled = sled_of(object, probe);
	int32_t distance = distance_to_thunk(object, sled);
	if (sled->first == SHORT_JUMP) {
		object->displaced_calls[probe] = 0;
		sled->call = CALL;
		sled->distance = distance;
		sled->second = SKIP_TO_CALL;
		return true;
	}
	if (sled->first != XRAY_FIRST || sled->call != CALL)
		return false;
	if (sled->distance != distance) {
		object->displaced_calls[probe] = sled->distance;
		sled->distance = distance;
	}
	return true;
}

static void disarm(const struct object *object, uint32_t probe)
{
	struct sled *sled = sled_of(object, probe);
	if (sled->first == SHORT_JUMP)
		sled->second = SKIP_SLED;
	else if (sled->distance == distance_to_thunk(object, sled))
		sled->distance = object->displaced_calls[probe];
}

unsigned sleds_arm(struct object *object)
{
	uint32_t count = object->plan->probe_count;
	for (uint32_t i = 0; i < count; i++)
		if (sled_of(object, i)->first != SHORT_JUMP ||
		    sled_of(object, i)->second != SKIP_SLED)
			return FAILED_MISMATCH;
	object->displaced_calls = map_memory(0, count * sizeof(int32_t), -1);
	if (!object->displaced_calls)
		return FAILED_MEMORY;
	write_far_jump(object->thunks, sled_entry);
	for (uint32_t i = 0; i < count; i++)
		if (!object_probe_is_hit(object, i))
			arm(object, i);
	return 0;
}

// Another thread could fetch half of a store that spans two cache lines.
static bool can_disarm_while_running(const struct sled *sled)
{
	enum { LINE = 64 };
	uintptr_t distance_at = (uintptr_t)sled + offsetof(struct sled, distance);
	return sled->first == SHORT_JUMP || distance_at % LINE <= LINE - sizeof(int32_t);
}

// A sled that cannot be disarmed now stays armed, which costs only time.
FROM_ASSEMBLY uintptr_t sleds_take_hit(uintptr_t sled_end)
{
	uintptr_t start = sled_end - SLED_SIZE;
	const struct object *object = object_at(start);
	uint32_t probe = object_probe_from(object, start);
	object_mark_hit(object, probe);
	int32_t displaced = object->displaced_calls[probe];

	static atomic_bool refused; // as by a sandbox that the program has entered
	if (!refused && can_disarm_while_running(sled_of(object, probe)) && text_try_lock()) {
		if (!object->being_patched) {
			refused = !protect(start, sled_end, WRITABLE_TEXT);
			if (!refused) {
				disarm(object, probe);
				protect(start, sled_end, TEXT);
			}
		}
		text_unlock();
	}
	return displaced ? sled_end + (uintptr_t)displaced : 0;
}

void sleds_suspend(struct object *object, uintptr_t start, uintptr_t end)
{
	uint32_t last = object_probe_from(object, end - SLED_SIZE + 1);
	for (uint32_t i = object_probe_from(object, start); i < last; i++)
		disarm(object, i);
}

static bool is_single_threaded(void)
{
	struct stat tasks = { 0 }; // its links are ".", ".." and one for each thread
	return SYSTEM(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 &&
	       tasks.st_nlink == 3;
}

bool sleds_resume(struct object *object, uintptr_t start, uintptr_t end)
{
	// The range may be wider than the one that the program made writable.
	bool all_armed = SYSTEM(mprotect, start, end - start, WRITABLE_TEXT) == 0;
	uint32_t last = all_armed ? object_probe_from(object, end - SLED_SIZE + 1) : 0;
	for (uint32_t i = object_probe_from(object, start); i < last; i++)
		if (!object_probe_is_hit(object, i))
			all_armed &= arm(object, i);
	return all_armed && is_single_threaded();
}
