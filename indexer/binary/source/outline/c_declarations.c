// Reads one declaration of C or C++, by its brackets and a few keywords.
#include "indexer/binary/source/outline/outliner.h"

// What comes before a declaration's body or semicolon. Fields are places, or 0.
struct head {
	uint32_t begin;
	uint32_t stop; // the brace or the semicolon
	uint32_t function_name, class_key, class_name;
	uint32_t colon; // before base classes or member initialisers
	bool has_parameters, has_value, is_namespace, is_alias;
	bool names_ended;      // by a trailing return type or a colon
	bool has_earlier_name; // with parentheses, and not in capitals
};

// The language and its library call these without spelling the name in the program's source.
static bool is_protocol_name(const struct outliner *outliner, const struct token *name)
{
	// clang-format off
	static const char *const names[] = {
		"begin", "end", "size", "data", "empty", "swap", "push_back", "allocate", "deallocate",
		"max_size", "lock", "unlock", "lock_shared", "unlock_shared", "make_error_code",
		"await_ready", "await_suspend", "await_resume", "await_transform", "initial_suspend",
		"final_suspend", "get_return_object", "return_value", "return_void", "yield_value",
		"unhandled_exception", "make_error_condition", "rbegin", "rend", "iter_move",
		"iter_swap", "try_lock", "try_lock_for", "try_lock_until", "try_lock_shared",
		"try_lock_shared_for", "try_lock_shared_until", "allocate_at_least", "pointer_to",
		"select_on_container_copy_construction",
	};
	// clang-format on
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (token_is(outliner->tokens, name, names[i]))
			return true;
	return false;
}

// As in `class Name FINAL`
static bool is_macro_after_class(const struct token *list, const struct head *head, uint32_t at)
{
	return head->class_name == at - 1 && (list[at].flags & TOKEN_UPPER_CASE) &&
	       !(list[at - 1].flags & TOKEN_UPPER_CASE) && list[at].length > strlen("IO") &&
	       (list[at + 1].kind == '{' || list[at + 1].kind == ':');
}

// Of several names with parentheses, those in capitals are attributes spelled as macros.
static void note_name(const struct outliner *outliner, struct head *head, uint32_t at,
                      uint32_t next)
{
	const struct token *list = outliner->list;
	if (head->names_ended || head->has_value)
		return;
	if (list[next].kind == '(' && list[next + 1].kind != '*') {
		if (head->function_name && (list[at].flags & TOKEN_UPPER_CASE))
			return;
		head->has_earlier_name |= head->function_name &&
		                          !(list[head->function_name].flags & TOKEN_UPPER_CASE);
		head->function_name = at;
	} else if (head->class_key && !token_is(outliner->tokens, &list[at], "final") &&
	           !is_macro_after_class(list, head, at)) {
		head->class_name = at;
	}
}

// As in `int (name) (int size)`, which keeps a macro of that name out. A macro that makes a name
// has no space before its bracket.
static bool encloses_function_name(const struct token *open)
{
	return open->kind == '(' && open[1].kind == TOKEN_NAME && open[2].kind == ')' &&
	       open[3].kind == '(' && !(open[-1].flags & TOKEN_UPPER_CASE) &&
	       (open[-1].kind != TOKEN_NAME || open[-1].offset + open[-1].length < open->offset);
}

// As in `void (*name(int size))(void)`.
static bool returns_function_pointer(const struct token *list, uint32_t open)
{
	return list[open].kind == '(' && list[open + 1].kind == '*' &&
	       list[open + 2].kind == TOKEN_NAME && list[open + 3].kind == '(' &&
	       list[open + 3].partner + 1 == list[open].partner &&
	       !(list[open + 2].flags & TOKEN_UPPER_CASE);
}

