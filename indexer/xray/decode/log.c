#include "indexer/xray/decode/log.h"

#include "db/io/cursor.h"

enum { TYPE_BASIC, TYPE_FDR };
enum { NEWEST_BASIC = 3, NEWEST_FDR = 5 };

// Far above any clock.
#define IMPLAUSIBLE_FREQUENCY (UINT64_C(1) << 40)

// Fields past the end of `bytes` read as 0.
static struct log_header read_header(const uint8_t *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size);
	cursor.big_endian = size >= 2 && !bytes[0] && bytes[1];
	struct log_header header = { .big_endian = cursor.big_endian };
	header.version = cursor_u16(&cursor);
	header.type = cursor_u16(&cursor);
	// Bit-fields fill a big-endian byte from the top. The rest of the word is garbage.
	uint8_t bits = cursor_u8(&cursor);
	header.flags = cursor.big_endian ? (uint8_t)(bits >> 7 | (bits >> 5 & 2)) : bits & 3;
	cursor_skip(&cursor, 3);
	header.ticks_per_second = cursor_u64(&cursor);
	header.buffer_size = cursor_u64(&cursor);
	return header;
}

// There is no magic number. One of version and type must be known, and the frequency likely.
bool is_xray_log(const uint8_t *head, size_t size)
{
	if (size < 2)
		return head[0] && head[0] <= NEWEST_FDR;
	struct log_header header = read_header(head, size);
	bool version_known = header.version && header.version <= NEWEST_FDR;
	bool type_known = size >= 4 && header.type <= TYPE_FDR;
	if (version_known && (type_known || size < 4))
		return true;
	return (version_known || type_known) && header.ticks_per_second &&
	       header.ticks_per_second < IMPLAUSIBLE_FREQUENCY;
}

static struct error *check_header(const struct log_header *header)
{
	if (header->type > TYPE_FDR)
		return error_hint(
		        error_new(ERR_INPUT, "offset 0x2: unknown XRay log type %u", header->type),
		        "sledmap reads types 0 (basic) and 1 (FDR); record in one of those modes");
	unsigned newest = header->type == TYPE_FDR ? NEWEST_FDR : NEWEST_BASIC;
	if (header->version && header->version <= newest)
		return NULL;
	return error_hint(error_new(ERR_INPUT, "offset 0x0: unknown XRay %s log version %u",
	                            header->type == TYPE_FDR ? "FDR" : "basic", header->version),
	                  "sledmap reads versions 1 to %u; try `llvm-xray convert -f yaml` of the\n"
	                  "LLVM that built the program, and ingest that",
	                  newest);
}

struct error *xray_log_decode(struct input *input, struct trace *trace)
{
	TRY(input_fill(input, LOG_HEADER_SIZE));
	if (input->available < LOG_HEADER_SIZE)
		return error_hint(
		        error_new(
		                ERR_INPUT,
		                "an XRay log begins with a %d-byte header, and this ends after %zu",
		                LOG_HEADER_SIZE, input->available),
		        "copy the file again, or record again");
	struct log_header header = read_header(input->data, LOG_HEADER_SIZE);
	TRY(check_header(&header));
	input_consume(input, LOG_HEADER_SIZE);

	bool is_fdr = header.type == TYPE_FDR;
	trace->kind = is_fdr ? RUN_FDR : RUN_BASIC;
	trace->mode = is_fdr ? MODE_FDR : MODE_BASIC;
	trace->version = header.version;
	trace->flags = header.flags;
	trace_fold_set_frequency(&trace->fold, header.ticks_per_second);
	return (is_fdr ? fdr_decode : basic_decode)(input, &header, trace);
}
