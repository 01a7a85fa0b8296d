// Goes through the definitions from the top of the file, knowing what is around each.
#include "indexer/binary/source/terms/term_reader.h"

// A definition, or with NONE a trait, which is none.
struct item {
	uint32_t begin, end; // with the block of a class or an `impl`
	uint32_t definition;
};

// What an item gives to those inside it.
struct context {
	uint32_t end, self, parameter_count;
	uint8_t flags; // for signatures
	bool has_locals;
};

static void add_parameter(struct term_reader *reader, uint32_t at, size_t position, uint8_t flags)
{
	if (reader->parameters.count < LIMIT_SOURCE_NESTING)
		VEC_PUSH(&reader->parameters,
		         (struct generic_parameter){ reader->list[at].hash,
		                                     (uint8_t)LESSER(position, TERM_ANY_NUMBER),
		                                     flags });
}

// Reads the list that the `<` at `open` begins. Lifetimes are in no instance's name.
static void read_parameters(struct term_reader *reader, uint32_t open, uint32_t end, uint8_t flags,
                            bool are_placed)
{
	const struct token *list = reader->list;
	uint32_t close = list[open].kind == '<' ? type_skip(reader, open, end) - 1 : open;
	size_t position = 0;
	for (uint32_t at = open + 1, stop; at < close; at = stop + 1) {
		stop = type_find(reader, at, close, ',');
		if (list[at].kind == TOKEN_LITERAL)
			continue;
		uint32_t name = reader->is_rust ? at + reader_at(reader, at, "const")
		                                : type_find(reader, at, stop, '=') - 1;
		are_placed &= type_find(reader, at, stop, SIGN('.', '.')) == stop;
		if (list[name].kind == TOKEN_NAME)
			add_parameter(reader, name, are_placed ? position : TERM_ANY_NUMBER, flags);
		position++;
	}
}

// In `impl<T> Pair<u8, T>` and in a partial specialisation, the arguments give the positions.
static void place_parameters(struct term_reader *reader, size_t first, uint32_t open, uint32_t end)
{
	const struct token *list = reader->list;
	uint32_t close = list[open].kind == '<' ? type_skip(reader, open, end) - 1 : open;
	uint8_t position = 0;
	for (uint32_t at = open + 1, stop; at < close && position < TERM_ANY_NUMBER;
	     at = stop + 1) {
		stop = type_find(reader, at, close, ',');
		for (size_t i = first; i < reader->parameters.count && stop == at + 1; i++)
			if (reader->parameters.items[i].name == list[at].hash)
				reader->parameters.items[i].position = position;
		if (!reader->is_rust || list[at].kind != TOKEN_LITERAL)
			position++;
	}
}

static uint32_t find_name(const struct term_reader *reader, struct places head, uint32_t name)
{
	uint32_t found = 0;
	for (uint32_t at = head.begin; at < head.end && reader->list[at].kind != ':';
	     at = type_skip(reader, at, head.end))
		if (reader->list[at].kind == TOKEN_NAME && reader->list[at].hash == name)
			found = at;
	return found;
}

static void enter_impl(struct term_reader *reader, struct places head, struct context *context)
{
	const struct token *list = reader->list;
	size_t first = reader->parameters.count;
	read_parameters(reader, head.begin + 1, head.end, TERM_OF_OWNER, false);
	uint32_t name = 0;
	for (uint32_t at = head.begin + 1; at < head.end && list[at].keyword != KEY_WHERE;
	     at = type_skip(reader, at, head.end)) {
		context->flags |= list[at].keyword == KEY_FOR ? TERM_FOR_TRAIT : 0;
		if (list[at].kind == TOKEN_NAME || list[at].keyword)
			name = list[at].keyword == KEY_FOR ? 0 : at;
	}
	context->self = name ? list[name].hash : 0;
	for (size_t i = first; i < reader->parameters.count; i++)
		if (reader->parameters.items[i].name == context->self)
			context->self = 0; // it is for every type
	if (name)
		place_parameters(reader, first, name + 1, head.end);
}

static void declare(struct term_reader *reader, uint32_t name, uint32_t scope, struct places type)
{
	term_add(reader, (struct term){ reader->list[name].hash, scope, .kind = TERM_DECLARES },
	         type_read(reader, type));
}

// The fields of a struct, and the variants of an enum that hold one value.
static void read_rust_fields(struct term_reader *reader, uint32_t open)
{
	const struct token *list = reader->list;
	for (uint32_t at = open + 1, stop; at < list[open].partner; at = stop + 1) {
		stop = type_find(reader, at, list[open].partner, ',');
		uint32_t colon = type_find(reader, at, stop, ':');
		uint32_t inner = list[stop - 1].kind == ')' ? list[stop - 1].partner : 0;
		if (colon < stop)
			declare(reader, colon - 1, reader->self,
			        (struct places){ colon + 1, stop });
		else if (inner && type_find(reader, inner + 1, stop - 1, ',') == stop - 1)
			declare(reader, inner - 1, reader->self,
			        (struct places){ inner + 1, stop - 1 });
	}
}

