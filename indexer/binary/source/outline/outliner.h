// The state of one outline_read(), shared by its parts. Places are rows of `list`, and a range of
// them stops before `end`.
#pragma once

#include "db/base/limits.h"
#include "indexer/binary/source/outline/outline.h"

// The mentions of a definition are adjacent, so one that is nested in another waits its turn.
struct nested_range {
	uint32_t begin, end;
	uint32_t closure_body; // where a closure's code begins; 0 for declarations
};

struct outliner {
	const struct tokens *tokens;
	const struct token *list;
	enum source_language language;
	struct outline *outline;
	VEC(struct nested_range) waiting;
	struct map deferred;       // the first tokens of the declarations that were among those
	uint32_t macro_parameters; // the bracket that opens those of the #define at hand, or 0
	uint32_t parameters;       // the same of the function at hand
	struct map closure_calls;  // by the place of a bound closure's variable: its name
	struct map initialisers;   // the places of the names in constructors' lists
	struct map macro_words;    // the names in the directives, once they are needed
	struct map last_locals;    // by name: a row of `locals`
	VEC(struct local_name {
		uint32_t begin; // the first place at which it is known
		uint32_t end;
		uint32_t outer; // an earlier one of its name, or NONE
	}) locals;
	size_t binding_work;
	bool is_nested;  // it is reading what was `waiting`
	bool is_in_body; // of a function or a closure
	bool is_split;   // a directive has cut a statement of the definition in two
	bool is_tangled; // its braces depend on an #if, so its flow is not known
	unsigned recursion;
	uint8_t depth, kept;                       // as the next mention will have them
	uint32_t blocks[LIMIT_SOURCE_NESTING + 1]; // a number for each open block
	uint32_t block_count;
	struct map
	        named; // for each name that is not called: the depth and block of its last mention
};

// mentions.c

// Starts the mentions of a definition, and returns their first row.
uint32_t mentions_begin(struct outliner *outliner);
void mentions_add(struct outliner *outliner, struct mention mention);

// Code from here on runs only under some condition. Returns the depth to leave it by.
uint8_t block_enter(struct outliner *outliner);
void block_leave(struct outliner *outliner, uint8_t depth);

bool is_macro_parameter(const struct outliner *outliner, const struct token *name);

// The same for any token, and `__VA_ARGS__` counts.
bool is_whole_parameter(const struct outliner *outliner, const struct token *token);

// The calls from row `first` on are made once for each element of a pack.
void mentions_repeat(struct outliner *outliner, size_t first);

// Each gives the place after what it read.
uint32_t mentions_of_name(struct outliner *outliner, uint32_t at, uint32_t end);
uint32_t mentions_of_group(struct outliner *outliner, uint32_t at);

// The bracket that opens the arguments of the name at `at`, or 0 if it is not called.
uint32_t find_arguments(const struct outliner *outliner, uint32_t at, uint32_t end);

// The place after the `>` that closes the `<` at `at`, or 0 if that is no bracket.
uint32_t skip_angles(const struct outliner *outliner, uint32_t at, uint32_t end);

// signatures.c

// The comma that ends the parameter at `at`, or else `close`.
uint32_t parameter_end(const struct outliner *outliner, uint32_t at, uint32_t close);

// Adds the mentions of a head. `name` is that of what it defines.
void read_signature(struct outliner *outliner, uint32_t name, uint32_t begin, uint32_t end);

// The mentions from row `first` on only name things, but for the functions that a type's arguments
// may hold.
void mentions_unevaluate(struct outliner *outliner, size_t first, bool spares_addresses);

// Notes the parameters of the function at hand as variables, which are known up to `end`.
void note_parameters(struct outliner *outliner, uint32_t end);

// Fills in the arity and the defaults, from the bracket that opens the parameters.
void count_parameters(const struct outliner *outliner, uint32_t open, struct definition *function);

// Fills in the arity and MENTION_FORWARDS, from the bracket that opens the arguments.
void describe_arguments(const struct outliner *outliner, uint32_t open, struct mention *call);

// choices.c

// Whether one of the arguments in the bracket at `open` may be a constant on some path.
bool arguments_choose(const struct outliner *outliner, uint32_t open);

// defines.c

// Adds a definition for each #define, and sets `list`.
void read_defines(struct outliner *outliner);

// hidden_calls.c

