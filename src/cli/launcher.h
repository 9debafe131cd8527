/* What mpirun, srun and the like tell a process about its place in a job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launcher_place {
    bool has_rank;
    uint32_t rank;
    bool has_company; /* other ranks may be running the same command line */
};

struct launcher_place launcher_place(void);
