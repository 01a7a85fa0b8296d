#include "indexer/binary/source/lexer/operands.h"

// Whether the token ends the operand that follows `sign`, where nothing in that operand is open.
static bool ends_operand(uint16_t sign, const struct token *token)
{
	if (token->kind == ';' || token->kind == ',' || token->kind == ':' || token_closes(token))
		return true;
	return (sign == TOKEN_AND || sign == TOKEN_OR) &&
	       (token->kind == sign || token->kind == TOKEN_OR || token->kind == '?' ||
	        token->kind == '=');
}

// A comparison mostly has a space before its sign.
static bool opens_template_arguments(const struct token *token)
{
	return token->kind == '<' && token[-1].kind == TOKEN_NAME &&
	       token->offset == token[-1].offset + token[-1].length;
}

uint32_t skipped_operand_end(const struct token *list, uint32_t at, uint32_t end)
{
	uint16_t sign = list[at].kind;
	if (sign != TOKEN_AND && sign != TOKEN_OR && sign != '?' && sign != ':')
		return at + 1;
	if (list[++at].kind == '>' || list[at].kind == SIGN('.', '.')) // of a reference's type
		return at;
	for (uint32_t choices = 0, angles = 0; at < end; at = token_skip(list, at)) {
		const struct token *token = &list[at];
		if (choices && token->kind == ':')
			choices--;
		else if (ends_operand(sign, token) && !(angles && token->kind == ','))
			break;
		choices += token->kind == '?';
		angles +=
		        (uint32_t)opens_template_arguments(token) - (angles && token->kind == '>');
	}
	return LESSER(at, end);
}
