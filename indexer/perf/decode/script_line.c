#include "indexer/perf/decode/script_line.h"

#include "db/base/text.h"

#include <sys/sysmacros.h>

// perf's column widths, and the kernel's limits.
enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, LONGEST_THREAD_NAME = 15, HIGHEST_TID = 1 << 22 };

// The fields before a frame fit in this many words, whatever the thread's name.
enum { MOST_WORDS = 18 };

// The "(" that opens the object at the end of `rest`, or NULL. A path may hold unbalanced
// parentheses and a symbol may end in balanced ones, so the start of a path is the surest sign.
static const char *find_object(struct slice rest)
{
	if (!rest.length || slice_end(rest)[-1] != ')')
		return NULL;
	const char *outermost = NULL;
	int depth = 0;
	for (const char *at = slice_end(rest); at-- > rest.start;) {
		depth += (*at == ')') - (*at == '(');
		if (*at != '(' || (at > rest.start && !is_blank(at[-1])))
			continue;
		if (at[1] == '/' || at[1] == '[')
			return at;
		if (!depth && !outermost)
			outermost = at;
	}
	return outermost;
}

// Takes a trailing "+0x1f" off `text`.
static bool take_offset(struct slice *text, uint64_t *offset)
{
	const char *at = slice_end(*text);
	while (at > text->start && digit_value(at[-1]) < 16)
		at--;
	if (at - text->start < 3 || memcmp(at - 3, "+0x", 3) != 0 ||
	    !is_number(slice_between(at, slice_end(*text)), 16, offset))
		return false;
	*text = slice_between(text->start, at - 3);
	return true;
}

bool script_frame_parse(struct slice line, struct script_frame *frame)
{
	*frame = (struct script_frame){ .symbol_offset = NONE };
	struct slice rest = slice_trimmed(line);
	if (!take_hex(&rest, &frame->address) || (rest.length && !is_blank(*rest.start)))
		return false;
	uint64_t offset;
	const char *open = find_object(rest);
	if (open) {
		frame->object = slice_between(open + 1, slice_end(rest) - 1);
		rest = slice_between(rest.start, open);
		take_offset(&frame->object, &offset); // the dsoff field
	}
	frame->inlined = slice_is(frame->object, "inlined");
	if (frame->inlined)
		frame->object.length = 0;
	frame->symbol = slice_trimmed(rest);
	// Some versions print nonsense here, such as +0xffff018fd5dce000.
	if (take_offset(&frame->symbol, &offset) && offset < NONE)
		frame->symbol_offset = (uint32_t)offset;
	return true;
}

struct words {
	struct slice line;
	struct slice items[MOST_WORDS];
	size_t count;
};

// A word with the padding before it, less the one blank that parts it from the last field.
static size_t width_of(const struct words *words, size_t at)
{
	const char *before = at ? slice_end(words->items[at - 1]) + 1 : words->line.start;
	return (size_t)(slice_end(words->items[at]) - before);
}

static bool looks_like_time(struct slice word)
{
	uint64_t part;
	return slice_end(word)[-1] == ':' && take_number(&word, 10, &part) &&
	       take_text(&word, ".") && take_number(&word, 10, &part) && slice_is(word, ":");
}

static bool is_event(const struct words *words, size_t at)
{
	struct slice word = at < words->count ? words->items[at] : (struct slice){ 0 };
	return word.length > 1 && slice_end(word)[-1] == ':' && !looks_like_time(word);
}

// perf prints at least microseconds. Anything shorter is part of a name, unless an event follows.
static bool is_time(const struct words *words, size_t at)
{
	struct slice word = words->items[at];
	return looks_like_time(word) && (slice_after(word, ".").length >= strlen("000000:") ||
	                                 is_event(words, at + 1) || is_event(words, at + 2));
}

static bool is_cpu(struct slice word)
{
	uint64_t cpu;
	return take_text(&word, "[") && (take_text(&word, "-"), take_number(&word, 10, &cpu)) &&
	       slice_is(word, "]");
}

// The misc field: letters for the processor's mode.
static bool is_mode(struct slice word)
{
	return word.length <= 2 && *word.start && strchr("KUHGg", *word.start);
}

// The kernel reports a thread that has already exited as -1.
static bool take_id(struct slice *rest, uint32_t *id)
{
	uint64_t number = 0;
	bool found = take_text(rest, "-1") || (take_number(rest, 10, &number) && number <= NONE);
	*id = (uint32_t)number;
	return found;
}

