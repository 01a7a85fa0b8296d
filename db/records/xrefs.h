// What holds the address of each function, beside the calls of code.h.
//
// A node is a body or a data object: the bodies by their rows, and then the data objects, whose
// rows are counted on from the number of bodies. Of folded bodies only the first is used.
#pragma once

#include "db/records/table.h"

enum object_flag { OBJECT_WRITABLE = 1 << 0 }; // also after it has been relocated

// Data from which pointers lead to a function or an import, sorted by address. Other data is not
// stored.
struct data_object {
	uint64_t address;
	uint64_t size;
	uint32_t symbol; // "" if it has none
	uint32_t flags;
};

// Why a cross-reference may not be real.
enum xref_doubt {
	XREF_SURE,
	XREF_NEARBY,    // the address is next to the target, as that of `table[i - 1]` is
	XREF_UNDECODED, // bytes that were not decoded could spell it
	XREF_UNSEEN,    // the target may be used in a way that leaves no address to be found
};

// A cross-reference: code that forms an address or reads from it, or a pointer in data. Sorted by
// holder and offset.
struct xref {
	uint32_t holder; // a node, or NONE if it is not known
	uint32_t offset; // of the instruction, from `code_base`; or of the pointer in its object
	uint32_t target; // a node, or NONE for an import
	uint32_t import; // its symbol, or ""
	uint32_t doubt;  // enum xref_doubt
};

// A node that the dynamic symbol table offers to other binaries.
struct exported_node {
	uint32_t symbol;
	uint32_t node;
};

// clang-format off
#define XREF_TABLES(X) \
	X(INDEX_DATA_OBJECTS, data_objects, data_object, struct data_object, 8, \
	  DELTA(data_object, address) | DELTA(data_object, symbol)) \
	X(INDEX_XREFS, xrefs, xref, struct xref, 4, \
	  DELTA(xref, holder) | DELTA(xref, offset) | DELTA(xref, target)) \
	X(INDEX_EXPORTS, exports, export, struct exported_node, 0, DELTA(exported_node, node))
// clang-format on
