#include "indexer/perf/fold/broken_stacks.h"

#include "db/io/path.h"
#include "db/tables/index_search.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

// Every profile has a few broken stacks, from the C library. Fewer than this are not worth a word.
enum { LEAST_PERCENT = 5, LEAST_STACKS = 10 };

enum frame_use {
	USE_NONE,    // it says nothing: the kernel, the loader, or a word that is no frame
	USE_RUNTIME, // threads start in such code, so it is the outermost of whole stacks too
	USE_KEEPS,   // it links a frame, or is `main`, above which nothing is missed
	USE_OMITS,
	USE_UNKNOWN,
};

struct suspect {
	const char *name;
	const struct object_binding *binding;
	enum frame_use use; // of all its code, if the file settles that; else USE_UNKNOWN
	Dwarf_CFI *unwind_info;
	bool omits;                        // it was built without frame pointers
	bool has_rust, has_other_language; // among its frames that omit them
	bool on_worst_thread;              // it ran on the thread that has the most broken stacks
	uint64_t broken;
};

// What a stack holds from its root down to a node.
struct descent {
	uint32_t culprit; // the object of the innermost frame that omits, or NONE
	uint32_t site;    // the innermost that says anything, or NONE
	bool has_caller;  // the program's own code is above `site`
	bool is_alone;    // nothing at all is above it
	bool cut;
};

struct diagnosis {
	struct sample_stream *stream;
	VEC(struct suspect) suspects; // for each of the run's objects
	vec_u8 uses;                  // for each site
	uint64_t walked, broken, broken_and_cut;
};

static void diagnosis_free(struct diagnosis *diagnosis)
{
	VEC_EACH (suspect, &diagnosis->suspects)
		if (suspect->unwind_info)
			dwarf_cfi_end(suspect->unwind_info);
	vec_free(&diagnosis->suspects);
	vec_free(&diagnosis->uses);
}

static enum frame_use use_of_file(const char *name)
{
	static const char *const runtimes[] = { "libc.so",   "libc-2.", "libpthread", "ld-musl",
		                                "libstdc++", "libc++.", "libgomp",    "libomp",
		                                "libstd-",   "[vdso]" };
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (starts_with(name, runtimes[i]))
			return USE_RUNTIME;
	return starts_with(name, "ld-") ? USE_NONE : USE_UNKNOWN;
}

// A function that calls nothing may lack a frame whatever the flags, so it tells nothing.
static enum frame_use use_of_body(const struct index *index, uint32_t row)
{
	uint32_t owner = index_body(index, row)->owner;
	const struct body_code *code = index_body_code(index, owner);
	if (code->flags & CODE_SETS_FRAME)
		return USE_KEEPS;
	for (uint32_t i = 0; code->flags & CODE_DECODED && i < code->calls.count; i++)
		if (!(index_call(index, code->calls.first + i)->flags & CALL_TAIL))
			return USE_OMITS;
	return USE_UNKNOWN;
}

static bool is_toolchain(const struct index *index, uint32_t body)
{
	return index_function(index, index_body(index, body)->function)->flags & FUNCTION_TOOLCHAIN;
}

static uint32_t decoded_bodies(const struct index *index)
{
	return index_facts(index)->flags & BINARY_SYMBOLS_ONLY ? 0 : index_body_code_count(index);
}

static bool mostly_omits(const struct index *index)
{
	uint32_t counts[USE_UNKNOWN + 1] = { 0 };
	for (uint32_t body = 0; body < decoded_bodies(index); body++)
		if (!is_toolchain(index, body))
			counts[use_of_body(index, body)]++;
	return counts[USE_OMITS] > counts[USE_KEEPS];
}

// For x86-64 code that was not decoded. With a frame pointer, the unwind table goes by the stack
// pointer only until the return address and that register are pushed.
static bool unwind_info_omits(Dwarf_CFI *unwind_info, uint64_t address)
{
	enum { STACK_POINTER = 7, TWO_WORDS = 16 };
	SCOPED(free_pointer) Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count;
	return unwind_info && !dwarf_cfi_addrframe(unwind_info, address, &frame) &&
	       !dwarf_frame_cfa(frame, &rule, &count) && count == 1 && rule->atom == DW_OP_bregx &&
	       rule->number == STACK_POINTER && rule->number2 > TWO_WORDS;
}

