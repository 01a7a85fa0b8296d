#include "indexer/xray/bind/basic_losses.h"

#include "db/base/note.h"
#include "db/records/ticks.h"
#include "db/tables/index_search.h"
#include "indexer/xray/bind/code_signs.h"

#include <inttypes.h>

#define UNFILTERED "XRAY_BASIC_OPTIONS=\"func_duration_threshold_us=0 max_stack_depth=1024\""
#define RECORD_UNFILTERED "Record again with " UNFILTERED ", or with `sledmap record`."
#define RECORD_UNBUFFERED "`sledmap record` loses nothing this way."

enum { MANY_STEPS = 32, DISK_BLOCK = 4096 };

struct inquiry {
	const struct trace_fold *fold;
	const struct basic_runtime *runtime;
	const struct index *program; // or NULL
	struct run_entry *entry;
	uint64_t log_size;
	bool lossless; // the capture vouches for the options
	bool complete;
};

// Adds a caveat that keeps the run from being complete.
#define LOSS(inquiry, code, count, ...)                                                            \
	((inquiry)->complete = false,                                                              \
	 run_add_caveat((inquiry)->entry, code, true, count, __VA_ARGS__))

// A threshold is a whole number of microseconds, so at most the shortest call rounded down. It
// has hidden nothing if logging alone takes that long. A few steps that are quicker than any call
// are the clock's jitter; many are not.
static bool threshold_may_have_hidden(const struct inquiry *inquiry, uint64_t *threshold_us)
{
	const struct basic_runtime *runtime = inquiry->runtime;
	uint64_t frequency = inquiry->fold->ticks_per_second;
	*threshold_us = ticks_to_ns(runtime->shortest_call, frequency) / 1000;
	uint64_t slack_percent = runtime->quicker_steps < MANY_STEPS ? 100 : 5;
	return *threshold_us * 1000 * 100 >
	       ticks_to_ns(runtime->shortest_step, frequency) * (100 + slack_percent);
}

static void check_threshold(struct inquiry *inquiry)
{
	// The threshold acts at an exit.
	if (inquiry->program && index_sled_count(inquiry->program) &&
	    !index_logs_exits(inquiry->program) && !inquiry->fold->durations.used)
		return;
	uint64_t threshold_us;
	// A filtered log may keep one short call at each write.
	if (inquiry->runtime->short_calls <=
	    inquiry->runtime->timed_records / DEFAULT_BUFFER_RECORDS)
		LOSS(inquiry, "short-calls-filtered", 0,
		     "The log shows no calls under 5 us, which XRay drops by default. " RECORD_UNFILTERED);
	else if (threshold_may_have_hidden(inquiry, &threshold_us))
		LOSS(inquiry, "short-calls-filtered", 0,
		     "The log shows no call under %" PRIu64
		     " us, so XRay may have dropped them. " RECORD_UNFILTERED,
		     threshold_us);
}

// A stack that stops at exactly such a depth has met a limit. One of 1024 is never met.
static bool is_likely_limit(uint64_t depth)
{
	static const uint64_t limits[] = {
		DEFAULT_STACK_DEPTH, 100, 128, 200, 256, 500, 512, 1000
	};
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (depth == limits[i])
			return true;
	return false;
}

static void check_depth(struct inquiry *inquiry)
{
	const struct basic_runtime *runtime = inquiry->runtime;
	uint64_t depth = is_likely_limit(runtime->deepest)                   ? runtime->deepest
	                 : runtime->deepest_unwritten == DEFAULT_STACK_DEPTH ? DEFAULT_STACK_DEPTH
	                                                                     : 0;
	if (depth)
		LOSS(inquiry, "depth-limit", 0,
		     "XRay's count of the stack depth, which each exception raises for good, stops at "
		     "%" PRIu64 ": deeper calls were dropped. " RECORD_UNFILTERED,
		     depth);
	else if (inquiry->fold->repairs.arguments_without_entry)
		LOSS(inquiry, "depth-limit", inquiry->fold->repairs.arguments_without_entry,
		     "Arguments were logged for calls that were too deep to be logged themselves. " RECORD_UNFILTERED);
}

static bool is_child(const struct inquiry *inquiry, const struct fold_thread *thread)
{
	return thread->pid != inquiry->fold->threads.items[0].pid;
}

// Old logs have no pid, and then any thread may be the main one.
static bool is_main(const struct inquiry *inquiry, const struct fold_thread *thread)
{
	return !is_child(inquiry, thread) && (!thread->pid || thread->tid == thread->pid);
}

