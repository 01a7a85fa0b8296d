// The file that `record --mode probe` and `--mode sleds` make, and `ingest` reads. It names its
// binaries by content, so it can be read on another machine. docs/record.md has the layout.
#pragma once

#include "db/base/error.h"
#include "db/base/text.h"
#include "db/records/entries.h"

#define RECORDING_MAGIC "SLEDMAPR"
enum { RECORDING_MAGIC_SIZE = 8, RECORDING_NONCE_SIZE = 16 };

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

// A zeroed one is empty. Its strings are borrowed.
struct recording {
	enum run_kind kind; // RUN_PROBE or RUN_SLEDS
	uint8_t nonce[RECORDING_NONCE_SIZE];
	const char *command;
	caveat_list caveats;
	VEC(struct recorded_object) objects;
};

void recording_encode(const struct recording *recording, struct text *out);

// The recording's strings point into `bytes`.
MUST_USE struct error *recording_decode(const uint8_t *bytes, size_t size,
                                        struct recording *recording);

void recording_free(struct recording *recording);