static void note_language(struct suspect *suspect, const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	const char *symbol = index_string(index, body->symbol);
	bool is_rust = body->unit != NONE ? index_unit(index, body->unit)->language == DW_LANG_Rust
	                                  : starts_with(symbol, "_R") || strstr(symbol, "17h");
	suspect->has_rust |= is_rust;
	suspect->has_other_language |= !is_rust;
}

static enum frame_use use_of_site(struct suspect *suspect, const struct site *site)
{
	const struct index *index = suspect->binding->index;
	if (!index || suspect->use == USE_NONE)
		return suspect->use;
	uint32_t body = index_body_of_site(index, site);
	bool is_decoded = body < decoded_bodies(index);
	if (!is_decoded && site->kind == SITE_ADDRESS &&
	    unwind_info_omits(suspect->unwind_info, site->value)) {
		suspect->omits = true;
		return suspect->use == USE_RUNTIME ? USE_RUNTIME : USE_OMITS;
	}
	if (!is_decoded || suspect->use == USE_RUNTIME)
		return suspect->use;
	if (is_toolchain(index, body))
		return USE_RUNTIME;
	if (!strcmp(index_string(index, index_body(index, body)->symbol), "main"))
		return USE_KEEPS;
	enum frame_use use = use_of_body(index, body);
	if (use == USE_UNKNOWN && suspect->omits)
		use = USE_OMITS;
	if (use == USE_OMITS)
		note_language(suspect, index, body);
	return use;
}

static void judge_sites(struct diagnosis *diagnosis, const struct walked_object *objects)
{
	const struct ingest *ingest = diagnosis->stream->ingest;
	for (size_t row = 0; row < ingest->entry.objects.count; row++) {
		const struct object_binding *binding = objects[row].binding;
		const char *name = path_name(ingest->entry.objects.items[row].name);
		bool is_x86_64 = binding->file.elf && binding->file.header.e_machine == EM_X86_64;
		VEC_PUSH(&diagnosis->suspects,
		         (struct suspect){
		                 .name = name,
		                 .binding = binding,
		                 .use = objects[row].is_kernel ? USE_NONE : use_of_file(name),
		                 .unwind_info =
		                         is_x86_64 ? dwarf_getcfi_elf(binding->file.elf) : NULL,
		                 .omits = binding->index && mostly_omits(binding->index),
		         });
	}
	VEC_EACH (site, &ingest->tables.sites) {
		enum frame_use use = USE_NONE;
		if (!strcmp(string_pool_get(&ingest->tables.strings, site->name), "main"))
			use = USE_KEEPS;
		else if (site->object != NONE)
			use = use_of_site(&diagnosis->suspects.items[site->object], site);
		VEC_PUSH(&diagnosis->uses, (uint8_t)use);
	}
}

static struct descent descend(const struct diagnosis *diagnosis, struct descent above,
                              uint32_t site)
{
	enum frame_use use = diagnosis->uses.items[site];
	if (use == USE_NONE)
		return above;
	if (use == USE_OMITS)
		above.culprit = diagnosis->stream->ingest->tables.sites.items[site].object;
	above.has_caller |= above.site != NONE && diagnosis->uses.items[above.site] != USE_RUNTIME;
	above.is_alone = above.site == NONE;
	above.site = site;
	return above;
}

// The object that broke a stack, or NONE if it is whole for all we know. Where no frame shows the
// cause, the lack of any caller shows the effect.
static uint32_t culprit_of(const struct diagnosis *diagnosis, struct descent stack)
{
	if (stack.culprit != NONE || stack.site == NONE || stack.has_caller ||
	    diagnosis->uses.items[stack.site] == USE_KEEPS)
		return stack.culprit;
	uint32_t object = diagnosis->stream->ingest->tables.sites.items[stack.site].object;
	const struct suspect *suspect = &diagnosis->suspects.items[object];
	return (suspect->binding->index ? suspect->omits : stack.is_alone) ? object : NONE;
}

static void find_worst_thread(struct diagnosis *diagnosis, const uint64_t *broken_by_thread)
{
	const struct run_tables *tables = &diagnosis->stream->ingest->tables;
	uint32_t worst = 0;
	for (uint32_t thread = 0; thread < tables->threads.count; thread++)
		if (broken_by_thread[thread] > broken_by_thread[worst])
			worst = thread;
	VEC_EACH (node, &tables->nodes) {
		uint32_t object = tables->sites.items[node->site].object;
		if (node->thread == worst && object != NONE)
			diagnosis->suspects.items[object].on_worst_thread = true;
	}
}

