#include "symbol/range_map.h"

enum {
    DIGIT_BITS = 9,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    FEW_RANGES = 48
};

void range_map_deinit(struct range_map *map)
{
    vector_deinit(&map->ranges);
}

static void sort_by_insertion(struct range *ranges, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct range moved = ranges[i];
        size_t place = i;
        for (; place > 0 && ranges[place - 1].start > moved.start; place--)
            ranges[place] = ranges[place - 1];
        ranges[place] = moved;
    }
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t places[DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGIT_VALUES]++;
    for (size_t digit = 0, total = 0; digit < DIGIT_VALUES; digit++) {
        total += places[digit];
        places[digit] = total - places[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

struct pevkit_error *range_map_sort(struct range_map *map)
{
    size_t count = map->ranges.count;
    if (count <= FEW_RANGES) {
        sort_by_insertion(map->ranges.items, count);
        return NULL;
    }
    bool sorted = true;
    uint64_t varying_bits = 0;
    for (size_t i = 1; i < count; i++) {
        sorted &= map->ranges.items[i - 1].start <= map->ranges.items[i].start;
        varying_bits |= map->ranges.items[i - 1].start ^ map->ranges.items[i].start;
    }
    if (sorted)
        return NULL;

    AUTO_FREE struct range *spare = calloc(count, sizeof *spare);
    TRY_ALLOC(spare);
    map->ranges.capacity = count;
    while (varying_bits) {
        unsigned shift = (unsigned)__builtin_ctzll(varying_bits);
        struct range *unsorted = map->ranges.items;
        sort_by_digit(unsorted, spare, count, shift);
        map->ranges.items = spare;
        spare = unsorted;
        varying_bits &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
    }
    return NULL;
}

/* `open` is a heap of the ranges that have started, with the highest value first. */
static struct pevkit_error *open_range(struct range_map *open, struct range range)
{
    TRY(vector_push(&open->ranges, range));
    struct range *heap = open->ranges.items;
    size_t place = open->ranges.count - 1;
    for (; place > 0 && heap[(place - 1) / 2].value < range.value; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = range;
    return NULL;
}

static void close_highest(struct range_map *open)
{
    struct range *heap = open->ranges.items;
    size_t count = --open->ranges.count;
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        if (child + 1 < count && heap[child + 1].value > heap[child].value)
            child++;
        if (heap[child].value <= heap[count].value)
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = heap[count];
}

/* Gives each address from `position` up to `limit` to the highest open range that holds it. */
static struct pevkit_error *cut_pieces(struct range_map *open, uint64_t position, uint64_t limit,
                                       struct range_map *pieces)
{
    while (open->ranges.count > 0 && position < limit) {
        struct range highest = open->ranges.items[0];
        uint64_t end = MINIMUM(highest.end, limit);
        if (end > position) {
            TRY(range_map_add(pieces, position, end, highest.value));
            position = end;
        }
        if (highest.end <= position)
            close_highest(open);
    }
    return NULL;
}

static bool has_overlaps(const struct range_map *map)
{
    for (size_t i = 1; i < map->ranges.count; i++)
        if (map->ranges.items[i - 1].end > map->ranges.items[i].start)
            return true;
    return false;
}

struct pevkit_error *range_map_finish(struct range_map *map)
{
    TRY(range_map_sort(map));
    if (!has_overlaps(map))
        return NULL;
    AUTO(range_map) struct range_map whole = *map;
    AUTO(range_map) struct range_map open = {0};
    *map = (struct range_map){0};
    TRY(vector_reserve(&map->ranges, whole.ranges.count));
    for (size_t i = 0; i < whole.ranges.count; i++) {
        const struct range *range = &whole.ranges.items[i];
        TRY(open_range(&open, *range));
        TRY(cut_pieces(&open, range->start,
                       i + 1 < whole.ranges.count ? range[1].start : UINT64_MAX, map));
    }
    return NULL;
}

const struct range *range_map_find(const struct range_map *map, uint64_t address)
{
    size_t count = map->ranges.count;
    if (count == 0)
        return NULL;
    const struct range *range = map->ranges.items;
    for (; count > 1; count -= count / 2)
        if (range[count / 2].start <= address)
            range += count / 2;
    return range->start <= address && address < range->end ? range : NULL;
}
