#include "indexer/record/ptrace/sled_stores.h"

#include "indexer/record/session/proc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GIB ((uint64_t)1 << 30)

static bool make_stores(struct binary_watch *watch, size_t size)
{
	if (watch->stores)
		return true;
	int file = memfd_create("sledmap", MFD_CLOEXEC);
	void *stores = file >= 0 && ftruncate(file, (off_t)size) == 0
	                       ? mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0)
	                       : MAP_FAILED;
	if (stores == MAP_FAILED) {
		close_descriptor(&file);
		return false;
	}
	watch->stores = stores;
	watch->store_file = file;
	return true;
}

// Gives their address in the process, or 0. A sled reaches 4 GiB either way.
static uint64_t share_stores(struct task *task, const struct mapping *mapping, size_t size)
{
	struct proc_path path = proc_path(getpid(), "fd/%d", mapping->watch->store_file);
	uint64_t scratch = task_scratch(task);
	if (task->sandboxed || !space_write(task->space, scratch, path.text, strlen(path.text) + 1))
		return 0;
	int64_t file = task_inject(
	        task, 0,
	        &(struct syscall){ SYS_openat,
	                           { (uint64_t)AT_FDCWD, scratch, O_RDWR | O_CLOEXEC } });
	uint64_t place = 0, near = mapping->start & ~(uint64_t)0xffff;
	for (uint64_t distance = 3 * GIB; file >= 0 && !place && distance >= GIB;
	     distance -= GIB / 16) {
		uint64_t wanted = near > 4 * GIB ? near - distance : near + distance;
		struct syscall map = { SYS_mmap,
			               { wanted, size, PROT_READ | PROT_WRITE,
			                 MAP_SHARED | MAP_FIXED_NOREPLACE, (uint64_t)file } };
		if (task_inject(task, 0, &map) == (int64_t)wanted)
			place = wanted;
	}
	if (file >= 0)
		task_inject(task, 0, &(struct syscall){ SYS_close, { (uint64_t)file } });
	return place;
}

// It tests its byte first, so threads only ever read that cache line. x16 and x17 are free at a
// function's entry.
static bool write_sled(const struct space *space, uint64_t sled, uint64_t store)
{
	uint32_t pages = (uint32_t)((store >> 12) - (sled >> 12));
	uint32_t offset = (uint32_t)(store & 0xfff) << 10;
	uint32_t code[] = {
		0x90000010 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5, // adrp x16, store
		0x39400211 | offset, // ldrb w17, [x16, store]
		0x350000d1,          // cbnz w17, past the sled
		0x52800031,          // mov w17, 1
		0x39000211 | offset, // strb w17, [x16, store]
	};
	return space_write(space, sled, code, sizeof code);
}

bool sled_stores_arm(struct task *task, const struct mapping *mapping)
{
	struct binary_watch *watch = mapping->watch;
	size_t size = watch->binary->plan.probes.count;
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	if (!rows.count)
		return true;
	uint64_t stores = make_stores(watch, size) ? share_stores(task, mapping, size) : 0;
	bool written = stores;
	for (uint32_t row = rows.first; written && row < rows.first + rows.count; row++)
		if (!watch->stores[row])
			written = write_sled(task->space, mapping_probe_address(mapping, row),
			                     stores + row);
	return written;
}

void sled_stores_disarm(const struct space *space, const struct mapping *mapping, uint64_t start,
                        uint64_t end)
{
	static const uint32_t skip_sled = 0x14000008;
	struct span rows = mapping_probes(mapping, start, end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		space_write(space, mapping_probe_address(mapping, row), &skip_sled,
		            sizeof skip_sled);
}