// Gives the place after the token at `at`, and after what belongs to it.
static uint32_t read_head_token(const struct outliner *outliner, struct head *head, uint32_t at,
                                uint32_t end)
{
	const struct token *list = outliner->list, *token = &list[at];
	uint32_t next = token_skip(list, at);
	if ((token->kind == TOKEN_NAME || token->keyword == KEY_TEMPLATE) &&
	    list[next].kind == '<') {
		uint32_t past = skip_angles(outliner, next, end);
		next = past ? past : next;
	}
	if (token->keyword == KEY_OPERATOR && !head->has_value) {
		head->function_name = at;
		head->names_ended = true;
		at = token_skip(list, LESSER(next, end - 1));
		// No parameters follow in `using base::operator<<;`.
		while (at < end && list[at].kind != '(' && list[at].kind != ';')
			at = token_skip(list, at);
		return LESSER(at, end);
	}
	if (token->kind == TOKEN_NAME)
		note_name(outliner, head, at, next);
	if (at > head->begin && encloses_function_name(token) && !head->names_ended &&
	    !head->has_value)
		head->function_name = at + 1;
	if (at > head->begin && returns_function_pointer(list, at) && !head->names_ended &&
	    !head->has_value && !head->function_name)
		head->function_name = at + 2;
	if ((token->keyword == KEY_CLASS || token->keyword == KEY_ENUM) && !head->class_key)
		head->class_key = at;
	if (token->kind == ':' && !head->colon)
		head->colon = at;
	head->has_parameters |= token->kind == '(' && token[-1].keyword != KEY_ATTRIBUTE;
	head->names_ended |= token->kind == ':' || token->kind == TOKEN_ARROW;
	head->has_value |= token->kind == '=';
	head->is_namespace |=
	        token->keyword == KEY_NAMESPACE ||
	        (token->keyword == KEY_EXTERN && list[at + 2 < end ? at + 2 : at].kind == '{');
	head->is_alias |= token->keyword == KEY_TYPEDEF || token->keyword == KEY_USING;
	return next;
}

// Braces that hold a value, and no body.
static bool opens_value(const struct outliner *outliner, const struct head *head, uint32_t at)
{
	const struct token *list = outliner->list, *after = &list[list[at].partner + 1];
	if (head->has_value)
		return true;
	if (head->is_namespace || (head->class_key && !head->function_name))
		return false;
	if (head->colon && head->function_name)
		return after->kind == ',' || after->kind == '{' || after->kind == SIGN('.', '.');
	return !head->has_parameters && (after->kind == ';' || after->kind == ',');
}

static struct head read_head(const struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	struct head head = { .begin = at };
	while (at < end && list[at].kind != ';' &&
	       (list[at].kind != '{' || opens_value(outliner, &head, at)))
		at = read_head_token(outliner, &head, at, end);
	head.stop = LESSER(at, end);
	return head;
}

// The class that qualifies the name at `at`, or 0.
static uint32_t qualifier_of(const struct outliner *outliner, uint32_t begin, uint32_t at)
{
	const struct token *list = outliner->list;
	at -= list[at - 1].kind == '~';
	if (at < begin + 2 || list[at - 1].kind != TOKEN_SCOPE)
		return 0;
	at -= 2;
	for (int depth = 0; at > begin && (depth || list[at].kind == '>'); at--)
		depth += (list[at].kind == '>') - (list[at].kind == '<');
	return list[at].kind == TOKEN_NAME ? list[at].hash : 0;
}

// Projects spell keywords through macros, such as MY_CONSTEXPR.
static bool head_spells(const struct outliner *outliner, uint32_t at, uint32_t end,
                        const char *keyword, const char *in_macro)
{
	for (const struct token *token = &outliner->list[at]; token < &outliner->list[end]; token++)
		if (token_is(outliner->tokens, token, keyword) ||
		    (in_macro && (token->flags & TOKEN_UPPER_CASE) &&
		     memmem(outliner->tokens->text + token->offset, token->length, in_macro,
		            strlen(in_macro))))
			return true;
	return false;
}

// Macros on the lines above a head were read as declarations of their own, and may be part of it.
static uint32_t begin_with_macros(const struct token *list, uint32_t at)
{
	enum { MOST_MACROS = 8 };
	for (unsigned count = 0; count < MOST_MACROS; count++) {
		uint32_t name = (list[at - 1].kind == ')' ? list[at - 1].partner : at) - 1;
		if (!(list[name].flags & TOKEN_UPPER_CASE))
			break;
		at = name;
	}
	return at;
}

