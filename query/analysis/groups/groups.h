// Sorts the rows of a function list into groups that can be deleted together. Every way to a
// function of a group leads through the group's root: the root dominates it.
#pragma once

#include "query/analysis/groups/definition_lines.h"

enum referrer_kind {
	REFERRER_CALL,
	REFERRER_INLINED, // a call that was inlined
	REFERRER_ADDRESS, // code takes the root's address
	REFERRER_TABLE,   // data holds it
	REFERRER_SOURCE,  // the source names it, and no instruction is left of that
	REFERRER_EXPORT,  // the dynamic symbol table
	REFERRER_LOADER,  // it is `main`, a constructor or the like
	REFERRER_UNKNOWN, // something may refer to it, and the index cannot say what
};

// "call", "inlined", "address", "table", "source", "export", "loader" or "unknown".
const char *referrer_kind_name(enum referrer_kind kind);

// A place outside a group that refers to its root.
struct referrer {
	enum referrer_kind kind;
	uint32_t subject;
	uint32_t function;       // whose source has the place, or NONE
	uint32_t object, offset; // of a table: its row in `data_objects`, and the byte in it
	struct call_site place;  // zeroed if it is not known
};

// A data object that only a group uses, and that names its functions.
struct group_object {
	uint32_t subject, object;
};

struct group {
	struct span rows;      // in `groups.rows`; the root comes first
	struct span objects;   // in `groups.objects`
	struct span referrers; // in `groups.referrers`
	uint64_t size;         // bytes of code, inlined copies included
	uint32_t lines;        // of its definitions
	enum reach reach;      // of the root
};

// A zeroed one is empty.
struct groups {
	VEC(struct group) groups;      // largest first
	vec_u32 rows;                  // in `list.functions`
	struct line_span *definitions; // for each row of the list
	VEC(struct group_object) objects;
	VEC(struct referrer) referrers;
};

// Each row of `list` is in one group. All other functions are taken to stay, and so does what they
// refer to.
void groups_find(const struct function_list *list, struct groups *groups);
void groups_free(struct groups *groups);

// Appends the name of a referrer's function, or of its table and slot; nothing if it has neither.
void referrer_add_name(const struct selection *selection, const struct referrer *referrer,
                       struct text *out);
