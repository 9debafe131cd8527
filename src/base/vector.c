#include "base/vector.h"

struct pevkit_error *vector_grow(void *items_owner, size_t *capacity, size_t wanted,
                                 size_t item_size)
{
    size_t grown = MAXIMUM(wanted, *capacity * 2 + 4);
    void *items;
    memcpy(&items, items_owner, sizeof items);
    TRY_ALLOC(items = reallocarray(items, grown, item_size));
    memcpy(items_owner, &items, sizeof items);
    *capacity = grown;
    return NULL;
}
