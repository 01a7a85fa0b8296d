#include "indexer/record/kernel/bpf.h"

#include "db/base/memory.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

// From the headers of Linux 6.6, which the build does not require.
enum { ATTACH_UPROBE_MULTI = 48, KERNEL_ENOTSUPP = 524 };

// In the registers that the program is given. Elsewhere another lies there, and goes unused.
enum { X86_FLAGS_OFFSET = 18 * 8 };

struct link_request {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, uprobe_flags, pid, reserved;
};

static int bpf(enum bpf_cmd command, const void *request, size_t size)
{
	return (int)syscall(SYS_bpf, command, request, size);
}

static int create_map(enum bpf_map_type type, uint32_t key_size, uint32_t value_size,
                      uint32_t entries, uint32_t flags)
{
	union bpf_attr request;
	memset(&request, 0, sizeof request);
	request.map_type = type;
	request.key_size = key_size;
	request.value_size = value_size;
	request.max_entries = entries;
	request.map_flags = flags;
	return bpf(BPF_MAP_CREATE, &request, sizeof request);
}

// clang-format off
#define SET(to, value)         { BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value }
#define COPY(to, from)         { BPF_ALU64 | BPF_MOV | BPF_X, to, from }
#define ALTER(to, how, value)  { BPF_ALU64 | (how) | BPF_K, to, 0, 0, value }
#define COMBINE(to, how, from) { BPF_ALU64 | (how) | BPF_X, to, from }
#define LOAD(to, from, at)     { BPF_LDX | BPF_MEM | BPF_DW, to, from, at }
#define STORE(to, at, from)    { BPF_STX | BPF_MEM | BPF_DW, to, from, at }
#define ATOMIC(to, how, from)  { BPF_STX | BPF_ATOMIC | BPF_DW, to, from, 0, how }
#define CALL(helper)           { BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper }
#define SKIP_IF(reg, test, value, count) { BPF_JMP | (test) | BPF_K, reg, 0, count, value }
// These take two instructions each.
#define SET_MAP(to, map)       { BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, map }, { 0 }
#define SET_STACK(to, at)      COPY(to, BPF_REG_10), { BPF_ALU64 | BPF_ADD | BPF_K, to, 0, 0, at }
#define RETURN                 SET(BPF_REG_0, 0), { BPF_JMP | BPF_EXIT }
// And this three.
#define SET_BITS(to, from, shift, mask) COPY(to, from), ALTER(to, BPF_RSH, shift), ALTER(to, BPF_AND, mask)
// clang-format on

// Points register 0 at the word whose number is on the stack.
#define FIND_WORD(array, at)                                                                       \
	SET_MAP(BPF_REG_1, array), SET_STACK(BPF_REG_2, at), CALL(map_lookup_elem),                \
	        SKIP_IF(BPF_REG_0, BPF_JNE, 0, 2), RETURN

static int load_program(const struct hit_counter *counter)
{
	const struct bpf_insn code[] = {
		LOAD(BPF_REG_7, BPF_REG_1, X86_FLAGS_OFFSET),
		CALL(get_attach_cookie),
		SET_BITS(BPF_REG_8, BPF_REG_0, 31, 1), // whether it is a flags_cookie()
		COPY(BPF_REG_1, BPF_REG_8),
		ALTER(BPF_REG_1, BPF_LSH, 31),
		COMBINE(BPF_REG_0, BPF_XOR, BPF_REG_1),
		STORE(BPF_REG_10, -8, BPF_REG_0),

		FIND_WORD(counter->array, -8),
		COPY(BPF_REG_6, BPF_REG_0),
		SKIP_IF(BPF_REG_8, BPF_JNE, 0, 5),
		LOAD(BPF_REG_1, BPF_REG_6, 0),
		SKIP_IF(BPF_REG_1, BPF_JNE, 0, 2),
		CALL(ktime_get_ns),
		STORE(BPF_REG_6, 0, BPF_REG_0),
		SKIP_IF(BPF_REG_8, BPF_JEQ, 0, 17), // the next two paragraphs

		SET_BITS(BPF_REG_2, BPF_REG_7, 0, FLAG_CARRY | FLAG_PARITY),
		SET_BITS(BPF_REG_1, BPF_REG_7, 3, FLAG_ZERO | FLAG_SIGN),
		COMBINE(BPF_REG_2, BPF_OR, BPF_REG_1),
		SET_BITS(BPF_REG_1, BPF_REG_7, 10, FLAG_OVERFLOW),
		COMBINE(BPF_REG_2, BPF_OR, BPF_REG_1),

		SET(BPF_REG_1, 1),
		COMBINE(BPF_REG_1, BPF_LSH, BPF_REG_2),
		ATOMIC(BPF_REG_6, BPF_OR, BPF_REG_1),
		SET(BPF_REG_1, 1),
		ALTER(BPF_REG_1, BPF_LSH, 32),
		ATOMIC(BPF_REG_6, BPF_ADD, BPF_REG_1),

		FIND_WORD(counter->array, -4),
		SET(BPF_REG_1, 1),
		ATOMIC(BPF_REG_0, BPF_ADD | BPF_FETCH, BPF_REG_1),
		SKIP_IF(BPF_REG_1, BPF_JEQ, TRAPS_PER_ALARM - 1, 2),
		RETURN,

		SET_MAP(BPF_REG_1, counter->alarms),
		SET_STACK(BPF_REG_2, -8),
		SET(BPF_REG_3, 8),
		SET(BPF_REG_4, BPF_RB_FORCE_WAKEUP),
		CALL(ringbuf_output),
		RETURN,
	};
	union bpf_attr request;
	memset(&request, 0, sizeof request);
	request.prog_type = BPF_PROG_TYPE_KPROBE;
	request.expected_attach_type = ATTACH_UPROBE_MULTI;
	request.insns = (uintptr_t)code;
	request.insn_cnt = COUNT_OF(code);
	request.license = (uintptr_t)"";
	strcpy(request.prog_name, "sledmap_watch");
	return bpf(BPF_PROG_LOAD, &request, sizeof request);
}

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static struct error *rights_missing(void)
{
	bool admin = has_capability(CAP_SYS_ADMIN);
	bool loads = admin || has_capability(CAP_BPF),
	     probes = admin || has_capability(CAP_PERFMON);
	if (loads && probes)
		return error_hint(
		        error_errno(ERR_SYSTEM, "the kernel refuses BPF to this process"),
		        "Its capabilities would do, so the cause is a user namespace, a seccomp "
		        "filter, a security module or lockdown. Run `watch` on the host.");
	return error_hint(error_new(ERR_SYSTEM, "watching through the kernel needs %s",
	                            loads    ? "CAP_PERFMON"
	                            : probes ? "CAP_BPF"
	                                     : "CAP_BPF and CAP_PERFMON"),
	                  "Run it as root. `sledmap record --every` needs no rights, but has to "
	                  "start the program itself.");
}