// As in ATTRIBUTE_CONST, but not in MY_CONSTEXPR.
static bool macro_has_word(const struct outliner *outliner, const struct token *macro,
                           const char *word)
{
	const char *text = outliner->tokens->text + macro->offset, *end = text + macro->length;
	for (const char *part = text, *stop; (macro->flags & TOKEN_UPPER_CASE) && part < end;
	     part = stop + 1) {
		stop = memchr(part, '_', (size_t)(end - part)) ?: end;
		if ((size_t)(stop - part) == strlen(word) && !memcmp(part, word, strlen(word)))
			return true;
	}
	return false;
}

bool may_be_pure(const struct outliner *outliner, uint32_t begin, uint32_t end)
{
	const struct token *list = outliner->list;
	for (uint32_t at = begin; at < end; at++) {
		bool is_attribute = list[at].keyword == KEY_ATTRIBUTE ||
		                    (list[at].kind == '[' && list[at + 1].kind == '[');
		if (macro_has_word(outliner, &list[at], "CONST") ||
		    (is_attribute &&
		     head_spells(outliner, at, token_skip(list, at + 1), "const", NULL)))
			return true;
		at = is_attribute ? token_skip(list, at + 1) - 1 : at;
	}
	return head_spells(outliner, begin, end, "pure", "PURE") ||
	       head_spells(outliner, begin, end, "__pure__", NULL) ||
	       head_spells(outliner, begin, end, "__const__", NULL);
}

static uint16_t flags_of_keywords(const struct outliner *outliner, const struct head *head,
                                  bool is_in_class)
{
	uint32_t begin = begin_with_macros(outliner->list, head->begin), name = head->function_name;
	uint32_t end = head->colon > name ? head->colon : head->stop;
	uint16_t flags = may_be_pure(outliner, begin, end) ? DEFINITION_PURE : 0;
	if (head_spells(outliner, begin, name, "constexpr", "CONSTEXPR"))
		flags |= DEFINITION_CONSTEXPR;
	if (asks_to_run_anyway(outliner, begin, end))
		flags |= DEFINITION_RUNS_ANYWAY;
	// It may be in a class that a macro opened.
	if (head_spells(outliner, begin, name, "virtual", NULL))
		flags |= DEFINITION_VIRTUAL;
	if (!is_in_class)
		return flags;
	if (head_spells(outliner, begin, name, "static", "STATIC"))
		flags |= DEFINITION_STATIC;
	if (head_spells(outliner, begin, name, "virtual", "VIRTUAL") ||
	    head_spells(outliner, name, end, "override", "OVERRIDE") ||
	    head_spells(outliner, name, end, "final", "FINAL"))
		flags |= DEFINITION_VIRTUAL;
	uint32_t parameters = find_token(outliner, name, end, '(');
	if (head_spells(outliner, LESSER(token_skip(outliner->list, parameters), end), end, "final",
	                NULL))
		flags |= DEFINITION_FINAL;
	return flags;
}

// The branches of an #if may give one body different parameters.
static bool has_several_heads(const struct token *list, const struct head *head)
{
	const struct token *stop = &list[head->stop];
	return list[head->function_name].conditions >
	       (stop->kind == '{' ? &list[stop->partner] : stop)->conditions;
}

static struct definition describe_function(struct outliner *outliner, const struct head *head,
                                           uint32_t scope)
{
	const struct token *name = &outliner->list[head->function_name];
	struct definition function = { .kind = DEFINITION_FUNCTION, .scope = scope };
	if (!head->function_name || (name->flags & TOKEN_UPPER_CASE))
		function.flags |= DEFINITION_GENERATED;
	if (!head->function_name)
		return function;
	uint32_t qualifier = qualifier_of(outliner, head->begin, head->function_name);
	function.scope = qualifier ? qualifier : scope;
	if (name->kind == TOKEN_NAME && name[-1].kind != '~')
		function.name = name->hash;
	if (!function.name || function.name == function.scope || is_protocol_name(outliner, name))
		function.flags |= DEFINITION_IMPLICIT;
	if (head_spells(outliner, head->begin, head->function_name, "friend", NULL)) {
		function.scope = 0;
		function.flags |= DEFINITION_FRIEND;
	}
	function.flags |= flags_of_keywords(outliner, head, scope);
	if (function.name && name[1].kind == '(' && !has_several_heads(outliner->list, head))
		outliner->parameters = head->function_name + 1;
	return function;
}

