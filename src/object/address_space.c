#include "object/address_space.h"

#include "base/hash_map.h"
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

/*
 * Disjoint ranges in a treap whose nodes forked processes share, so that in whatever order they
 * map and fork, a mapping costs O(log n) in time and memory. A shared node is never changed.
 */
struct node {
    struct range range;
    struct node *lower;
    struct node *higher;
    uint32_t count; /* of itself and all below it */
    uint32_t priority;
    size_t references;
};

struct address_space {
    struct node *root;
    size_t references;
    const struct range *hints[HINT_COUNT]; /* where nearby addresses were last found */
};

static struct node *share_node(struct node *node)
{
    if (node)
        node->references++;
    return node;
}

static void release_node(struct node *node)
{
    if (!node || --node->references > 0)
        return;
    release_node(node->lower);
    release_node(node->higher);
    free(node);
}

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
    release_node(space->root);
    free(space);
}

static uint32_t count_of(const struct node *node)
{
    return node ? node->count : 0;
}

static uint64_t end_of(const struct range *range)
{
    return range->start + range->length;
}

/* The highest range that starts at or below the address; one without a module if there is none. */
static const struct range *at_or_below(const struct address_space *space, uint64_t address)
{
    static const struct range none;
    const struct range *found = &none;
    for (const struct node *node = space ? space->root : NULL; node;) {
        bool is_below = node->range.start <= address;
        found = is_below ? &node->range : found;
        node = is_below ? node->higher : node->lower;
    }
    return found;
}

struct location address_space_locate(struct address_space *space, uint64_t address)
{
    if (UNLIKELY(!space))
        return (struct location){NULL, address};
    const struct range **hint = &space->hints[(address >> HINT_SHIFT) % HINT_COUNT];
    const struct range *range = *hint;
    if (UNLIKELY(!range || address - range->start >= range->length)) {
        range = at_or_below(space, address);
        if (address - range->start >= range->length)
            return (struct location){NULL, address};
        *hint = range;
    }
    return (struct location){range->module, address + range->bias};
}

bool address_space_mapping(const struct address_space *space, size_t index,
                           struct pevkit_mapping *mapping)
{
    if (!space || index >= count_of(space->root))
        return false;
    const struct node *node = space->root;
    for (size_t before; index != (before = count_of(node->lower));) {
        node = index < before ? node->lower : node->higher;
        index -= index < before ? 0 : before + 1;
    }
    *mapping = module_as_mapping(node->range.module);
    mapping->start = node->range.start;
    mapping->length = node->range.length;
    mapping->file_offset = node->range.start + node->range.bias;
    return true;
}

/* The next three take the references that they are given. Without memory, they lose ranges. */

static struct node *own_node(struct node *node, bool *failed)
{
    if (!node || node->references == 1)
        return node;
    node->references--;
    struct node *copy = malloc(sizeof *copy);
    *failed |= !copy;
    if (copy)
        *copy = (struct node){node->range, share_node(node->lower), share_node(node->higher),
                              node->count, node->priority,          1};
    return copy;
}

struct halves {
    struct node *lower;
    struct node *higher;
};

/* The lower half has the ranges that start below the address. */
static struct halves split(struct node *node, uint64_t address, bool *failed)
{
    if (!(node = own_node(node, failed)))
        return (struct halves){0};
    bool is_lower = node->range.start < address;
    struct halves halves = split(is_lower ? node->higher : node->lower, address, failed);
    struct node **half = is_lower ? &halves.lower : &halves.higher;
    *(is_lower ? &node->higher : &node->lower) = *half;
    node->count = count_of(node->lower) + 1 + count_of(node->higher);
    *half = node;
    return halves;
}

static struct node *join(struct node *lower, struct node *higher, bool *failed)
{
    if (!lower || !higher)
        return lower ?: higher;
    bool lower_leads = lower->priority > higher->priority;
    struct node *top = own_node(lower_leads ? lower : higher, failed);
    if (!top)
        return lower_leads ? higher : lower;
    if (lower_leads)
        top->higher = join(top->higher, higher, failed);
    else
        top->lower = join(lower, top->lower, failed);
    top->count = count_of(top->lower) + 1 + count_of(top->higher);
    return top;
}

static struct node *new_node(struct range range, bool *failed)
{
    struct node *node = malloc(sizeof *node);
    *failed |= !node;
    if (!node)
        return NULL;
    /* The heap's address is one that no recording can foresee, and so unbalance the tree. */
    uint64_t priority = hash_u64(hash_u64((uintptr_t)node) ^ range.start);
    *node = (struct node){range, .count = 1, .priority = (uint32_t)priority, .references = 1};
    return node;
}

static struct pevkit_error *make_private(struct address_space **space)
{
    if (*space && (*space)->references == 1)
        return NULL;
    struct address_space *copy = calloc(1, sizeof *copy);
    TRY_ALLOC(copy);
    copy->references = 1;
    copy->root = *space ? share_node((*space)->root) : NULL;
    address_space_destroy(*space);
    *space = copy;
    return NULL;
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
    struct range top = *at_or_below(space, end_of(&added));
    struct range bottom = added.start ? *at_or_below(space, added.start - 1) : (struct range){0};
    if (end_of(&bottom) < added.start)
        bottom.module = NULL;
    struct replacement replacement = {0};
    keep(&replacement, top, end_of(&added), end_of(&top));
    keep(&replacement, added, added.start, end_of(&added));
    keep(&replacement, bottom, bottom.start, added.start);

    bool failed = false;
    struct halves outer = split(space->root, bottom.module ? bottom.start : added.start, &failed);
    struct halves inner = split(outer.higher, top.start + 1, &failed);
    release_node(inner.lower);
    for (size_t i = 0; i < replacement.count; i++)
        inner.higher = join(new_node(replacement.ranges[i], &failed), inner.higher, &failed);
    space->root = join(outer.lower, inner.higher, &failed);
    memset(space->hints, 0, sizeof space->hints);
    if (count_of(space->root) > MOST_RANGES)
        return error_new(PEVKIT_ERROR_LIMIT, "a process has more than %d mappings of code",
                         MOST_RANGES);
    return failed ? error_no_memory() : NULL;
}

struct pevkit_error *address_space_map(struct address_space **space, uint64_t start,
                                       uint64_t length, struct location first)
{
    struct range added = {start, MINIMUM(length, UINT64_MAX - start), first.module,
                          first.offset - start};
    if (added.length == 0 ||
        (!added.module && end_of(at_or_below(*space, end_of(&added) - 1)) <= start))
        return NULL;
    TRY(make_private(space));
    return insert(*space, added);
}
