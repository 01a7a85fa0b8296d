#include "indexer/record/blind_spots.h"

#include "db/base/note.h"
#include "indexer/record/target.h"

static PRINTF(5, 6) void add(struct session *session, caveat_list *caveats, const char *code,
                             uint64_t count, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	VEC_EACH (caveat, caveats) {
		if (!strcmp(caveat->text, text)) {
			caveat->count += count;
			return;
		}
	}
	VEC_PUSH(caveats,
	         (struct caveat){ code, arena_string(&session->arena, text), count, true });
}

static void add_escape(struct session *session, caveat_list *caveats, const char *path)
{
	uint32_t row;
	error_free(target_meet(session, path, TARGET_ESCAPED, &row));
	const char *obstacle = program_obstacle(path);
	add(session, caveats, "process-escaped", 1, "%s ran unrecorded: %s",
	    row != NONE ? session->targets.items[row].path
	    : *path     ? path
	                : "a program",
	    obstacle ? obstacle
	             : "it was started without LD_AUDIT and " DIRECTORY_VARIABLE
	               " in its environment, or as another user");
}

void blind_spots_of_processes(struct session *session, caveat_list *caveats)
{
	const struct board *board = session->board;
	for (size_t i = 0; i < EXEC_SLOTS; i++) {
		const struct exec_slot *slot = &board->slots[i];
		if (slot->pid)
			add_escape(session, caveats,
			           arena_substring(&session->arena, slot->path,
			                           strnlen(slot->path, sizeof slot->path)));
	}
	if (board->unlisted_execs)
		add(session, caveats, "process-escaped", board->unlisted_execs,
		    "more programs were started than could be followed");
	if (board->unreported_objects)
		add(session, caveats, "object-not-reported", board->unreported_objects,
		    "a process loaded code that could not be recorded: it was not a file, or the "
		    "process could not reach the recorder, or could not make its code writable");
	if (session->outlived)
		add(session, caveats, "process-outlived", 0,
		    "a process was still running when the command ended; have the command wait for it");
}

static const char *failure_clause(unsigned failures)
{
	if (failures & FAILED_WRITE)
		return "its text cannot be made writable";
	if (failures & FAILED_MISMATCH)
		return "the code in memory is not the file's";
	return failures ? "there was no room in the process" : NULL;
}

bool blind_spots_of_target(struct session *session, const struct target *target,
                           caveat_list *caveats)
{
	const struct plan *plan = target->plan;
	const char *obstacle = target->obstacle;
	if (!obstacle && plan && target->recorded)
		obstacle = failure_clause(plan->failures);
	if (obstacle)
		add(session, caveats, "object-not-armed", 0, "%s was not watched: %s", target->path,
		    obstacle);
	bool blind = plan && plan->blind;
	if (blind)
		add(session, caveats, "text-patched", plan->blind,
		    "%s patched its own code, and some of it may have run unseen meanwhile%s",
		    target->path,
		    session->options->mode == RECORD_SLEDS ? "; --mode probe does not mind XRay"
		                                           : "");
	return !obstacle && !blind;
}
