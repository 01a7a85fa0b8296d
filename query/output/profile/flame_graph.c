#include "query/output/profile/flame_graph.h"

#include "db/base/note.h"
#include "query/output/text/embed.h"
#include "query/output/text/markup.h"
#include "query/output/text/units.h"

EMBED_FILE(flame_graph_script, "query/output/profile/flame_graph.js");
EMBED_FILE(flame_graph_style, "query/output/profile/flame_graph.css");

enum { HEADER_HEIGHT = 62, ROW_HEIGHT = 18, MARGIN = 10, SHADES = 6 };

// Beyond these a browser slows down. The narrowest frames are left out, and names are cut.
enum { MOST_FRAMES = 8000, FINEST_SHARE = 50000, LONGEST_NAME = 400 };

struct graph {
	const struct profile *profile;
	uint64_t whole;
	uint64_t too_light; // the greatest weight that is not drawn
	struct text *out;
};

static double percent_of(const struct graph *graph, uint64_t weight)
{
	return graph->whole ? 100 * (double)weight / (double)graph->whole : 0;
}

static bool is_drawn(const struct graph *graph, const struct call_path *path)
{
	return path->total > graph->too_light;
}

static uint64_t find_too_light(const call_paths *paths, uint64_t whole)
{
	SCOPED(vec_free) vec_u64 weights = { 0 };
	VEC_EACH (path, paths)
		if (path->total > whole / FINEST_SHARE)
			VEC_PUSH(&weights, path->total);
	if (weights.count <= MOST_FRAMES)
		return whole / FINEST_SHARE;
	VEC_SORT(&weights, compare_u64);
	// One stack may be deeper than the limit, and must not vanish for it.
	return LESSER(weights.items[weights.count - MOST_FRAMES - 1], whole / 100);
}

static void add_name(struct text *out, const char *name)
{
	size_t length = strnlen(name, LONGEST_NAME);
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	SCOPED(text_free) struct text shown = { 0 };
	text_add_bytes(&shown, name, length);
	text_add(&shown, name[length] ? "..." : "");
	markup_add_text(out, text_string(&shown));
}

static struct figure figure_weight(const struct graph *graph, uint64_t weight)
{
	return graph->profile->measure.is_time ? figure_ns(weight) : figure_count(weight);
}

static void add_classes(struct text *out, const struct call_path *path,
                        const struct profile_function *function)
{
	const char *family = function->index ? "indexed" : "outside";
	if (path->kind != FRAME_RECORDED)
		family = "restored";
	text_format(out, " class=\"flame-frame %s shade%u%s\"", family,
	            (unsigned)(hash_string(function->name) % SHADES), path->gap ? " gap" : "");
}

// The name on the first line, where the script looks for it, and the figures on the second.
static void add_tooltip(struct graph *graph, const struct call_path *path,
                        const struct profile_function *function)
{
	struct text *out = graph->out;
	text_add(out, "<title>");
	add_name(out, function->name);
	text_format(out, "\n%s (%.2f%%), self %s", figure_weight(graph, path->total).text,
	            percent_of(graph, path->total), figure_weight(graph, path->self).text);
	if (!graph->profile->measure.traced)
		text_format(out, ", %s sample%s", figure_count(path->total_count).text,
		            plural(path->total_count));
	else if (path->kind == FRAME_RECORDED)
		text_format(out, ", %s call%s", figure_count(path->count).text,
		            plural(path->count));
	if (function->object) {
		text_add(out, ", in ");
		markup_add_text(out, function->object);
	}
	if (path->kind != FRAME_RECORDED)
		text_format(out, ", restored: %s", frame_kind_name(path->kind));
	text_format(out, "%s</title>", path->gap ? ", frames are missing above it" : "");
}

// A nested <svg> clips its label, so nothing has to measure text.
static void add_frame(struct graph *graph, const struct call_path *path, uint64_t start)
{
	const struct profile_function *function = &graph->profile->functions.items[path->function];
	struct text *out = graph->out;
	text_format(out, "<svg x=\"%.5f%%\" y=\"%zu\" width=\"%.5f%%\" height=\"%d\"",
	            percent_of(graph, start), (size_t)path->depth * ROW_HEIGHT,
	            percent_of(graph, path->total), ROW_HEIGHT);
	add_classes(out, path, function);
	text_add_char(out, '>');
	add_tooltip(graph, path, function);
	text_add(out, "<rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"13\">");
	SCOPED(text_free) struct text label = { 0 };
	profile_add_short_name(&label, function);
	add_name(out, text_string(&label));
	text_add(out, "</text></svg>\n");
}

static void add_opening(struct graph *graph, const call_paths *paths)
{
	size_t rows = 0;
	VEC_EACH (path, paths)
		if (is_drawn(graph, path))
			rows = GREATER(rows, (size_t)path->depth + 1);
	text_format(
	        graph->out,
	        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\" tabindex=\"0\" "
	        "width=\"100%%\" height=\"%zu\">\n"
	        "<style>\n%s</style>\n"
	        "<rect class=\"flame-page\" width=\"100%%\" height=\"100%%\"/>\n"
	        "<svg class=\"flame-frames\" x=\"1%%\" y=\"%d\" width=\"98%%\" height=\"100%%\">\n",
	        HEADER_HEIGHT + rows * ROW_HEIGHT + MARGIN, flame_graph_style, HEADER_HEIGHT);
}

// It follows the frames, so that it covers those that scroll under it.
static void add_header(struct text *out, const char *title)
{
	text_format(out,
	            "<g class=\"flame-header\">\n<rect width=\"100%%\" height=\"%d\"/>\n"
	            "<text class=\"flame-heading\" x=\"1%%\" y=\"24\">",
	            HEADER_HEIGHT);
	markup_add_text(out, title);
	text_add(out, "</text>\n"
	              "<text class=\"flame-search\" x=\"99%\" y=\"24\"/>\n"
	              "<text class=\"flame-detail\" x=\"1%\" y=\"48\"/>\n</g>\n");
}

void flame_graph_add(struct text *out, const struct profile *profile, const call_paths *paths,
                     const char *title)
{
	struct graph graph = { .profile = profile, .out = out };
	uint64_t count;
	call_paths_sum(paths, &graph.whole, &count);
	graph.too_light = find_too_light(paths, graph.whole);
	add_opening(&graph, paths);

	// For each depth, where the next frame begins.
	SCOPED(free_pointer) uint64_t *starts = xcalloc(paths->count + 1, sizeof *starts);
	VEC_EACH (path, paths) {
		uint64_t start = starts[path->depth];
		starts[path->depth] += path->total;
		starts[path->depth + 1] = start;
		if (is_drawn(&graph, path))
			add_frame(&graph, path, start);
	}
	text_add(out, "</svg>\n");
	add_header(out, title);
	text_format(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
}
