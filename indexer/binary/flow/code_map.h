// What is known of a binary's code before its functions are decoded: where bodies, sleds, landing
// pads, PLT stubs and GOT slots are. Threads share it, and write only to `body_flags`.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/decode/decoder.h"

enum target_flag {
	TARGET_IMPORT = 1 << 0, // a PLT stub or a GOT slot
	TARGET_NEVER_RETURNS = 1 << 1,
	TARGET_STARTS_THREADS = 1 << 2,
	TARGET_THUNK = 1 << 3, // a retpoline: calling it is an indirect call
	TARGET_INSTALLS_HANDLER = 1 << 4,
	TARGET_PERSONALITY = 1 << 5, // the unwinder calls it
};

// Something that can be called.
struct call_target {
	uint32_t body;   // or NONE
	uint32_t import; // a string
	uint32_t flags;
};

// Beside enum code_flag in `body_flags`, and not stored.
enum {
	CODE_STORED_FLAGS = (1 << 28) - 1,
	CODE_DISPATCHES = 1 << 28,       // it has a switch's table, or a computed goto
	CODE_INSTALLS_HANDLER = 1 << 29, // it calls sigaction() or the like
	CODE_ENTERED_INSIDE = 1 << 30,   // other code jumps into the middle of it
};

// What a slot holds of a thread-local variable.
enum thread_slot { THREAD_NONE, THREAD_OFFSET, THREAD_MODULE, THREAD_DESCRIPTOR };

// What a word of data will hold once it is relocated.
struct pointer {
	uint64_t place;
	uint64_t value;     // 0 if another binary defines it
	const char *symbol; // or NULL
	bool resolved_late; // an IFUNC: `value` is only its resolver
	bool for_plt;
	bool guessed;        // the word is not aligned, and no relocation says that it is a pointer
	uint8_t thread_slot; // if set, `value` is 0, and without a `symbol` this says which:
	uint32_t thread_offset;
};

struct code_map {
	const struct elf_file *file;
	const struct body *bodies;
	uint32_t body_count;
	uint64_t code_base, code_end;
	uint64_t image_start, image_end; // of all that is loaded
	uint64_t got_base;               // or 0
	uint64_t got_start, got_size;    // of the section .got
	atomic_uint *body_flags;         // for each body; of folded ones, only the first is used
	vec_u64 cold_parts;              // map_key(owner, part), sorted

	VEC(struct call_target) targets; // row N is body N; imports follow
	struct map entries;              // targets, by the address of a body or PLT stub
	struct map slots;                // targets, by the address of a GOT slot
	VEC(struct pointer) pointers;    // by place
	bool pointers_known;             // every relocation was read

	// Sorted addresses.
	vec_u64 sleds, exit_sleds, landing_pads;
	vec_u64 labels; // inside bodies, and pointed to by data: switch cases, computed gotos
	bool landing_pads_known;
};

// Adds the names of imports to the strings of `tables`, whose bodies it borrows.
void code_map_build(const struct elf_file *file, struct index_tables *tables, struct code_map *map);
void code_map_free(struct code_map *map);

// The body that holds `address`, or NONE. Of folded bodies, the first.
uint32_t code_map_body_at(const struct code_map *map, uint64_t address);

// The rows of `cold_parts` that belong to `owner`.
struct span code_map_cold_parts(const struct code_map *map, uint32_t owner);

// The first row of `sorted` that is at least `value`, or its count.
size_t first_at_least(const vec_u64 *sorted, uint64_t value);

// The target at `address` in `entries` or `slots`, or NULL.
static inline const struct call_target *
code_map_target(const struct code_map *map, const struct map *by_address, uint64_t address)
{
	uint32_t row = map_get(by_address, address);
	return row == NONE ? NULL : &map->targets.items[row];
}

// The code flags that calling `target` gives the caller.
static inline unsigned target_caller_flags(const struct call_target *target)
{
	return (target->flags & TARGET_STARTS_THREADS ? CODE_STARTS_THREADS : 0) |
	       (target->flags & TARGET_INSTALLS_HANDLER ? CODE_INSTALLS_HANDLER : 0);
}

static inline bool code_map_holds(const struct code_map *map, uint64_t address)
{
	return address >= map->code_base && address < map->code_end;
}

// A pointer may stop just past the last object.
static inline bool code_map_in_image(const struct code_map *map, uint64_t address)
{
	return address >= map->image_start && address <= map->image_end;
}

// Whether a number in the code could be an address.
static inline bool code_map_is_absolute(const struct code_map *map, uint64_t value)
{
	return map->file->header.e_type == ET_EXEC && code_map_in_image(map, value);
}

// NONE is fine.
static inline void code_map_flag(const struct code_map *map, uint32_t body, unsigned flags)
{
	if (body != NONE)
		atomic_fetch_or_explicit(&map->body_flags[body], flags, memory_order_relaxed);
}

// The body that leads the function of `body`.
static inline uint32_t code_map_leader(const struct code_map *map, uint32_t body)
{
	return map->targets.items[map->bodies[body].owner].body;
}

// Whether `body` is decoded as a function: it is neither a cold part nor a later one of folded
// bodies.
static inline bool code_map_leads(const struct code_map *map, uint32_t body)
{
	return map->targets.items[body].body == body && map->bodies[body].owner == body;
}

static inline bool section_is_plt(const struct elf_section *section)
{
	return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}
