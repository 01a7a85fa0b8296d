#include "query/output/profile/folded.h"

static const char *frame_text(const char *name, struct text *scratch, struct arena *arena)
{
	text_truncate(scratch, 0);
	text_add_visible(scratch, name, strlen(name));
	char *text = arena_string(arena, text_string(scratch));
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return text;
}

void folded_write(struct output *output, const struct profile *profile, const call_paths *paths)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(text_free) struct text line = { 0 };
	const char **names = arena_alloc(&arena, profile->functions.count, sizeof *names);
	for (size_t i = 0; i < profile->functions.count; i++)
		names[i] = frame_text(profile->functions.items[i].name, &line, &arena);
	text_truncate(&line, 0);

	SCOPED(vec_free) vec_u32 order = { 0 };
	SCOPED(vec_free) vec_u32 frames = { 0 };
	call_paths_heaviest_first(paths, &order);
	for (size_t i = 0; i < order.count && i < output->limit && !output->write_errno; i++) {
		call_path_rows(paths, order.items[i], &frames);
		VEC_EACH (frame, &frames) {
			text_add(&line, names[paths->items[*frame].function]);
			text_add_char(&line, frame == &VEC_LAST(&frames) ? ' ' : ';');
		}
		text_add_decimal(&line, paths->items[order.items[i]].self);
		text_add_char(&line, '\n');
		output_drain(output, &line);
	}
}
