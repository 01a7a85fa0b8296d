#include "query/commands/why/joined_reasons.h"

enum { MOST_NAMED = 3 };

// The binaries that gave one reason.
struct givers {
	uint32_t subjects[MOST_NAMED];
	uint32_t count;
};

struct joining {
	const struct joined_function *function;
	bool is_prose;
	struct reasons *reasons;
	VEC(struct givers) givers; // for each reason
};

static bool decides(const struct joined_function *function, struct member member)
{
	return verdict_of(function->explainers[member.subject].verdicts, member.function).status ==
	       function->status;
}

// What was seen adds up over binaries. For a cause, one of them is example enough.
static bool is_cause(const struct reason *reason)
{
	return strcmp(reason->code, "seen") != 0 && strcmp(reason->code, "ran-in") != 0;
}

// Holds a new reason against the first `earlier` ones. Returns its row, which may be theirs.
static size_t keep_reason(struct joining *joining, struct reason reason, size_t earlier)
{
	struct reason *kept = joining->reasons->list.items;
	for (size_t row = 0; joining->is_prose && row < earlier; row++) {
		if (!strcmp(kept[row].text, reason.text))
			return row;
		reason.minor |= !kept[row].minor && !strcmp(kept[row].code, reason.code) &&
		                is_cause(&reason);
	}
	kept[joining->givers.count] = reason;
	VEC_PUSH(&joining->givers, (struct givers){ 0 });
	return joining->givers.count - 1;
}

static struct error *add_member(struct joining *joining, struct member member)
{
	struct reasons *reasons = joining->reasons;
	size_t first = reasons->list.count;
	TRY(reasons_explain(&joining->function->explainers[member.subject], member.function, true,
	                    reasons));
	for (size_t i = first; i < reasons->list.count; i++) {
		struct reason reason = reasons->list.items[i];
		reason.minor |= first && !decides(joining->function, member);
		size_t row = keep_reason(joining, reason, first);
		struct givers *givers = &joining->givers.items[row];
		if (givers->count < MOST_NAMED)
			givers->subjects[givers->count] = member.subject;
		givers->count++;
	}
	reasons->list.count = joining->givers.count;
	return NULL;
}

// Subjects are in order of name, so namesakes are neighbours.
static void add_binary(struct text *out, const struct selection *selection, uint32_t row)
{
	const struct subject *subjects = selection->subjects.items;
	const char *name = binary_name(subjects[row].entry);
	text_add(out, name);
	if ((row && !strcmp(name, binary_name(subjects[row - 1].entry))) ||
	    (row + 1 < selection->subjects.count &&
	     !strcmp(name, binary_name(subjects[row + 1].entry)))) {
		char hash[SHA256_HEX_SIZE];
		hex_encode(subjects[row].entry->sha256.bytes, SHA256_SIZE, hash);
		text_format(out, " (%.8s)", hash);
	}
}

static void say_where(struct joining *joining, size_t row)
{
	const struct givers *givers = &joining->givers.items[row];
	uint32_t named = givers->count > MOST_NAMED ? MOST_NAMED - 1 : givers->count;
	SCOPED(text_free) struct text where = { 0 };
	for (uint32_t i = 0; i < named; i++) {
		uint32_t subject = givers->subjects[i];
		text_add(&where, !i ? "" : i + 1 == givers->count ? " and " : ", ");
		add_binary(&where, joining->function->explainers[subject].selection, subject);
	}
	if (named < givers->count)
		text_format(&where, " and %u more", givers->count - named);
	struct reason *reason = &joining->reasons->list.items[row];
	reason->text =
	        arena_format(&joining->reasons->arena, "In %s: %s", where.data, reason->text);
}

static struct error *add_members(struct joining *joining)
{
	enum turn { DECIDES_AND_BEST_REACHED, DECIDES, OTHER, TURN_COUNT };
	const struct joined_function *function = joining->function;
	for (enum turn turn = 0; turn < TURN_COUNT; turn++) {
		for (size_t i = 0; i < function->count; i++) {
			struct member member = function->members[i];
			enum turn own = member.subject == function->best_reached.subject
			                        ? DECIDES_AND_BEST_REACHED
			                        : DECIDES;
			if (turn == (decides(function, member) ? own : OTHER))
				TRY(add_member(joining, member));
		}
	}
	return NULL;
}

struct error *joined_reasons_add(const struct joined_function *function, bool is_prose,
                                 struct reasons *reasons)
{
	struct joining joining = { function, is_prose, reasons };
	struct error *err = add_members(&joining);
	for (size_t row = 0; !err && row < joining.givers.count; row++)
		if (joining.givers.items[row].count < function->count)
			say_where(&joining, row);
	vec_free(&joining.givers);
	return err;
}
