// What the selected runs saw and watched of one body or one inlined copy.
#pragma once

// The evidence bits come first, so `marks & MARK_RAN` is the evidence.
enum mark {
	MARK_XRAY = 1 << 0,
	MARK_PERF = 1 << 1,
	MARK_PROBE = 1 << 2,
	MARK_INFERRED = 1 << 3,
	MARK_RAN = MARK_XRAY | MARK_PERF | MARK_PROBE | MARK_INFERRED,
	MARK_WATCHED = 1 << 4,
	MARK_WATCHED_FULLY = 1 << 5, // by a complete run
	// Of a copy: its host ran in a run that could not see the copy, or code of it ran that may
	// have been moved. Of a body: it may have run under the name of another function.
	MARK_MAYBE = 1 << 6,
	MARK_OUTSIDE_LOG = 1 << 7, // a complete log watched it, but it may run when no log is open
	MARKS_MOVED = MARK_MAYBE | MARK_WATCHED, // of a copy: watched, and hit only in that way
};
