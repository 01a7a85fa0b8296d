// perf.data holds no names for the kernel or its vDSO. Where the kernel that was recorded is the
// one that is running, they are taken from it, as perf itself does.
#pragma once

#include "indexer/binary/elf/elf_file.h"
#include "indexer/perf/fold/sample_stream.h"

#define KERNEL_OBJECT "[kernel.kallsyms]"
#define VDSO_OBJECT "[vdso]"

// What a file says of its kernel. Zero or NULL is unknown.
struct recorded_kernel {
	struct build_id build_id;
	const char *release;
	const char *anchor; // a symbol, whose address changes from boot to boot
	uint64_t anchor_address;
};

bool kernel_is_running(const struct recorded_kernel *kernel);

struct kernel_symbol {
	uint64_t address;
	size_t name; // in `names`
};

// A zeroed one is empty.
struct kernel_symbols {
	bool were_read;
	VEC(struct kernel_symbol) list; // ascending
	vec_u8 names;
};

// Reads /proc/kallsyms, once. The kernel takes tens of milliseconds to print it, and shows no
// addresses under kernel.kptr_restrict: then the list stays empty.
void kernel_symbols_read(struct kernel_symbols *symbols);
void kernel_symbols_free(struct kernel_symbols *symbols);

// Names the stream's frames in the kernel and its modules. Reads the symbols if it needs them.
void kernel_name_frames(const struct recorded_kernel *kernel, struct kernel_symbols *symbols,
                        struct sample_stream *stream);

// Names the frames in the vDSO from this process's, if `is_running`. The rest are unknown.
void vdso_name_frames(bool is_running, struct sample_stream *stream);

// A copy of this process's vDSO, allocated in `arena`. False if it has none.
bool vdso_open(struct arena *arena, struct elf_file *file);
