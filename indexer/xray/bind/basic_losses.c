#include "indexer/xray/bind/basic_losses.h"

#include "db/base/note.h"
#include "db/records/ticks.h"
#include "db/tables/index_search.h"
#include "indexer/xray/bind/code_signs.h"
#include "indexer/xray/bind/trace_libraries.h"

#include <inttypes.h>

#define UNFILTERED "XRAY_BASIC_OPTIONS=\"func_duration_threshold_us=0 max_stack_depth=1024\""
#define RECORD_UNFILTERED "Record again with " UNFILTERED ", or with `sledmap record`."
#define RECORD_UNBUFFERED "`sledmap record` loses nothing this way."

enum { MANY_STEPS = 32, DISK_BLOCK = 4096 };

struct loss_check {
	const struct trace_fold *fold;
	const struct basic_runtime *runtime;
	const struct index *program; // or NULL
	struct run_entry *entry;
	uint64_t log_size;
	bool lossless; // the capture vouches for the options
	struct unvouched *unvouched;
	struct basic_losses losses;
};

// Adds the caveat for a sign of loss that reaches only the functions in `unvouched`.
#define LOCAL_LOSS(check, kind, count, ...)                                                        \
	((check)->losses.has_sign = true,                                                          \
	 run_add_caveat((check)->entry, kind, true, count, __VA_ARGS__))

// Adds the caveat for a loss that could hide any function.
#define LOSS(check, kind, count, ...)                                                              \
	((check)->losses.is_unbounded = true, LOCAL_LOSS(check, kind, count, __VA_ARGS__))

// A threshold is a whole number of microseconds, so at most the shortest call rounded down. It
// has hidden nothing if logging alone takes that long. A few steps that are quicker than any call
// are the clock's jitter; many are not.
static bool threshold_may_have_hidden(const struct loss_check *check, uint64_t *threshold_us)
{
	const struct basic_runtime *runtime = check->runtime;
	uint64_t frequency = check->fold->ticks_per_second;
	*threshold_us = ticks_to_ns(runtime->shortest_call, frequency) / 1000;
	uint64_t slack_percent = runtime->quicker_steps < MANY_STEPS ? 100 : 5;
	return *threshold_us * 1000 * 100 >
	       ticks_to_ns(runtime->shortest_step, frequency) * (100 + slack_percent);
}

// Each call within a dropped one makes that two records' time longer.
static uint32_t most_nested_calls(const struct loss_check *check, uint64_t threshold_us)
{
	uint64_t step_ns =
	        ticks_to_ns(check->runtime->shortest_step, check->fold->ticks_per_second);
	return step_ns ? (uint32_t)(1 + threshold_us * 1000 / (2 * step_ns)) : NONE;
}

static void check_threshold(struct loss_check *check)
{
	// The threshold acts at an exit.
	if (check->program && index_sled_count(check->program) &&
	    !index_logs_exits(check->program) && !check->fold->durations.used)
		return;
	// A filtered log may keep one short call at each write.
	if (check->runtime->short_calls <= check->runtime->timed_records / DEFAULT_BUFFER_RECORDS) {
		uint32_t count = unvouched_add(check->unvouched, FROM_ANY_FRAME, NONE);
		if (count || !check->program)
			LOCAL_LOSS(
			        check, CAVEAT_SHORT_CALLS_FILTERED, count,
			        "The log shows no calls under 5 us, which XRay drops by default. " RECORD_UNFILTERED);
		return;
	}
	uint64_t threshold_us;
	if (!threshold_may_have_hidden(check, &threshold_us))
		return;
	uint32_t count = unvouched_add(check->unvouched, FROM_ANY_FRAME,
	                               most_nested_calls(check, threshold_us));
	if (!check->program)
		LOCAL_LOSS(check, CAVEAT_SHORT_CALLS_FILTERED, 0,
		           "The log shows no call under %" PRIu64
		           " us, so XRay may have dropped them. " RECORD_UNFILTERED,
		           threshold_us);
	else if (count)
		run_add_caveat(check->entry, CAVEAT_THRESHOLD_UNKNOWN, true, count,
		               "The log does not say what its threshold was. One of %" PRIu64
		               " us could have hidden calls "
		               "to %u function%s. `sledmap record` settles that.",
		               threshold_us, count, plural(count));
}

