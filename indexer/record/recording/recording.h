// The file that `record` and `watch` make of their probes, and `ingest` reads. It names its
// binaries by content, so it can be read on another machine. docs/internals/recorder.md has the
// layout.
#pragma once

#include "db/base/text.h"
#include "indexer/record/plan/plan.h"
#include "indexer/run/ingest.h"

#define RECORDING_MAGIC "SLEDMAPR"
enum { RECORDING_MAGIC_SIZE = 8, RECORDING_VERSION = 2 };

enum recorded_flag {
	RECORDED_WATCHED = 1 << 0,
	RECORDED_COMPLETE = 1 << 1,
	RECORDED_SYSTEM = 1 << 2,
};

// A probe that was in place throughout, or was hit.
struct recorded_probe {
	uint32_t offset; // of its stretch or sled, from `code_base`; ascending
	uint32_t value;  // the stretch's size, or the sled's XRay id
	uint32_t rank;   // of its first hit, from 1; 0 if that is not known
	bool hit;
};

struct recorded_object {
	struct sha256 sha256;
	struct build_id build_id;
	uint64_t code_digest;
	const char *path;
	uint32_t flags; // enum recorded_flag
	uint64_t code_base;
	VEC(struct recorded_probe) probes;
};

typedef VEC(struct caveat) caveat_list;

// Its strings are borrowed.
struct recording {
	uint32_t version;
	enum run_kind kind; // RUN_PROBE or RUN_SLEDS
	struct run_id id;   // random; every state of one run has the same
	const char *program;
	int64_t started_ns, ended_ns; // since 1970; 0 in version 1
	vec_string tags;
	caveat_list caveats;
	VEC(struct recorded_object) objects;
};

// An empty recording with a new id, which starts now.
struct recording recording_begin(enum run_kind kind, const char *program);

// Adds a binary with the state of each probe of its plan, or with NULL as one that was not watched.
// The caller decides whether it is complete.
struct recorded_object *recording_add_object(struct recording *recording, const struct plan *plan,
                                             const uint32_t *states, const char *path);

// Keeps the system's objects out of the default selection, unless there are no others.
void recording_mark_system_objects(struct recording *recording);

void recording_encode(const struct recording *recording, struct text *out);

// The recording's strings point into `bytes`.
MUST_USE struct error *recording_decode(const uint8_t *bytes, size_t size,
                                        struct recording *recording);

// Writes it to `directory`, in place of any earlier state, whole or not at all. `*path` is the
// caller's to free.
MUST_USE struct error *recording_save(const struct recording *recording, const char *directory,
                                      char **path);

// Stores it as a run, in place of any earlier state. `stored` receives the run's entry.
MUST_USE struct error *recording_store(struct store *store, const struct recording *recording,
                                       struct run_entry *stored);

void recording_free(struct recording *recording);