// Frames that would have been closed if the thread had run to its end.
static uint64_t open_frames(const struct inquiry *inquiry, const struct fold_thread *thread)
{
	uint64_t open = 0;
	for (size_t i = 1; i < thread->frames.count; i++) {
		unsigned shape = inquiry->fold->tallies.items[thread->frames.items[i].tally].shape;
		// On the main thread such a function ends in exit(), which writes the buffer.
		open += !(shape & SHAPE_NEVER_RETURNS && is_main(inquiry, thread));
	}
	return open;
}

// A thread that is cut off has written only full buffers.
static bool ends_with_full_buffer(const struct inquiry *inquiry, const struct fold_thread *thread)
{
	size_t row = (size_t)(thread - inquiry->fold->threads.items);
	if (row >= inquiry->runtime->threads.count)
		return false;
	const struct thread_buffer *buffer = &inquiry->runtime->threads.items[row];
	return !buffer->filled ||
	       (buffer->filled == DEFAULT_BUFFER_RECORDS - 1 && buffer->has_arguments);
}

// The kinds of record that `main` logged; -1 if it has no entry sled.
static int main_record_kinds(const struct inquiry *inquiry)
{
	uint32_t row = inquiry->program ? main_body(inquiry->program) : NONE;
	const struct body *body = row == NONE ? NULL : index_body(inquiry->program, row);
	if (!body || !(body->flags & BODY_ENTRY_SLED))
		return -1;
	int kinds = 0;
	VEC_EACH (tally, &inquiry->fold->tallies)
		if (tally->id == body->xray_id &&
		    is_main(inquiry, &inquiry->fold->threads.items[tally->thread]))
			kinds |= tally->kinds;
	return kinds;
}

static void check_start(struct inquiry *inquiry)
{
	uint64_t unmatched = 0, inherited = 0;
	bool has_main_thread = false;
	VEC_EACH (thread, &inquiry->fold->threads) {
		*(is_child(inquiry, thread) ? &inherited : &unmatched) +=
		        thread->exits_without_entry;
		has_main_thread |= is_main(inquiry, thread);
	}
	if (unmatched && !inquiry->lossless)
		LOSS(inquiry, "exits-without-entry", unmatched,
		     "%" PRIu64
		     " exit%s had no entry: tracing began late, or the program switches stacks. "
		     "Trace from the start with patch_premain=true, or use `sledmap record`.",
		     unmatched, plural(unmatched));
	else if (unmatched + inherited)
		run_add_caveat(inquiry->entry, "exits-without-entry", false, unmatched + inherited,
		               "%" PRIu64
		               " exit%s closed a frame of a parent process or of another stack, "
		               "and add%s no call. No remedy is needed.",
		               unmatched + inherited, plural(unmatched + inherited),
		               unmatched + inherited == 1 ? "s" : "");
	if (!inquiry->lossless && (!has_main_thread || !main_record_kinds(inquiry)))
		LOSS(inquiry, "main-not-seen", 0,
		     "The log lacks %s: tracing began late, the program was cut off, or another build "
		     "wrote it. Trace from the start with patch_premain=true, or use `sledmap record`.",
		     has_main_thread ? "`main`, which has a sled" : "the main thread");
}

// Returns whether a thread other than the main one seems to have been cut off.
static bool check_end(struct inquiry *inquiry)
{
	uint64_t open = 0;
	bool main_open = false, main_at_boundary = false, others_cut = false;
	VEC_EACH (thread, &inquiry->fold->threads) {
		uint64_t frames = open_frames(inquiry, thread);
		open += frames;
		if (is_main(inquiry, thread)) {
			main_open |= frames > 0;
			main_at_boundary |= ends_with_full_buffer(inquiry, thread);
		} else {
			others_cut |= frames || ends_with_full_buffer(inquiry, thread);
		}
	}
	int main_kinds = main_record_kinds(inquiry);
	bool main_returned = main_kinds > 0 && main_kinds & 1 << RECORD_EXIT;
	// A full disk stops a file at a whole block.
	bool file_at_boundary = inquiry->log_size % DISK_BLOCK == 0;

	if (open && inquiry->lossless)
		run_add_caveat(inquiry->entry, "frames-left-open", false, open,
		               "%" PRIu64
		               " call%s had not returned when the program ended, so no duration "
		               "is known. Nothing was lost; return from main to have them timed.",
		               open, plural(open));
	else if (open)
		LOSS(inquiry, "frames-left-open", open,
		     "%" PRIu64
		     " call%s never returned: %s ended early, and its last records may be "
		     "lost. " RECORD_UNBUFFERED,
		     open, plural(open), main_open ? "the program" : "a thread or child process");
	else if (!inquiry->lossless && !main_returned && (main_at_boundary || file_at_boundary))
		LOSS(inquiry, "end-not-seen", 0,
		     "The log ends with a full %s and `main` is not seen to return, as when a program is "
		     "cut off. " RECORD_UNBUFFERED,
		     main_at_boundary ? "buffer" : "disk block");
	return others_cut;
}

