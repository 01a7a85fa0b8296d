#include "indexer/record/plan/plan_file.h"

#include "db/base/limits.h"
#include "db/base/note.h"
#include "indexer/files/walk.h"
#include "indexer/record/plan/wire.h"

#include <zstd.h>

#define MAGIC "SLEDMAPP"
enum { MAGIC_SIZE = 8, VERSION = 1, COMPRESSION_LEVEL = 12 };

void plan_list_free(plan_list *plans)
{
	VEC_EACH (plan, plans)
		plan_free(plan);
	vec_free(plans);
}

static void put_plan(struct text *out, const struct plan *plan)
{
	wire_put_identity(out, &plan->sha256, &plan->build_id, plan->code_digest);
	wire_put(out, plan->code_base, 8);
	wire_put(out, plan->sled_handler, 4);
	wire_put(out, plan->probes.count, 4);
	uint32_t reached = 0;
	VEC_EACH (probe, &plan->probes) {
		// Stretches mostly follow each other. The difference wraps where they overlap.
		wire_put_uleb(out, (uint32_t)(probe->start - reached));
		wire_put_uleb(out, probe->value);
		wire_put_uleb(out, (uint64_t)(probe->offset - probe->start) << 1 | probe->on_sled);
		reached = probe->start + probe->value;
	}
	wire_put(out, plan->padding.count, 4);
	reached = 0;
	VEC_EACH (padding, &plan->padding) {
		wire_put_uleb(out, padding->offset - reached);
		wire_put_uleb(out, padding->size);
		reached = padding->offset;
	}
	wire_put(out, plan->ways_in.count, 4);
	reached = 0;
	VEC_EACH (way, &plan->ways_in) {
		wire_put_uleb(out, (uint64_t)(way->probe - reached) << 1 | way->is_taken);
		wire_put_uleb(out, (uint32_t)(plan->probes.items[way->probe].start - way->branch));
		reached = way->probe;
	}
}

void plan_file_encode(const plan_list *plans, struct text *out)
{
	SCOPED(text_free) struct text plain = { 0 };
	text_add(&plain, MAGIC);
	wire_put(&plain, VERSION, 4);
	wire_put(&plain, plans->count, 4);
	VEC_EACH (plan, plans)
		put_plan(&plain, plan);
	wire_seal(&plain);
	size_t room = ZSTD_compressBound(plain.length);
	SCOPED(free_pointer) void *packed = xmalloc(room);
	size_t size = ZSTD_compress(packed, room, plain.data, plain.length, COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		out_of_memory();
	text_add_bytes(out, packed, size);
}

static uint32_t take_number(struct cursor *cursor)
{
	uint64_t number = cursor_uleb(cursor);
	cursor->overrun |= number > UINT32_MAX;
	return (uint32_t)number;
}

static bool is_range(uint32_t start, uint32_t size)
{
	return size && (uint64_t)start + size < UINT32_MAX;
}

static void take_probes(struct cursor *cursor, struct plan *plan)
{
	uint32_t reached = 0;
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		struct probe probe = { .start = reached + take_number(cursor) };
		probe.value = take_number(cursor);
		uint32_t placing = take_number(cursor);
		probe.offset = probe.start + (placing >> 1);
		probe.on_sled = placing & 1;
		cursor->overrun |=
		        !is_range(probe.start, probe.value) || probe.offset < probe.start ||
		        (plan->probes.count && probe.offset <= VEC_LAST(&plan->probes).offset);
		VEC_PUSH(&plan->probes, probe);
		reached = probe.start + probe.value;
	}
}

static void take_padding(struct cursor *cursor, struct plan *plan)
{
	uint32_t reached = 0;
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		struct code_range padding = { .offset = reached + take_number(cursor) };
		padding.size = take_number(cursor);
		cursor->overrun |=
		        padding.offset < reached || !is_range(padding.offset, padding.size);
		VEC_PUSH(&plan->padding, padding);
		reached = padding.offset;
	}
}

static void take_ways_in(struct cursor *cursor, struct plan *plan)
{
	uint64_t probe = 0;
	for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--) {
		uint32_t step = take_number(cursor), distance = take_number(cursor);
		probe += step >> 1;
		cursor->overrun |= probe >= plan->probes.count;
		if (!cursor->overrun)
			VEC_PUSH(&plan->ways_in,
			         (struct way_in){ (uint32_t)probe,
			                          plan->probes.items[probe].start - distance,
			                          step & 1 });
	}
}

