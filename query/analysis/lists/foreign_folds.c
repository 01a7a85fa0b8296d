#include "query/analysis/lists/foreign_folds.h"

static const struct index *index_of(const struct foreign_folds *folds, uint32_t subject)
{
	return folds->selection->subjects.items[subject].index;
}

static void find_readers(struct foreign_folds *folds)
{
	for (uint32_t subject = 0; subject < folds->selection->subjects.count; subject++) {
		const struct index *index = index_of(folds, subject);
		for (uint32_t row = 0; row < index_source_count(index); row++) {
			const struct source_facts *source = index_source(index, row);
			uint32_t file = (uint32_t)source->content_hash;
			if (!source_was_read(source))
				continue;
			row_lists_add(&folds->readers, file, subject);
			map_put(&folds->reader_counts, file,
			        map_intern(&folds->reader_counts, file, 0) + 1);
		}
	}
}

static struct span find_folders(struct foreign_folds *folds, const struct source_facts *source,
                                uint32_t line)
{
	uint64_t place = key_of_source_line(source, line);
	uint32_t fresh = (uint32_t)folds->spans.count,
	         row = map_intern(&folds->known, place, fresh);
	if (row == fresh) {
		uint32_t first = (uint32_t)folds->folders.count;
		ROWS_EACH (reader, &folds->readers, (uint32_t)source->content_hash) {
			verdicts_find_vanished(&folds->verdicts[reader->row]);
			if (map_get(&folds->verdicts[reader->row].unrecorded, place) != NONE)
				VEC_PUSH(&folds->folders, reader->row);
		}
		VEC_PUSH(&folds->spans,
		         (struct span){ first, (uint32_t)folds->folders.count - first });
	}
	return folds->spans.items[row];
}

static bool may_have_run_elsewhere(struct foreign_folds *folds, const struct member *members,
                                   size_t count)
{
	const struct index *index = index_of(folds, members->subject);
	const struct function *function = index_function(index, members->function);
	if (function->file >= index_source_count(index) ||
	    !source_was_read(index_source(index, function->file)))
		return false;
	if (!folds->readers.links.count)
		find_readers(folds);
	const struct source_facts *source = index_source(index, function->file);
	SCOPED(map_free) struct map subjects = { 0 };
	for (size_t i = 0; i < count; i++)
		map_put(&subjects, members[i].subject, 0);
	if (map_get(&folds->reader_counts, (uint32_t)source->content_hash) <= subjects.count)
		return false;
	struct span folders = find_folders(folds, source, function->line);
	for (uint32_t at = folders.first; at < folders.first + folders.count; at++)
		if (map_get(&subjects, folds->folders.items[at]) == NONE)
			return !screen_sees_trace(&folds->verdicts[members->subject].screen, index,
			                          members->function);
	return false;
}

void foreign_folds_heed(struct foreign_folds *folds, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (verdict_of(&folds->verdicts[members[i].subject], members[i].function).status <
		    STATUS_NOT_SEEN)
			return;
	if (folds->selection->subjects.count < 2 || !may_have_run_elsewhere(folds, members, count))
		return;
	for (size_t i = 0; i < count; i++)
		verdicts_doubt_by_other_binary(&folds->verdicts[members[i].subject],
		                               members[i].function);
}

void foreign_folds_free(struct foreign_folds *folds)
{
	row_lists_free(&folds->readers);
	map_free(&folds->reader_counts);
	map_free(&folds->known);
	vec_free(&folds->spans);
	vec_free(&folds->folders);
}
