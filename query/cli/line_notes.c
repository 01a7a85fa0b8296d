#include "query/cli/line_notes.h"

#include "db/base/note.h"
#include "query/output/coverage/line_ranges.h"
#include "query/output/text/units.h"

void note_changed_sources(const struct patch *patch, const struct changed_sources *sources)
{
	const vec_string *unbuilt = &sources->unbuilt, *edited = &sources->edited;
	if (!patch->files.count)
		note("the diff is empty, or changes no text.");
	if (unbuilt->count)
		warning("no selected binary was built from %s changed source file%s%s %s. Name the binaries that were, or give --path-map.",
		        figure_count(unbuilt->count).text, plural(unbuilt->count),
		        unbuilt->count > 1 ? ", such as" : ",", unbuilt->items[0]);
	if (edited->count)
		warning("the selected binaries were built from another version of %s changed file%s%s %s. Build and record again.",
		        figure_count(edited->count).text, plural(edited->count),
		        edited->count > 1 ? ", such as" : ",", edited->items[0]);
}

void note_lines(const struct counted *counted)
{
	if (counted->all_lines.files.count && !counted->all_lines.measured)
		note("no selected run watched lines, so there is no percentage of lines. " NO_LINES_REMEDY);
	const struct line_list *all = &counted->all_lines;
	if (all->outdated)
		note("some binaries were built from other versions of %s source file%s; only the lines of the newest count.",
		     figure_count(all->outdated).text, plural(all->outdated));
	uint64_t unproved = 0;
	VEC_EACH (file, &counted_lines(counted)->files)
		VEC_EACH (line, &file->lines)
			unproved += line->verdict.doubt == DOUBT_NO_SOURCE && !file->has_source;
	if (unproved)
		note("%s line%s only not-seen for want of the source that was compiled. `sledmap index --source-dir DIR BINARY` adds it.",
		     figure_count(unproved).text, unproved == 1 ? " is" : "s are");
	if (all->uncounted.count)
		warning("not counted: %s changed line%s without code, such as %s:%u. The optimiser may have folded them, or an #if or a macro left them out.",
		        figure_count(all->uncounted.count).text, plural(all->uncounted.count),
		        path_for_display(all->uncounted.path), all->uncounted.line);
	if (counted->patch)
		note_changed_sources(counted->patch, &counted->sources);
}

void add_missed_changes(struct text *out, const struct counted *counted)
{
	VEC_EACH (file, &counted->changed_lines.files) {
		const struct listed_file *whole = line_list_file(&counted->all_lines, file->path);
		const char *path = path_for_display(file->path);
		for (const struct listed_line *next = file->lines.items;
		     next < file->lines.items + file->lines.count;) {
			enum status status = next->verdict.status;
			if (status == STATUS_RAN) {
				next++;
				continue;
			}
			text_add_visible(out, path, strlen(path));
			text_add_char(out, ':');
			line_range_take(out, file, whole, &next);
			text_format(out, ": %s\n", status_name(status));
		}
	}
}
