#include "indexer/record/plan_file.h"

#include "db/io/path.h"
#include "indexer/record/guard_plan.h"

enum { X86_JUMP = 0xe9 };

// DT_FLAGS, with the older tag for text relocations folded in.
static uint64_t dynamic_flags(const struct elf_file *file, uint64_t dynamic)
{
	uint64_t flags = 0;
	struct cursor entries = elf_file_at(file, dynamic);
	for (uint64_t tag; dynamic && (tag = cursor_u64(&entries)) != DT_NULL;) {
		uint64_t value = cursor_u64(&entries);
		flags |= tag == DT_TEXTREL ? DF_TEXTREL : tag == DT_FLAGS ? value : 0;
	}
	return flags;
}

static uint32_t static_tls_size(const struct elf_file *file, uint64_t dynamic)
{
	VEC_EACH (segment, &file->segments)
		if (segment->p_type == PT_TLS && (dynamic_flags(file, dynamic) & DF_STATIC_TLS))
			return (uint32_t)(segment->p_memsz + segment->p_align);
	return 0;
}

static bool is_c_library(const char *path)
{
	return starts_with(path_name(path), "libc.so") || starts_with(path_name(path), "libc-2.");
}

static bool is_loader(const char *path)
{
	return starts_with(path_name(path), "ld-linux") || starts_with(path_name(path), "ld-2.");
}

// Fills what `plan` says of the layout. Gives what rules out changing the code, or NULL.
static const char *read_layout(const struct elf_file *file, struct plan *plan)
{
	if (file->word_size != 8 || file->big_endian)
		return "it is not for a 64-bit little-endian processor";
	plan->image.start = UINT64_MAX;
	VEC_EACH (segment, &file->segments) {
		if (segment->p_type == PT_DYNAMIC)
			plan->dynamic = segment->p_vaddr;
		if (segment->p_type != PT_LOAD)
			continue;
		plan->image.start = LESSER(plan->image.start, segment->p_vaddr);
		plan->image.end = GREATER(plan->image.end, segment->p_vaddr + segment->p_memsz);
		if (!(segment->p_flags & PF_X))
			continue;
		if (segment->p_flags & PF_W)
			return "its code shares a segment with writable data";
		if (plan->segment_count == PLAN_SEGMENTS)
			return "its code is in too many segments";
		plan->segments[plan->segment_count++] =
		        (struct extent){ segment->p_vaddr, segment->p_vaddr + segment->p_filesz };
	}
	if (dynamic_flags(file, plan->dynamic) & DF_TEXTREL)
		return "it has text relocations";
	return NULL;
}

// The twin with the best debug info knows the most code.
static struct error *open_best_index(struct store *store, const struct binary_entry *binary,
                                     struct index **index)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	if (binary->debug_level != DEBUG_FULL)
		TRY(store_list_binaries(store, &catalog));
	VEC_EACH (other, &catalog)
		if (other->debug_level > binary->debug_level && binaries_are_twins(binary, other))
			binary = other;
	return index_open(store, &binary->sha256, index);
}

static struct error *choose_probes(struct session *session, struct target *target,
                                   const struct elf_file *file, struct plan *plan)
{
	bool breakpoints = session->options->mode == RECORD_PROBE;
	if (breakpoints && file->header.e_machine != EM_X86_64)
		target->obstacle = "--mode probe is for x86-64 only; --mode sleds works on AArch64";
	else if (breakpoints && (is_c_library(target->path) || is_loader(target->path)))
		target->obstacle = "the C library runs where no breakpoint can be handled";
	if (target->obstacle)
		return NULL;
	SCOPED(index_close) struct index *index = NULL;
	TRY(open_best_index(session->store, &target->binary, &index));
	if (breakpoints)
		plan_breakpoints(index, file, &target->probes);
	else
		plan_sleds(index, &target->probes);
	plan->code_base = target->code_base = index_facts(index)->code_base;
	plan->kind = breakpoints ? PROBES_TRAPS : PROBES_SLEDS;
	return NULL;
}

