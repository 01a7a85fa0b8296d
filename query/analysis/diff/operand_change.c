#include "query/analysis/diff/operand_change.h"

#include "db/tables/index_search.h"

// Rows to each side, of which aliases take up some.
enum { NEIGHBOURS = 4 };

static const struct data_symbol *symbol_of(struct operand_end end)
{
	return index_data_symbol(end.build->index, end.operand->target);
}

uint64_t operand_address(struct operand_end end)
{
	const struct operand *operand = end.operand;
	if (operand->kind == OPERAND_LINKED)
		return 0;
	return operand->offset + (operand->kind == OPERAND_CODE
	                                  ? index_body(end.build->index, operand->target)->address
	                                  : symbol_of(end)->address);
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

static bool source_prefers(struct operand_end end, const struct data_symbol *neighbour)
{
	uint32_t own = symbol_of(end)->short_name;
	return own && neighbour->short_name &&
	       variable_names_prefer(end.build->variables, end.operand->body, neighbour->short_name,
	                             own);
}

// A pointer may stop past the end of what it means, or count from before its start. One to the very
// start of a symbol is taken at its word, unless its code also uses the neighbour, or its source
// names only that.
static bool may_mean(struct operand_end old, struct operand_end new, uint32_t symbol)
{
	const struct data_symbol *base = index_data_symbol(old.build->index, symbol);
	return base->address == symbol_of(old)->address ||
	       (old.operand->kind == OPERAND_POINTS &&
	        (old.operand->offset || new.operand->offset || body_names(old, symbol) ||
	         (source_prefers(old, base) && source_prefers(new, base))));
}

static bool have_common_base(struct operand_end old, struct operand_end new)
{
	struct span old_rows = rows_near(old), new_rows = rows_near(new);
	for (uint32_t i = 0; i < old_rows.count; i++) {
		const struct data_symbol *base =
		        index_data_symbol(old.build->index, old_rows.first + i);
		for (uint32_t j = 0; j < new_rows.count; j++) {
			const struct data_symbol *other =
			        index_data_symbol(new.build->index, new_rows.first + j);
			if (other->name == base->name &&
			    operand_address(new) - other->address ==
			            operand_address(old) - base->address &&
			    may_mean(old, new, old_rows.first + i))
				return true;
		}
	}
	return false;
}

static bool is_private_to_build(struct operand_end end, const struct build *other)
{
	return !symbol_of(end)->is_dynamic &&
	       !variable_names_have(other->variables, symbol_of(end)->name);
}

// The same name, or a new one for it.
static bool is_one_variable(struct operand_end old, struct operand_end new)
{
	return symbol_of(old)->name == symbol_of(new)->name ||
	       (is_private_to_build(old, new.build) && is_private_to_build(new, old.build));
}

bool data_operands_differ(struct operand_end old, struct operand_end new)
{
	if (old.operand->offset == new.operand->offset && is_one_variable(old, new))
		return false;
	return !have_common_base(old, new);
}

// It is taken for an offset only if it has moved just as the variable has.
bool numbers_differ(struct operand_end old, struct operand_end new)
{
	uint32_t moved = new.operand->offset - old.operand->offset;
	return moved && (old.operand->target == NONE || new.operand->target == NONE ||
	                 moved != (uint32_t)(symbol_of(new)->address - symbol_of(old)->address) ||
	                 symbol_of(old)->name != symbol_of(new)->name);
}