static bool is_thread(struct slice word, uint32_t *pid, uint32_t *tid)
{
	uint32_t first, second = 0;
	if (!take_id(&word, &first))
		return false;
	bool both = take_text(&word, "/");
	if ((both && !take_id(&word, &second)) || word.length)
		return false;
	*pid = both ? first : 0;
	*tid = both ? second : first;
	return true;
}

// Reads "name pid/tid [cpu] mode" backwards from the word before `end`.
static void parse_thread(const struct words *words, size_t end, struct script_sample *sample)
{
	const struct slice *word = words->items;
	if (end > 1 && is_mode(word[end - 1]) &&
	    (is_cpu(word[end - 2]) || is_thread(word[end - 2], &sample->pid, &sample->tid)))
		end--;
	if (end && is_cpu(word[end - 1]))
		end--;
	if (end && is_thread(word[end - 1], &sample->pid, &sample->tid)) {
		sample->fields |= SCRIPT_TID;
		end--;
	}
	if (end) {
		sample->fields |= SCRIPT_NAME;
		sample->name = slice_between(word->start, slice_end(word[end - 1]));
	}
}

// Whether the word before `end` is a period, and not a thread id, on a line without a time.
static bool ends_in_period(const struct words *words, size_t end, uint64_t *period)
{
	if (!end || !is_number(words->items[end - 1], 10, period))
		return false;
	if (width_of(words, end - 1) >= PERIOD_WIDTH || *period > HIGHEST_TID)
		return true;
	// With the padding gone, it is a period if what precedes it cannot be a thread's name.
	uint32_t pid, tid;
	return end > 1 && (is_cpu(words->items[end - 2]) ||
	                   (is_thread(words->items[end - 2], &pid, &tid) && (end == 2 || pid)));
}

static void parse_untimed(const struct words *words, size_t end, struct script_sample *sample)
{
	uint64_t period;
	if (ends_in_period(words, end, &period)) {
		sample->fields |= SCRIPT_PERIOD;
		sample->period = period;
		end--;
	}
	parse_thread(words, end, sample);
}

// Where the one frame of a sample without a call chain begins in `rest`, or the end of `rest`.
static const char *find_frame(struct slice rest, bool is_whole_line)
{
	enum { SHORTEST_RUNTIME_ADDRESS = 6 };
	const char *end = slice_end(rest), *padded = NULL, *bare = NULL, *last_number = NULL;
	for (struct slice left = rest, word; (word = take_word(&left)).length;) {
		const char *padding = word.start;
		while (padding > rest.start && is_blank(padding[-1]))
			padding--;
		uint64_t value;
		if (!is_number(word, 16, &value))
			continue;
		bool is_last = !slice_trimmed(left).length;
		if (slice_end(word) - padding > ADDRESS_WIDTH)
			padded = word.start;
		if (word.length >= SHORTEST_RUNTIME_ADDRESS &&
		    !(is_last && is_number(word, 10, &value)))
			bare = word.start;
		if (!is_last && digit_value(*word.start) < 10)
			last_number = word.start;
	}
	if (padded)
		return padded;
	// The padding is gone, or this is a tracepoint's own text.
	struct slice trimmed = slice_trimmed(rest);
	if (last_number && find_object(trimmed))
		return bare > last_number ? bare : last_number;
	return bare && (is_whole_line || bare == trimmed.start) ? bare : end;
}

static void split_words(struct slice line, struct words *words)
{
	words->line = line;
	words->count = 0;
	while (words->count < MOST_WORDS && (words->items[words->count] = take_word(&line)).length)
		words->count++;
}

// The last word that passes `test` and follows no more than a thread's name and its numbers: the
// name itself may look like anything. Else the first that passes, or the count.
static size_t find_anchor(const struct words *words, bool (*test)(const struct words *, size_t))
{
	size_t anchor = words->count;
	for (size_t at = 0; at < words->count; at++) {
		if (!test(words, at))
			continue;
		struct script_sample before = { 0 };
		if (anchor < words->count)
			parse_untimed(words, at, &before);
		if (anchor == words->count ||
		    (before.fields & SCRIPT_TID && before.name.length <= LONGEST_THREAD_NAME))
			anchor = at;
	}
	return anchor;
}

static void set_frame(struct slice rest, bool is_whole_line, struct script_sample *sample)
{
	sample->frame =
	        slice_trimmed(slice_between(find_frame(rest, is_whole_line), slice_end(rest)));
}

static void set_event(const struct words *words, size_t at, struct script_sample *sample)
{
	sample->fields |= SCRIPT_EVENT;
	sample->event = (struct slice){ words->items[at].start, words->items[at].length - 1 };
	set_frame(slice_between(slice_end(words->items[at]), slice_end(words->line)), false,
	          sample);
}

