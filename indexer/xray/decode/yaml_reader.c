#include "indexer/xray/decode/yaml_reader.h"

#include "db/base/limits.h"
#include "db/base/memory.h"

#include <ctype.h>
#include <errno.h>

// A payload's bytes may each be spelled \xNN.
enum { LONGEST_VALUE = 4 * LIMIT_EVENT_PAYLOAD_BYTES };

static int read_input(void *context, unsigned char *bytes, size_t room, size_t *count)
{
	struct yaml_reader *reader = context;
	struct input *input = reader->input;
	reader->failure = input->offset - reader->event_offset > LONGEST_VALUE
	                          ? error_new(ERR_INPUT, "line %zu: a value is over %d bytes long",
	                                      reader->parser.mark.line + 1, LONGEST_VALUE)
	                          : input_fill(input, 1);
	if (reader->failure)
		return 0;
	*count = LESSER(room, input->available);
	memcpy(bytes, input->data, *count);
	input_consume(input, *count);
	return 1;
}

void yaml_reader_open(struct yaml_reader *reader, struct input *input)
{
	*reader = (struct yaml_reader){ .input = input };
	if (!yaml_parser_initialize(&reader->parser))
		out_of_memory();
	yaml_parser_set_input(&reader->parser, read_input, reader);
}

void yaml_reader_close(struct yaml_reader *reader)
{
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
}

static struct error *with_remedy(struct error *err)
{
	return error_hint(err, "a trace has the form that `llvm-xray convert -f yaml` writes");
}

static struct error *parse_error(struct yaml_reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	if (parser->error == YAML_MEMORY_ERROR)
		out_of_memory();
	if (reader->failure)
		return reader->failure;
	if (parser->error == YAML_READER_ERROR)
		return with_remedy(error_new(ERR_INPUT, "offset 0x%zx: %s", parser->problem_offset,
		                             parser->problem));
	// All that libyaml has left to look at then is the NUL that it puts after the input.
	reader->hit_end = parser->eof && parser->unread <= 1;
	return with_remedy(error_new(ERR_INPUT, "line %zu: %s", parser->problem_mark.line + 1,
	                             parser->problem));
}

struct error *yaml_next(struct yaml_reader *reader)
{
	yaml_event_delete(&reader->event);
	reader->event_offset = reader->input->offset;
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		return parse_error(reader);
	if (yaml_at(reader, YAML_NO_EVENT))
		return yaml_error(reader, "the trace ends too early");
	if (yaml_at(reader, YAML_ALIAS_EVENT))
		return yaml_error(reader, "a trace cannot use aliases");
	if (yaml_at(reader, YAML_MAPPING_START_EVENT) || yaml_at(reader, YAML_SEQUENCE_START_EVENT))
		reader->depth++;
	if (yaml_at(reader, YAML_MAPPING_END_EVENT) || yaml_at(reader, YAML_SEQUENCE_END_EVENT))
		reader->depth--;
	if (reader->depth > LIMIT_YAML_DEPTH)
		return yaml_error(reader, "nested deeper than the limit of %d", LIMIT_YAML_DEPTH);
	return NULL;
}

struct error *yaml_skip_value(struct yaml_reader *reader)
{
	if (!yaml_at(reader, YAML_MAPPING_START_EVENT) &&
	    !yaml_at(reader, YAML_SEQUENCE_START_EVENT))
		return NULL;
	for (unsigned inside = reader->depth; reader->depth >= inside;)
		TRY(yaml_next(reader));
	return NULL;
}

const char *yaml_text(const struct yaml_reader *reader)
{
	return yaml_at(reader, YAML_SCALAR_EVENT) ? (const char *)reader->event.data.scalar.value
	                                          : "";
}

struct error *yaml_number(const struct yaml_reader *reader, const char *key, uint64_t highest,
                          uint64_t *number)
{
	const char *text = yaml_text(reader);
	char *end;
	errno = 0;
	*number = strtoull(text, &end,
	                   text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end || errno || *number > highest)
		return yaml_error(reader, "%s is \"%.40s\", which is not a number in its range",
		                  key, text);
	return NULL;
}

struct error *yaml_error(const struct yaml_reader *reader, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	return with_remedy(
	        error_new(ERR_INPUT, "line %zu: %s", reader->event.start_mark.line + 1, text));
}
