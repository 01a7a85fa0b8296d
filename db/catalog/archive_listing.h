// The programs and debug files in a package, tarball, zip file or container image. A memo keeps the
// listing, so an unchanged archive is not read again, and a query can name it.
#pragma once

#include "db/catalog/file_identity.h"

enum member_kind { MEMBER_BINARY, MEMBER_DEBUG_FILE, MEMBER_DAMAGED };

struct member_facts {
	uint64_t size;
	uint64_t modified_ns; // as the archive gives it, or 0
	struct sha256 sha256; // of a binary
	struct build_id id;   // by which debug links name it
	uint8_t kind;         // enum member_kind
	uint8_t has_dwarf;
	uint8_t padding[5];
};

struct archive_member {
	const char *name;  // "/usr/bin/app", or "/app.deb!/usr/bin/app" in a nested archive
	const char *fault; // what is wrong with a damaged one; else ""
	struct member_facts facts;
	uint64_t offset; // of its bytes, while they are in memory
};

// A zeroed one is empty.
struct archive_listing {
	struct file_stamp stamp;
	bool is_settled;                    // the same stamp proves the same content
	VEC(struct archive_member) members; // by name
	struct arena arena;
};

// The one file of an OCI layout that changes whenever its content does.
#define OCI_INDEX_NAME "index.json"

// As file_stamp_take(), but an OCI layout's directory has the stamp of its index.
MUST_USE struct error *archive_stamp_take(const char *path, struct file_stamp *stamp);

// What `real_path` held when it was last indexed. The caller compares the stamp.
MUST_USE struct error *archive_listing_recall(struct store *store, const char *real_path,
                                              struct archive_listing *listing, bool *found);

// The memo that archive_listing_recall() reads.
struct memo archive_listing_memo(struct arena *arena, const char *real_path,
                                 const struct archive_listing *listing);

// NULL if there is none of that name.
const struct archive_member *archive_listing_find(const struct archive_listing *listing,
                                                  const char *name);

void archive_listing_free(struct archive_listing *listing);
