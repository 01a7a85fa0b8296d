// Growable arrays. A zeroed one is empty; pushing may move `items`.
//
//	SCOPED(vec_free) VEC(struct body) bodies = { 0 };
//	VEC_PUSH(&bodies, (struct body){ .address = address });
//	VEC_EACH (body, &bodies)
//		total += body->size;
#pragma once

#include "db/base/memory.h"
#include "db/base/sort.h"

#include <string.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

typedef VEC(uint8_t) vec_u8;
typedef VEC(uint32_t) vec_u32;
typedef VEC(uint64_t) vec_u64;
typedef VEC(const char *) vec_string; // borrows its strings

// Makes room for `extra` more items.
#define VEC_RESERVE(vec, extra)                                                                    \
	((vec)->capacity - (vec)->count < (size_t)(extra)                                          \
	         ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity,                  \
	                                          (vec)->count + (extra), sizeof *(vec)->items))   \
	         : (void)0)

// The same, when nearly all of that room is about to be filled.
#define VEC_EXPECT(vec, extra)                                                                     \
	do {                                                                                       \
		VEC_RESERVE(vec, extra);                                                           \
		if (extra)                                                                         \
			memory_expect_writes((vec)->items + (vec)->count,                          \
			                     (extra) * sizeof *(vec)->items);                      \
	} while (0)

// The value is computed first, so it may read the same array.
#define VEC_PUSH(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                   \
		VEC_RESERVE(vec, 1);                                                               \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

#define VEC_APPEND(vec, source, source_count)                                                      \
	do {                                                                                       \
		size_t added_ = (source_count);                                                    \
		if (added_) {                                                                      \
			VEC_RESERVE(vec, added_);                                                  \
			memcpy((vec)->items + (vec)->count, source,                                \
			       added_ * sizeof *(vec)->items);                                     \
			(vec)->count += added_;                                                    \
		}                                                                                  \
	} while (0)

#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     item && item < (vec)->items + (vec)->count; item++)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

#define VEC_SORT(vec, compare) sort_items((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

ALLOCATES void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

// Takes a pointer to any VEC and leaves it empty.
void vec_free(void *vec);

// Sort functions for plain values.
int compare_u32(const void *left, const void *right);
int compare_u64(const void *left, const void *right);
int compare_string(const void *left, const void *right);

// Sorts, then drops repeats.
void vec_u32_sort_unique(vec_u32 *values);
void vec_u64_sort_unique(vec_u64 *values);

// Adds `text` to a sorted list that lacks it. Returns whether it was added.
bool vec_string_insert(vec_string *sorted, const char *text);
bool vec_string_has(const vec_string *strings, const char *text);
