#include "query/output/coverage/sonar.h"

#include "query/output/text/markup.h"

void sonar_write(struct output *output, const struct hits *hits)
{
	SCOPED(text_free) struct text out = { 0 };
	text_add(&out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage version=\"1\">\n");
	VEC_EACH (file, &hits->files) {
		if (!file->lines.count)
			continue;
		text_add(&out, "<file");
		markup_add_attribute(&out, "path", file->path);
		text_add(&out, ">\n");
		VEC_EACH (line, &file->lines)
			text_format(&out, "<lineToCover lineNumber=\"%u\" covered=\"%s\"/>\n",
			            line->line, line->hit ? "true" : "false");
		text_add(&out, "</file>\n");
		output_drain(output, &out);
	}
	text_add(&out, "</coverage>\n");
	output_drain(output, &out);
}