// The guard whose instructions, or whose `syscall`, hold `address`; or NULL. Addresses come in
// ascending order, and `*next` keeps the place.
static const struct guard *guard_over(const guard_list *guards, size_t *next, uint64_t address)
{
	for (; *next < guards->count; ++*next) {
		const struct guard *guard = &guards->items[*next];
		if (address <= guard->address + guard->length)
			return address >= guard->address ? guard : NULL;
	}
	return NULL;
}

// Drops probes that are outside the code, or among instructions that a guard displaces, and gives
// the byte that each of the others will find once the guards are placed.
static void check_probes(const struct elf_file *file, const struct plan *plan,
                         const guard_list *guards, probe_list *probes, vec_u8 *originals)
{
	size_t kept = 0, next_probe = 0, next_guard = 0;
	for (uint32_t i = 0; i < plan->segment_count; i++) {
		struct extent text = plan->segments[i];
		struct cursor code = elf_file_at(file, text.start);
		for (; next_probe < probes->count; next_probe++) {
			uint64_t address = plan->code_base + probes->items[next_probe].offset;
			if (address >= text.end)
				break;
			const struct guard *guard = guard_over(guards, &next_guard, address);
			if (address - text.start >= code.size ||
			    (guard && address != guard->address))
				continue;
			VEC_PUSH(originals, guard ? X86_JUMP : code.data[address - text.start]);
			probes->items[kept++] = probes->items[next_probe];
		}
	}
	probes->count = kept;
}

static struct error *share(struct session *session, uint32_t row, const struct plan *head,
                           const guard_list *guards, const vec_u8 *originals)
{
	struct target *target = &session->targets.items[row];
	void *memory;
	target->plan_size = plan_size(guards->count, target->probes.count);
	TRY(session_share(session, arena_format(&session->arena, PLAN_PREFIX "%u", row),
	                  target->plan_size, &memory));
	struct plan *plan = target->plan = memcpy(memory, head, sizeof *head);
	plan->guard_count = (uint32_t)guards->count;
	plan->probe_count = (uint32_t)target->probes.count;
	if (!plan->probe_count)
		plan->kind = PROBES_NONE;
	for (size_t i = 0; i < guards->count; i++)
		plan_guards(plan)[i] = guards->items[i];
	uint32_t *offsets = plan_offsets(plan);
	for (size_t i = 0; i < target->probes.count; i++)
		offsets[i] = target->probes.items[i].offset;
	if (originals->count)
		memcpy(plan_originals(plan), originals->items, originals->count);
	target->states = plan_states(plan);
	target->ranks = plan_ranks(plan);
	return NULL;
}

struct error *plan_file_write(struct session *session, uint32_t row, const struct elf_file *file)
{
	struct target *target = &session->targets.items[row];
	enum record_mode mode = session->options->mode;
	struct plan head = { 0 };
	const char *obstacle = read_layout(file, &head);
	target->static_tls = static_tls_size(file, head.dynamic);
	bool probed = target->recorded && (mode == RECORD_PROBE || mode == RECORD_SLEDS);
	if (obstacle) {
		target->obstacle = probed ? obstacle : NULL;
		return NULL;
	}
	if (probed)
		TRY(choose_probes(session, target, file, &head));

	// Any object may block SIGTRAP by itself. The loader's calls are its own business.
	SCOPED(vec_free) guard_list guards = { 0 };
	if (is_c_library(target->path) || (mode == RECORD_PROBE && !is_loader(target->path)))
		plan_guards_of(file, mode == RECORD_PROBE, &guards);
	SCOPED(vec_free) vec_u8 originals = { 0 };
	check_probes(file, &head, &guards, &target->probes, &originals);
	if (!target->recorded && !guards.count)
		return NULL;
	return share(session, row, &head, &guards, &originals);
}
