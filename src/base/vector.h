/* Growable arrays of any type. All zeros is an empty vector. */
#pragma once

#include "base/error.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Frees the items at scope exit; they are the vector's first member. */
#define AUTO_VECTOR AUTO_FREE

/* These return an error or NULL, and may move the items. */
#define vector_reserve(vector, wanted)                                                             \
    (LIKELY((wanted) <= (vector)->capacity)                                                        \
         ? NULL                                                                                    \
         : vector_grow(&(vector)->items, &(vector)->capacity, (wanted),                            \
                       sizeof(__typeof__(*(vector)->items))))

#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        __typeof__(*(vector)->items) pushed_ = (__VA_ARGS__);                                      \
        struct pevkit_error *push_error_ = vector_reserve((vector), (vector)->count + 1);          \
        if (LIKELY(!push_error_))                                                                  \
            (vector)->items[(vector)->count++] = pushed_;                                          \
        push_error_;                                                                               \
    })

/* Lengthens the vector with zeroed items until it has at least `wanted`. */
#define vector_extend_to(vector, wanted)                                                           \
    ({                                                                                             \
        size_t wanted_ = (wanted);                                                                 \
        struct pevkit_error *extend_error_ = vector_reserve((vector), wanted_);                    \
        if (!extend_error_ && wanted_ > (vector)->count) {                                         \
            memset((vector)->items + (vector)->count, 0,                                           \
                   (wanted_ - (vector)->count) * sizeof(__typeof__(*(vector)->items)));            \
            (vector)->count = wanted_;                                                             \
        }                                                                                          \
        extend_error_;                                                                             \
    })

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

/* `item` points at each item in turn. */
#define vector_for_each(item, vector)                                                              \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                   \
         (item) && (item) != (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                                               \
    do {                                                                                           \
        if ((vector)->count > 1)                                                                   \
            qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)),          \
                  (compare));                                                                      \
    } while (0)

#define vector_deinit(vector)                                                                      \
    do {                                                                                           \
        free((void *)TAKE((vector)->items));                                                       \
        (vector)->count = (vector)->capacity = 0;                                                  \
    } while (0)

MUST_USE struct pevkit_error *vector_grow(void *items_owner, size_t *capacity, size_t wanted,
                                          size_t item_size);