static void enter_class(struct term_reader *reader, struct places head, uint32_t name)
{
	const struct token *list = reader->list;
	// An inner class's own name does not end in the arguments of the outer one.
	VEC_EACH (parameter, &reader->parameters)
		parameter->position = TERM_ANY_NUMBER;
	size_t first = reader->parameters.count;
	uint32_t place = find_name(reader, head, name);
	if (reader->is_rust) {
		read_parameters(reader, place + 1, head.end, TERM_OF_OWNER, true);
		if (list[head.end - 1].kind == '}')
			read_rust_fields(reader, list[head.end - 1].partner);
	} else if (list[head.begin].keyword == KEY_TEMPLATE) {
		read_parameters(reader, head.begin + 1, head.end, TERM_OF_OWNER,
		                list[place + 1].kind != '<');
		place_parameters(reader, first, place + 1, head.end);
	}
}

// Aliases, and the fields of C++.
static void read_declaration(struct term_reader *reader, struct places whole, uint32_t scope)
{
	const struct token *list = reader->list;
	uint32_t equals = type_find(reader, whole.begin, whole.end, '=');
	if (equals < whole.end && equals > 2 &&
	    (list[equals - 2].keyword == KEY_USING || list[equals - 2].keyword == KEY_TYPEDEF)) {
		if (list[whole.begin].keyword == KEY_TEMPLATE)
			read_parameters(reader, whole.begin + 1, whole.end, 0, false);
		declare(reader, equals - 1, scope, (struct places){ equals + 1, whole.end });
		return;
	}
	for (uint32_t at = whole.begin + 1; at < equals && !reader->is_rust;
	     at = type_skip(reader, at, equals))
		if (list[at].kind == TOKEN_NAME && declared_type_begin(reader, at)) {
			declare(reader, at, scope,
			        (struct places){ list[at + 1].kind == '[' ? 0 : whole.begin, at });
			return;
		}
}

static void count_parameters(const struct term_reader *reader, uint32_t open,
                             struct term *signature)
{
	uint32_t close = reader->list[open].partner, least = 0, most = 0;
	if (close == open + 2 && reader_at(reader, open + 1, "void"))
		return;
	for (uint32_t at = open + 1, stop; at < close; at = stop + 1) {
		stop = type_find(reader, at, close, ',');
		if (type_find(reader, at, stop, SIGN('.', '.')) < stop)
			most = TERM_ANY_NUMBER;
		else
			least += type_find(reader, at, stop, '=') == stop;
		most++;
	}
	signature->least = (uint8_t)LESSER(least, TERM_ANY_NUMBER);
	signature->most = (uint8_t)LESSER(most, TERM_ANY_NUMBER);
}

// Rust has it behind an arrow. C has it before the name, and behind any `template <...>`.
static struct places read_head(struct term_reader *reader, struct places head, uint32_t name,
                               uint32_t open)
{
	const struct token *list = reader->list;
	if (reader->is_rust) {
		read_parameters(reader, name + 1, open, 0, true);
		uint32_t arrow = list[open].partner + 1, end = arrow;
		while (end < head.end && list[end].keyword != KEY_WHERE)
			end++;
		return (struct places){ list[arrow].kind == TOKEN_ARROW ? arrow + 1 : 0, end };
	}
	uint32_t at = head.begin, path = path_begin(reader, name);
	// Outside its class, a function's first list may be the class's.
	for (; list[at].keyword == KEY_TEMPLATE; at = type_skip(reader, at + 1, head.end))
		read_parameters(reader, at + 1, head.end, 0, path == name);
	return (struct places){ at, path };
}

static void read_function(struct term_reader *reader, const struct definition *definition,
                          struct extent extent, struct context *context)
{
	const struct token *list = reader->list;
	struct places head = { extent.begin, extent.body }, result = { 0 };
	uint32_t name = find_name(reader, head, definition->name);
	uint32_t open = name ? type_find(reader, name, head.end, '(') : head.end;
	struct term signature = { .kind = TERM_SIGNATURE, .flags = context->flags };
	if (!reader->is_rust && definition->kind != DEFINITION_CLOSURE)
		reader->self = context->self = definition->scope;
	signature.scope = definition->kind == DEFINITION_CLOSURE ? 0 : context->self;
	if (open < head.end) {
		result = read_head(reader, head, name, open);
		count_parameters(reader, open, &signature);
	} else {
		signature.most = TERM_ANY_NUMBER;
		open = type_find(reader, head.begin, head.end, '(');
	}
	for (uint32_t at = head.begin; at < head.end && signature.scope; at = token_skip(list, at))
		if (reader_at(reader, at, "virtual") || reader_at(reader, at, "override"))
			signature.flags |= TERM_VIRTUAL;
	if (extent.body < extent.end) {
		if (!context->has_locals)
			locals_read(reader, reader->is_rust ? head.begin : open, extent.end);
		context->has_locals = true;
		calls_read(reader, (struct places){ extent.body, extent.end }, result);
	}
	term_add(reader, signature, type_read(reader, result));
	context->flags = 0;
}