static void check_threads(struct inquiry *inquiry, unsigned signs, bool others_cut)
{
	size_t others = 0;
	VEC_EACH (thread, &inquiry->fold->threads)
		others += !is_child(inquiry, thread);
	others--;
	if (!others && signs & SIGN_THREADS)
		LOSS(inquiry, "threads-may-be-lost", 0,
		     "Code that starts threads ran, but no second thread shows: one that is alive at exit "
		     "never writes its records. " RECORD_UNBUFFERED);
	else if (others && others_cut)
		LOSS(inquiry, "threads-may-be-lost", 0,
		     "A thread seems to have been alive at exit, and then its last records were never "
		     "written. " RECORD_UNBUFFERED);
	else if (others)
		run_add_caveat(
		        inquiry->entry, "threads-may-be-lost", true, 0,
		        "Every thread in the log ran to its end, but one that was alive at exit may "
		        "have left no record at all. " RECORD_UNBUFFERED);
}

static void check_forks(struct inquiry *inquiry, unsigned signs)
{
	bool forked = signs & SIGN_FORK || inquiry->runtime->repeats;
	VEC_EACH (thread, &inquiry->fold->threads)
		forked |= is_child(inquiry, thread);
	if (forked)
		LOSS(inquiry, "children-may-be-lost", 0,
		     "Code that forks ran, and a child that ends by _exit, exec or a signal never writes "
		     "its records. " RECORD_UNBUFFERED);
}

static void check_program_code(struct inquiry *inquiry, unsigned signs)
{
	if (signs & SIGN_PATCHING)
		LOSS(inquiry, "patching-changed", 0,
		     "The program patches sleds or sets XRay's handler itself, so some calls may not have "
		     "been watched. `sledmap record` watches them whatever it does.");
	if (signs & SIGN_SIGNALS)
		run_add_caveat(
		        inquiry->entry, "signal-handlers", true, 0,
		        "The program installs a signal handler, and XRay logs nothing of one that "
		        "interrupts its own logging. `sledmap record` sees handlers too.");
}

// The last line of defence, against a filter or a limit that no other check could tell.
static void check_missing_calls(struct inquiry *inquiry)
{
	struct missing_call missing = find_missing_calls(inquiry->fold);
	if (!missing.count)
		return;
	SCOPED(text_free) struct text caller = { 0 };
	SCOPED(text_free) struct text callee = { 0 };
	index_add_function_name(missing.index, index_body(missing.index, missing.caller)->function,
	                        &caller);
	index_add_function_name(missing.index, index_body(missing.index, missing.callee)->function,
	                        &callee);
	LOSS(inquiry, "calls-missing", missing.count,
	     "%s returned, and cannot without calling %s, which the log lacks: calls were dropped, or "
	     "another build wrote the log. " RECORD_UNFILTERED,
	     text_string(&caller), text_string(&callee));
}

bool basic_losses_ruled_out(const struct trace *trace, const struct trace_binding *binding,
                            struct run_entry *entry)
{
	struct inquiry inquiry = { .fold = &trace->fold,
		                   .runtime = &trace->runtime,
		                   .program = trace->fold.guide->indexes[0],
		                   .entry = entry,
		                   .log_size = binding->ingest->input.offset,
		                   .complete = true };
	inquiry.lossless =
	        binding->capture->lossless && binding->capture->log_size == inquiry.log_size;
	if (!inquiry.lossless) {
		check_threshold(&inquiry);
		check_depth(&inquiry);
	}
	check_start(&inquiry);
	bool others_cut = check_end(&inquiry);
	unsigned signs = code_signs(inquiry.fold);
	if (!inquiry.lossless) {
		check_threads(&inquiry, signs, others_cut);
		check_forks(&inquiry, signs);
	}
	if (!inquiry.lossless && inquiry.program && !(signs & SIGN_DECODED))
		LOSS(&inquiry, "code-not-decoded", 0,
		     "The program's code could not be decoded, so it is not known whether it started threads "
		     "or processes whose records were lost. `sledmap record --mode basic` loses none.");
	check_program_code(&inquiry, signs);
	if (inquiry.complete && !binding->partial)
		check_missing_calls(&inquiry);
	return inquiry.complete;
}
