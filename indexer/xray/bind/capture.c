#include "indexer/xray/bind/capture.h"

#include "db/base/text.h"
#include "db/io/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_LINE "sledmap capture 1"

enum { LONGEST_LINE = 4 << 20 };

static void add_line_end(struct text *out, const char *words)
{
	text_add_visible(out, words, strlen(words));
	text_add_char(out, '\n');
}

static void describe(const struct capture *capture, uint64_t log_size, struct text *out)
{
	text_format(out, FIRST_LINE "\nlog-size %" PRIu64 "\nlossless %d\nsignal %u\n", log_size,
	            capture->lossless, capture->signal);
	if (capture->command) {
		text_add(out, "command ");
		add_line_end(out, capture->command);
	}
	VEC_EACH (binary, &capture->binaries) {
		text_add(out, "binary ");
		text_add_hex(out, binary->sha256.bytes, SHA256_SIZE);
		if (binary->number == NONE)
			text_add(out, " - ");
		else
			text_format(out, " %u ", binary->number);
		add_line_end(out, binary->path);
	}
	VEC_EACH (caveat, &capture->caveats) {
		text_format(out, "caveat %s %" PRIu64 " ", caveat->code, caveat->count);
		add_line_end(out, caveat->text);
	}
}

struct error *capture_write(const char *log_path, const struct capture *capture)
{
	struct stat status;
	if (stat(log_path, &status) != 0)
		return error_errno(ERR_SYSTEM, "%s", log_path);
	SCOPED(text_free) struct text content = { 0 };
	describe(capture, (uint64_t)status.st_size, &content);

	SCOPED(free_string) char *path = xformat("%s.capture", log_path);
	FILE *file = fopen(path, "we");
	if (!file)
		return error_errno(ERR_SYSTEM, "%s: cannot create", path);
	bool written = fwrite(content.data, 1, content.length, file) == content.length;
	if (fclose(file) == 0 && written)
		return NULL;
	struct error *err = error_errno(ERR_SYSTEM, "%s: cannot write", path);
	unlink(path);
	return err;
}

static bool parse_binary(char *fields, struct capture *capture)
{
	const char *digits = strsep(&fields, " ");
	const char *number = strsep(&fields, " ");
	struct captured_binary binary = { .path = fields };
	uint64_t parsed = NONE;
	if (!fields || strlen(digits) != SHA256_HEX_SIZE - 1 ||
	    !hex_decode(digits, SHA256_SIZE, binary.sha256.bytes))
		return false;
	if (strcmp(number, "-") != 0 && (!parse_decimal(number, &parsed) || parsed > UINT8_MAX))
		return false;
	binary.number = (uint32_t)parsed;
	VEC_PUSH(&capture->binaries, binary);
	return true;
}

static bool parse_caveat(char *fields, struct capture *capture)
{
	struct caveat caveat = { .code = strsep(&fields, " "), .hides_calls = true };
	const char *count = strsep(&fields, " ");
	caveat.text = fields;
	if (!fields || !parse_decimal(count, &caveat.count))
		return false;
	VEC_PUSH(&capture->caveats, caveat);
	return true;
}

// `line` lives in the capture's arena. Keys of later releases are passed over.
static bool parse_line(char *line, struct capture *capture)
{
	const char *key = strsep(&line, " ");
	if (!line)
		return !*key;
	if (!strcmp(key, "binary"))
		return parse_binary(line, capture);
	if (!strcmp(key, "caveat"))
		return parse_caveat(line, capture);
	if (!strcmp(key, "log-size"))
		return parse_decimal(line, &capture->log_size);
	if (!strcmp(key, "signal")) {
		uint64_t number = 0;
		bool valid = parse_decimal(line, &number) && number <= UINT8_MAX;
		capture->signal = (uint32_t)number;
		return valid;
	}
	if (!strcmp(key, "lossless"))
		capture->lossless = !strcmp(line, "1");
	if (!strcmp(key, "command"))
		capture->command = line;
	return true;
}

static struct error *parse_file(const char *path, struct capture *capture)
{
	SCOPED(input_close) struct input input = { 0 };
	TRY(input_open(path, &input));
	for (size_t number = 1;; number++) {
		const char *bytes;
		size_t length;
		TRY(input_line(&input, LONGEST_LINE, &bytes, &length));
		if (!bytes)
			break;
		char *line = arena_substring(&capture->arena, bytes, length);
		if (number == 1 ? strcmp(line, FIRST_LINE) != 0 : !parse_line(line, capture))
			return error_new(ERR_INPUT, "line %zu is not understood", number);
	}
	return capture->binaries.count ? NULL : error_new(ERR_INPUT, "it names no program");
}

size_t length_without_compression(const char *path)
{
	bool compressed = ends_with(path, ".gz") || ends_with(path, ".zst");
	return compressed ? (size_t)(strrchr(path, '.') - path) : strlen(path);
}

struct error *capture_read(const char *log_path, struct capture *capture)
{
	SCOPED(free_string)
	char *path = xformat("%.*s.capture", (int)length_without_compression(log_path), log_path);
	if (!strcmp(log_path, "-") || access(path, F_OK) != 0)
		return NULL;
	return error_hint(error_wrap(parse_file(path, capture), "%s", path),
	                  "copy that file again, or delete it to ingest the log by itself");
}

void capture_free(struct capture *capture)
{
	vec_free(&capture->binaries);
	vec_free(&capture->caveats);
	arena_free(&capture->arena);
	*capture = (struct capture){ 0 };
}
