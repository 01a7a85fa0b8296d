#include "db/names/mended_demangler.h"

#include "db/base/text.h"

#include "db/names/libiberty.h"

// A declaration becomes two more arguments: this literal, and the declared type. A literal adds
// no substitution, so the back-references in the rest of the symbol keep their numbers.
#define MARKER_DIGITS "70770007"
#define MARKER "Li" MARKER_DIGITS "E"

// libiberty's public way to a tree, cplus_demangle_v3_components(), leaves the switch for today's
// syntax of dependent names uninitialised. So its two steps are taken here, on state whose first
// fields have not moved since 2003.
struct parser {
	const char *start, *end;
	int options;
	const char *next;
	struct demangle_component *nodes;
	int nodes_used, node_count;
	struct demangle_component **substitutions;
	int substitutions_used, substitution_count;
	int rest[32];
};

void cplus_demangle_init_info(const char *symbol, int options, size_t length,
                              struct parser *parser);
struct demangle_component *cplus_demangle_mangled_name(struct parser *parser, int top_level);

static struct demangle_component *parse(struct mending *mending, int options)
{
	struct parser parser = { 0 };
	for (size_t i = 0; i < COUNT_OF(parser.rest); i++)
		parser.rest[i] = 1; // all but that switch are reset
	size_t length = strlen(mending->respelled);
	cplus_demangle_init_info(mending->respelled, options, length, &parser);
	if (parser.next != mending->respelled || (size_t)parser.node_count != 2 * length ||
	    (size_t)parser.substitution_count != length)
		return NULL;
	parser.nodes = mending->nodes = xmalloc_array(2 * length, sizeof *parser.nodes);
	SCOPED(free_pointer) void *substitutions = xmalloc_array(length, sizeof(void *));
	parser.substitutions = substitutions;
	struct demangle_component *tree = cplus_demangle_mangled_name(&parser, 1);
	mending->node_count = (size_t)parser.nodes_used;
	return *parser.next ? NULL : tree;
}

static char *respell(const char *symbol)
{
	struct text out = { 0 };
	text_reserve(&out, strlen(symbol));
	while (*symbol) {
		const char *at = symbol + (starts_with(symbol, "TpT") ? strlen("Tp") : 0);
		if (starts_with(at, "Tn") || starts_with(at, "Tk")) {
			text_add(&out, MARKER);
			symbol = at + strlen("Tn");
		} else {
			text_add_char(&out, *symbol++);
		}
	}
	return out.data;
}

static bool is_marker(const struct demangle_component *node)
{
	if (!node || node->type != DEMANGLE_COMPONENT_LITERAL)
		return false;
	const struct demangle_component *value = node->u.s_binary.right;
	return value->type == DEMANGLE_COMPONENT_NAME &&
	       value->u.s_name.len == sizeof MARKER_DIGITS - 1 &&
	       starts_with(value->u.s_name.s, MARKER_DIGITS);
}

// Whether the node has `s_binary` children that can lead to template arguments.
static bool is_branch(const struct demangle_component *node)
{
	switch (node->type) {
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TAGGED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
	case DEMANGLE_COMPONENT_ARGLIST:
	case DEMANGLE_COMPONENT_FUNCTION_TYPE:
	case DEMANGLE_COMPONENT_CONVERSION:
	case DEMANGLE_COMPONENT_CONST:
	case DEMANGLE_COMPONENT_VOLATILE:
	case DEMANGLE_COMPONENT_POINTER:
	case DEMANGLE_COMPONENT_REFERENCE:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_PTRMEM_TYPE:
	case DEMANGLE_COMPONENT_PACK_EXPANSION:
	case DEMANGLE_COMPONENT_THUNK:
		return true;
	default:
		return false;
	}
}

// Back-references share nodes, so each is visited once.
static void mend(struct mending *mending, struct demangle_component *node)
{
	for (; node && is_branch(node); node = node->u.s_binary.right) {
		size_t number = (size_t)(node - mending->nodes);
		if (number >= mending->node_count || mending->visited[number])
			return;
		mending->visited[number] = true;
		while (node->type == DEMANGLE_COMPONENT_TEMPLATE_ARGLIST &&
		       is_marker(node->u.s_binary.left)) {
			const struct demangle_component *declared = node->u.s_binary.right;
			if (!declared || !declared->u.s_binary.right)
				break;
			node->u.s_binary = declared->u.s_binary.right->u.s_binary;
		}
		mend(mending, node->u.s_binary.left);
		if (node->type == DEMANGLE_COMPONENT_CONVERSION) {
			// A list of one prints as its item, and hides from the printer that it is a
			// template.
			struct demangle_component *list = &mending->wrappers[number];
			list->type = DEMANGLE_COMPONENT_ARGLIST;
			list->u.s_binary.left = node->u.s_binary.left;
			node->u.s_binary.left = list;
		}
	}
}

bool demangle_mended(const char *symbol, int options, struct mending *mending,
                     demangled_piece_taker *take, void *context)
{
	mending->respelled = respell(symbol);
	struct demangle_component *tree = parse(mending, options);
	if (!tree)
		return false;
	mending->visited = xcalloc_array(mending->node_count, sizeof *mending->visited);
	mending->wrappers = xcalloc_array(mending->node_count, sizeof *mending->wrappers);
	mend(mending, tree);
	return cplus_demangle_print_callback(options, tree, take, context);
}

void mending_free(struct mending *mending)
{
	free(mending->respelled);
	free(mending->nodes);
	free(mending->visited);
	free(mending->wrappers);
}
