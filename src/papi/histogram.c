/* PAPI_profil() and PAPI_sprofil(): counts of overflows by address. */
#include "base/hash_map.h"
#include "papi/eventset.h"

enum {
    SCALE_BITS = 17,     /* a scale of 1 << 17 gives each address a bucket */
    CATCH_ALL_SCALE = 2, /* with an offset of 0: one bucket for what no other range takes */
    KNOWN_FLAGS = PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS |
                  PAPI_PROFIL_BUCKETS | PAPI_PROFIL_FORCE_SW
};

struct histogram {
    int flags;
    size_t bucket_size;
    uint64_t samples;
    size_t range_count;
    PAPI_sprofil_t ranges[];
};

/* Where ranges overlap, the one that starts nearest to the address takes it. */
static void *find_bucket(const struct histogram *histogram, uintptr_t address)
{
    void *bucket = NULL;
    uintptr_t nearest = 0;
    for (size_t i = 0; i < histogram->range_count; i++) {
        const PAPI_sprofil_t *range = &histogram->ranges[i];
        uintptr_t start = (uintptr_t)range->pr_off;
        if (start > address || start < nearest)
            continue;
        unsigned __int128 index =
            (unsigned __int128)(address - start) * range->pr_scale >> SCALE_BITS;
        /* Programs give the catch-all's size as 1, meaning one bucket. */
        if (!start && range->pr_scale == CATCH_ALL_SCALE && range->pr_size)
            index = 0;
        else if (index >= range->pr_size / histogram->bucket_size)
            continue;
        bucket = (char *)range->pr_base + (size_t)index * histogram->bucket_size;
        nearest = start;
    }
    return bucket;
}

void histogram_add(struct histogram *histogram, uintptr_t address, long long periods)
{
    void *bucket = find_bucket(histogram, address);
    if (!bucket)
        return;
    /* The low bytes of `count` come first on every architecture that pevkit supports. */
    uint64_t count = 0;
    memcpy(&count, bucket, histogram->bucket_size);
    uint64_t highest = UINT64_MAX >> (64 - 8 * histogram->bucket_size);
    uint64_t random = hash_u64(++histogram->samples);
    if (((histogram->flags & PAPI_PROFIL_RANDOM) && random >> 62 == 0) ||
        ((histogram->flags & PAPI_PROFIL_COMPRESS) && (random & UINT16_MAX) < count))
        return;
    uint64_t weight = histogram->flags & PAPI_PROFIL_WEIGHTED ? (uint64_t)periods : 1;
    count += MINIMUM(weight, highest - count);
    memcpy(bucket, &count, histogram->bucket_size);
}

int PAPI_sprofil(PAPI_sprofil_t *prof, int profcnt, int EventSet, int EventCode, int threshold,
                 int flags)
{
    struct trigger trigger = {.threshold = threshold, .is_polled = flags & PAPI_PROFIL_FORCE_SW};
    if (threshold <= 0)
        return trigger_set(EventSet, EventCode, trigger, NULL);
    REQUIRE(!(flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR)), PAPI_ENOSUPP);
    int buckets = flags & PAPI_PROFIL_BUCKETS;
    REQUIRE(prof && profcnt > 0 && !(flags & ~KNOWN_FLAGS) && !(buckets & (buckets - 1)),
            PAPI_EINVAL);
    for (int i = 0; i < profcnt; i++)
        REQUIRE(prof[i].pr_base, PAPI_EINVAL);
    size_t ranges_size = (size_t)profcnt * sizeof *prof;
    REQUIRE(trigger.histogram = malloc(sizeof *trigger.histogram + ranges_size), PAPI_ENOMEM);
    *trigger.histogram = (struct histogram){.flags = flags,
                                            .bucket_size = buckets == PAPI_PROFIL_BUCKET_64   ? 8
                                                           : buckets == PAPI_PROFIL_BUCKET_32 ? 4
                                                                                              : 2,
                                            .range_count = (size_t)profcnt};
    memcpy(trigger.histogram->ranges, prof, ranges_size);
    return trigger_set(EventSet, EventCode, trigger, NULL);
}

int PAPI_profil(void *buf, unsigned bufsiz, vptr_t offset, unsigned scale, int EventSet,
                int EventCode, int threshold, int flags)
{
    PAPI_sprofil_t range = {.pr_base = buf, .pr_size = bufsiz, .pr_off = offset, .pr_scale = scale};
    return PAPI_sprofil(&range, 1, EventSet, EventCode, threshold, flags);
}
