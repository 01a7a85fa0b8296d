// The mentions of a definition with its macros expanded. Where #if gives a macro several
// definitions, all of them are expanded.
#pragma once

#include "query/analysis/outline/outline_map.h"

// Flags of a step, beside those of enum mention_flag.
#define STEP_UNSURE (1U << 29)   // it may be skipped even though its block runs
#define STEP_IN_MACRO (1U << 30) // in a macro's text or arguments, so a bare name may be called
#define STEP_EXPANDED (1U << 31) // in a macro's text

enum { MOST_REPEATS = (1 << 13) - 1 };

struct step {
	uint32_t name, scope;
	uint32_t line;       // where the name, or the macro that holds it, stands
	uint32_t macro_line; // of the outermost macro around it, which compilers give it; else
	                     // `line`
	uint32_t flags;
	union {
		uint16_t arity;
		uint16_t column; // 0 in a macro, where all the writes of the line are in one block
	};
	uint16_t depth, kept;
	uint16_t repeats : 13;  // the calls of that name on that line; MOST_REPEATS if not known
	bool is_scattered : 1;  // control can pass one of those without another
	bool is_guarded : 1;    // in the block of an `if`, a loop or the like
	bool calls_closure : 1; // one that is MENTION_BOUND
	uint32_t table;         // as table_of_mention() gives it
};

// The variable in whose initialiser a mention of the definition stands, or 0.
static inline uint32_t table_of_mention(const struct definition *definition,
                                        const struct mention *mention)
{
	if (definition->kind == DEFINITION_VARIABLE)
		return definition->name;
	return mention->flags ? 0 : mention->scope;
}

static inline bool step_is_sure_call(const struct step *step)
{
	return (step->flags & (MENTION_CALL | STEP_UNSURE)) == MENTION_CALL;
}

static inline bool step_opens_section(const struct step *step)
{
	return (step->flags & MENTION_MARKS) == MENTION_COMPILED;
}

// All of them if it is not known.
static inline uint32_t arity_bits(uint16_t arity)
{
	return arity ? 1U << LESSER(arity, 31) : UINT32_MAX;
}

// A field has one type. Other pointers are often cast, to take arguments that the callee ignores.
static inline uint32_t arities_reached_by(const struct step *call)
{
	uint32_t own = arity_bits(call->arity);
	return call->flags & MENTION_MEMBER ? own : own | (own - 1);
}

// Whether control can come to it other than from the step before, or go elsewhere from that.
static inline bool step_starts_run(const struct step *step)
{
	return step->kept < step->depth || step->kept < step[-1].depth ||
	       (step[-1].flags & MENTION_JUMP) || (step->flags & (MENTION_LABEL | MENTION_CASE));
}

struct steps {
	const struct step *items;
	uint32_t count;
	bool is_straight; // it and all its macros are DEFINITION_STRAIGHT
	bool is_noinline; // it or one of its macros is DEFINITION_NOINLINE
	bool cut; // the macros expand beyond LIMIT_MACRO_STEPS, so some mentions are missing
	bool has_writes;
};

struct step_cache {
	const struct outline_map *map;
	struct steps *of_definition;
	bool *expanding;   // for each definition
	struct map habits; // for macro_habits()
	VEC(struct step) scratch;
	struct arena arena;
};

void step_cache_init(struct step_cache *cache, const struct outline_map *map);
void step_cache_free(struct step_cache *cache);

// They last as long as the cache.
struct steps steps_expand(struct step_cache *cache, uint32_t definition);
