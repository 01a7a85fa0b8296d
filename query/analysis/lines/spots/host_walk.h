// The code of one body and its cold parts, laid out for the files of this folder.
#pragma once

#include "query/analysis/lines/spots/pieces.h"
#include "query/analysis/lines/spots/spots.h"

// A body's own code, or one copy inlined in it.
struct instance {
	uint32_t function;
	uint32_t parent, call_site; // the nearest call that leads to it and is in scope; or NONE
	struct verdict verdict;
	uint32_t holder; // a number of its own, if it may have run; else 0
	// In `block`: its first statement that branches, and the least line of the pieces that
	// follow the one at hand.
	const struct cut_block *block;
	uint32_t branch, later_line;
};

// A piece is code of its own spot, and of each call site that leads to it.
struct level {
	struct instance *instance;
	struct spot *spot; // or NULL
};

// An edge between blocks, in the list of those that lead to one.
struct way {
	uint32_t from, next;
};

struct block_state {
	bool may_have_run;
	bool only_borrows;  // all its code has the line of a block that did not lead to it
	uint32_t first_way; // from the blocks that may have run; NONE ends the list
	uint32_t visit;
};

struct host_walk {
	const struct sightings *sightings;
	struct spots *spots;
	const uint32_t *files; // for each file of the index: its number in the spots, or NONE
	const struct vanishing *vanished; // for each function, if any needed it
	uint32_t host;                    // never a cold part
	uint32_t entry;                   // its offset
	bool is_optimised;                // it may be
	VEC(struct instance) instances;   // the host, then its copies
	struct pieces pieces;
	vec_u32 piece_spots;
	struct map held; // pairs of a holder and a spot
	// The rest is filled only for a host that ran.
	struct map tests; // pairs of an instance and a statement that branches and has code in it
	VEC(struct block_state) blocks;
	VEC(struct way) ways;
	uint32_t first_dispatch; // the ways that lead to any case of a switch
	uint32_t visit;
	vec_u32 pending;
	VEC(struct level) levels;
	vec_u64 marked; // the files and statements of the last markers in the block at hand
};

static inline struct level level_at(const struct host_walk *walk, uint32_t instance, uint32_t spot)
{
	return (struct level){ instance == NONE ? NULL : &walk->instances.items[instance],
		               spot == NONE ? NULL : &walk->spots->list.items[spot] };
}

static inline struct level level_of(const struct host_walk *walk, const struct piece *piece)
{
	return level_at(walk, piece->instance,
	                walk->piece_spots.items[piece - walk->pieces.list.items]);
}

static inline struct level level_above(const struct host_walk *walk, struct level level)
{
	return level_at(walk, level.instance->parent, level.instance->call_site);
}

#define EACH_LEVEL(level, walk, piece)                                                             \
	for (struct level level = level_of(walk, piece); level.instance;                           \
	     level = level_above(walk, level))

static inline const struct piece *block_pieces(const struct host_walk *walk,
                                               const struct cut_block *block)
{
	return walk->pieces.list.items + block->pieces.first;
}

static inline const struct piece *block_end(const struct host_walk *walk,
                                            const struct cut_block *block)
{
	return block_pieces(walk, block) + block->pieces.count;
}

static inline const struct source_graph *graph_of(const struct host_walk *walk,
                                                  const struct spot *spot)
{
	return &walk->spots->graphs.items[spot->file];
}

static inline uint64_t test_key(const struct host_walk *walk, const struct instance *instance,
                                uint32_t statement)
{
	return map_key((uint32_t)(instance - walk->instances.items), statement);
}

static inline bool host_ran(const struct host_walk *walk)
{
	return walk->instances.items[0].verdict.status == STATUS_RAN;
}

static inline struct block_state *state_of(const struct host_walk *walk,
                                           const struct cut_block *block)
{
	return &walk->blocks.items[block - walk->pieces.blocks.items];
}

// NONE if the place is out of scope.
static inline uint32_t intern_spot(struct host_walk *walk, uint32_t file, uint32_t line,
                                   uint32_t column)
{
	file = line && file < index_file_count(walk->sightings->index) ? walk->files[file] : NONE;
	return file == NONE ? NONE : spots_intern(walk->spots, file, line, column);
}
