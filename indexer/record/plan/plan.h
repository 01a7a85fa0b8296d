// What to watch in one binary, whichever way it is watched, and what the watching has seen so far.
// Offsets are from `code_base`.
#pragma once

#include "db/catalog/store.h"
#include "indexer/binary/elf/elf_file.h"

struct probe {
	uint32_t offset; // of an instruction that the control flow was shown to reach
	// It stands for a stretch of code that is entered only at its start and holds no call but
	// as its last instruction; or for a sled. It sits at the start, or behind a sled there.
	uint32_t start;
	uint32_t value; // the stretch's size, or the sled's XRay id
	bool on_sled;   // XRay overwrites this instruction when the program turns it on
	// A jump may take the place of its first JUMP_SIZE bytes. A plan file does not say.
	bool takes_jump;
	bool jump_overlaps; // the stretch is too short, so its jump also covers the next probe's
};

enum { JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2 };

typedef VEC(struct probe) probe_list;

// For a stretch in which the kernel can probe nothing, one of the jumps that lead to it. Either all
// of them are listed or none.
struct way_in {
	uint32_t probe;
	uint32_t branch; // an offset
	bool is_taken;   // else it leads there by falling through
};

// A zeroed one is empty.
struct plan {
	enum run_kind kind; // RUN_PROBE or RUN_SLEDS
	struct sha256 sha256;
	struct build_id build_id;
	uint64_t code_digest;
	uint64_t code_base;
	probe_list probes;              // ascending
	VEC(struct code_range) padding; // ascending: between blocks, and silent without a probe
	VEC(struct way_in) ways_in;     // by probe; only from plan_for_kernel()
	bool lacks_sleds;      // some entry sled is not as compilers leave it, and has no probe
	bool has_blocks;       // debug info gave it more than the entries of functions
	uint32_t sled_handler; // the probe that patched exit sleds lead to, or NONE
};

// Plans from the best index among the binary and its twins. `file` is the binary.
MUST_USE struct error *plan_make(struct store *store, const struct binary_entry *binary,
                                 const struct elf_file *file, enum run_kind kind,
                                 struct plan *plan);

// As plan_make() with RUN_PROBE, for a stored binary. Fails if there is nothing to watch.
MUST_USE struct error *plan_for_kernel(struct store *store, const struct sha256 *sha256,
                                       const struct elf_file *file, struct plan *plan);
void plan_free(struct plan *plan);

// The row of the first probe at or after a link-time address, or their count.
uint32_t plan_probe_from(const struct plan *plan, uint64_t address);

// The state of a probe is one of these, or else the rank of its first hit, from 1.
enum {
	PROBE_SILENT = 0,
	PROBE_UNRANKED = UINT32_MAX - 1, // hit, at an unknown time
	PROBE_LOST = UINT32_MAX,         // not hit, and not in place throughout
};

static inline bool probe_was_hit(uint32_t state)
{
	return state != PROBE_SILENT && state != PROBE_LOST;
}
