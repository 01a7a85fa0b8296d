#include "query/output/html/block.h"

#include <libdeflate.h>
#include <nettle/base64.h>

// Only '<' can end a script element, and in JSON it stands only inside strings.
static void add_plain(struct text *out, const char *json)
{
	for (const char *angle; (angle = strchr(json, '<')); json = angle + 1) {
		text_add_bytes(out, json, (size_t)(angle - json));
		text_add(out, "\\u003c");
	}
	text_add(out, json);
}

static void add_deflated(struct text *out, const struct text *json)
{
	enum { FASTEST = 1 };
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST);
	if (!compressor)
		out_of_memory();
	size_t room = libdeflate_zlib_compress_bound(compressor, json->length);
	SCOPED(free_pointer) uint8_t *packed = xmalloc(room);
	size_t size =
	        libdeflate_zlib_compress(compressor, text_string(json), json->length, packed, room);
	libdeflate_free_compressor(compressor);
	size_t length = BASE64_ENCODE_RAW_LENGTH(size);
	text_reserve(out, length);
	base64_encode_raw(out->data + out->length, size, packed);
	text_truncate(out, out->length + length);
}

void block_add(struct text *out, const char *id, const struct text *json, bool deflated)
{
	text_format(out, "<script id=\"%s\" type=\"application/%s\">", id,
	            deflated ? "zlib" : "json");
	if (deflated)
		add_deflated(out, json);
	else
		add_plain(out, text_string(json));
	text_add(out, "</script>\n");
}