// Explains errno.
static struct error *refusal(void)
{
	int cause = errno;
	if (cause == EPERM || cause == EACCES)
		return rights_missing();
	if (cause != ENOSYS && cause != EINVAL && cause != EOPNOTSUPP && cause != E2BIG)
		return error_errno(ERR_SYSTEM, "cannot load the BPF program");
	struct utsname system;
	uname(&system);
	return error_hint(error_new(ERR_SYSTEM, "this kernel (%s) has no %s", system.release,
	                            cause == ENOSYS ? "bpf system call" : "uprobe_multi links"),
	                  "They need Linux 6.6 or later, with CONFIG_BPF_EVENTS and "
	                  "CONFIG_UPROBE_EVENTS. `sledmap record --every` works without them.");
}

static _Atomic uint64_t *map_words(int map, size_t size, int access, size_t offset)
{
	void *memory = mmap(NULL, size, access, MAP_SHARED, map, (off_t)offset);
	return memory == MAP_FAILED ? NULL : memory;
}

struct error *hit_counter_open(uint32_t word_count, struct hit_counter *counter)
{
	size_t page = (size_t)getpagesize();
	*counter = HIT_COUNTER_NONE;
	counter->word_count = word_count;
	counter->array = create_map(BPF_MAP_TYPE_ARRAY, 4, 8, word_count, BPF_F_MMAPABLE);
	if (counter->array < 0)
		return refusal();
	counter->alarms = create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, (uint32_t)page, 0);
	if (counter->alarms < 0)
		return refusal();
	counter->program = load_program(counter);
	if (counter->program < 0)
		return refusal();
	counter->words =
	        map_words(counter->array, 8 * counter->word_count, PROT_READ | PROT_WRITE, 0);
	counter->alarms_read = map_words(counter->alarms, page, PROT_READ | PROT_WRITE, 0);
	counter->alarms_written = map_words(counter->alarms, page, PROT_READ, page);
	if (!counter->words || !counter->alarms_read || !counter->alarms_written)
		return error_errno(ERR_SYSTEM, "cannot map the BPF program's memory");
	return NULL;
}

static void unmap_words(_Atomic uint64_t *words, size_t count)
{
	if (words)
		munmap((void *)words, 8 * count);
}

void hit_counter_close(struct hit_counter *counter)
{
	unmap_words(counter->words, counter->word_count);
	unmap_words(counter->alarms_read, 1);
	unmap_words(counter->alarms_written, 1);
	close_descriptor(&counter->program);
	close_descriptor(&counter->array);
	close_descriptor(&counter->alarms);
	*counter = HIT_COUNTER_NONE;
}

void hit_counter_clear_alarms(struct hit_counter *counter)
{
	*counter->alarms_read = *counter->alarms_written;
}

static int link_path(const struct hit_counter *counter, const char *path, const uint64_t *offsets,
                     const uint64_t *cookies, uint32_t count)
{
	struct link_request request = { .program = (uint32_t)counter->program,
		                        .attach_type = ATTACH_UPROBE_MULTI,
		                        .path = (uintptr_t)path,
		                        .offsets = (uintptr_t)offsets,
		                        .cookies = (uintptr_t)cookies,
		                        .count = count };
	return bpf(BPF_LINK_CREATE, &request, sizeof request);
}

int hit_counter_link(const struct hit_counter *counter, int file, const uint64_t *offsets,
                     const uint64_t *cookies, uint32_t count)
{
	char path[32]; // names this very file, whatever has taken its place
	snprintf(path, sizeof path, "/proc/self/fd/%d", file);
	return link_path(counter, path, offsets, cookies, count);
}

bool link_refused_instruction(int cause)
{
	return cause == KERNEL_ENOTSUPP || cause == EOPNOTSUPP || cause == ENOEXEC ||
	       cause == EINVAL;
}

struct error *bpf_check_support(void)
{
	SCOPED(hit_counter_close) struct hit_counter counter = HIT_COUNTER_NONE;
	TRY(hit_counter_open(1, &counter));
	// Only a kernel that has the links gets as far as objecting to a directory.
	uint64_t zero = 0;
	SCOPED(close_descriptor) int link = link_path(&counter, "/", &zero, &zero, 1);
	return link >= 0 || errno == EBADF ? NULL : refusal();
}