static void check_depth(struct loss_check *check)
{
	const struct basic_runtime *runtime = check->runtime;
	// Without exits the depth never falls, so a limit would have ended the log.
	bool only_rises = check->program && !index_logs_exits(check->program);
	if (only_rises && runtime->deepest == DEFAULT_BUFFER_RECORDS)
		return;
	uint32_t count = unvouched_add(check->unvouched,
	                               only_rises ? FROM_ANYWHERE : FROM_DEEPEST_FRAMES, NONE);
	if (runtime->deepest == DEFAULT_STACK_DEPTH ||
	    runtime->deepest_unwritten == DEFAULT_STACK_DEPTH)
		LOCAL_LOSS(
		        check, CAVEAT_DEPTH_LIMIT, 0,
		        "XRay's count of the stack depth, which each exception raises for good, stops at its "
		        "default limit of %d: deeper calls were dropped. " RECORD_UNFILTERED,
		        DEFAULT_STACK_DEPTH);
	else if (check->fold->repairs.arguments_without_entry)
		LOCAL_LOSS(
		        check, CAVEAT_DEPTH_LIMIT, check->fold->repairs.arguments_without_entry,
		        "Arguments were logged for calls that were too deep to be logged themselves. " RECORD_UNFILTERED);
	else if (count)
		run_add_caveat(
		        check->entry, CAVEAT_DEPTH_UNKNOWN, true, count,
		        "The log does not say what its max_stack_depth was. Its deepest frames could have called "
		        "%u function%s unseen. `sledmap record` settles that.",
		        count, plural(count));
}

static bool is_child(const struct loss_check *check, const struct fold_thread *thread)
{
	return thread->pid != check->fold->threads.items[0].pid;
}

// Old logs have no pid, and then any thread may be the main one.
static bool is_main(const struct loss_check *check, const struct fold_thread *thread)
{
	return !is_child(check, thread) && (!thread->pid || thread->tid == thread->pid);
}

// Frames that would have been closed if the thread had run to its end.
static uint64_t open_frames(const struct loss_check *check, const struct fold_thread *thread)
{
	uint64_t open = 0;
	for (size_t i = 1; i < thread->frames.count; i++) {
		unsigned shape = check->fold->tallies.items[thread->frames.items[i].tally].shape;
		// On the main thread such a function ends in exit(), which writes the buffer.
		open += !(shape & SHAPE_NEVER_RETURNS && is_main(check, thread));
	}
	return open;
}

// A thread that is cut off has written only full buffers.
static bool ends_with_full_buffer(const struct loss_check *check, const struct fold_thread *thread)
{
	size_t row = (size_t)(thread - check->fold->threads.items);
	if (row >= check->runtime->threads.count)
		return false;
	const struct thread_buffer *buffer = &check->runtime->threads.items[row];
	return !buffer->filled ||
	       (buffer->filled == DEFAULT_BUFFER_RECORDS - 1 && buffer->has_arguments);
}

// The kinds of record that `main` logged; -1 if it has no entry sled.
static int main_record_kinds(const struct loss_check *check)
{
	uint32_t row = check->program ? main_body(check->program) : NONE;
	const struct body *body = row == NONE ? NULL : index_body(check->program, row);
	if (!body || !(body->flags & BODY_ENTRY_SLED))
		return -1;
	int kinds = 0;
	VEC_EACH (tally, &check->fold->tallies)
		if (tally->id == body->xray_id &&
		    is_main(check, &check->fold->threads.items[tally->thread]))
			kinds |= tally->kinds;
	return kinds;
}

