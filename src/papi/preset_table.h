/* How presets are counted on each kind of CPU. */
#pragma once

#include "papi/events.h"

enum cpu_trait {
    ANY_CPU = 0,
    INTEL = 1 << 0,
    INTEL_UNIFORM = 1 << 1, /* not hybrid, where a model's own event misses the other cores */
    INTEL_FP_ARITH = 1 << 2,
    AVX512 = 1 << 3,
    NO_AVX512 = 1 << 4,
    ZEN = 1 << 5,
    ZEN_1 = 1 << 6,
    ZEN_2_TO_5 = 1 << 7,
    ZEN_5 = 1 << 8,
    ARM = 1 << 9, /* with the cache events that every real core has, and emulators lack */
    ARM_FP_OPS = 1 << 10,
    FUJITSU = 1 << 11,
    NO_SVE = 1 << 12,
};

enum {
    PER_128_BITS = INT_MAX /* as a weight: the SVE vector's length, in units of 128 bits */
};

struct preset_definition {
    int code;
    unsigned traits; /* all that the CPU must have */
    struct formula formula;
};

/* The first for a preset whose traits match and whose terms all open is used. Ends with code 0. */
extern const struct preset_definition preset_definitions[];

/* The traits that follow from a CPU's identity alone. */
unsigned cpu_traits_of_model(const PAPI_hw_info_t *cpu);
