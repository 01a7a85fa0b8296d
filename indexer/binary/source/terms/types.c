// Reads the spelling of a type.
#include "indexer/binary/source/terms/term_reader.h"

enum { LONGEST_TYPE = 256, LONGEST_WORD = 30 };

bool reader_at_any(const struct term_reader *reader, uint32_t at, const char *words)
{
	const struct token *token = &reader->list[at];
	if (token->length > LONGEST_WORD || (token->kind != TOKEN_NAME && !token->keyword))
		return false;
	char word[LONGEST_WORD + 3] = " ";
	memcpy(word + 1, reader->tokens->text + token->offset, token->length);
	word[token->length + 1] = ' ';
	return strstr(words, word);
}

uint32_t term_add(struct term_reader *reader, struct term term, uint32_t operand)
{
	uint32_t row = (uint32_t)reader->terms->rows.count;
	term.operand = operand == NONE ? 0 : row - operand;
	VEC_PUSH(&reader->terms->rows, term);
	return row;
}

uint32_t term_wrap(struct term_reader *reader, enum term_kind kind, uint32_t name, uint32_t operand)
{
	return operand == NONE
	               ? NONE
	               : term_add(reader, (struct term){ name, .kind = (uint8_t)kind }, operand);
}

uint32_t type_skip(const struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t next = at;
	for (size_t depth = 0, steps = 0;
	     list[at].kind == '<' && next < end && steps < LONGEST_TYPE && list[next].kind != ';';
	     next = token_skip(list, next), steps++) {
		depth += list[next].kind == '<';
		if (list[next].kind == '>' && !--depth)
			return next + 1;
	}
	return token_skip(list, at);
}

uint32_t type_find(const struct term_reader *reader, uint32_t at, uint32_t end, uint16_t kind)
{
	while (at < end && reader->list[at].kind != kind)
		at = type_skip(reader, at, end);
	return LESSER(at, end);
}

uint32_t angles_begin(const struct term_reader *reader, uint32_t close)
{
	const struct token *list = reader->list;
	size_t depth = 0;
	for (uint32_t at = close, steps = 0; at && steps < LONGEST_TYPE; at--, steps++) {
		uint16_t kind = list[at].kind;
		if (token_opens(&list[at]) || kind == ';' || kind == '}' || kind == TOKEN_OR)
			return 0;
		if (token_closes(&list[at]))
			at = list[at].partner;
		depth += kind == '>';
		if (kind == '<' && !--depth)
			return at;
	}
	return 0;
}

static bool is_path_word(const struct term_reader *reader, uint32_t at)
{
	return reader->list[at].kind == TOKEN_NAME ||
	       (reader->is_rust && reader->list[at].keyword == KEY_OTHER);
}

uint32_t path_begin(const struct term_reader *reader, uint32_t last)
{
	const struct token *list = reader->list;
	for (uint32_t at = last, steps = 0; steps < LONGEST_TYPE; at -= 2, steps++) {
		if (list[at].kind == '>') {
			at = angles_begin(reader, at);
			if (at < 2)
				return 0;
			at -= list[at - 1].kind == TOKEN_SCOPE ? 2 : 1;
		}
		if (!is_path_word(reader, at))
			return 0;
		if (list[at - 1].kind != TOKEN_SCOPE ||
		    (list[at - 2].kind != '>' && !is_path_word(reader, at - 2)))
			return at;
	}
	return 0;
}

static bool names_library(const struct term_reader *reader, uint32_t at)
{
	return reader_at_any(reader, at, reader->is_rust ? " std core alloc " : " std ");
}

// `use a::{b::C, D as E}`: each name is noted with the one that qualifies it.
static void read_import(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	bool is_library = names_library(reader, at + (list[at].kind == TOKEN_SCOPE));
	SCOPED(vec_free) vec_u32 groups = { 0 };
	for (; at < end; at++) {
		if (list[at].kind == '{')
			VEC_PUSH(&groups, list[at - 1].kind == TOKEN_SCOPE ? at - 2 : 0);
		else if (list[at].kind == '}' && groups.count)
			groups.count--;
		if (!is_path_word(reader, at) || list[at + 1].kind == TOKEN_SCOPE ||
		    list[at - 1].keyword == KEY_AS)
			continue;
		uint32_t scope = list[at - 1].kind == TOKEN_SCOPE ? at - 2
		                 : groups.count                   ? VEC_LAST(&groups)
		                                                  : 0;
		uint32_t name = reader_at(reader, at, "self") ? scope : at;
		uint32_t alias = list[at + 1].keyword == KEY_AS && at + 2 < end ? at + 2 : name;
		map_put(&reader->import_rows, list[alias].hash, (uint32_t)reader->imports.count);
		VEC_PUSH(&reader->imports,
		         (struct import){ list[name].hash, list[scope].hash, is_library });
	}
}

void imports_read(struct term_reader *reader)
{
	uint32_t end = (uint32_t)reader->tokens->code.count - 1;
	for (uint32_t at = 1; at < end; at++)
		if (reader->list[at].keyword == KEY_USING) {
			uint32_t stop = type_find(reader, at, end, ';');
			// An inner module, such as that of the tests, brings in the file's own
			// names.
			if (reader->list[at].column == 1 || !reader_at(reader, at + 1, "super"))
				read_import(reader, at + 1, stop);
			at = stop;
		}
}