static void check_start(struct loss_check *check)
{
	uint64_t unmatched = 0, inherited = 0;
	bool has_main_thread = false;
	VEC_EACH (thread, &check->fold->threads) {
		if (is_child(check, thread))
			inherited += thread->exits_without_entry;
		else
			unmatched += thread->exits_without_entry;
		has_main_thread |= is_main(check, thread);
	}
	if (unmatched && !check->lossless)
		LOSS(check, CAVEAT_EXITS_WITHOUT_ENTRY, unmatched,
		     "%" PRIu64
		     " exit%s had no entry: tracing began late, or the program switches stacks. "
		     "Trace from the start with patch_premain=true, or use `sledmap record`.",
		     unmatched, plural(unmatched));
	else if (unmatched + inherited)
		run_add_caveat(check->entry, CAVEAT_EXITS_WITHOUT_ENTRY, false,
		               unmatched + inherited,
		               "%" PRIu64
		               " exit%s closed a frame of a parent process or of another stack, "
		               "and add%s no call. No remedy is needed.",
		               unmatched + inherited, plural(unmatched + inherited),
		               unmatched + inherited == 1 ? "s" : "");
	if (!check->lossless && (!has_main_thread || !main_record_kinds(check)))
		LOSS(check, CAVEAT_MAIN_NOT_SEEN, 0,
		     "The log lacks %s: tracing began late, the program was cut off, or another build "
		     "wrote it. Trace from the start with patch_premain=true, or use `sledmap record`.",
		     has_main_thread ? "`main`, which has a sled" : "the main thread");
}

// Returns whether a thread other than the main one seems to have been cut off.
static bool check_end(struct loss_check *check)
{
	uint64_t open = 0;
	bool main_open = false, main_at_boundary = false, others_cut = false;
	VEC_EACH (thread, &check->fold->threads) {
		uint64_t frames = open_frames(check, thread);
		open += frames;
		if (is_main(check, thread)) {
			main_open |= frames > 0;
			main_at_boundary |= ends_with_full_buffer(check, thread);
		} else {
			others_cut |= frames || ends_with_full_buffer(check, thread);
		}
	}
	int main_kinds = main_record_kinds(check);
	bool main_returned = main_kinds > 0 && main_kinds & 1 << RECORD_EXIT;
	// A full disk stops a file at a whole block.
	bool file_at_boundary = check->log_size % DISK_BLOCK == 0;
	bool end_unseen = !main_returned && (main_at_boundary || file_at_boundary);
	if (!check->lossless && (main_open || end_unseen))
		unvouched_add(check->unvouched, FROM_ANYWHERE, NONE);

	if (open && check->lossless)
		run_add_caveat(check->entry, CAVEAT_FRAMES_LEFT_OPEN, false, open,
		               "%" PRIu64
		               " call%s had not returned when the program ended, so no duration "
		               "is known. Nothing was lost; return from main to have them timed.",
		               open, plural(open));
	else if (open)
		LOCAL_LOSS(check, CAVEAT_FRAMES_LEFT_OPEN, open,
		           "%" PRIu64
		           " call%s never returned: %s ended early, and its last records may be "
		           "lost. " RECORD_UNBUFFERED,
		           open, plural(open),
		           main_open ? "the program" : "a thread or child process");
	else if (!check->lossless && end_unseen)
		LOCAL_LOSS(
		        check, CAVEAT_END_NOT_SEEN, 0,
		        "The log ends with a full %s and `main` is not seen to return, as when a program is "
		        "cut off. " RECORD_UNBUFFERED,
		        main_at_boundary ? "buffer" : "disk block");
	return others_cut;
}

static void check_threads(struct loss_check *check, unsigned signs, bool others_cut)
{
	size_t others = 0;
	VEC_EACH (thread, &check->fold->threads)
		others += !is_child(check, thread);
	others--;
	// Rust's test harness waits for the threads that it starts.
	if (!(signs & SIGN_THREADS) && !others_cut && (!others || (signs & SIGN_TEST_HARNESS)))
		return;
	uint32_t count = unvouched_add(check->unvouched, FROM_THREADS, NONE);
	if (!others && signs & SIGN_THREADS)
		LOCAL_LOSS(
		        check, CAVEAT_THREADS_MAY_BE_LOST, 0,
		        "Code that starts threads ran, but no second thread shows: one that is alive at exit "
		        "never writes its records. " RECORD_UNBUFFERED);
	else if (others && others_cut)
		LOCAL_LOSS(
		        check, CAVEAT_THREADS_MAY_BE_LOST, 0,
		        "A thread seems to have been alive at exit, and then its last records were never "
		        "written. " RECORD_UNBUFFERED);
	else if (others && (count || !check->program))
		run_add_caveat(
		        check->entry, CAVEAT_THREADS_MAY_BE_LOST, true, count,
		        "Every thread in the log ran to its end, but one that was alive at exit may "
		        "have left no record at all. " RECORD_UNBUFFERED);
}

