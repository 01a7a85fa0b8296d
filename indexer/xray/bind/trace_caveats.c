#include "indexer/xray/bind/trace_caveats.h"

#include "db/base/note.h"
#include "db/base/text.h"
#include "indexer/xray/bind/basic_losses.h"
#include "indexer/xray/bind/trace_libraries.h"

#include <inttypes.h>
#include <sys/stat.h>

// FDR keeps four bits of an object number.
enum { LAST_FDR_OBJECT = 15 };

// A caveat whose text is "<count> <noun>[s] <rest>", if the count is not 0.
static void add_counted(struct run_entry *entry, enum caveat_kind kind, bool hides_calls,
                        uint64_t count, const char *noun, const char *rest)
{
	if (count)
		run_add_caveat(entry, kind, hides_calls, count, "%" PRIu64 " %s%s %s", count, noun,
		               plural(count), rest);
}

// These return whether the run can still be complete.
static bool judge_input(const struct trace *trace, const struct trace_binding *binding,
                        struct run_entry *entry)
{
	const struct input *input = &binding->ingest->input;
	bool shorter = input->offset < binding->capture->log_size && trace->kind == RUN_BASIC;
	bool torn = trace->torn_bytes || input->cut_short || shorter;
	if (torn)
		run_add_caveat(
		        entry, CAVEAT_TORN_TAIL, true, trace->torn_bytes,
		        "%s; the whole records before that are kept. Copy the file again, or "
		        "record again with room on the disk.",
		        input->cut_short ? "The compressed stream is cut short"
		        : shorter        ? "The log is shorter than when it was recorded"
		                         : "The log ends in the middle of a record");
	if (!trace->fold.records)
		run_add_caveat(
		        entry, CAVEAT_EMPTY_LOG, true, 0, "The log has no records. %s",
		        trace->mode == MODE_BASIC
		                ? "Put patch_premain=true in XRAY_OPTIONS and "
		                  "func_duration_threshold_us=0 in XRAY_BASIC_OPTIONS, and let the "
		                  "program exit normally; or use `sledmap record`."
		                : "Call __xray_patch() before the work, and finalize after it.");
	VEC_EACH (caveat, &binding->capture->caveats)
		run_copy_caveat(entry, caveat);
	return !torn && trace->fold.records && !binding->capture->caveats.count;
}

static bool judge_binding(const struct trace_binding *binding, struct run_entry *entry)
{
	if (!binding->objects[0])
		run_add_caveat(
		        entry, CAVEAT_UNBOUND, false, 0,
		        "The run has no binary, so functions are named #ID. Ingest the log again "
		        "with --binary to name them.");
	if (binding->partial)
		run_add_caveat(
		        entry, CAVEAT_PARTLY_PATCHED, true, 0,
		        "Only some sleds were patched (--partial), so silence proves nothing. Record "
		        "again with patch_premain=true, or with `sledmap record`.");
	bool forced = binding->contradictions || binding->other_build;
	if (forced)
		run_add_caveat(
		        entry, CAVEAT_FORCED_BINDING, true, binding->contradictions,
		        "The log contradicts its binary and was bound with --force, so any name may "
		        "be wrong. Ingest it again with --binary and the build that ran.");
	return !binding->partial && !forced;
}

// Copying changes a file's time too, so this is only worth a remark.
static void note_rebuild(const struct trace_binding *binding, struct run_entry *entry)
{
	if (!binding->objects[0] || binding->bases[0] != BASIS_NAME)
		return;
	const struct binary_entry *program = binding->objects[0]->entry;
	struct stat log, file;
	if (program->paths.count == 1 && !stat(binding->ingest->path, &log) &&
	    !stat(binary_path(program), &file) && (uint64_t)file.st_size == program->file_size &&
	    file.st_mtime <= program->indexed_at && log.st_mtime < file.st_mtime)
		run_add_caveat(
		        entry, CAVEAT_LOG_PREDATES_BINARY, false, 0,
		        "The log is older than %s. If that was rebuilt since, names may be wrong: "
		        "record again.",
		        binary_path(program));
}