const struct import *import_find(const struct term_reader *reader, uint32_t name)
{
	uint32_t row = map_get(&reader->import_rows, name);
	return row == NONE ? NULL : &reader->imports.items[row];
}

// `Self`, a generic parameter, or NONE.
static uint32_t read_relative(struct term_reader *reader, uint32_t at)
{
	if (reader->is_rust && reader_at(reader, at, "Self"))
		return term_add(reader, (struct term){ reader->self, .kind = TERM_SELF }, NONE);
	for (size_t i = reader->parameters.count; i--;) {
		struct generic_parameter parameter = reader->parameters.items[i];
		if (parameter.name == reader->list[at].hash)
			return term_add(reader,
			                (struct term){ .kind = TERM_PARAMETER,
			                               .flags = parameter.flags,
			                               .least = parameter.position },
			                NONE);
	}
	return NONE;
}

static uint32_t read_first_argument(struct term_reader *reader, uint32_t open, uint32_t end)
{
	uint32_t close = type_skip(reader, open, end) - 1, at = open + 1;
	while (at + 2 < close && reader->list[at].kind == TOKEN_LITERAL) // a lifetime
		at += 2;
	return type_read(reader, (struct places){ at, type_find(reader, at, close, ',') });
}

static const char RUST_BOXES[] = " Box Rc Arc Ref RefMut MutexGuard ";
static const char RUST_HOLDERS[] = " Vec VecDeque Option Result RefCell Iter IterMut IntoIter ";
static const char C_HOLDERS[] = " vector deque list array span stack queue optional unique_ptr "
                                "shared_ptr initializer_list ";

// `first` and `last` are the names at the ends of a path, and `scope` is that before the last.
static uint32_t read_named(struct term_reader *reader, uint32_t first, uint32_t scope,
                           uint32_t last, uint32_t end)
{
	const struct token *list = reader->list;
	const struct import *import = import_find(reader, list[first].hash);
	struct term term = { list[last].hash, scope ? list[scope].hash : 0, .kind = TERM_TYPE };
	if (import && first == last)
		term = (struct term){ import->name, import->scope, .kind = TERM_TYPE };
	bool is_library = import ? import->is_library : names_library(reader, first);
	bool may_be_library = is_library || (reader->is_rust && first == last && !import);
	if (may_be_library && list[last + 1].kind == '<') {
		bool is_box = reader->is_rust && reader_at_any(reader, last, RUST_BOXES);
		if (is_box ||
		    reader_at_any(reader, last, reader->is_rust ? RUST_HOLDERS : C_HOLDERS))
			return term_add(
			        reader,
			        (struct term){ term.name, .kind = is_box ? TERM_BOX : TERM_HOLDER },
			        read_first_argument(reader, last + 1, end));
	}
	if (is_library || (may_be_library && reader_at_any(reader, last,
	                                                   " String str char bool u8 u16 u32 u64 "
	                                                   "usize i8 i16 i32 i64 isize f32 f64 ")))
		term.flags = TERM_LIBRARY;
	return term_add(reader, term, NONE);
}

static uint32_t read_path(struct term_reader *reader, uint32_t first, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t relative = read_relative(reader, first), scope = 0, last = first;
	for (uint32_t at = first + 1; at < end; at = type_skip(reader, at, end)) {
		if (!is_path_word(reader, at) || list[at - 1].kind != TOKEN_SCOPE)
			continue;
		// What a template's instance calls by that name depends on its arguments.
		if (list[at - 2].kind == '>' && !reader->is_rust)
			return NONE;
		scope = last;
		last = at;
		relative = term_wrap(reader, TERM_MEMBER, list[at].hash, relative);
	}
	return relative != NONE ? relative : read_named(reader, first, scope, last, end);
}

static uint32_t read_rust_type(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	while (at < end && (list[at].kind == '&' || list[at].kind == TOKEN_AND ||
	                    list[at].kind == TOKEN_LITERAL || reader_at(reader, at, "mut")))
		at++;
	if (at < end && list[at].kind == '[') {
		struct places element = { at + 1,
			                  type_find(reader, at + 1, list[at].partner, ';') };
		return term_add(reader, (struct term){ .kind = TERM_HOLDER },
		                type_read(reader, element));
	}
	return at < end && is_path_word(reader, at) && !reader_at_any(reader, at, " dyn _ ")
	               ? read_path(reader, at, end)
	               : NONE;
}

// Macros and qualifiers may come first, so the last path is the type.
static uint32_t read_c_type(struct term_reader *reader, uint32_t at, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t path = 0, stars = 0;
	for (; at < end; at = type_skip(reader, at, end)) {
		if (list[at].kind == TOKEN_NAME && (!path || list[at - 1].kind != TOKEN_SCOPE))
			path = at;
		else if (list[at].keyword == KEY_UNEVALUATED || reader_at(reader, at, "auto"))
			return NONE;
		stars += list[at].kind == '*';
	}
	uint32_t type = path ? read_path(reader, path, end) : NONE;
	while (stars--)
		type = term_wrap(reader, TERM_HOLDER, 0, type);
	return type;
}

uint32_t type_read(struct term_reader *reader, struct places type)
{
	if (!type.begin || type.end - type.begin > LONGEST_TYPE ||
	    reader->recursion >= LIMIT_SOURCE_NESTING)
		return NONE;
	reader->recursion++;
	uint32_t term = reader->is_rust ? read_rust_type(reader, type.begin, type.end)
	                                : read_c_type(reader, type.begin, type.end);
	reader->recursion--;
	return term;
}