static void read_item(struct term_reader *reader, const struct outline *outline, struct item item,
                      struct context *context)
{
	if (item.definition == NONE) {
		context->self = 0;
		context->flags = TERM_IN_TRAIT;
		read_parameters(reader, item.begin + 2, item.end, 0, false);
		return;
	}
	const struct definition *definition = &outline->definitions.items[item.definition];
	struct extent extent = outline->extents.items[item.definition];
	struct places whole = { extent.begin, extent.end };
	uint32_t first = (uint32_t)reader->terms->rows.count;
	if (definition->kind == DEFINITION_CLASS) {
		reader->self = context->self = definition->name;
		context->flags = !reader->is_rust && type_find(reader, whole.begin, whole.end,
		                                               ':') < whole.end
		                         ? TERM_IN_DERIVED
		                         : 0;
		enter_class(reader, whole, definition->name);
	} else if (reader->list[extent.begin].keyword == KEY_IMPL) {
		enter_impl(reader, whole, context);
	} else if (definition->kind == DEFINITION_TYPE) {
		read_declaration(reader, whole, context->self);
	} else {
		read_function(reader, definition, extent, context);
	}
	reader->terms->spans.items[item.definition] =
	        (struct span){ first, (uint32_t)reader->terms->rows.count - first };
	map_free(&reader->known);
}

typedef VEC(struct item) item_list;

static int compare_items(const void *left, const void *right)
{
	const struct item *one = left, *other = right;
	return one->begin != other->begin ? COMPARE(one->begin, other->begin)
	                                  : COMPARE(one->definition, other->definition);
}

static void list_items(struct term_reader *reader, const struct outline *outline, item_list *items)
{
	const struct token *list = reader->list;
	uint32_t end = (uint32_t)reader->tokens->code.count - 1;
	for (uint32_t row = 0; row < outline->definitions.count; row++) {
		uint32_t kind = outline->definitions.items[row].kind;
		struct extent extent = outline->extents.items[row];
		if (kind == DEFINITION_MACRO || kind == DEFINITION_NAMESPACE ||
		    kind == DEFINITION_VARIABLE || extent.begin >= extent.end)
			continue;
		if (kind <= DEFINITION_CLOSURE)
			map_put(&reader->nested, extent.begin, extent.end);
		if (kind == DEFINITION_CLOSURE)
			map_put(&reader->closure_names, extent.begin,
			        outline->definitions.items[row].name);
		bool heads_block = kind > DEFINITION_CLOSURE && list[extent.end].kind == '{';
		VEC_PUSH(items,
		         (struct item){ extent.begin,
		                        heads_block ? list[extent.end].partner : extent.end, row });
	}
	for (uint32_t at = 1; at < end && reader->is_rust; at++)
		if (list[at].keyword == KEY_TRAIT) {
			uint32_t open = type_find(reader, at, end, '{');
			if (open < end)
				VEC_PUSH(items, (struct item){ at, list[open].partner, NONE });
			at = open;
		}
	VEC_SORT(items, compare_items);
}

void terms_read(const struct tokens *tokens, const struct outline *outline, struct terms *terms)
{
	for (size_t row = 0; row < outline->definitions.count; row++)
		VEC_PUSH(&terms->spans, (struct span){ 0 });
	if (tokens->language == LANGUAGE_GO || tokens->unbalanced)
		return;
	struct term_reader reader = { tokens, tokens->code.items, tokens->language == LANGUAGE_RUST,
		                      terms };
	SCOPED(vec_free) item_list items = { 0 };
	SCOPED(vec_free) VEC(struct context) around = { 0 };
	if (reader.is_rust)
		imports_read(&reader);
	list_items(&reader, outline, &items);
	VEC_PUSH(&around, (struct context){ NONE });
	VEC_EACH (item, &items) {
		while (VEC_LAST(&around).end <= item->begin)
			around.count--;
		struct context context = VEC_LAST(&around);
		reader.self = context.self;
		reader.parameters.count = context.parameter_count;
		read_item(&reader, outline, *item, &context);
		context.end = item->end;
		context.parameter_count = (uint32_t)reader.parameters.count;
		VEC_PUSH(&around, context);
	}
	map_free(&reader.nested);
	map_free(&reader.closure_names);
	map_free(&reader.import_rows);
	map_free(&reader.last_local);
	vec_free(&reader.imports);
	vec_free(&reader.parameters);
	vec_free(&reader.locals);
}

void terms_free(struct terms *terms)
{
	vec_free(&terms->spans);
	vec_free(&terms->rows);
}
