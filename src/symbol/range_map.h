/* Finds the range around an address. Where ranges overlap, the one with the highest value wins. */
#pragma once

#include "base/vector.h"
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end; /* the first address after it */
    uint64_t value;
};

/* All zeros is an empty map. Add ranges, finish it, then search it. */
struct range_map {
    VECTOR(struct range) ranges;
};

void range_map_deinit(struct range_map *map);
DEFINE_AUTO_VALUE(range_map)

static inline MUST_USE struct pevkit_error *range_map_add(struct range_map *map, uint64_t start,
                                                          uint64_t end, uint64_t value)
{
    return vector_push(&map->ranges, (struct range){start, end, value});
}

/* Orders the ranges by start, in linear time; those that start together keep their order. */
MUST_USE struct pevkit_error *range_map_sort(struct range_map *map);

/* Sorts the ranges and cuts them so that none overlap. More may be added and finished later. */
MUST_USE struct pevkit_error *range_map_finish(struct range_map *map);

/* NULL if no range holds the address. */
const struct range *range_map_find(const struct range_map *map, uint64_t address);
