/* The settings between slashes, as in cpu/event=0x3c,period=100000/. */
#pragma once

#include "event/parser.h"
#include "event/scanner.h"

struct term {
    struct word name;
    struct word value; /* its text is NULL if there is none */
};

struct terms {
    VECTOR(struct term) list;
};

/* Reads up to the end of the text or a slash. Free the list with AUTO_VECTOR. */
MUST_USE struct pevkit_error *terms_scan(struct scanner *scanner, struct terms *terms);
/* After the opening slash, and past the closing one. */
MUST_USE struct pevkit_error *terms_scan_enclosed(struct scanner *scanner, struct terms *terms);

/* `pmu` adds the terms of its format folder, and may be NULL. */
MUST_USE struct pevkit_error *term_apply(const struct scanner *scanner, const struct term *term,
                                         const char *pmu, struct event_spec *spec);

/* rNNN, in hexadecimal. */
bool raw_event_parse(const char *name, uint64_t *config);

/* config, config1 or config2. */
static inline __u64 *attr_config_word(struct perf_event_attr *attr, unsigned word)
{
    __u64 *const words[] = {&attr->config, &attr->config1, &attr->config2};
    return words[word];
}
