/* Choosing each preset's definition for this machine. */
#include "papi/hardware.h"
#include "papi/library.h"
#include "papi/preset_table.h"
#include <sys/prctl.h>

#define PMUS "/sys/bus/event_source/devices/"

static unsigned find_traits(void)
{
    unsigned traits = cpu_traits_of_model(hardware_identity());
#ifdef __x86_64__
    traits |= __builtin_cpu_supports("avx512f") ? AVX512 : NO_AVX512;
#endif
    if ((traits & INTEL) && hardware_count_paths(PMUS "cpu"))
        traits |= INTEL_UNIFORM;
    if (hardware_count_paths(PMUS "arm*/events/l1d_cache"))
        traits |= ARM | (prctl(PR_SVE_GET_VL) < 0 ? NO_SVE : 0);
    return traits;
}

static bool cpu_has(unsigned wanted)
{
    static bool known;
    static unsigned traits;
    if (wanted && !known) {
        traits = find_traits();
        known = true;
    }
    return (traits & wanted) == wanted;
}

static int try_terms(struct formula *formula)
{
    for (struct term *term = formula->terms; term->name; term++) {
        CHECK(counter_try(term->name, NO_CPU));
        if (term->weight != PER_128_BITS)
            continue;
        /* Without SVE, the event counts nothing. */
        int vector = prctl(PR_SVE_GET_VL);
        term->weight = vector < 0 ? 1 : (vector & PR_SVE_VL_LEN_MASK) / 16;
    }
    return PAPI_OK;
}

int preset_formula(int code, struct formula *formula)
{
    static struct formula chosen[PAPI_END_idx];
    const struct preset *preset = preset_find(code);
    REQUIRE(preset, PAPI_ENOTPRESET);
    LOCK_UNTIL_RETURN();
    *formula = chosen[preset_index(code)];
    if (formula->terms[0].name)
        return PAPI_OK;
    bool is_defined = false;
    for (const struct preset_definition *row = preset_definitions; row->code; row++) {
        if (row->code != code || !cpu_has(row->traits))
            continue;
        is_defined = true;
        *formula = row->formula;
        int status = try_terms(formula);
        if (status == PAPI_OK)
            chosen[preset_index(code)] = *formula;
        if (status != PAPI_ENOEVNT)
            return status;
    }
    if (is_defined)
        return PAPI_ENOEVNT;
    return status_fail_because(PAPI_ENOEVNT, error_new(PEVKIT_ERROR_UNSUPPORTED,
                                                       "no event of this CPU is known to count %s",
                                                       preset->name));
}
