#include "object/address_space.h"

#include "base/vector.h"

enum {
    HINT_COUNT = 64,
    HINT_SHIFT = 18,
    MOST_RANGES = 1 << 17 /* twice the kernel's default limit on all of a process's mappings */
};

struct range {
    uint64_t start;
    uint64_t length;
    struct module *module;
    uint64_t bias; /* added to an address, it gives the offset */
};

struct address_space {
    /* Disjoint, and highest first: the kernel maps downwards, so a new one tends to come last. */
    VECTOR(struct range) ranges;
    size_t references;
    uint32_t hints[HINT_COUNT]; /* where nearby addresses were last found; checked before use */
};

struct address_space *address_space_share(struct address_space *space)
{
    if (space)
        space->references++;
    return space;
}

void address_space_destroy(struct address_space *space)
{
    if (!space || --space->references > 0)
        return;
    vector_deinit(&space->ranges);
    free(space);
}

/* The index of the first range that starts at or below the address. */
static size_t first_at_or_below(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->ranges.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->ranges.items[middle].start > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const struct address_space *space, size_t index, uint64_t address)
{
    return index < space->ranges.count &&
           address - space->ranges.items[index].start < space->ranges.items[index].length;
}

struct location address_space_locate(struct address_space *space, uint64_t address)
{
    if (UNLIKELY(!space))
        return (struct location){NULL, address};
    uint32_t *hint = &space->hints[(address >> HINT_SHIFT) % HINT_COUNT];
    if (UNLIKELY(!holds(space, *hint, address))) {
        size_t index = first_at_or_below(space, address);
        if (!holds(space, index, address))
            return (struct location){NULL, address};
        *hint = (uint32_t)index;
    }
    const struct range *range = &space->ranges.items[*hint];
    return (struct location){range->module, address + range->bias};
}

bool address_space_mapping(const struct address_space *space, size_t index,
                           struct pevkit_mapping *mapping)
{
    if (!space || index >= space->ranges.count)
        return false;
    const struct range *range = &space->ranges.items[space->ranges.count - 1 - index];
    *mapping = module_as_mapping(range->module);
    mapping->start = range->start;
    mapping->length = range->length;
    mapping->file_offset = range->start + range->bias;
    return true;
}

static struct pevkit_error *make_private(struct address_space **space)
{
    if (*space && (*space)->references == 1)
        return NULL;
    AUTO(address_space) struct address_space *copy = calloc(1, sizeof *copy);
    TRY_ALLOC(copy);
    copy->references = 1;
    size_t count = *space ? (*space)->ranges.count : 0;
    if (count) {
        TRY(vector_extend_to(&copy->ranges, count));
        memcpy(copy->ranges.items, (*space)->ranges.items, count * sizeof(struct range));
    }
    address_space_destroy(*space);
    *space = TAKE(copy);
    return NULL;
}

static uint64_t end_of(const struct range *range)
{
    return range->start + range->length;
}

/* What takes the place of the ranges that a new one touches, highest first. */
struct replacement {
    struct range ranges[3];
    size_t count;
};

/* Joins neighbours that continue each other, as the pages of a JIT's code area do. */
static void keep(struct replacement *replacement, struct range range, uint64_t start, uint64_t end)
{
    if (!range.module || start >= end)
        return;
    struct range *above = replacement->count ? &replacement->ranges[replacement->count - 1] : NULL;
    if (above && above->start == end && above->module == range.module && above->bias == range.bias)
        *above = (struct range){start, end_of(above) - start, range.module, range.bias};
    else
        replacement->ranges[replacement->count++] =
            (struct range){start, end - start, range.module, range.bias};
}

static struct pevkit_error *insert(struct address_space *space, struct range added)
{
    TRY(vector_reserve(&space->ranges, space->ranges.count + 2));
    struct range *ranges = space->ranges.items;
    size_t first = first_at_or_below(space, end_of(&added));
    size_t end = first;
    while (end < space->ranges.count && end_of(&ranges[end]) >= added.start)
        end++;

    struct replacement replacement = {0};
    if (first < end)
        keep(&replacement, ranges[first], end_of(&added), end_of(&ranges[first]));
    keep(&replacement, added, added.start, end_of(&added));
    if (first < end)
        keep(&replacement, ranges[end - 1], ranges[end - 1].start, added.start);

    size_t count = space->ranges.count - (end - first) + replacement.count;
    if (count > MOST_RANGES)
        return error_new(PEVKIT_ERROR_LIMIT, "a process has more than %d mappings of code",
                         MOST_RANGES);
    if (count != space->ranges.count)
        memmove(ranges + first + replacement.count, ranges + end,
                (space->ranges.count - end) * sizeof *ranges);
    memcpy(ranges + first, replacement.ranges, replacement.count * sizeof *ranges);
    space->ranges.count = count;
    return NULL;
}

static bool overlaps(const struct address_space *space, const struct range *range)
{
    size_t index = space ? first_at_or_below(space, end_of(range) - 1) : 0;
    return space && index < space->ranges.count &&
           end_of(&space->ranges.items[index]) > range->start;
}

struct pevkit_error *address_space_map(struct address_space **space, uint64_t start,
                                       uint64_t length, struct location first)
{
    struct range added = {start, MINIMUM(length, UINT64_MAX - start), first.module,
                          first.offset - start};
    if (added.length == 0 || (!added.module && !overlaps(*space, &added)))
        return NULL;
    TRY(make_private(space));
    return insert(*space, added);
}
