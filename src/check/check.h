/* The conformance suite: choosing checks, running them and reporting their verdicts. */
#pragma once

#include "base/vector.h"
#include <stdint.h>

struct check {
    const char *id;
    const char *rule;
    void (*run)(void);
    bool alone; /* it takes something of the whole machine, or needs all of it */
};

enum check_status {
    CHECK_SKIP,
    CHECK_PASS,
    CHECK_FAIL, /* over several runs, the latest of these three that occurred stands */
    CHECK_STATUS_COUNT
};

enum {
    CHECK_DETAIL_SIZE = 512
};

struct check_result {
    const struct check *check;
    enum check_status status;
    char detail[CHECK_DETAIL_SIZE]; /* from the first run with that status */
    uint64_t runs[CHECK_STATUS_COUNT];
    uint64_t elapsed_ns;
};

struct check_results {
    VECTOR(struct check_result) list;
};

/*
 * Adds a result, not yet run, for each check that a pattern selects and no exclusion does, in the
 * order of their ids. No patterns select them all. A pattern that matches nothing is an error.
 */
MUST_USE struct pevkit_error *check_select(char *const *patterns, const char *const *exclusions,
                                           size_t exclusion_count, struct check_results *results);

/*
 * Runs each check once more, `jobs` at a time. A signal that ends the program does so only after
 * the running checks have been cleared away.
 */
MUST_USE struct pevkit_error *check_run(struct check_results *results, size_t jobs,
                                        uint64_t time_limit_ns);

enum check_format {
    CHECK_FORMAT_TEXT,
    CHECK_FORMAT_JSON,
    CHECK_FORMAT_TAP,
    CHECK_FORMAT_JUNIT
};

size_t check_count(const struct check_results *results, enum check_status status);

MUST_USE struct pevkit_error *check_print_results(FILE *out, const struct check_results *results,
                                                  enum check_format format, bool colour);

/* Each check's id and rule, as text or JSON. */
MUST_USE struct pevkit_error *check_print_list(FILE *out, const struct check_results *results,
                                               enum check_format format);
