#include "indexer/record/ptrace/copied_code.h"

enum {
	CONTEXT = 32, // bytes on each side
	// The shortest copy that is of use: what a jump displaces, or a move and a return.
	LEAST_MATCH = 4,
	// A program with a handler is in no danger from a breakpoint of its own, so more is asked.
	LEAST_MATCH_IF_HANDLED = 16,
};

struct likeness {
	unsigned length;
	uint8_t original;
	bool contested; // as good a match has another byte
	const struct mapping *mapping;
};

// Other breakpoints may have been copied too. They neither count nor end the match.
static unsigned match_length(const uint8_t *copy, const uint8_t *source, int direction)
{
	unsigned length = 0;
	for (int at = direction;
	     abs(at) <= CONTEXT && (copy[at] == source[at] || copy[at] == BREAKPOINT);
	     at += direction)
		length += copy[at] != BREAKPOINT;
	return length;
}

static void search_mapping(const struct space *space, const struct mapping *mapping,
                           const uint8_t *copy, struct likeness *best)
{
	struct span rows = mapping_probes(mapping, mapping->start, mapping->end);
	if (!rows.count)
		return;
	size_t size = mapping->end - mapping->start;
	SCOPED(free_pointer) uint8_t *padded = xcalloc(CONTEXT + size + CONTEXT, 1);
	uint8_t *code = padded + CONTEXT;
	if (!space_read(space, mapping->start, code, size))
		return;
	const struct probe_code *originals = mapping->watch->binary->originals.items;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
		code[mapping_probe_address(mapping, row) - mapping->start] = *originals[row].bytes;
	for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
		const uint8_t *source =
		        code + (mapping_probe_address(mapping, row) - mapping->start);
		unsigned length = match_length(copy, source, 1) + match_length(copy, source, -1);
		if (length > best->length)
			*best = (struct likeness){ length, *source, false, mapping };
		else if (length == best->length && *source != best->original)
			best->contested = true;
	}
}

bool copied_code_mend(struct space *space, uint64_t address, bool may_be_own)
{
	uint8_t around[CONTEXT + 1 + CONTEXT];
	memset(around, BREAKPOINT, sizeof around);
	uint8_t *copy = around + CONTEXT;
	// Either side may run off the end of the memory.
	space_read(space, address - CONTEXT, around, CONTEXT);
	space_read(space, address, copy, CONTEXT + 1);
	struct likeness best = { 0 };
	VEC_EACH (mapping, &space->mappings)
		search_mapping(space, mapping, copy, &best);
	if (!best.mapping || best.contested || best.original == BREAKPOINT ||
	    best.length < (may_be_own ? LEAST_MATCH_IF_HANDLED : LEAST_MATCH))
		return false;
	const struct code_file *file = best.mapping->file;
	session_doubt(space->session, &file->binary->doubts, CAVEAT_TEXT_PATCHED,
	              "code of %s was copied, and ran unwatched in the copy", file->path);
	// Another thread may have been here first.
	return *copy == best.original || space_write(space, address, &best.original, 1);
}

static bool probe_is_as_compiled(const struct space *space, const struct mapping *mapping,
                                 uint32_t row)
{
	struct probe_code present = mapping->watch->binary->originals.items[row];
	const struct probe_code original = present;
	space_read(space, mapping_probe_address(mapping, row), &present, sizeof present);
	for (size_t i = 0; i < sizeof present.bytes; i++)
		if (present.bytes[i] != original.bytes[i] && present.bytes[i] != BREAKPOINT)
			return false;
	return true;
}

static bool hook_is_as_compiled(const struct space *space, uint64_t address)
{
	char last;
	return space_read(space, address + SYSCALL_SIZE - 1, &last, 1) &&
	       last == SYSCALL_INSTRUCTION[SYSCALL_SIZE - 1];
}

// A debugger in the process has a handler, and writes nothing but breakpoints.
bool copied_code_is_back(const struct space *space, const struct mapping *mapping, uint64_t address,
                         bool may_be_own)
{
	if (may_be_own && !mapping->overwritten)
		return false;
	struct span probe = mapping_probes(mapping, address, address + 1);
	if (probe.count)
		return probe_is_as_compiled(space, mapping, probe.first);
	return mapping_has_hook(mapping, address) && hook_is_as_compiled(space, address);
}

void copied_code_note_patches(const struct space *space, struct mapping *mapping, uint64_t start,
                              uint64_t end)
{
	start = GREATER(start, mapping->yielded.start);
	end = LESSER(end, mapping->yielded.end);
	struct span rows = mapping_probes(mapping, start, end);
	for (uint32_t i = 0; i < rows.count && !mapping->overwritten; i++)
		mapping->overwritten = !probe_is_as_compiled(space, mapping, rows.first + i);
	VEC_EACH (hook, &mapping->sites->hooks) {
		uint64_t address = mapping->bias + *hook;
		if (address >= start && address < end && !hook_is_as_compiled(space, address))
			mapping->overwritten = true;
	}
}
