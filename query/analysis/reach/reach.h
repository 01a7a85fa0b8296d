// How each function of the selected binaries can be reached, if at all. It needs no run, though
// code that ran counts as a place to start from. docs/reference/reach.md is the specification.
#pragma once

#include "query/analysis/reach/reference_graph.h"
#include "query/analysis/status/status.h"

// In order of precedence: a function, or a group of them, has the first that holds of any part.
enum reach {
	REACH_CALLED,
	REACH_POINTER,
	REACH_UNKNOWN, // reachable code may refer to it
	REACH_EXPORTED,
	REACH_UNPROVED, // exported code may, or code that the index does not show
	REACH_UNREACHABLE,
	REACH_COUNT
};

// "called", "pointer", "exported" or "unreachable"; NULL where the index cannot tell.
const char *reach_name(enum reach reach);

// Why a node is where a chain starts. The first are those of enum root_kind.
enum start {
	START_RAN = ROOT_DOUBTFUL + 1,
	START_COPIES_UNKNOWN,
	START_FOLDED_CALL,
	START_NO_SOURCE
};

// The last step of the best chain to a node.
struct arrival {
	uint32_t from; // NONE where the chain starts
	uint32_t place;
	uint8_t kind; // enum reference_kind; or, where the chain starts, enum start
	uint8_t doubt;
	uint8_t reach;
};

// Threads may share it. A zeroed one is empty.
struct reach_map {
	struct reference_graph graph;
	struct arrival *arrivals; // for each node
	bool proved;
	vec_u64 dead_references; // map_key(to, from) between unreachable nodes, sorted
	struct map cleared;      // nodes that are proved unreachable, though not all are
};

// `verdicts` has one for each subject.
void reach_map_build(const struct selection *selection, struct verdicts *verdicts,
                     struct reach_map *map);

// Until this is called, what nothing leads to is only REACH_UNPROVED. It searches the source, which
// costs more than building the map.
void reach_map_prove(struct reach_map *map);

// The same for one function. It skips the search if nothing that leads to it can be used unseen.
void reach_map_prove_one(struct reach_map *map, struct verdicts *verdicts, uint32_t subject,
                         uint32_t function);
void reach_map_free(struct reach_map *map);

// `verdict` is the function's own.
enum reach reach_of(const struct reach_map *map, uint32_t subject, uint32_t function,
                    struct verdict verdict);
