#include "query/output/coverage/cobertura.h"

#include "db/io/path.h"
#include "query/output/text/markup.h"

#include <inttypes.h>
#include <time.h>

// Where file names start from: the working directory if some path is relative, and else the
// deepest directory that holds them all.
static char *source_root(const struct hits *hits)
{
	char *root = path_absolute(".");
	VEC_EACH (file, &hits->files)
		if (file->path[0] != '/')
			return root;
	bool started = false;
	VEC_EACH (file, &hits->files) {
		if (!started) {
			free(root);
			root = xstrdup(file->path);
			started = true;
		}
		while (!path_below(file->path, root)) {
			char *slash = strrchr(root, '/');
			slash[slash == root] = 0;
		}
	}
	return root;
}

static const char *from_root(const char *path, const char *root)
{
	const char *below = path_below(path, root);
	return below ? below : path;
}

static uint64_t timestamp(void)
{
	const char *fixed = getenv("SOURCE_DATE_EPOCH");
	uint64_t seconds;
	return fixed && parse_decimal(fixed, &seconds) ? seconds : (uint64_t)time(NULL);
}

static struct hit_rate line_rate_of(const struct file_hits *files, size_t count)
{
	struct hit_rate rate = { 0 };
	for (size_t i = 0; i < count; i++) {
		rate.found += files[i].line_rate.found;
		rate.hit += files[i].line_rate.hit;
	}
	return rate;
}

static void add_rates(struct text *out, struct hit_rate rate)
{
	text_format(out, " line-rate=\"%.6g\" branch-rate=\"0\" complexity=\"0\"",
	            rate.found ? (double)rate.hit / (double)rate.found : 0.0);
}

static void add_line(struct text *out, uint32_t line, uint64_t count)
{
	text_format(out, "<line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"false\"/>", line,
	            count);
}

static void add_class(struct text *out, const struct file_hits *file, const char *root)
{
	text_add(out, "<class");
	markup_add_attribute(out, "name", path_name(file->path));
	markup_add_attribute(out, "filename", from_root(file->path, root));
	add_rates(out, file->line_rate);
	text_add(out, ">\n<methods>\n");
	VEC_EACH (function, &file->functions) {
		text_add(out, "<method");
		markup_add_attribute(out, "name", function->symbol);
		text_add(out, " signature=\"\"");
		add_rates(out, (struct hit_rate){ 1, function->count != 0 });
		text_add(out, "><lines>");
		if (file->lines.count)
			add_line(out, function->line, function->count);
		text_add(out, "</lines></method>\n");
	}
	text_add(out, "</methods>\n<lines>\n");
	VEC_EACH (line, &file->lines) {
		add_line(out, line->line, line->hit);
		text_add_char(out, '\n');
	}
	text_add(out, "</lines>\n</class>\n");
}

// How many files from `first` on are in its directory.
static size_t count_siblings(const struct hits *hits, size_t first)
{
	const char *path = hits->files.items[first].path;
	ptrdiff_t length = path_name(path) - path;
	size_t end = first + 1;
	for (; end < hits->files.count; end++) {
		const char *other = hits->files.items[end].path;
		if (path_name(other) - other != length || memcmp(other, path, (size_t)length) != 0)
			break;
	}
	return end - first;
}

static void write_package(struct output *output, const struct file_hits *files, size_t count,
                          const char *root)
{
	const char *path = from_root(files->path, root);
	int length = (int)(path_name(path) - path);
	SCOPED(free_string) char *name = length ? xformat("%.*s", length - 1, path) : xstrdup(".");
	SCOPED(text_free) struct text out = { 0 };
	text_add(&out, "<package");
	markup_add_attribute(&out, "name", name);
	add_rates(&out, line_rate_of(files, count));
	text_add(&out, ">\n<classes>\n");
	for (size_t i = 0; i < count; i++) {
		add_class(&out, &files[i], root);
		output_drain(output, &out);
	}
	text_add(&out, "</classes>\n</package>\n");
	output_drain(output, &out);
}

void cobertura_write(struct output *output, const struct hits *hits)
{
	SCOPED(free_string) char *root = source_root(hits);
	SCOPED(text_free) struct text out = { 0 };
	struct hit_rate rate = line_rate_of(hits->files.items, hits->files.count);
	text_add(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
	add_rates(&out, rate);
	text_format(&out,
	            " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64 "\""
	            " branches-covered=\"0\" branches-valid=\"0\""
	            " version=\"sledmap " SLEDMAP_VERSION "\" timestamp=\"%" PRIu64 "\">\n",
	            rate.hit, rate.found, timestamp());
	text_add(&out, "<sources><source>");
	markup_add_text(&out, root);
	text_add(&out, "</source></sources>\n<packages>\n");
	output_drain(output, &out);
	for (size_t first = 0, count; first < hits->files.count; first += count) {
		count = count_siblings(hits, first);
		write_package(output, &hits->files.items[first], count, root);
	}
	text_add(&out, "</packages>\n</coverage>\n");
	output_drain(output, &out);
}
