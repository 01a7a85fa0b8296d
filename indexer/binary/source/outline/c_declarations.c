// Reads one declaration of C or C++, by its brackets and a few keywords.
#include "indexer/binary/source/outline/c_heads.h"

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
	function.flags |= head_function_flags(outliner, head, scope);
	if (function.name && name[1].kind == '(' && !has_several_heads(outliner->list, head))
		outliner->parameters = head->function_name + 1;
	return function;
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
	function.flags |= function_asks_types(outliner, head) ? DEFINITION_ASKS_TYPES : 0;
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
	uint32_t flags = head_start_up_flags(outliner, head, scope);
	if (flags)
		variable = (struct definition){ .kind = DEFINITION_VARIABLE, .flags = flags };
	for (uint32_t at = head->begin; at < head->stop; at = token_skip(list, at)) {
		variable.name = declarator_at(list, at);
		if (variable.name && (!scope || head->is_alias || head->has_value || flags))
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

static void read_enumerators(struct outliner *outliner, uint32_t open, uint32_t close)
{
	const struct token *list = outliner->list;
	uint32_t first = mentions_begin(outliner);
	for (uint32_t at = open; at < close; at++)
		if (list[at].kind == TOKEN_NAME && !(list[at].flags & TOKEN_UPPER_CASE) &&
		    find_arguments(outliner, at, close))
			mentions_add(outliner,
			             (struct mention){ list[at].hash, .line = list[at].line,
			                               .flags = MENTION_UNEVALUATED });
	if (first < outliner->outline->mentions.count)
		definition_add(outliner, (struct definition){ .kind = DEFINITION_TYPE }, open,
		               close, first);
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
	if (is_enum)
		read_enumerators(outliner, head->stop, close);
	else
		read_declarations(outliner, head->stop + 1, close, name);
	struct head rest = { close + 1, find_token(outliner, close + 1, end, ';'),
		             .is_alias = head->is_alias,
		             .follows_inline = head_spells(outliner, head->begin, head->class_key,
		                                           "inline", NULL) };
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

static bool is_prototype(const struct outliner *outliner, const struct head *head, uint32_t scope)
{
	const struct token *name = &outliner->list[head->function_name];
	// A function's value is one word, as in `= delete`.
	if (!head->function_name ||
	    (head->has_value && !scope && outliner->list[head->stop - 2].kind != '='))
		return false;
	// Its type may be a macro on the line above.
	bool has_type = head->function_name > head->begin ||
	                (begin_with_macros(outliner->list, head->begin) < head->begin &&
	                 name[2].kind != ')' && !may_define_object(outliner, head->function_name));
	// `Type object("text");` is none, and nor is `macro(name);`.
	return !head->is_alias && !(name->flags & TOKEN_UPPER_CASE) && name[1].kind &&
	       name[2].kind != TOKEN_LITERAL && name[2].kind != '&' &&
	       (has_type || name->hash == scope || name->keyword);
}

// What may as well define an object is read as that first, before its arguments pass for
// parameters.
static void read_prototype(struct outliner *outliner, const struct head *head, uint32_t scope)
{
	if (!scope && head->has_comma)
		read_variables(outliner, head, scope, 0);
	else if (!scope && may_define_object(outliner, head->function_name))
		definition_read(outliner,
		                (struct definition){ .kind = DEFINITION_VARIABLE,
		                                     .flags = DEFINITION_EVALUATES },
		                head->begin, head->function_name + 1, head->stop);
	struct definition prototype = describe_function(outliner, head, scope);
	// With `= default` the compiler writes the body.
	if (outliner->list[head->stop - 1].keyword != KEY_CASE)
		prototype.kind = DEFINITION_PROTOTYPE;
	definition_read(outliner, prototype, head->begin, head->stop, head->stop);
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
	struct head head = head_read(outliner, at, end);
	// A macro may have ended another declaration there, without a semicolon.
	if (head.has_earlier_name)
		read_unknown(outliner, at, head.function_name);
	if (head.stop == end || list[head.stop].kind == ';') {
		if (!scope && is_fragment(outliner, &head)) {
			read_unknown(outliner, at, head.stop);
		} else if (is_prototype(outliner, &head, scope)) {
			read_prototype(outliner, &head, scope);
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
