/* Two profiles' functions, side by side. */
#pragma once

#include "export/view.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

struct change {
    struct tally tallies[SIDES];
};

struct diff_row {
    const char *label;
    const char *module; /* where the name was last seen */
    struct change self;
    struct change total;
};

struct diff {
    struct view sides[SIDES]; /* each on the compared event */
    INTERNED(struct diff_row) rows;
    struct string_table labels;
    double noise_level; /* what the chance of a change must be below, given how many are tested */
};

/* In percentage points. */
double diff_share_change(const struct diff *diff, const struct change *change);

bool diff_is_noise(const struct diff *diff, const struct change *change);

/* Sets the noise level for this many tests. */
void diff_expect_tests(struct diff *diff, size_t count);

/* The change that orders a row: of self, unless the options put totals first. */
const struct change *diff_row_change(const struct diff *diff, const struct diff_row *row);

MUST_USE struct pevkit_error *diff_write_text(const struct diff *diff);
MUST_USE struct pevkit_error *diff_write_json(const struct diff *diff);
MUST_USE struct pevkit_error *diff_write_svg(struct diff *diff);
