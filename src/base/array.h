/* Growable arrays. A zeroed one is empty. The macros evaluate `array` more than once. */
#pragma once

#include "base/memory.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name.
#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define array_for_each(item, array)                                                                          \
    for (__typeof__(&*(array)->items) item = (array)->items; item && item < (array)->items + (array)->count; \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

#define array_reserve(array, wanted)                                                                        \
    ((wanted) <= (array)->capacity ? (void)0                                                                \
                                   : (void)((array)->items = array_grow((array)->items, &(array)->capacity, \
                                                                        wanted, sizeof *(array)->items)))

#define array_push(array, ...)                                                                 \
    (array_reserve(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__), \
     (void)(array)->count++)

/* Grows to at least `wanted` items; the new ones are zero. */
#define array_extend(array, wanted)       \
    ((wanted) <= (array)->count           \
         ? (void)0                        \
         : (array_reserve(array, wanted), \
            array_zero_tail((array)->items, &(array)->count, wanted, sizeof *(array)->items)))

#define array_sort(array, compare) \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

#define array_sort_with(array, compare, context)                                                            \
    ((array)->count > 1 ? qsort_r((array)->items, (array)->count, sizeof *(array)->items, compare, context) \
                        : (void)0)

#define array_deinit(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));
void array_zero_tail(void *items, size_t *count, size_t wanted, size_t item_size);