static void parse_after_time(const struct words *words, size_t time, struct script_sample *sample)
{
	size_t next = time + 1;
	uint64_t period;
	bool has_period = next < words->count && is_number(words->items[next], 10, &period);
	if (is_event(words, next + has_period)) {
		set_event(words, next + has_period, sample);
	} else {
		set_frame(slice_between(slice_end(words->items[time]), slice_end(words->line)),
		          true, sample);
		has_period = has_period && sample->frame.start != words->items[next].start;
	}
	if (has_period) {
		sample->fields |= SCRIPT_PERIOD;
		sample->period = period;
	}
}

void script_sample_parse(struct slice line, struct script_sample *sample)
{
	*sample = (struct script_sample){ .period = 1, .name = { "" }, .event = { "" } };
	struct words words;
	split_words(line, &words);
	size_t anchor = find_anchor(&words, is_time);
	if (anchor < words.count) {
		sample->fields = SCRIPT_TIME;
		parse_thread(&words, anchor, sample);
		parse_after_time(&words, anchor, sample);
		return;
	}
	set_frame(line, true, sample);
	size_t count = words.count;
	while (words.count && sample->frame.length &&
	       words.items[words.count - 1].start >= sample->frame.start)
		words.count--;
	anchor = find_anchor(&words, is_event);
	// A colon before the thread's id belongs to its name.
	uint32_t pid, tid;
	bool has_event =
	        anchor < words.count && !(anchor + 1 < count && anchor + 1 < words.count &&
	                                  is_thread(words.items[words.count - 1], &pid, &tid));
	parse_untimed(&words, has_event ? anchor : words.count, sample);
	if (has_event)
		set_event(&words, anchor, sample);
}

// "fe:00 1229326 1636501992", or "<build id>".
static void parse_mapped_file(struct slice rest, struct mapped_file *file)
{
	uint64_t major, minor;
	if (take_text(&rest, " <")) {
		const char *close = memchr(rest.start, '>', rest.length);
		size_t size = close ? (size_t)(close - rest.start) / 2 : 0;
		if (size <= sizeof file->build_id.bytes &&
		    hex_decode(rest.start, size, file->build_id.bytes))
			file->build_id.size = (uint8_t)size;
	} else if (take_text(&rest, " ") && take_number(&rest, 16, &major) &&
	           take_text(&rest, ":") && take_number(&rest, 16, &minor) &&
	           take_text(&rest, " ") && take_number(&rest, 10, &file->inode) &&
	           take_text(&rest, " ") && take_number(&rest, 10, &file->generation)) {
		file->device = makedev((unsigned)major, (unsigned)minor);
	}
}

// "2 pid/tid: [0xstart(0xsize) @ offset file]: r-xp path"
bool script_mapping_parse(struct slice record, struct script_mapping *parsed)
{
	*parsed = (struct script_mapping){ 0 };
	struct sample_mapping *mapping = &parsed->mapping;
	struct slice rest = slice_after(record, ": [");
	if (!rest.start || !take_hex(&rest, &mapping->start) || !take_text(&rest, "(") ||
	    !take_hex(&rest, &mapping->size) || !take_text(&rest, ") @ ") ||
	    !take_hex(&rest, &mapping->file_offset))
		return false;
	parse_mapped_file(rest, &parsed->file);
	rest = slice_after(rest, "]: ");
	if (!rest.start)
		return false;
	struct slice protection = take_word(&rest);
	parsed->path = slice_trimmed(rest);
	return parsed->path.length && memchr(protection.start, 'x', protection.length);
}

bool script_line_is_telling(struct slice line)
{
	struct slice rest = line;
	if (take_text(&rest, "# perf version : "))
		return true;
	struct script_sample sample;
	script_sample_parse(line, &sample);
	if (sample.fields & SCRIPT_TIME && sample.fields & SCRIPT_TID)
		return true;
	struct script_frame frame;
	struct slice text = sample.frame.length ? sample.frame : slice_trimmed(line);
	if (!script_frame_parse(text, &frame))
		return false;
	if (frame.object.length && (*frame.object.start == '/' || *frame.object.start == '['))
		return true;
	// An address padded to its full width, which a column of decimal numbers is not.
	const char *padding = text.start;
	while (padding > line.start && is_blank(padding[-1]))
		padding--;
	struct slice address = take_word(&text);
	uint64_t decimal;
	return address.start - padding > 1 && slice_end(address) - padding > ADDRESS_WIDTH &&
	       (*padding == '\t' || !is_number(address, 10, &decimal));
}
