#include "query/analysis/lists/foreign_folds.h"

#include "db/names/crate_name.h"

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

static void add_exports(const struct index *index, struct map *symbols)
{
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if ((body->flags & (BODY_EXPORTED | BODY_NO_DEBUG_INFO)) == BODY_EXPORTED)
			map_put(symbols, hash_string(index_string(index, body->symbol)), 0);
	}
}

static struct screen *screen_of(struct foreign_folds *folds, const struct member *member)
{
	if (!folds->screens) {
		folds->screens = xcalloc(folds->selection->subjects.count, sizeof(struct screen *));
		VEC_EACH (subject, &folds->selection->subjects)
			add_exports(subject->index, &folds->exports);
	}
	struct screen **screen = &folds->screens[member->subject];
	if (!*screen)
		*screen = screen_for_other_binaries(index_of(folds, member->subject),
		                                    &folds->exports);
	return *screen;
}

static bool can_vanish(struct foreign_folds *folds, const struct member *member)
{
	return !screen_sees_trace(screen_of(folds, member), member->function);
}

// Whether code of it may have run that does not say what it inlined, or whose source is missing.
static bool ran_unread_code(const struct foreign_folds *folds, uint32_t subject)
{
	const struct index *index = index_of(folds, subject);
	for (uint32_t row = 0; row < index_unit_count(index); row++) {
		uint32_t file = index_unit(index, row)->file;
		if (source_is_missing(index, file) &&
		    !(index_file(index, file)->flags & FILE_TOOLCHAIN))
			return true;
	}
	return folds->verdicts[subject].sightings.blind_code_ran & BODY_BLIND;
}

static bool exports_any(const struct index *index, const struct map *symbols)
{
	for (uint32_t row = 0; symbols->count && row < index_body_count(index); row++)
		if ((index_body(index, row)->flags & BODY_EXPORTED) &&
		    map_get(symbols, hash_string(index_string(
		                             index, index_body(index, row)->symbol))) != NONE)
			return true;
	return false;
}

// A binary that calls a library has read its headers.
static void find_unread_users(struct foreign_folds *folds)
{
	uint32_t count = (uint32_t)folds->selection->subjects.count;
	SCOPED(map_free) struct map imports = { 0 };
	for (uint32_t subject = 0; subject < count; subject++) {
		const struct index *index = index_of(folds, subject);
		uint32_t calls = ran_unread_code(folds, subject) ? index_call_count(index) : 0;
		for (uint32_t row = 0; row < calls; row++)
			if (index_call(index, row)->import &&
			    index_call(index, row)->callee == NONE)
				map_put(&imports,
				        hash_string(index_string(index,
				                                 index_call(index, row)->import)),
				        0);
	}
	folds->with_unread_users = bitmap_new(count);
	for (uint32_t subject = 0; subject < count; subject++)
		if (exports_any(index_of(folds, subject), &imports))
			bitmap_add(&folds->with_unread_users, subject);
}

static bool is_header(const struct index *index, uint32_t file)
{
	for (uint32_t row = 0; row < index_unit_count(index); row++)
		if (index_unit(index, row)->file == file)
			return false;
	return file && file < index_source_count(index) &&
	       index_source(index, file)->language == LANGUAGE_C;
}

static bool may_have_run_in_unread_user(struct foreign_folds *folds, const struct member *members,
                                        size_t count)
{
	if (!folds->with_unread_users.size)
		find_unread_users(folds);
	for (const struct member *member = members; member < members + count; member++) {
		if (!bitmap_has(&folds->with_unread_users, member->subject))
			continue;
		const struct index *index = index_of(folds, member->subject);
		return verdict_of(&folds->verdicts[member->subject], member->function).status ==
		               STATUS_NEVER_RAN &&
		       is_header(index, index_function(index, member->function)->file) &&
		       can_vanish(folds, member);
	}
	return false;
}

static bool is_blind_doctest(const struct foreign_folds *folds, uint32_t subject)
{
	const struct index *index = index_of(folds, subject);
	if (!(folds->verdicts[subject].sightings.blind_code_ran & BODY_BLIND))
		return false;
	for (uint32_t row = 0; row < index_body_count(index); row++)
		if ((index_body(index, row)->flags & BODY_BLIND) &&
		    symbol_is_of_doctest(index_string(index, index_body(index, row)->symbol)))
			return true;
	return false;
}

// A doctest has no debug info, and so no record of what it inlined.
static bool may_have_run_in_doctest(struct foreign_folds *folds, const struct member *member)
{
	if (!folds->sought_doctests)
		for (uint32_t subject = 0; subject < folds->selection->subjects.count; subject++)
			folds->ran_blind_doctest =
			        folds->ran_blind_doctest || is_blind_doctest(folds, subject);
	folds->sought_doctests = true;
	return folds->ran_blind_doctest &&
	       screen_may_export(screen_of(folds, member), member->function);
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
			return can_vanish(folds, members);
	return false;
}

void foreign_folds_heed(struct foreign_folds *folds, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (verdict_of(&folds->verdicts[members[i].subject], members[i].function).status <
		    STATUS_NOT_SEEN)
			return;
	if (folds->selection->subjects.count < 2 ||
	    !(may_have_run_elsewhere(folds, members, count) ||
	      may_have_run_in_unread_user(folds, members, count) ||
	      may_have_run_in_doctest(folds, members)))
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
	map_free(&folds->exports);
	vec_free(&folds->spans);
	vec_free(&folds->folders);
	for (size_t i = 0; folds->screens && i < folds->selection->subjects.count; i++)
		screen_free(folds->screens[i]);
	free((void *)folds->screens);
	bitmap_free(&folds->with_unread_users);
}