// Whether an attribute there makes a function a constructor or a destructor of the program.
bool asks_to_run_anyway(const struct outliner *outliner, uint32_t at, uint32_t end);

// A call that may be made or not, with any arguments.
void add_possible_call(struct outliner *outliner, struct mention call);

// Whether the name stands in `cleanup(...)`, and so is called where a variable's scope ends.
bool names_cleanup(const struct outliner *outliner, const struct token *name);

// Adds what a type or a head may call: the target of an alias, and what gives an array its length.
void read_hidden_calls(struct outliner *outliner, uint32_t at, uint32_t end);

// Adds definitions for the pragmas that can make a call, and sets `list`.
void read_pragmas(struct outliner *outliner);

// Whether what looks like the prototype of `name` may be `Type object(arguments);`.
bool may_define_object(const struct outliner *outliner, uint32_t name);

// qualifiers.c

// Each adds definitions that have only a name, and sets `list`.
void read_namespace_names(struct outliner *outliner, const token_list *tokens);
void read_borrowed_names(struct outliner *outliner, const token_list *tokens);

// rust_attributes.c

// Adds a definition for each attribute that may be a procedural macro's.
void read_rust_attributes(struct outliner *outliner);

// rust_constants.c

// Adds one nameless definition for all the calls that the compiler evaluates.
void read_rust_constants(struct outliner *outliner);

// bodies.c

void read_statements(struct outliner *outliner, uint32_t at, uint32_t end);

// Reads as far as a `stop` outside brackets, and gives its place, or `end`.
uint32_t read_expression(struct outliner *outliner, uint32_t at, uint32_t end, uint16_t stop);

// nested.c

// If a closure or a local type or function starts at `at`, sets it aside and gives the place after
// it; else 0.
uint32_t defer_nested(struct outliner *outliner, uint32_t at, uint32_t end);

// A name for what the source leaves without one.
uint32_t name_of_place(const struct outliner *outliner, uint32_t at);

// bound_closures.c

// Whether the closure from `at` to `end` is only called. Its calls are then in `closure_calls`.
bool closure_bind(struct outliner *outliner, uint32_t at, uint32_t end);

// local_names.c

enum local_place { LOCAL_IN_BODY, LOCAL_IN_PARAMETERS, LOCAL_IN_HEAD }; // of a `for` or an `if`

// If a declaration of C or C++ starts at `at`, its first variable is known up to `scope_end`.
void local_note(struct outliner *outliner, enum local_place place, uint32_t at, uint32_t scope_end);
bool name_is_local(const struct outliner *outliner, uint32_t at);

// If the statement is `Type name(...)` or `Type name{...}`, adds the call of the constructor.
void local_add_construction(struct outliner *outliner, uint32_t begin, uint32_t end);

// If the statement defines a static table, gives its name to the mentions from row `first` on.
void local_name_table(struct outliner *outliner, uint32_t begin, uint32_t end, size_t first);

// head_lines.c

// Sets the first lines of the function whose head was found at `begin`, and DEFINITION_CROWDED.
void function_place(const struct outliner *outliner, uint32_t begin, const struct token *last,
                    struct definition *function);

// outline.c

// Adds a definition of the tokens from `begin`, whose mentions are those from `first_mention` on.
void definition_add(struct outliner *outliner, struct definition definition, uint32_t begin,
                    uint32_t end, uint32_t first_mention);

// Adds one whose code, if it has any, is in the braces or the expression at `body`, else `end`.
void definition_read(struct outliner *outliner, struct definition definition, uint32_t begin,
                     uint32_t body, uint32_t end);

// The first `kind` outside brackets, or `end`.
uint32_t find_token(const struct outliner *outliner, uint32_t at, uint32_t end, uint16_t kind);

// Adds a definition for what may define or run anything, such as the use of a macro.
void read_unknown(struct outliner *outliner, uint32_t at, uint32_t end);

// The declarations of a file, a namespace or a type; `scope` is the name of that type, or 0.
void read_declarations(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope);

// Whether those tokens of a head may say that its function has no effects.
bool may_be_pure(const struct outliner *outliner, uint32_t begin, uint32_t end);

// One declaration. Each gives the place after it.
uint32_t read_c_declaration(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope);
uint32_t read_rust_item(struct outliner *outliner, uint32_t at, uint32_t end, uint32_t scope);
uint32_t read_go_declaration(struct outliner *outliner, uint32_t at, uint32_t end);
