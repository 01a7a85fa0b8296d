#include "query/output/why/reasons_text.h"

#include "query/output/text/json_text.h"
#include "query/output/text/terminal.h"

static void add_children(struct text *out, const struct fact *parent);

static void add_value(struct text *out, const struct fact *fact)
{
	switch (fact->kind) {
	case FACT_NULL:
	case FACT_TEXT:
		json_add_string(out, fact->text);
		break;
	case FACT_COUNT:
		text_add_decimal(out, fact->number);
		break;
	case FACT_ADDRESS:
		text_add_char(out, '"');
		text_add_address(out, fact->number);
		text_add_char(out, '"');
		break;
	case FACT_BOOL:
		text_add(out, fact->number ? "true" : "false");
		break;
	case FACT_LIST:
	case FACT_GROUP:
		text_add_char(out, fact->kind == FACT_LIST ? '[' : '{');
		add_children(out, fact);
		text_add_char(out, fact->kind == FACT_LIST ? ']' : '}');
		break;
	}
}

static void add_children(struct text *out, const struct fact *parent)
{
	for (const struct fact *fact = parent->first; fact; fact = fact->next) {
		if (fact->key)
			json_add_key(out, fact->key);
		else
			json_add_comma(out);
		add_value(out, fact);
	}
}

void reasons_add_json(struct text *out, const struct reasons *reasons)
{
	text_add_char(out, '[');
	VEC_EACH (reason, &reasons->list) {
		json_begin_object(out);
		json_add_text(out, "code", reason->code);
		json_add_text(out, "text", reason->text);
		if (reason->evidence)
			add_children(out, reason->evidence);
		text_add_char(out, '}');
	}
	text_add_char(out, ']');
}

void reason_add_first_fact(struct text *out, const struct reason *reason)
{
	add_value(out, reason->evidence->first);
}

static bool is_shown(const struct reasons *reasons, const char *code)
{
	VEC_EACH (reason, &reasons->list)
		if (!reason->minor && !strcmp(reason->code, code))
			return true;
	return false;
}

void reasons_add_prose(struct text *out, const struct reasons *reasons, bool verbose, size_t width,
                       bool colour)
{
	enum { INDENT = 2, GAP = 2 };
	size_t widest = 0;
	VEC_EACH (reason, &reasons->list)
		if (verbose || !reason->minor)
			widest = GREATER(widest, strlen(reason->code));
	SCOPED(vec_free) vec_string left_out = { 0 };
	VEC_EACH (reason, &reasons->list) {
		if (reason->minor && !verbose) {
			if (strcmp(reason->code, "reach") != 0 && !is_shown(reasons, reason->code))
				vec_string_insert(&left_out, reason->code);
			continue;
		}
		text_add_spaces(out, INDENT);
		text_add_coloured(out, colour ? "36" : NULL, reason->code, strlen(reason->code));
		text_add_spaces(out, widest - strlen(reason->code) + GAP);
		SCOPED(text_free) struct text visible = { 0 }; // a newline in a name is no break
		text_add_visible(&visible, reason->text, strlen(reason->text));
		text_add_wrapped(out, visible.data, INDENT + widest + GAP, width);
	}
	for (size_t i = 0; i < left_out.count; i++)
		text_format(out, "%s%s", i ? ", " : "  (--verbose adds ", left_out.items[i]);
	text_add(out, left_out.count ? ")\n" : "");
}