// As in `sizeof(T)`, `trait<T>::value` or `trait_v<T>`, or a parameter of the function's template.
static bool may_depend_on_template(const struct outliner *outliner, const struct head *head,
                                   const struct token *token)
{
	const struct token *list = outliner->list;
	if (token->keyword == KEY_UNEVALUATED ||
	    (token->kind == '>' && (token[1].kind == TOKEN_SCOPE || token[1].kind == ')')) ||
	    (token->kind == TOKEN_SCOPE && (token[-1].flags & TOKEN_UPPER_CASE)))
		return true;
	uint32_t end = list[head->begin].keyword == KEY_TEMPLATE
	                       ? skip_angles(outliner, head->begin + 1, head->stop)
	                       : 0;
	enum { LONGEST_HEAD = 256 };
	end = LESSER(end, head->begin + LONGEST_HEAD);
	for (uint32_t at = head->begin; token->kind == TOKEN_NAME && at < end; at++)
		if (list[at].kind == TOKEN_NAME && list[at].hash == token->hash)
			return true;
	return false;
}

static bool asks_types(const struct outliner *outliner, const struct head *head)
{
	const struct token *list = outliner->list;
	for (uint32_t at = head->stop, close = 0; at < list[head->stop].partner; at++)
		if ((list[at].keyword == KEY_IF || list[at].keyword == KEY_SWITCH) &&
		    list[at + 1].kind == '(')
			close = GREATER(close, list[at + 1].partner);
		else if (at < close && may_depend_on_template(outliner, head, &list[at]))
			return true;
	return false;
}

static uint32_t read_function(struct outliner *outliner, const struct head *head, uint32_t scope,
                              uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t after = list[head->stop].partner + 1;
	while (after < end && list[after].keyword == KEY_CATCH)
		after = LESSER(token_skip(list, find_token(outliner, after, end, '{')), end);
	for (uint32_t at = head->colon; at && at < head->stop; at = token_skip(list, at))
		if ((list[at].kind == ':' || list[at].kind == ',') && list[at + 2].kind == '(')
			map_put(&outliner->initialisers, at + 1, 0);
	struct definition function = describe_function(outliner, head, scope);
	function.flags |= asks_types(outliner, head) ? DEFINITION_ASKS_TYPES : 0;
	// A macro such as TEST(...) also writes what registers the function.
	if (function.name && (function.flags & DEFINITION_GENERATED) &&
	    function.name != function.scope && head->function_name == head->begin &&
	    list[head->function_name + 1].kind == '(')
		read_unknown(outliner, head->function_name,
		             token_skip(list, head->function_name + 1));
	definition_read(outliner, function, head->begin, head->colon ? head->colon + 1 : head->stop,
	                after);
	return after;
}

// The name at `at` is being declared, rather than naming a type.
static uint32_t declarator_at(const struct token *list, uint32_t at)
{
	if (list[at].kind == '(' && list[at + 1].kind == '*')
		for (uint32_t inner = at + 2; inner < list[at].partner; inner++)
			if (list[inner].kind == TOKEN_NAME)
				return list[inner].hash;
	uint16_t next = list[at].kind == TOKEN_NAME ? list[at + 1].kind : 0;
	bool is_declared = next && next < 128 &&
	                   (strchr("=;,[{", next) || list[at + 1].keyword == KEY_ATTRIBUTE);
	return is_declared ? list[at].hash : 0;
}

// 0 unless it declares variables whose initialiser may be code that runs before main(). Those of
// templates are nearly always constants.
static uint16_t flags_of_start_up(const struct outliner *outliner, const struct head *head,
                                  uint32_t scope)
{
	uint32_t value = find_token(outliner, head->begin, head->stop, '=');
	if (head->is_alias || outliner->list[head->begin].keyword == KEY_TEMPLATE ||
	    head_spells(outliner, head->begin, value, "constexpr", "CONSTEXPR"))
		return 0;
	if (head->has_value && head_spells(outliner, head->begin, value, "inline", NULL))
		return DEFINITION_EVALUATES | DEFINITION_STATIC;
	return scope ? 0 : DEFINITION_EVALUATES;
}

