/* A parsed expression: a name or an address, and the steps that lead from it to the place. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "expression/expression.h"

#define KERNEL_QUALIFIER "kernel"

enum step_kind {
    STEP_MEMBER,
    STEP_INDEX,
    STEP_POINTER
};

struct step {
    enum step_kind kind;
    const char *member;
    uint64_t index;
};

struct expression {
    const char *qualifier; /* an object or a source file; or NULL */
    const char *name;      /* NULL for an address */
    uint64_t address;
    uint64_t length; /* after a slash; or 0 */
    VECTOR(struct step) steps;
    struct arena storage;
};
