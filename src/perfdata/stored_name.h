/* The function names that a recording carries, so that it reads without the binaries. */
#pragma once

#include <pevkit/record.h>

struct stored_name {
    const char *module_path; /* with the build id, the module's key in a module table; or NULL */
    struct pevkit_build_id build_id;
    uint64_t offset; /* of the function's start, as in struct location */
    uint64_t size;
    const char *name; /* mangled */
    uint32_t pid;     /* without a path, it is this process's generated code */
    uint64_t since;   /* of the same, as in struct placed_code */
};