// Variables, fields and aliases. `type` is the class whose body came just before, or 0.
static void read_variables(struct outliner *outliner, const struct head *head, uint32_t scope,
                           uint32_t type)
{
	const struct token *list = outliner->list;
	uint32_t first = mentions_begin(outliner);
	if (type)
		mentions_add(outliner, (struct mention){ .name = type, .flags = MENTION_TYPE });
	read_expression(outliner, head->begin, head->stop, 0);
	struct definition variable = { .kind = DEFINITION_VARIABLE };
	if (head->is_alias) {
		mentions_unevaluate(outliner, first,
		                    head->has_value || list[head->begin].keyword == KEY_TYPEDEF);
		variable.kind = DEFINITION_TYPE;
		if (scope && list[head->stop - 2].kind == TOKEN_SCOPE && !head->has_value)
			variable.flags = DEFINITION_BORROWED;
	}
	size_t before = outliner->outline->definitions.count;
	if (scope && !head->is_alias) {
		variable = (struct definition){ .name = scope, .kind = DEFINITION_TYPE };
		definition_add(outliner, variable, head->begin, head->stop, first);
	}
	uint16_t flags = flags_of_start_up(outliner, head, scope);
	if (flags)
		variable = (struct definition){ .kind = DEFINITION_VARIABLE, .flags = flags };
	for (uint32_t at = head->begin; at < head->stop; at = token_skip(list, at)) {
		variable.name = declarator_at(list, at);
		if (variable.name && (!scope || head->is_alias || head->has_value))
			definition_add(outliner, variable, head->begin, head->stop, first);
		uint32_t past = list[at].kind == '<' ? skip_angles(outliner, at, head->stop) : 0;
		if (past)
			at = past - 1;
		else if (list[at].kind == '=')
			at = parameter_end(outliner, at, head->stop);
	}
	// Of what is left, only a macro knows what it declares.
	if (outliner->outline->definitions.count == before && !head->is_alias)
		definition_add(outliner,
		               (struct definition){ .kind = DEFINITION_VARIABLE,
		                                    .flags = DEFINITION_RUNS_ANYWAY },
		               head->begin, head->stop, first);
}

static uint32_t read_class(struct outliner *outliner, const struct head *head, uint32_t scope,
                           uint32_t end)
{
	const struct token *list = outliner->list;
	uint32_t close = list[head->stop].partner;
	bool is_enum = list[head->class_key].keyword == KEY_ENUM;
	uint32_t name = head->class_name ? list[head->class_name].hash
	                                 : name_of_place(outliner, head->class_key);
	definition_read(
	        outliner,
	        (struct definition){ .name = name,
	                             .kind = DEFINITION_CLASS,
	                             .flags = head->colon && !is_enum ? DEFINITION_DERIVED : 0 },
	        head->begin, head->stop, head->stop);
	if (!is_enum)
		read_declarations(outliner, head->stop + 1, close, name);
	struct head rest = { close + 1, find_token(outliner, close + 1, end, ';'),
		             .is_alias = head->is_alias };
	if (rest.stop > rest.begin || !head->class_name)
		read_variables(outliner, &rest, scope, name);
	return rest.stop + 1;
}

// A macro that stands alone on its lines, with or without a semicolon, and may define anything.
static uint32_t read_lone_macro(struct outliner *outliner, uint32_t at, uint32_t end)
{
	const struct token *list = outliner->list;
	if (!(list[at].flags & TOKEN_UPPER_CASE) || list[at].kind != TOKEN_NAME)
		return 0;
	uint32_t after =
	        at + 1 < end && list[at + 1].kind == '(' ? list[at + 1].partner + 1 : at + 1;
	const struct token *next = &list[after];
	bool starts_another = next->line > next[-1].line &&
	                      (next->kind == TOKEN_NAME || next->keyword || next->kind == '[');
	if (after < end && next->kind != ';' && !starts_another)
		return 0;
	read_unknown(outliner, at, after);
	return after;
}