static void check_callbacks(struct loss_check *check, unsigned signs)
{
	if (!(signs & SIGN_LATE_CALLBACK) ||
	    run_has_caveat(check->entry, CAVEAT_THREADS_MAY_BE_LOST))
		return;
	uint32_t count = unvouched_add(check->unvouched, FROM_CALLBACKS, NONE);
	if (count)
		run_add_caveat(
		        check->entry, CAVEAT_THREADS_MAY_BE_LOST, true, count,
		        "A library may have called %u function%s from a thread of its own, or after the log was written. " RECORD_UNBUFFERED,
		        count, plural(count));
}

static void check_forks(struct loss_check *check, unsigned signs)
{
	// Other code may have forked, and the program be written to end the child.
	bool forked = signs & SIGN_FORK || check->runtime->repeats ||
	              (signs & SIGN_SUDDEN_END && signs & (SIGN_LATE_CALLBACK | SIGN_SYSTEM_CALL));
	VEC_EACH (thread, &check->fold->threads)
		forked |= is_child(check, thread);
	if (!forked)
		return;
	unvouched_add(check->unvouched, FROM_ANYWHERE, NONE);
	LOCAL_LOSS(
	        check, CAVEAT_CHILDREN_MAY_BE_LOST, 0,
	        "Code that can fork ran, and a child that ends by _exit, exec or a signal never writes "
	        "its records. " RECORD_UNBUFFERED);
}

static void check_program_code(struct loss_check *check, unsigned signs)
{
	if (signs & SIGN_PATCHING)
		LOSS(check, CAVEAT_PATCHING_CHANGED, 0,
		     "The program patches sleds or sets XRay's handler itself, so some calls may not have "
		     "been watched. `sledmap record` watches them whatever it does.");
	if (signs & SIGN_SIGNALS)
		run_add_caveat(
		        check->entry, CAVEAT_SIGNAL_HANDLERS, true, 0,
		        "The program installs a signal handler, and XRay logs nothing of one that "
		        "interrupts its own logging. `sledmap record` sees handlers too.");
}

// The last line of defence, against a filter or a limit that no other check could tell.
static void check_missing_calls(struct loss_check *check)
{
	struct missing_call missing = find_missing_calls(check->fold);
	if (!missing.count)
		return;
	SCOPED(text_free) struct text caller = { 0 };
	SCOPED(text_free) struct text callee = { 0 };
	index_add_function_name(missing.index, index_body(missing.index, missing.caller)->function,
	                        &caller);
	index_add_function_name(missing.index, index_body(missing.index, missing.callee)->function,
	                        &callee);
	LOSS(check, CAVEAT_CALLS_MISSING, missing.count,
	     "%s returned, and cannot without calling %s, which the log lacks: calls were dropped, or "
	     "another build wrote the log. " RECORD_UNFILTERED,
	     text_string(&caller), text_string(&callee));
}

struct basic_losses basic_losses_find(const struct trace *trace,
                                      const struct trace_binding *binding, struct run_entry *entry,
                                      struct unvouched *unvouched)
{
	struct loss_check check = { .fold = &trace->fold,
		                    .runtime = &trace->runtime,
		                    .program = trace->fold.guide->indexes[0],
		                    .entry = entry,
		                    .log_size = binding->ingest->input.offset,
		                    .unvouched = unvouched };
	check.lossless = binding->capture->lossless && binding->capture->log_size == check.log_size;
	if (!check.lossless) {
		check_threshold(&check);
		check_depth(&check);
	}
	check_start(&check);
	bool others_cut = check_end(&check);
	unsigned signs = code_signs(check.fold) |
	                 (libraries_are_all_logged(check.fold->guide) ? 0 : SIGN_LATE_CALLBACK);
	if (!check.lossless) {
		check_threads(&check, signs, others_cut);
		check_callbacks(&check, signs);
		check_forks(&check, signs);
	}
	if (!check.lossless && check.program && !(signs & SIGN_DECODED))
		LOSS(&check, CAVEAT_CODE_NOT_DECODED, 0,
		     "The program's code could not be decoded, so it is not known whether it started threads "
		     "or processes whose records were lost. `sledmap record --mode basic` loses none.");
	check_program_code(&check, signs);
	if (!check.losses.has_sign && !binding->partial)
		check_missing_calls(&check);
	return check.losses;
}
