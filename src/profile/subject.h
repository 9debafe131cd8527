/* What a recording measured, as far as its recorder's command line says. */
#pragma once

#include "base/vector.h"

struct subject_tasks {
    VECTOR(uint32_t) ids;
};

/* The texts lie in the command line's words. One that was not given is NULL. */
struct subject {
    struct subject_tasks processes;
    struct subject_tasks threads;
    const char *cgroup;
    const char *user;
    const char *cpus;
    bool is_whole_system;
    const char *const *command; /* NULL if it only set the length of the measurement */
};

/* `words` ends with NULL, and may be NULL. */
MUST_USE struct pevkit_error *subject_init(struct subject *subject, const char *const *words,
                                           bool is_pevkits);
void subject_deinit(struct subject *subject);
DEFINE_AUTO_VALUE(subject)
