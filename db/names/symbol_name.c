#include "db/names/symbol_name.h"

#include "db/base/limits.h"
#include "db/base/vec.h"
#include "db/names/llvm_demangler.h"

#include <setjmp.h>
#include <utf8proc.h>

#include "db/names/libiberty.h"

static bool is_clone_word(const char *word, size_t length)
{
	static const char *const words[] = {
		"cold",       "part",    "constprop", "isra",  "llvm",        "lto_priv",
		"localalias", "__uniq",  "__part",    "eh",    "specialized", "argprom",
		"argelim",    "retelim", "clone",     "split",
	};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == length && !memcmp(words[i], word, length))
			return true;
	return false;
}

static bool is_number(const char *word, size_t length)
{
	// ThinLTO's numbers are decimal; rustc's are sometimes upper-case hex.
	return length && strspn(word, "0123456789ABCDEF") >= length;
}

size_t symbol_stem_length(const char *symbol)
{
	size_t stem = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
	for (size_t end = stem;;) {
		const char *dot = memrchr(symbol, '.', end);
		if (!dot || dot == symbol)
			return stem;
		size_t before = (size_t)(dot - symbol), length = end - before - 1;
		bool is_word = is_clone_word(dot + 1, length);
		if (!is_word && !is_number(dot + 1, length))
			return stem;
		// A bare number tells LTO's statics apart. After another word ("f._omp_fn.1") it
		// names another function; dots inside a legacy Rust symbol come before its "E".
		if (is_word || (dot[1] <= '9' && (!memchr(symbol, '.', before) || dot[-1] == 'E')))
			stem = before;
		end = before;
	}
}

struct demangling {
	struct text *out;
	size_t start;
	jmp_buf too_long;
};

static void collect(const char *piece, size_t length, void *argument)
{
	struct demangling *demangling = argument;
	// The callback cannot return failure, and the demanglers keep their state on the stack.
	if (demangling->out->length + length > demangling->start + LIMIT_DEMANGLED_BYTES)
		longjmp(demangling->too_long, 1);
	text_add_bytes(demangling->out, piece, length);
}

static bool looks_like_rust(const char *symbol, size_t length)
{
	enum { HASH_TAIL = sizeof "17h0123456789abcdefE" - 1 };
	return symbol[1] == 'R' ||
	       (length > HASH_TAIL && starts_with(symbol + length - HASH_TAIL, "17h"));
}

bool symbol_is_rust(const char *symbol)
{
	return (starts_with(symbol, "_R") || starts_with(symbol, "_ZN")) &&
	       looks_like_rust(symbol, symbol_stem_length(symbol));
}

static bool follows(const char *name, const char *at, const char *word)
{
	return (size_t)(at - name) >= strlen(word) && starts_with(at - strlen(word), word);
}

// Spells a name of LLVM's as libiberty would, so that a function has one name whichever compiler
// mangled it: "> >", "decltype (", and "{lambda(int)#2}" for "'lambda0'(int)".
static void add_respelled(struct text *out, const char *name)
{
	SCOPED(vec_free) vec_u64 parentheses = { 0 }; // those open: a lambda's number, or 0
	uint64_t lambda = 0;
	for (const char *at = name; *at; at++) {
		if (starts_with(at, "'lambda")) {
			char *end;
			at += strlen("'lambda");
			lambda = strtoul(at, &end, 10) + (end > at ? 2 : 1);
			at = *end ? end : end - 1;
			text_add(out, "{lambda");
			continue;
		}
		if ((*at == '(' && follows(name, at, "decltype")) ||
		    (*at == '>' && follows(name, at, ">") && !follows(name, at, "operator>") &&
		     !follows(name, at, ") >")))
			text_add_char(out, ' ');
		text_add_char(out, *at);
		if (*at == '(') {
			VEC_PUSH(&parentheses, lambda);
			lambda = 0;
		} else if (*at == ')' && parentheses.count) {
			uint64_t closed = parentheses.items[--parentheses.count];
			if (closed)
				text_format(out, "#%ju}", (uintmax_t)closed);
		}
	}
}

static bool demangle_by_llvm(struct text *out, const char *symbol)
{
	// It takes four times as much stack as libiberty's, and its buffer doubles as it grows.
	if (strlen(symbol) > LIMIT_MANGLED_BYTES / 4)
		return false;
	SCOPED(free_string) char *name = llvm_demangle(symbol, 4 * (size_t)LIMIT_DEMANGLED_BYTES);
	if (!name || strlen(name) > LIMIT_DEMANGLED_BYTES)
		return false;
	add_respelled(out, name);
	return true;
}

// libiberty leaves Rust's older escapes, such as "$uf6$", if they are not of ASCII.
static void decode_escapes(struct text *name, size_t start)
{
	for (char *at = name->data + start; (at = strstr(at, "$u"));) {
		char *end;
		unsigned long point = strtoul(at + 2, &end, 16);
		if (*end != '$' || point < 0xa0 || point > INT32_MAX ||
		    !utf8proc_codepoint_valid((int32_t)point)) {
			at += 2;
			continue;
		}
		at += utf8proc_encode_char((int32_t)point, (uint8_t *)at);
		size_t rest = strlen(end + 1);
		memmove(at, end + 1, rest);
		text_truncate(name, (size_t)(at - name->data) + rest);
	}
}

static bool try_demanglers(struct demangling *demangling, const char *symbol, size_t length)
{
	enum { OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT };
	if (setjmp(demangling->too_long))
		return false;
	if (looks_like_rust(symbol, length) &&
	    rust_demangle_callback(symbol, DMGL_PARAMS, collect, demangling)) {
		text_reserve(demangling->out, 0);
		decode_escapes(demangling->out, demangling->start);
		return true;
	}
	text_truncate(demangling->out, demangling->start);
	if (cplus_demangle_v3_callback(symbol, OPTIONS, collect, demangling))
		return true;
	text_truncate(demangling->out, demangling->start);
	return symbol[1] == 'Z' && demangle_by_llvm(demangling->out, symbol);
}

static bool demangle(struct text *out, const char *symbol, size_t length)
{
	struct demangling demangling = { .out = out, .start = out->length };
	bool done = try_demanglers(&demangling, symbol, length);
	if (!done)
		text_truncate(out, demangling.start);
	return done;
}

void symbol_add_demangled(struct text *out, const char *symbol)
{
	size_t length = symbol_stem_length(symbol);
	if ((starts_with(symbol, "_Z") || starts_with(symbol, "_R")) &&
	    length <= LIMIT_MANGLED_BYTES) {
		char stem[LIMIT_MANGLED_BYTES + 1];
		memcpy(stem, symbol, length);
		stem[length] = 0;
		if (demangle(out, stem, length))
			return;
	}
	text_add_bytes(out, symbol, length);
}