static void judge_stacks(struct diagnosis *diagnosis)
{
	SCOPED(free_pointer)
	uint64_t *broken_by_thread =
	        xcalloc(diagnosis->stream->ingest->tables.threads.count, sizeof *broken_by_thread);
	SCOPED(vec_free) VEC(struct descent) descents = { 0 };
	VEC_EACH (node, &diagnosis->stream->ingest->tables.nodes) {
		struct descent above = { NONE, NONE, .cut = node->flags & NODE_CUT };
		if (node->parent < descents.count)
			above = descents.items[node->parent];
		VEC_PUSH(&descents, descend(diagnosis, above, node->site));
		if (!node->count || !diagnosis->stream->has_chains[node->measure])
			continue;
		diagnosis->walked += node->count;
		uint32_t culprit = culprit_of(diagnosis, VEC_LAST(&descents));
		if (culprit == NONE)
			continue;
		diagnosis->suspects.items[culprit].broken += node->count;
		diagnosis->broken += node->count;
		diagnosis->broken_and_cut += above.cut ? node->count : 0;
		broken_by_thread[node->thread] += node->count;
	}
	find_worst_thread(diagnosis, broken_by_thread);
}

// The C library is where a stack ends if the program that called it left no frame pointer. A
// launcher such as `env` or `taskset` is not that program.
static const struct suspect *chief_suspect(const struct diagnosis *diagnosis)
{
	const struct suspect *chief = diagnosis->suspects.items, *program = NULL;
	VEC_EACH (suspect, &diagnosis->suspects) {
		if (suspect->broken > chief->broken)
			chief = suspect;
		if (suspect->omits && suspect->on_worst_thread &&
		    index_facts(suspect->binding->index)->flags & BINARY_EXECUTABLE &&
		    suspect->use == USE_UNKNOWN && (!program || suspect->broken > program->broken))
			program = suspect;
	}
	return chief->use == USE_RUNTIME && program ? program : chief;
}

static const char *remedy_for(const struct suspect *suspect)
{
#define OR_UNWIND ", or record with `perf record --call-graph dwarf`."
	if (ends_with(suspect->name, ".map") || !strcmp(suspect->name, "anon"))
		return "Have the JIT compiler keep them (Java: -XX:+PreserveFramePointer).";
	if (suspect->use == USE_RUNTIME)
		return "Record with `perf record --call-graph dwarf`.";
	if (suspect->binding->system)
		return "Record with `perf record --call-graph dwarf`, or rebuild it with -fno-omit-frame-pointer.";
	if (suspect->has_rust && !suspect->has_other_language)
		return "Build with -C force-frame-pointers=yes" OR_UNWIND;
	if (suspect->has_rust || !suspect->binding->index)
		return "Build with -fno-omit-frame-pointer (Rust: -C force-frame-pointers=yes)" OR_UNWIND;
	return "Build with -fno-omit-frame-pointer" OR_UNWIND;
#undef OR_UNWIND
}

void broken_stacks_diagnose(struct sample_stream *stream, const struct walked_object *objects)
{
	if (!memchr(stream->has_chains, true, sizeof stream->has_chains))
		return;
	SCOPED(diagnosis_free) struct diagnosis diagnosis = { stream };
	judge_sites(&diagnosis, objects);
	judge_stacks(&diagnosis);
	if (diagnosis.broken < LEAST_STACKS)
		return;
	uint64_t percent = 100 * diagnosis.broken / diagnosis.walked;
	if (percent < LEAST_PERCENT)
		return;
	const struct suspect *chief = chief_suspect(&diagnosis);
	const char *how = !chief->binding->index ? "seems to have been"
	                  : chief->omits         ? "was"
	                                         : "has code that was";
	run_add_caveat(&stream->ingest->entry, CAVEAT_STACKS_BROKEN, false, diagnosis.broken,
	               "%s %s built without frame pointers; %ju%% of stacks are broken, so callers "
	               "are missing and their totals are too low. %s",
	               chief->name, how, (uintmax_t)percent, remedy_for(chief));
	stream->cut_stacks -= LESSER(stream->cut_stacks, diagnosis.broken_and_cut);
}
