/* What works on this machine for this user, found by trying each thing. */
#pragma once

#include <pevkit/error.h>

struct pevkit_diagnosis;

enum pevkit_ability_status {
    PEVKIT_ABILITY_WORKS,
    PEVKIT_ABILITY_LIMITED, /* it works in part */
    PEVKIT_ABILITY_FAILS,
};

struct pevkit_ability {
    const char *id; /* such as "kernel-stacks" */
    enum pevkit_ability_status status;
    const char *detail; /* what was seen, or why it does not work */
    const char *remedy; /* or NULL */
};

/* Tries everything, on the calling thread and a short-lived child. It changes no setting. */
PEVKIT_API struct pevkit_error *pevkit_diagnosis_create(struct pevkit_diagnosis **diagnosis);

/* Frees a diagnosis. */
PEVKIT_API void pevkit_diagnosis_destroy(struct pevkit_diagnosis *diagnosis);

/* Returns one ability, or NULL past the last. */
PEVKIT_API const struct pevkit_ability *
pevkit_diagnosis_get(const struct pevkit_diagnosis *diagnosis, size_t index);
