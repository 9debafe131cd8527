/* How one event's weight differs between the ranks of a merged profile, or else between its hosts.
 */
#pragma once

#include "export/view.h"

/* A rank or a host. */
struct member {
    const char *key_host; /* NULL for a rank */
    uint32_t rank;        /* NO_ID for a host */
    const char *host;
    struct tally tally;
};

/* Something's weight across the members, of whom those without any count as 0. */
struct spread {
    uint32_t function; /* NO_ID for all of them together */
    uint32_t least_member;
    uint32_t most_member;
    uint64_t least;
    uint64_t mean;
    uint64_t most;
};

struct imbalance {
    bool by_rank;
    INTERNED(struct member) members; /* empty if there are not two to compare */
    struct spread whole;
    VECTOR(struct spread) functions; /* by self weight; the widest first */
};

MUST_USE struct pevkit_error *imbalance_build(struct imbalance *imbalance, const struct view *view);
void imbalance_deinit(struct imbalance *imbalance);
DEFINE_AUTO_VALUE(imbalance)

/* Each does nothing if there are not two ranks or hosts. */
MUST_USE struct pevkit_error *imbalance_text_write(const struct view *view, const char *after);
MUST_USE struct pevkit_error *imbalance_json_add(const struct view *view, json_t *event);
