#include "indexer/record/ptrace/jumps.h"

#include "db/base/hash.h"

static const struct probe *probe_of(const struct mapping *mapping, uint32_t row)
{
	return &mapping->watch->binary->plan.probes.items[row];
}

static const struct probe_code *original_of(const struct mapping *mapping, uint32_t row)
{
	return &mapping->watch->binary->originals.items[row];
}

static uint8_t *in_copy(const struct stubs *stubs, uint64_t address)
{
	return stubs->memory + stubs->copy + (address - stubs->text);
}

uint32_t jumps_wanted(const struct mapping *mapping)
{
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	uint32_t count = 0;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		count += probe_of(mapping, row)->takes_jump &&
		         !probe_was_hit(mapping->watch->states[row]);
	return count;
}

// Takes the probes' breakpoints out of the copy. Someone else's, such as a uprobe, would be fatal
// there.
static bool differs_only_by_ours(const struct mapping *mapping, const struct stubs *stubs)
{
	size_t size = mapping->end - mapping->start;
	SCOPED(vec_free) vec_u64 hooked = { 0 };
	VEC_EACH (hook, &mapping->sites->hooks) {
		uint64_t address = mapping->bias + *hook;
		if (address - mapping->start < size && *in_copy(stubs, address) == BREAKPOINT) {
			*in_copy(stubs, address) = (uint8_t)*SYSCALL_INSTRUCTION;
			VEC_PUSH(&hooked, address);
		}
	}
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		uint8_t *byte = in_copy(stubs, mapping_probe_address(mapping, row));
		if (*byte == BREAKPOINT)
			*byte = *original_of(mapping, row)->bytes;
	}
	uint64_t hash = hash_bytes(in_copy(stubs, mapping->start), size);
	VEC_EACH (address, &hooked)
		*in_copy(stubs, *address) = BREAKPOINT;
	VEC_EACH (known, &mapping->watch->binary->segment_hashes)
		if (*known == hash)
			return true;
	return false;
}

// A hook, on the probe or among the other bytes, must stay.
static bool has_room(const struct mapping *mapping, const struct stubs *stubs, uint32_t row)
{
	const struct probe *probe = probe_of(mapping, row);
	const uint8_t *original = original_of(mapping, row)->bytes;
	uint64_t address = mapping_probe_address(mapping, row);
	if (!probe->takes_jump || address + JUMP_SIZE > mapping->end || *original == BREAKPOINT ||
	    !memcmp(original, SYSCALL_INSTRUCTION, SYSCALL_SIZE))
		return false;
	const uint8_t *present = in_copy(stubs, address);
	if (!probe->jump_overlaps)
		return !memcmp(present, original, JUMP_SIZE);
	size_t own = probe[1].offset - probe->offset;
	return address + own + JUMP_SIZE <= mapping->end && !memcmp(present, original, own) &&
	       !memcmp(present + own, JUMP_CODE, JUMP_SIZE);
}

// Backwards, so that the stub of a jump that overlaps the next one puts that back.
bool jumps_place(const struct mapping *mapping, struct stubs *stubs)
{
	if (!differs_only_by_ours(mapping, stubs))
		return false;
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	for (uint32_t row = rows.first + rows.count; row-- > rows.first;) {
		if (probe_was_hit(mapping->watch->states[row]))
			continue;
		if (has_room(mapping, stubs, row))
			stubs_add(stubs, mapping_probe_address(mapping, row), row,
			          probe_of(mapping, row)->jump_overlaps);
		else
			*in_copy(stubs, mapping_probe_address(mapping, row)) = BREAKPOINT;
	}
	return true;
}

static bool take_out(const struct space *space, const struct mapping *mapping, uint32_t row)
{
	struct probe_code code = *original_of(mapping, row);
	if (!probe_was_hit(mapping->watch->states[row]))
		*code.bytes = BREAKPOINT;
	bool written =
	        space_write(space, mapping_probe_address(mapping, row), code.bytes, JUMP_SIZE);
	return probe_of(mapping, row)->jump_overlaps ? take_out(space, mapping, row + 1) && written
	                                             : written;
}

// `code` is the mapping's text.
static bool has_jump(const struct mapping *mapping, const uint8_t *code, uint32_t row)
{
	uint64_t address = mapping_probe_address(mapping, row);
	return probe_of(mapping, row)->takes_jump && address + JUMP_SIZE <= mapping->end &&
	       !memcmp(code + (address - mapping->start), JUMP_CODE, JUMP_SIZE);
}

static bool remove_from(const struct space *space, const struct mapping *mapping,
                        const uint8_t *code)
{
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	bool written = true;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		if (has_jump(mapping, code, row))
			written &= take_out(space, mapping, row);
	return written;
}

bool jumps_remove(const struct space *space, const struct mapping *mapping)
{
	if (mapping->stubs)
		return remove_from(space, mapping, in_copy(mapping->stubs, mapping->start));
	// The program may have moved text into place that it copied in a burst.
	size_t size = mapping->end - mapping->start;
	SCOPED(free_pointer) uint8_t *code = mapping->had_jumps ? xmalloc(size) : NULL;
	return !code || !space_read(space, mapping->start, code, size) ||
	       remove_from(space, mapping, code);
}

void jumps_uncover(const struct space *space, const struct mapping *mapping, uint32_t row)
{
	if (mapping->stubs && row && probe_of(mapping, row - 1)->jump_overlaps &&
	    has_jump(mapping, in_copy(mapping->stubs, mapping->start), row - 1))
		take_out(space, mapping, row - 1);
}

bool jumps_mend(const struct space *space, const struct mapping *mapping, uint64_t address)
{
	if (!mapping->stubs)
		return false;
	struct span rows = mapping_probes(mapping, address - 2 * JUMP_SIZE, address);
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		uint64_t start = mapping_probe_address(mapping, row);
		uint32_t last = row + probe_of(mapping, row)->jump_overlaps;
		if (start < address && address < mapping_probe_address(mapping, last) + JUMP_SIZE &&
		    has_jump(mapping, in_copy(mapping->stubs, mapping->start), row))
			return take_out(space, mapping, row);
	}
	return false;
}

void jumps_finish(const struct space *space, const struct mapping *mapping, uint64_t address)
{
	struct span probe = mapping_probes(mapping, address, address + 1);
	if (!probe.count)
		return;
	space_note_hit(space, mapping, probe.first);
	take_out(space, mapping, probe.first);
}
