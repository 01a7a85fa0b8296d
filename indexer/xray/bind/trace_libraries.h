// Object numbers for shared libraries. The runtime numbers those built with -fxray-shared from 1,
// in the order of their constructors, and no log records which got which.
#pragma once

#include "indexer/xray/bind/trace_binding.h"

static inline bool library_is_patchable(const struct binary_entry *entry)
{
	return entry->sleds && entry->flags & BINARY_XRAY_RUNTIME;
}

// Numbers the libraries of the bound program: by --library, the capture, the `earlier` run of
// this log (or NULL), and then the order in which the loader starts them.
MUST_USE struct error *libraries_propose(struct trace_binding *binding,
                                         const struct run_entry *earlier);

// Takes back each number that was only worked out, unless the log bears it out.
void libraries_confirm(struct trace_binding *binding, const struct trace *trace);

// Whether the objects of the log need no library but each other and the toolchain's.
bool libraries_are_all_logged(const struct trace_guide *guide);
