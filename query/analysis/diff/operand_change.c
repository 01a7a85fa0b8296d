#include "query/analysis/diff/operand_change.h"

#include "db/tables/index_search.h"

// Rows to each side, of which aliases take up some.
enum { NEIGHBOURS = 4 };

static const struct data_symbol *symbol_of(struct operand_end end)
{
	return index_data_symbol(end.build->index, end.operand->target);
}

// 0 for an OPERAND_LINKED.
static uint64_t operand_address(struct operand_end end)
{
	const struct operand *operand = end.operand;
	if (operand->kind == OPERAND_LINKED)
		return 0;
	return operand->offset + (operand->kind == OPERAND_CODE
	                                  ? index_body(end.build->index, operand->target)->address
	                                  : symbol_of(end)->address);
}

bool may_be_one_constant(struct operand_end old, struct operand_end new)
{
	return old.operand->kind != OPERAND_READS && (old.operand->offset || new.operand->offset) &&
	       operand_address(old) == operand_address(new);
}

static struct span rows_near(struct operand_end end)
{
	uint32_t row = end.operand->target, first = row - LESSER(row, NEIGHBOURS);
	return (struct span){ first, LESSER(row + NEIGHBOURS + 1,
		                            index_data_symbol_count(end.build->index)) -
		                             first };
}

static bool body_names(struct operand_end end, uint32_t symbol)
{
	struct span rows = index_operands_of(end.build->index, end.operand->body);
	const struct operand *operands = index_operand_span(end.build->index, rows);
	for (uint32_t i = 0; i < rows.count; i++)
		if (operands[i].kind <= OPERAND_POINTS && operands[i].target == symbol)
			return true;
	return false;
}

static bool source_prefers(struct operand_end end, const struct data_symbol *spelled,
                           const struct data_symbol *unspelled)
{
	return spelled->short_name && unspelled->short_name &&
	       variable_names_prefer(end.build->variables, end.operand->body, spelled->short_name,
	                             unspelled->short_name);
}

// A symbol near an operand, and how far the operand is from its start.
struct base {
	uint32_t row, distance;
	const struct data_symbol *symbol;
};

static struct base base_at(struct operand_end end, uint32_t row)
{
	const struct data_symbol *symbol = index_data_symbol(end.build->index, row);
	uint64_t address =
	        end.operand->kind == OPERAND_NUMBER ? end.operand->offset : operand_address(end);
	return (struct base){ row, (uint32_t)(address - symbol->address), symbol };
}

static bool is_plainly_meant(struct operand_end end, const struct data_symbol *symbol)
{
	return symbol->name == symbol_of(end)->name || source_prefers(end, symbol, symbol_of(end));
}

// A pointer may stop past the end of what it means, or count from before its start. One to the very
// start of a symbol is taken at its word, unless its code also uses the neighbour, or its source
// names only that. So is a plain number.
static bool may_mean(struct operand_end old, struct operand_end new, struct base base)
{
	if (old.operand->kind != OPERAND_NUMBER && base.symbol->address == symbol_of(old)->address)
		return true;
	if (old.operand->kind == OPERAND_READS)
		return false;
	if (old.operand->kind == OPERAND_POINTS &&
	    (old.operand->offset || new.operand->offset || body_names(old, base.row)))
		return true;
	return is_plainly_meant(old, base.symbol) && is_plainly_meant(new, base.symbol);
}

static bool is_private_to_build(const struct data_symbol *symbol, const struct build *other)
{
	return !symbol->is_dynamic && !variable_names_have(other->variables, symbol->name);
}

// The same name, or a new one for it.
static bool is_one_variable(struct operand_end old, const struct data_symbol *was,
                            struct operand_end new, const struct data_symbol *is)
{
	return was->name == is->name ||
	       (is_private_to_build(was, new.build) && is_private_to_build(is, old.build));
}

static bool has_namesake(struct operand_end end, struct base base)
{
	struct span rows = rows_near(end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		struct base other = base_at(end, row);
		if (other.distance == base.distance && other.symbol->name == base.symbol->name)
			return true;
	}
	return false;
}

// Reading the source is slow, so only the symbols that a pointer can mean are tried: the one that
// it is in or just past, and the next.
static bool is_adjacent(struct operand_end end, struct base base)
{
	uint32_t own = end.operand->target;
	struct span rows = rows_near(end);
	uint64_t low = LESSER(base.symbol->address, symbol_of(end)->address),
	         high = GREATER(base.symbol->address, symbol_of(end)->address);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		uint64_t address = index_data_symbol(end.build->index, row)->address;
		if (low < address && address < high)
			return false;
	}
	return base.row >= own || low == high || !base_at(end, own).distance;
}

static bool source_switched(struct operand_end old, struct base was, struct operand_end new)
{
	struct span rows = rows_near(new);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		struct base is = base_at(new, row);
		if (is.distance == was.distance && is_adjacent(old, was) && is_adjacent(new, is) &&
		    !is_one_variable(old, was.symbol, new, is.symbol) &&
		    source_prefers(old, was.symbol, is.symbol) &&
		    source_prefers(new, is.symbol, was.symbol))
			return true;
	}
	return false;
}

// By the symbols that lie at the same distance from both. Where they `seem_same`, only the source
// can show that it went from one variable to another, which took its place.
static bool bases_differ(struct operand_end old, struct operand_end new, bool seem_same)
{
	struct span rows = rows_near(old);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		struct base was = base_at(old, row);
		if (has_namesake(new, was))
			seem_same = seem_same || may_mean(old, new, was);
		else if (old.operand->kind != OPERAND_READS && source_switched(old, was, new))
			return true;
	}
	return !seem_same;
}

bool data_operands_differ(struct operand_end old, struct operand_end new)
{
	bool has_same_offset = old.operand->offset == new.operand->offset;
	bool seem_same =
	        may_be_one_constant(old, new) ||
	        (has_same_offset && is_one_variable(old, symbol_of(old), new, symbol_of(new)));
	return bases_differ(old, new, seem_same);
}

// It is taken for an offset only if it has moved just as a variable has.
bool numbers_differ(struct operand_end old, struct operand_end new)
{
	bool are_equal = new.operand->offset == old.operand->offset;
	if (old.operand->target == NONE || new.operand->target == NONE)
		return !are_equal;
	return bases_differ(old, new, are_equal);
}
