// Which binary each of a log's object numbers stands for. A log names no build, so a binding is
// proposed before the records are read, for the fold to lean on, and settled by what they show.
#pragma once

#include "indexer/run/ingest.h"
#include "indexer/xray/bind/capture.h"
#include "indexer/xray/decode/trace.h"

// A binary of the catalog, with the index of its best twin.
struct candidate {
	const struct binary_entry *entry;
	struct index *index;
};

enum binding_basis {
	BASIS_GIVEN,      // an option, the capture, or an earlier ingest of the same log
	BASIS_NAME,       // the log's file name
	BASIS_LINK_ORDER, // DT_NEEDED, with every library accounted for
	BASIS_GUESS,      // DT_NEEDED, but a library that is not indexed may have taken a number
	BASIS_LOAD_ORDER, // the order of dlopen calls, which a second load of one library upsets
};

struct trace_binding {
	struct ingest *ingest;
	const struct capture *capture;
	binary_list catalog;
	struct candidate *candidates; // for each of `catalog`; opened on demand

	const struct candidate *objects[XRAY_OBJECTS]; // NULL where unbound
	enum binding_basis bases[XRAY_OBJECTS];
	VEC(const struct candidate *) unwatched; // libraries that have sleds, but no number
	bool partial, force;
	uint64_t contradictions; // ids that --force let pass
	bool other_build;        // --force overruled the capture
};

// Proposes what can be told without the records. Borrows `ingest` and `capture`.
MUST_USE struct error *trace_binding_open(struct ingest *ingest, const struct capture *capture,
                                          struct trace_binding *binding);
void trace_binding_close(struct trace_binding *binding);

// Refuses a log that has no program, or several, or contradicts it. `earlier` is the stored run
// of the same content, or NULL: what it was told still holds unless the options say otherwise.
MUST_USE struct error *trace_binding_settle(struct trace_binding *binding,
                                            const struct trace *trace,
                                            const struct run_entry *earlier);

// Adds an object to `entry` for each binary, and for each number in the log that has none.
void trace_binding_add_objects(const struct trace_binding *binding, const struct trace *trace,
                               struct run_entry *entry);

// For trace_libraries.c: a row of the catalog, opened, and the row that has a SHA-256 or NONE.
MUST_USE struct error *binding_candidate(struct trace_binding *binding, uint32_t row,
                                         const struct candidate **candidate);
uint32_t binding_find(const struct trace_binding *binding, const struct sha256 *sha256);

// Adds `row` to `rows` unless a twin of it is there.
void binding_add_build(const struct trace_binding *binding, uint32_t row, vec_u32 *rows);
