/* The PMUs that sysfs describes. */
#pragma once

#include "kernel/directory.h"

/* The kernel gives at most a page. */
struct pmu_text {
    char text[4096];
};

/* For tests, which bring a tree of their own; NULL restores sysfs. */
void pmu_set_root(const char *path);

/* Reads a file of the PMU's folder, such as "format/event". False if it has none. */
MUST_USE PRINTF_LIKE(3) bool pmu_read(const char *pmu, struct pmu_text *contents,
                                      const char *file_format, ...);

MUST_USE bool pmu_type(const char *pmu, uint32_t *type);
MUST_USE bool pmu_name_of_type(uint32_t type, struct pmu_text *name);

/* Whether it counts in a CPU's core, and so serves the generic hardware events. */
bool pmu_is_core(const char *pmu);

MUST_USE struct pevkit_error *pmu_list(struct name_list *pmus);
/* More than one on a hybrid CPU, and none on a machine without counters. */
MUST_USE struct pevkit_error *pmu_list_cores(struct name_list *pmus);
MUST_USE struct pevkit_error *pmu_list_events(const char *pmu, struct name_list *events);
MUST_USE struct pevkit_error *pmu_list_terms(const char *pmu, struct name_list *terms);

/* Where a term's value goes: the bits of `mask` in config, config1 or config2. */
struct pmu_format {
    unsigned word;
    uint64_t mask;
};

/* False if the PMU has no such term, or it lies in a word that our attr lacks. */
MUST_USE bool pmu_format(const char *pmu, const char *term, struct pmu_format *format);