// Returns whether every object in the log has a name.
static bool judge_libraries(const struct trace *trace, const struct trace_binding *binding,
                            struct run_entry *entry)
{
	SCOPED(text_free) struct text numbers = { 0 };
	uint32_t unnamed = 0, first = 0;
	for (uint32_t number = 1; binding->objects[0] && number < XRAY_OBJECTS; number++) {
		if (!trace->fold.has_object[number] || binding->objects[number])
			continue;
		text_format(&numbers, "%s%u", unnamed++ ? ", " : "", number);
		first = first ?: number;
	}
	if (unnamed)
		run_add_caveat(
		        entry, CAVEAT_UNNAMED_LIBRARY, true, unnamed,
		        "It is not known which library is XRay's object %s. Index the libraries and "
		        "ingest the log again, or add --library %u=PATH.",
		        numbers.data, first);
	VEC_EACH (library, &binding->unwatched)
		if (!library_is_patchable((*library)->entry))
			run_add_caveat(
			        entry, CAVEAT_LIBRARY_NOT_PATCHABLE, false, 0,
			        "%s has sleds that the runtime cannot patch, so it is unobserved. Build "
			        "it with -fxray-shared (clang 20 or later), or use `sledmap record`.",
			        binary_name((*library)->entry));
	if (trace->mode == MODE_FDR && binding->objects[LAST_FDR_OBJECT + 1])
		run_add_caveat(
		        entry, CAVEAT_OBJECTS_ALIASED, true, 0,
		        "FDR logs object 16 as the program, 17 as object 1, and so on, so names may be "
		        "wrong. Record in basic mode, or give fewer libraries -fxray-shared.");
	return !unnamed;
}

static void judge_fdr(const struct trace *trace, struct run_entry *entry)
{
	run_add_caveat(
	        entry, CAVEAT_FLIGHT_RECORDER, true, 0,
	        "FDR mode overwrites old records without a mark, so its runs are never complete. "
	        "To learn what never ran, use basic mode or `sledmap record`.");
	add_counted(entry, CAVEAT_RING_WRAPPED, true, trace->reordered_buffers, "buffer",
	            "lay out of order: the ring wrapped and its oldest records are gone. Raise "
	            "buffer_max or buffer_size in XRAY_FDR_OPTIONS.");
	add_counted(entry, CAVEAT_RECORDS_LOST, true, trace->repeated_buffers, "buffer",
	            "came twice, in place of another that is lost. Let all threads end, or make a "
	            "traced call after finalizing, before the flush.");
	add_counted(
	        entry, CAVEAT_BUFFERS_CUT, true, trace->cut_buffers, "buffer",
	        "lost the last records, as the runtime makes happen after each typed event. Use "
	        "custom events instead.");
	// The threshold spares the odd short call, so a hundredth of them must be short.
	if (duration_counts_below(&trace->fold.durations, SHORT_CALL_NS) * 200 <
	    trace->fold.records)
		run_add_caveat(
		        entry, CAVEAT_SHORT_CALLS_FILTERED, true, 0,
		        "The log shows hardly a call under 5 us, which XRay drops by default. Record "
		        "again with func_duration_threshold_us=0 in XRAY_FDR_OPTIONS.");
}

// Basic mode has its own, stricter reading of these.
static void count_unmatched(const struct trace *trace, struct run_entry *entry)
{
	uint64_t open = 0, unmatched = 0;
	VEC_EACH (tally, &trace->fold.tallies)
		open += tally->open;
	VEC_EACH (thread, &trace->fold.threads)
		unmatched += thread->exits_without_entry;
	add_counted(entry, CAVEAT_FRAMES_LEFT_OPEN, false, open, "call",
	            "had not returned when tracing stopped, so no duration is known. Finalize the "
	            "log later to have them timed.");
	add_counted(
	        entry, CAVEAT_EXITS_WITHOUT_ENTRY, false, unmatched, "exit",
	        "had no entry in the log, and no call is counted for that. Start tracing earlier, "
	        "or give it more room.");
}

