#include "query/commands/store/index_report.h"

#include "db/base/note.h"
#include "query/output/text/units.h"

#include <time.h>

enum { BAR_WIDTH = 24, REDRAW_MS = 80, MOST_NOTES = 8 };

void index_show_progress(const struct batch_progress *progress)
{
	static uint64_t drawn_ms;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
	if (progress->files < 2 || now_ms - drawn_ms < REDRAW_MS)
		return;
	drawn_ms = now_ms;
	SCOPED(text_free) struct text line = { 0 };
	text_format(&line, "%s [", progress->activity);
	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		text_add_char(&line,
		              i * progress->bytes < progress->bytes_done * BAR_WIDTH ? '#' : '-');
	text_format(&line, "] %s of %s binaries, %s of %s", figure_count(progress->files_done).text,
	            figure_count(progress->files).text, figure_bytes(progress->bytes_done).text,
	            figure_bytes(progress->bytes).text);
	note_progress(line.data);
}

enum result { INDEXED, UPGRADED, KNOWN, DEBUG_FILE, SKIPPED, FAILED, RESULT_COUNT };

static const char *const result_words[] = { "indexed",    "upgraded", "known",
	                                    "debug-file", "skipped",  "failed" };

static enum result result_of(const struct batch_file *file)
{
	if (file->role != ROLE_BINARY)
		return file->role == ROLE_DEBUG    ? DEBUG_FILE
		       : file->role == ROLE_FAILED ? FAILED
		                                   : SKIPPED;
	enum put_outcome outcome = file->job->outcome;
	return outcome == PUT_ADDED ? INDEXED : outcome == PUT_REPLACED ? UPGRADED : KNOWN;
}

static struct error *print_rows(struct output *output, const file_list *files)
{
	static const struct column columns[] = {
		{ "path", COL_PATH },
		{ "result", COL_WORD },
		{ "sha256", COL_HASH },
		{ "reason", COL_TEXT, SHOW_IF_KNOWN },
		{ 0 },
	};
	struct rows *rows;
	TRY(rows_begin(output, columns, &rows));
	VEC_EACH (each, files) {
		const struct batch_file *file = *each;
		char sha256[SHA256_HEX_SIZE];
		if (file->job)
			hex_encode(file->job->identity.sha256.bytes, SHA256_SIZE, sha256);
		rows_add(rows, (struct cell[]){ cell_text(file->walked.path),
		                                cell_text(result_words[result_of(file)]),
		                                cell_text(file->job ? sha256 : NULL),
		                                cell_text(file->failure ? file->failure->text
		                                                        : file->skipped_as) });
	}
	rows_end(rows, NULL);
	return NULL;
}

// One kind of note, and the files that it is true of.
struct remark_group {
	const char *text, *first;
	size_t count;
	bool texts_differ;
};

struct remarks {
	VEC(struct remark_group) groups;
	struct map by_text;
};

// Notes of one kind differ in their counts, their plurals and the example after "such as".
static uint64_t hash_kind(const char *text)
{
	const char *example = strstr(text, ", such as "), *remedy = strrchr(text, ';');
	uint64_t hash = example && remedy ? hash_string(remedy) : 0;
	for (; *text && text != example; text++)
		if (!strchr("0123456789,s", *text))
			hash = hash_combine(hash, (uint8_t)*text);
	return hash;
}

static void remarks_add(struct remarks *remarks, const char *text, const struct batch_file *file)
{
	uint32_t row =
	        map_intern(&remarks->by_text, hash_kind(text), (uint32_t)remarks->groups.count);
	if (row == remarks->groups.count)
		VEC_PUSH(&remarks->groups, (struct remark_group){ text, file->walked.shown });
	struct remark_group *group = &remarks->groups.items[row];
	group->count++;
	group->texts_differ |= strcmp(group->text, text) != 0;
}

static int compare_groups(const void *left, const void *right)
{
	const struct remark_group *one = left, *other = right;
	return one->count != other->count ? COMPARE(other->count, one->count)
	                                  : strcmp(one->text, other->text);
}