static struct plan take_plan(struct cursor *cursor)
{
	struct plan plan = { RUN_PROBE };
	wire_take_identity(cursor, &plan.sha256, &plan.build_id, &plan.code_digest);
	plan.code_base = cursor_u64(cursor);
	plan.sled_handler = cursor_u32(cursor);
	take_probes(cursor, &plan);
	take_padding(cursor, &plan);
	take_ways_in(cursor, &plan);
	cursor->overrun |= plan.code_base > INT64_MAX ||
	                   (plan.sled_handler != NONE && plan.sled_handler >= plan.probes.count);
	return plan;
}

// A changed bit would put a probe into the middle of an instruction, so nothing is salvaged.
static struct error *damaged(const char *how)
{
	return error_hint(error_new(ERR_INPUT, "the plan file is %s", how),
	                  "Copy it again, or make it again with `sledmap plan`.");
}

struct error *plan_file_read(struct input *input, plan_list *plans)
{
	TRY(input_fill(input, MAGIC_SIZE));
	if (!input->cut_short &&
	    (input->available < MAGIC_SIZE || memcmp(input->data, MAGIC, MAGIC_SIZE) != 0))
		return error_hint(error_new(ERR_INPUT, "this is not a plan file"),
		                  "Make one with `sledmap plan BINARY -o FILE`.");
	TRY(wire_read_whole(input, "plan file", LIMIT_PLAN_BYTES));
	struct cursor cursor = wire_content(input->data, input->available);
	cursor_skip(&cursor, MAGIC_SIZE);
	uint32_t version = cursor_u32(&cursor);
	if (!cursor.overrun && version != VERSION)
		return error_hint(error_new(ERR_INPUT, "the plan file has format %u, not %d",
		                            version, VERSION),
		                  "Make it again with this release of sledmap.");
	if (cursor.overrun || !wire_is_sealed(input->data, input->available))
		return damaged("cut short or damaged: its checksum does not match");
	uint32_t count = cursor_u32(&cursor);
	while (plans->count < LESSER(count, (uint32_t)LIMIT_WATCHED_FILES) && !cursor.overrun)
		VEC_PUSH(plans, take_plan(&cursor));
	return cursor.overrun || cursor_left(&cursor) || plans->count != count
	               ? damaged("malformed")
	               : NULL;
}

static struct error *search_file(const char *path, const struct build_id *id, uint64_t code_digest,
                                 struct plan *found)
{
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(plan_list_free) plan_list plans = { 0 };
	TRY(input_open(path, &input));
	TRY(plan_file_read(&input, &plans));
	VEC_EACH (plan, &plans) {
		// Of two plans of one build, the one from more debug info has more probes.
		if (plan->code_digest != code_digest || plan->build_id.size != id->size ||
		    memcmp(plan->build_id.bytes, id->bytes, id->size) != 0 ||
		    plan->probes.count <= found->probes.count)
			continue;
		plan_free(found);
		*found = *plan;
		*plan = (struct plan){ 0 };
	}
	return NULL;
}

struct error *plan_files_search(const vec_string *paths, const struct build_id *id,
                                uint64_t code_digest, struct plan *plan)
{
	SCOPED(walk_free) struct walk walk = { 0 };
	walk_paths(paths, &(struct walk_options){ 0 }, &walk);
	struct error *first = NULL;
	VEC_EACH (file, &walk.files) {
		if (!file->named && (file->kind != WALKED_FILE || !ends_with(file->shown, ".plan")))
			continue;
		struct error *err = error_wrap(search_file(file->path, id, code_digest, plan), "%s",
		                               file->shown);
		if (first)
			error_free(err);
		else
			first = err;
	}
	if (plan->probes.count) {
		error_free(first); // another release's plan may be on its way
		return NULL;
	}
	char digits[2 * sizeof id->bytes + 1];
	hex_encode(id->bytes, id->size, digits);
	return first
	               ?: error_hint(
	                          error_new(ERR_INPUT, "no plan is for this build (build id %s)",
	                                    id->size ? digits : "none"),
	                          "Run `sledmap plan` on the unstripped file of the same build.");
}