static void count_repairs(const struct trace *trace, struct run_entry *entry)
{
	const struct trace_repairs *repairs = &trace->fold.repairs;
	add_counted(
	        entry, CAVEAT_FRAMES_UNWOUND, false, repairs->frames_unwound, "call",
	        "left by an exception, longjmp or panic, and ended where the log next showed it. "
	        "Counts are exact; read those times as upper bounds.");
	add_counted(
	        entry, CAVEAT_TAIL_EXITS_NOT_TAKEN, false, repairs->tail_exits_not_taken,
	        "tail exit",
	        "stood before a jump that was not taken, and ended no call. clang 19 and later do "
	        "not log those.");
	add_counted(entry, CAVEAT_FORK_DUPLICATES, false, trace->runtime.repeats, "record",
	            "came from both sides of a fork, and counted once. No remedy is needed.");
	add_counted(
	        entry, CAVEAT_TID_REUSED, false, repairs->reused_tids, "thread",
	        "ended inside its calls, and another took its id. Return from threads, instead of "
	        "calling pthread_exit, to have those calls timed exactly.");
	add_counted(
	        entry, CAVEAT_CLOCK_STEPPED_BACK, false, repairs->steps_back, "record",
	        "had an earlier time than the one before, and that step counted as no time. Pin "
	        "the program to one CPU for exact times.");
	add_counted(
	        entry, CAVEAT_PATHS_CUT, false, repairs->past_limits, "call",
	        "passed the limit on the depth or number of call paths, and kept only a part of "
	        "the path. Trace a shorter stretch for exact stacks.");
	if (!trace->fold.ticks_per_second && trace->fold.records)
		run_add_caveat(
		        entry, CAVEAT_UNKNOWN_FREQUENCY, false, 0,
		        "The input gives no clock frequency, so a tick is read as 1 ns. Compare its "
		        "times only with each other, or record in basic or FDR mode.");
}

void trace_judge(const struct trace *trace, const struct trace_binding *binding,
                 struct run_entry *entry, struct run_tables *tables)
{
	bool complete = judge_input(trace, binding, entry);
	complete &= judge_binding(binding, entry);
	note_rebuild(binding, entry);
	bool all_named = judge_libraries(trace, binding, entry);

	if (trace->mode == MODE_FDR)
		judge_fdr(trace, entry);
	if (trace->mode == MODE_PROFILING)
		run_add_caveat(
		        entry, CAVEAT_PROFILING_MODE, true, 0,
		        "Profiling mode drops call paths when its memory is full, and whole threads, "
		        "without a mark. Raise per_thread_allocator_max for more paths; to learn what "
		        "never ran, use basic mode or `sledmap record`.");
	if (trace->mode != MODE_BASIC)
		count_unmatched(trace, entry);
	SCOPED(unvouched_free) struct unvouched unvouched = { trace };
	struct basic_losses losses = { true, true };
	if (trace->mode == MODE_BASIC && trace->fold.records)
		losses = basic_losses_find(trace, binding, entry, &unvouched);
	count_repairs(trace, entry);

	VEC_EACH (object, &entry->objects) {
		// An unnamed object may be a second load of any library.
		bool is_known = all_named || !object->number;
		object->complete =
		        complete && !losses.has_sign && object->watch == WATCH_SLEDS && is_known;
		if (!is_known)
			unvouched_add_object(&unvouched, object->number);
	}
	if (complete && !losses.is_unbounded) {
		entry->format_flags |= TRACE_LISTS_UNVOUCHED;
		unvouched_store(&unvouched, entry, tables);
	}
}