// A tree would repeat each note hundreds of times.
static void print_notes(const file_list *files)
{
	struct remarks remarks = { 0 };
	VEC_EACH (file, files) {
		if (result_of(*file) <= UPGRADED)
			VEC_EACH (text, &(*file)->job->notes)
				remarks_add(&remarks, *text, *file);
		if ((*file)->walked.kind == WALKED_DIRECTORY_LINK)
			remarks_add(
			        &remarks,
			        "a link to a directory elsewhere is followed only if you name it",
			        *file);
		else if ((*file)->walked.leads_out)
			remarks_add(&remarks,
			            "a link out of the tree is followed only if you name it",
			            *file);
	}
	VEC_SORT(&remarks.groups, compare_groups);
	for (size_t i = 0; i < LESSER(remarks.groups.count, (size_t)MOST_NOTES); i++) {
		const struct remark_group *group = &remarks.groups.items[i];
		if (group->count == 1)
			note("%s: %s", group->first, group->text);
		else if (group->texts_differ)
			note("%s, and likewise %s more: %s", group->first,
			     figure_count(group->count - 1).text, group->text);
		else
			note("%s and %s more: %s", group->first,
			     figure_count(group->count - 1).text, group->text);
	}
	if (remarks.groups.count > MOST_NOTES)
		note("%zu rarer notes are not shown", remarks.groups.count - MOST_NOTES);
	vec_free(&remarks.groups);
	map_free(&remarks.by_text);
}

static void describe_binary(const struct batch_file *file)
{
	const struct binary_entry *entry = &file->job->entry;
	remark("%s: %s function%s, %s with sleds, debug info: %s", file->walked.shown,
	       figure_count(entry->functions).text, plural(entry->functions),
	       figure_count(entry->instrumented).text, debug_level_name(entry->debug_level));
}

static void print_summary(const size_t counts[RESULT_COUNT])
{
	SCOPED(text_free) struct text line = { 0 };
	text_format(&line, "%s indexed, ", figure_count(counts[INDEXED]).text);
	if (counts[UPGRADED])
		text_format(&line, "%s upgraded, ", figure_count(counts[UPGRADED]).text);
	text_format(&line, "%s already known, ", figure_count(counts[KNOWN]).text);
	if (counts[DEBUG_FILE])
		text_format(&line, "%s debug file%s, ", figure_count(counts[DEBUG_FILE]).text,
		            plural(counts[DEBUG_FILE]));
	remark("%s%s skipped, %s failed", line.data, figure_count(counts[SKIPPED]).text,
	       figure_count(counts[FAILED]).text);
}

struct error *index_report(struct context *context, struct batch *batch)
{
	SCOPED(vec_free) file_list files = { 0 };
	VEC_EACH (file, &batch->files)
		if (!file->is_aside)
			VEC_PUSH(&files, file);
	VEC_EACH (file, &batch->revisited)
		if (result_of(file) != KNOWN)
			VEC_PUSH(&files, file);

	size_t counts[RESULT_COUNT] = { 0 };
	VEC_EACH (each, &files) {
		const struct batch_file *file = *each;
		enum result result = result_of(file);
		counts[result]++;
		if (result == FAILED)
			note_failure(file->failure->text, file->failure->hint);
		else if (result <= UPGRADED && file->walked.named)
			describe_binary(file);
	}
	print_notes(&files);
	if (counts[DEBUG_FILE] && counts[DEBUG_FILE] + counts[SKIPPED] == files.count)
		note("a debug file is no binary of its own; it is used when its binary is indexed");
	if (files.count != 1 || !counts[FAILED])
		print_summary(counts);
	if (counts[FAILED])
		context->exit_status = ERR_INPUT;
	bool wants_rows = option_given(&context->arguments, "format") || context->output.path;
	if (wants_rows)
		TRY(print_rows(&context->output, &files));
	if (batch_has_input(batch) || !context->arguments.operands.count)
		return NULL;
	return error_hint(
	        error_new(ERR_INPUT, "found no ELF program or shared library to index"),
	        "Name a binary, or a directory, package, tarball or image that holds some.");
}
