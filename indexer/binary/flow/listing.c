#include "indexer/binary/flow/listing.h"

enum { LONGEST_SLED = 36 };

static bool is_listed(const vec_u64 *sorted, size_t *next, uint64_t address)
{
	while (*next < sorted->count && sorted->items[*next] < address)
		++*next;
	return *next < sorted->count && sorted->items[*next] == address;
}

// What follows an undecodable instruction may be data, so decoding resumes only where a jump
// lands. Returns the part's size if none does. `targets` holds offsets into the part.
static size_t resume_after(const vec_u32 *targets, size_t failed_at, size_t size)
{
	size_t nearest = size;
	VEC_EACH (target, targets)
		if (*target > failed_at)
			nearest = LESSER(nearest, *target);
	return nearest;
}

static void collect_targets(const struct listing *listing, const struct part *part, size_t *from,
                            vec_u32 *targets)
{
	for (; *from < listing->instructions.count; ++*from) {
		const struct instruction *jump = &listing->instructions.items[*from];
		if (instruction_jumps_directly(jump) &&
		    jump->reference - part->address < part->size)
			VEC_PUSH(targets, (uint32_t)(jump->reference - part->address));
	}
}

static void read_part(struct listing *listing, const struct code_map *map, struct decoder *decoder,
                      struct part *part)
{
	enum { MOST_FAILURES = 256 }; // each costs a pass over the jumps so far
	struct cursor code = elf_file_at(map->file, part->address);
	size_t sled = first_at_least(&map->sleds, part->address);
	size_t exit_sled = first_at_least(&map->exit_sleds, part->address);
	SCOPED(vec_free) vec_u32 targets = { 0 };
	size_t collected = 0, failures = 0;
	uint16_t behind_sled = 0;
	for (size_t at = 0; at < part->size && failures < MOST_FAILURES;) {
		VEC_RESERVE(&listing->instructions, 1);
		struct instruction *next =
		        &listing->instructions.items[listing->instructions.count];
		if (UNLIKELY(!decoder_read(decoder, code.data + at, code.size - at,
		                           part->address + at, next) ||
		             next->length > part->size - at)) {
			listing->whole = false;
			failures++;
			collect_targets(listing, part, &collected, &targets);
			at = resume_after(&targets, at, part->size);
			continue;
		}
		next->flags |= behind_sled;
		behind_sled = 0;
		uint64_t distance = next->reference - next->address;
		if (next->operation == OP_JUMP && distance > next->length &&
		    distance <= LESSER(part->size - at, LONGEST_SLED) &&
		    is_listed(&map->sleds, &sled, next->address)) {
			*next = (struct instruction){ next->address, .flags = INSN_MARKER,
				                      .length = (uint8_t)distance };
			if (is_listed(&map->exit_sleds, &exit_sled, next->address))
				behind_sled = INSN_BEHIND_SLED;
		}
		listing->rows.items[part->position + at] = (uint32_t)listing->instructions.count++;
		at += next->length;
	}
}

static void add_part(struct listing *listing, const struct code_map *map, struct decoder *decoder,
                     uint32_t body)
{
	struct part part = { .body = body,
		             .address = map->bodies[body].address,
		             .rows.first = (uint32_t)listing->instructions.count };
	part.size =
	        (uint32_t)LESSER(map->bodies[body].size, elf_file_at(map->file, part.address).size);
	listing->whole &= part.size && part.size == map->bodies[body].size;
	if (listing->parts.count)
		part.position = VEC_LAST(&listing->parts).position + VEC_LAST(&listing->parts).size;
	if (part.position + part.size > listing->rows.count) {
		size_t extra = part.position + part.size - listing->rows.count;
		VEC_RESERVE(&listing->rows, extra);
		memset(listing->rows.items + listing->rows.count, 0, extra * sizeof(uint32_t));
		listing->rows.count += extra;
	}
	read_part(listing, map, decoder, &part);
	part.rows.count = (uint32_t)listing->instructions.count - part.rows.first;
	VEC_PUSH(&listing->parts, part);
}

void listing_read(struct listing *listing, const struct code_map *map, struct decoder *decoder,
                  uint32_t body)
{
	listing->parts.count = listing->instructions.count = 0;
	listing->whole = true;
	add_part(listing, map, decoder, body);
	struct span cold = code_map_cold_parts(map, body);
	for (uint32_t i = 0; i < cold.count; i++)
		add_part(listing, map, decoder, (uint32_t)map->cold_parts.items[cold.first + i]);
}

void listing_free(struct listing *listing)
{
	vec_free(&listing->parts);
	vec_free(&listing->instructions);
	vec_free(&listing->rows);
}
