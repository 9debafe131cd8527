#include "cli/launcher.h"

#include "base/number.h"
#include "base/text.h"

static bool read_variable(const char *name, uint64_t *number)
{
    const char *value = name ? getenv(name) : NULL;
    return value && number_parse(value, number) && *number < UINT32_MAX;
}

struct launcher_place launcher_place(void)
{
    /* Slurm's comes last: under mpirun inside a job, every rank on a node inherits the same one. */
    static const struct {
        const char *rank;
        const char *size;
    } variables[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                     {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
                     {"PMI_RANK", "PMI_SIZE"},
                     {"PALS_RANKID", NULL},
                     {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                     {"SLURM_PROCID", "SLURM_NTASKS"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        uint64_t rank;
        uint64_t size;
        if (!read_variable(variables[i].rank, &rank))
            continue;
        /* A batch script runs once, although it is told the size of the whole job. */
        bool is_batch_script = text_equal(variables[i].rank, "SLURM_PROCID") &&
                               getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID");
        bool is_alone = is_batch_script || (read_variable(variables[i].size, &size) && size == 1);
        return (struct launcher_place){true, (uint32_t)rank, rank > 0 || !is_alone};
    }
    return (struct launcher_place){0};
}