// Before C89, the types of parameters stood between the parentheses and the body.
static void find_old_style_body(const struct outliner *outliner, struct head *head, uint32_t end)
{
	const struct token *list = outliner->list, *open = &list[head->function_name + 1];
	if (open->kind != '(' || open->partner + 2 >= head->stop || head->has_value)
		return;
	for (const struct token *token = open + 1; token < &list[open->partner]; token++)
		if (token->kind != ((token - open) % 2 ? TOKEN_NAME : ','))
			return;
	uint32_t at = head->stop;
	for (size_t left = open->partner - head->function_name; left && at + 1 < end; left--) {
		if (list[at + 1].kind == '{') {
			head->stop = at + 1;
			return;
		}
		at = find_token(outliner, at + 1, end, ';');
	}
}

static bool is_prototype(const struct outliner *outliner, const struct head *head, uint32_t scope)
{
	const struct token *name = &outliner->list[head->function_name];
	// Its type may be a macro on the line above.
	bool has_type = head->function_name > head->begin ||
	                (begin_with_macros(outliner->list, head->begin) < head->begin &&
	                 name[2].kind != ')' && !may_define_object(outliner, head->function_name));
	// `Type object("text");` is none, and nor is `macro(name);`.
	return head->function_name && !head->is_alias && !(name->flags & TOKEN_UPPER_CASE) &&
	       name[1].kind && name[2].kind != TOKEN_LITERAL && name[2].kind != '&' &&
	       (has_type || name->hash == scope || name->keyword);
}

// A file that is included in a body holds statements, and one in an initialiser holds values.
static bool is_fragment(const struct outliner *outliner, const struct head *head)
{
	const struct token *first = &outliner->list[head->begin];
	return outliner->list[head->stop].kind == TOKEN_END || first->kind == '(' ||
	       first->kind == '*' || (first->keyword >= KEY_IF && first->keyword <= KEY_AWAIT) ||
	       (first->kind == TOKEN_NAME &&
	        ((first[1].kind & UINT8_MAX) == '=' || first[1].kind == '.' ||
	         first[1].kind == TOKEN_ARROW));
}

uint32_t read_c_declaration(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope)
{
	const struct token *list = outliner->list;
	bool is_label = (list[at].flags & TOKEN_UPPER_CASE) && list[at + 1].kind == ':';
	if ((list[at].keyword == KEY_ACCESS || is_label) && scope)
		return find_token(outliner, at, end, ':') + 1;
	uint32_t after = read_lone_macro(outliner, at, end);
	if (after)
		return after;
	struct head head = read_head(outliner, at, end);
	if (head.function_name && list[head.stop].kind == ';')
		find_old_style_body(outliner, &head, end);
	// A macro may have ended another declaration there, without a semicolon.
	if (head.has_earlier_name)
		read_unknown(outliner, at, head.function_name);
	if (head.stop == end || list[head.stop].kind == ';') {
		if (!scope && is_fragment(outliner, &head)) {
			read_unknown(outliner, at, head.stop);
		} else if (is_prototype(outliner, &head, scope)) {
			struct definition prototype = describe_function(outliner, &head, scope);
			// With `= default` the compiler writes the body.
			if (list[head.stop - 1].keyword != KEY_CASE)
				prototype.kind = DEFINITION_PROTOTYPE;
			definition_read(outliner, prototype, at, head.stop, head.stop);
			if (!scope && list[at].keyword != KEY_TEMPLATE &&
			    may_define_object(outliner, head.function_name))
				definition_read(
				        outliner,
				        (struct definition){ .kind = DEFINITION_VARIABLE,
				                             .flags = DEFINITION_EVALUATES },
				        at, head.function_name + 1, head.stop);
		} else if ((list[head.stop - 1].kind != TOKEN_NAME ||
		            head.class_key != head.stop - 2) &&
		           !head_spells(outliner, at, head.stop, "friend", NULL)) {
			read_variables(outliner, &head, scope, 0);
		}
		return head.stop + 1;
	}
	if (head.is_namespace) {
		read_declarations(outliner, head.stop + 1, list[head.stop].partner, 0);
		return list[head.stop].partner + 1;
	}
	bool is_function =
	        head.function_name && !(list[head.function_name].flags & TOKEN_UPPER_CASE);
	if (head.class_key && !is_function && (head.colon || list[head.stop - 1].kind != ')'))
		return read_class(outliner, &head, scope, end);
	return read_function(outliner, &head, scope, end);
}
