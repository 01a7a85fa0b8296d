#include "indexer/perf/decode/script_chain.h"

#include "db/base/limits.h"
#include "db/base/text.h"

#define KERNEL_SPACE 0xffff000000000000
#define END_OF_UNWINDING UINT64_MAX // perf's last frame of a stack that it could not finish

void script_chain_free(struct script_chain *chain)
{
	map_free(&chain->line_rows);
	vec_free(&chain->lines);
	vec_free(&chain->links);
	vec_free(&chain->frames);
}

// perf half demangles some of Rust's symbols: "a::B$LT$T$GT$::f::h0123456789abcdef". Mangled again
// such a name is the symbol, which the index knows and the demangler can finish.
static bool add_rust_symbol(struct text *symbol, struct slice name)
{
	enum { HASH_DIGITS = 16, TAIL = sizeof "::h" - 1 + HASH_DIGITS };
	if (name.length <= TAIL)
		return false;
	char tail[TAIL + 1] = "";
	memcpy(tail, name.start + name.length - TAIL, TAIL);
	if (!starts_with(tail, "::h") ||
	    strspn(tail + strlen("::h"), "0123456789abcdef") != HASH_DIGITS ||
	    memchr(name.start, '<', name.length) || memchr(name.start, '{', name.length))
		return false;
	text_add(symbol, "_ZN");
	for (struct slice rest; name.start; name = rest) {
		rest = slice_after(name, "::");
		size_t length = rest.start ? name.length - rest.length - strlen("::") : name.length;
		text_add_decimal(symbol, length);
		text_add_bytes(symbol, name.start, length);
	}
	text_add_char(symbol, 'E');
	return true;
}

static uint32_t add_name(struct sample_stream *stream, struct slice name)
{
	name.length = strnlen(name.start, name.length);
	SCOPED(text_free) struct text symbol = { 0 };
	if (add_rust_symbol(&symbol, name))
		name = (struct slice){ symbol.data, symbol.length };
	return string_pool_add_bytes(&stream->names, name.start, name.length);
}

uint32_t script_chain_line(struct script_chain *chain, struct slice text)
{
	uint64_t key = hash_bytes(text.start, text.length);
	uint32_t row = map_get(&chain->line_rows, key);
	struct script_frame parsed;
	if (row != NONE || !script_frame_parse(text, &parsed))
		return row;
	struct sample_stream *stream = chain->stream;
	struct frame_line line = {
		.frame = { parsed.address, NONE, 0, parsed.symbol_offset, SAMPLE_PRINTED },
		.rows = { NONE, NONE },
		.is_kernel = parsed.address >= KERNEL_SPACE,
		.inlined = parsed.inlined,
	};
	if (slice_is(parsed.symbol, "[unknown]"))
		line.frame.flags |= SAMPLE_UNNAMED;
	else
		line.frame.name = add_name(stream, parsed.symbol);
	if (parsed.object.length && !slice_is(parsed.object, "[unknown]")) {
		line.frame.object = sample_stream_object(stream, parsed.object.start,
		                                         parsed.object.length, NULL);
		line.is_kernel |= stream->objects.items[line.frame.object].is_kernel;
	}
	map_put(&chain->line_rows, key, (uint32_t)chain->lines.count);
	VEC_PUSH(&chain->lines, line);
	return (uint32_t)chain->lines.count - 1;
}

static struct frame_line *line_at(const struct script_chain *chain, size_t link)
{
	return &chain->lines.items[chain->links.items[link].line];
}

// The end of the lines from `first` on that describe one address: what is inlined there, then the
// function itself. Marks cannot tell, as perf also puts them on real functions.
static size_t end_of_group(const struct script_chain *chain, size_t first)
{
	const struct sample_frame *innermost = &line_at(chain, first)->frame;
	bool marked = chain->links.items[first].inlined;
	size_t end = first + 1;
	for (; end < chain->links.count; end++) {
		const struct sample_frame *frame = &line_at(chain, end)->frame;
		// The same name again is a recursive call.
		if (frame->address != innermost->address || frame->name == innermost->name)
			break;
		marked |= chain->links.items[end].inlined;
	}
	return marked ? end : first + 1;
}

static void add_group(struct script_chain *chain, size_t first, size_t end, bool is_caller)
{
	uint32_t role = is_caller ? SAMPLE_RETURN : 0;
	if (end == first + 1 && !chain->links.items[first].inlined) {
		struct frame_line *line = line_at(chain, first);
		if (line->rows[is_caller] == NONE) {
			struct sample_frame frame = line->frame;
			frame.flags |= role;
			line->rows[is_caller] = sample_stream_frame(chain->stream, frame);
		}
		VEC_PUSH(&chain->frames, line->rows[is_caller]);
		return;
	}
	uint32_t object = NONE;
	for (size_t link = first; link < end; link++)
		object = LESSER(object, line_at(chain, link)->frame.object);
	for (size_t link = first; link < end; link++) {
		struct sample_frame frame = line_at(chain, link)->frame;
		frame.object = object;
		frame.flags |= role | (link + 1 < end ? SAMPLE_INLINE_LABEL : 0) |
		               (chain->links.items[link].inlined ? SAMPLE_LOOSE_NAME : 0);
		VEC_PUSH(&chain->frames, sample_stream_frame(chain->stream, frame));
	}
}

void script_chain_add(struct script_chain *chain, uint32_t line)
{
	if (chain->links.count < LIMIT_SAMPLE_FRAMES)
		VEC_PUSH(&chain->links,
		         (struct chain_link){ line, chain->lines.items[line].inlined });
}

void script_chain_end(struct script_chain *chain, struct sample *sample)
{
	sample->cut = chain->links.count == LIMIT_SAMPLE_FRAMES;
	if (chain->links.count > 1 &&
	    line_at(chain, chain->links.count - 1)->frame.address == END_OF_UNWINDING) {
		chain->links.count--;
		sample->cut = true;
	}
	chain->frames.count = 0;
	for (size_t first = 0, end; first < chain->links.count; first = end) {
		end = end_of_group(chain, first);
		// The first frame below the kernel's is where the thread was interrupted.
		bool is_caller = first && (line_at(chain, first)->is_kernel ||
		                           !line_at(chain, first - 1)->is_kernel);
		add_group(chain, first, end, is_caller);
	}
	chain->links.count = 0;
	sample->frames = chain->frames.items;
	sample->depth = chain->frames.count;
	sample->cut |= sample->depth == USUAL_STACK_LIMIT;
}
