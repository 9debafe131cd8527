/* The presets' table against libpfm4's, which are made from the vendors'. Nothing is counted. */
#include "papi/calls.h"
#include "papi/preset_table.h"
#include <perfmon/pfmlib.h>

static void stop_libpfm(void *unused)
{
    (void)unused;
    pfm_terminate();
    unsetenv("LIBPFM_FORCE_PMU");
}

static void pretend_to_be(const char *pmu)
{
#ifndef __x86_64__
    if (!text_starts_with(pmu, "arm_"))
        skip_because("only x86's libpfm4 has x86's tables");
#endif
    pfm_terminate();
    setenv("LIBPFM_FORCE_PMU", pmu, 1);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    until_test_ends("", stop_libpfm);
}

/* The event and its mask, or 0 if libpfm4 refuses the name. */
static unsigned encode(const char *name)
{
    uint64_t codes[8];
    pfm_pmu_encode_arg_t request = {.codes = codes, .count = 8, .size = sizeof request};
    name = format("%s::%s", getenv("LIBPFM_FORCE_PMU"), name);
    return pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &request) ? 0 : codes[0] & 0xffff;
}

static const struct formula *first_formula(int preset, unsigned traits)
{
    const struct preset_definition *row = preset_definitions;
    while (row->code && (row->code != preset || (row->traits & ~traits)))
        row++;
    assert_int_equal(row->code, preset);
    return &row->formula;
}

/* What a preset adds for each count of the event. */
static int weight_of(int preset, unsigned traits, const char *event)
{
    unsigned code = encode(event);
    assert_int_not_equal(code, 0);
    int weight = 0;
    for (const struct term *term = first_formula(preset, traits)->terms; term->name; term++) {
        unsigned counted = strtoul(term->name + 1, NULL, 16);
        if ((counted & 0xff) == (code & 0xff) && (counted & code) == code)
            weight += term->weight;
    }
    return weight;
}

static unsigned traits_of(int vendor, int family, int model)
{
    return cpu_traits_of_model(
        &(PAPI_hw_info_t){.vendor = vendor, .cpuid_family = family, .cpuid_model = model});
}

static void check_intel_width(unsigned traits, int bits, bool is_double)
{
    const char *precision = is_double ? "DOUBLE" : "SINGLE";
    const char *event = bits ? format("FP_ARITH_INST_RETIRED:%dB_PACKED_%s", bits, precision)
                             : format("FP_ARITH_INST_RETIRED:SCALAR_%s", precision);
    int elements = bits ? bits / (is_double ? 64 : 32) : 1;
    assert_int_equal(weight_of(PAPI_FP_OPS, traits, event), elements);
    assert_int_equal(weight_of(PAPI_DP_OPS, traits, event), is_double ? elements : 0);
    assert_int_equal(weight_of(PAPI_SP_OPS, traits, event), is_double ? 0 : elements);
    assert_int_equal(weight_of(PAPI_FP_INS, traits, event), 1);
    assert_int_equal(weight_of(PAPI_VEC_INS, traits, event), bits != 0);
    assert_int_equal(weight_of(PAPI_VEC_DP, traits, event), bits && is_double);
    assert_int_equal(weight_of(PAPI_VEC_SP, traits, event), bits && !is_double);
}

TEST(intel_flops_weigh_each_instruction_by_its_elements)
{
    const struct {
        const char *pmu;
        int model, widest;
    } cores[] = {{"bdw", 0x3d, 256}, {"bdw_ep", 0x4f, 256}, {"skl", 0x5e, 256}, {"skx", 0x55, 512},
                 {"icl", 0x7e, 512}, {"icx", 0x6a, 512},    {"spr", 0x8f, 512}};
    for (size_t i = 0; i < COUNT_OF(cores); i++) {
        pretend_to_be(cores[i].pmu);
        unsigned traits = traits_of(PAPI_VENDOR_INTEL, 6, cores[i].model) |
                          (cores[i].widest == 512 ? AVX512 : NO_AVX512);
        for (int bits = 0; bits <= cores[i].widest; bits = bits ? bits * 2 : 128) {
            check_intel_width(traits, bits, false);
            check_intel_width(traits, bits, true);
        }
    }
    /* Sierra Forest, an Atom, and Alder Lake, a hybrid. */
    assert_int_equal(traits_of(PAPI_VENDOR_INTEL, 6, 0xaf), INTEL);
    assert_int_equal(traits_of(PAPI_VENDOR_INTEL, 6, 0x97), INTEL);
}

TEST(amd_flops_take_in_every_kind_of_operation)
{
    const char *const kinds[] = {"ADD_SUB", "MULT", "DIV", "MAC"};
    const struct {
        const char *pmu;
        int family, model;
    } later[] = {{"amd64_fam17h_zen2", 0x17, 0x31},
                 {"amd64_fam19h_zen3", 0x19, 0x01},
                 {"amd64_fam19h_zen4", 0x19, 0x11}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (size_t core = 0; core < COUNT_OF(later); core++) {
            pretend_to_be(later[core].pmu);
            unsigned traits = traits_of(PAPI_VENDOR_AMD, later[core].family, later[core].model);
            const char *event = format("RETIRED_SSE_AVX_FLOPS:%s_FLOPS", kinds[i]);
            assert_int_equal(weight_of(PAPI_FP_OPS, traits, event), 1);
        }
        pretend_to_be("amd64_fam17h_zen1");
        unsigned traits = traits_of(PAPI_VENDOR_AMD, 0x17, 1);
        const char *event =
            format("RETIRED_SSE_AVX_OPERATIONS:DP_%s_FLOPS", i == 3 ? "MULT_ADD" : kinds[i]);
        assert_int_equal(weight_of(PAPI_FP_OPS, traits, event), 1);
        assert_int_equal(weight_of(PAPI_DP_OPS, traits, event), 1);
        assert_int_equal(weight_of(PAPI_SP_OPS, traits, event), 0);
    }
}

/* PREFIX_FIXED_OPS_SPEC counts operations, and PREFIX_SCALE_OPS_SPEC those in each 128 bits. */
static void check_arm_flops(int preset, unsigned traits, const char *prefix)
{
    const struct term *terms = first_formula(preset, ARM | traits)->terms;
    assert_string_equal(terms[0].name, format("r%x", encode(format("%s_FIXED_OPS_SPEC", prefix))));
    assert_int_equal(terms[0].weight, 1);
    assert_string_equal(terms[1].name, format("r%x", encode(format("%s_SCALE_OPS_SPEC", prefix))));
    assert_int_equal(terms[1].weight, PER_128_BITS);
    assert_null(terms[2].name);
}

static void skip_unless_arm(void)
{
#ifndef __aarch64__
    skip_because("only Arm's libpfm4 has Arm's tables");
#endif
}

TEST(arm_flops_scale_with_the_vector_length)
{
    skip_unless_arm();
    const struct {
        const char *pmu;
        int part;
    } neoverse[] = {{"arm_v1", 0xd40}, {"arm_n2", 0xd49}, {"arm_v2", 0xd4f}};
    for (size_t i = 0; i < COUNT_OF(neoverse); i++) {
        pretend_to_be(neoverse[i].pmu);
        check_arm_flops(PAPI_FP_OPS, traits_of(PAPI_VENDOR_ARM_ARM, 8, neoverse[i].part), "FP");
    }
    pretend_to_be("arm_a64fx");
    unsigned traits = traits_of(PAPI_VENDOR_ARM_FUJITSU, 8, 1);
    check_arm_flops(PAPI_FP_OPS, traits, "FP");
    check_arm_flops(PAPI_SP_OPS, traits, "FP_SP");
    check_arm_flops(PAPI_DP_OPS, traits, "FP_DP");
    /* Neoverse N1 has no such events. */
    assert_int_equal(traits_of(PAPI_VENDOR_ARM_ARM, 8, 0xd0c), 0);
}

/* The kernel's events are in lower case or have a dash. */
static bool is_known(const char *name, const char *const *pmus)
{
    for (; *pmus && *name <= 'Z' && !strchr(name, '-'); pmus++) {
        pretend_to_be(*pmus);
        if (encode(name))
            return true;
    }
    return *pmus != NULL;
}

TEST(libpfm4_knows_every_name_on_some_core)
{
    const char *const intel[] = {"spr", "icx", "skx", NULL};
    const char *const amd[] = {"amd64_fam19h_zen4", "amd64_fam17h_zen2", NULL};
    for (const struct preset_definition *row = preset_definitions; row->code; row++)
        for (const struct term *term = row->formula.terms; term->name; term++)
            if (!(row->traits & ARM) && !is_known(term->name, row->traits & ZEN ? amd : intel))
                fail_msg("libpfm4 does not know %s", term->name);
}

TEST(arm_names_are_known_on_some_core)
{
    skip_unless_arm();
    const char *const arm[] = {"arm_n1", "arm_v2", "arm_a64fx", "arm_ac57", NULL};
    for (const struct preset_definition *row = preset_definitions; row->code; row++)
        for (const struct term *term = row->formula.terms; term->name; term++)
            if ((row->traits & ARM) && !is_known(term->name, arm))
                fail_msg("libpfm4 does not know %s", term->name);
}

TEST(arm_names_of_older_cores_mean_the_same_events)
{
    skip_unless_arm();
    const char *const names[][2] = {
        {"L1D_READ_ACCESS", "L1D_CACHE_RD"}, {"L1D_WRITE_ACCESS", "L1D_CACHE_WR"},
        {"L2D_READ_ACCESS", "L2D_CACHE_RD"}, {"L2D_WRITE_ACCESS", "L2D_CACHE_WR"},
        {"INST_SPEC_EXEC_LOAD", "LD_SPEC"},  {"INST_SPEC_EXEC_STORE", "ST_SPEC"},
        {"INST_SPEC_EXEC_SIMD", "ASE_SPEC"}, {"INST_SPEC_EXEC_SOFT_PC", "PC_WRITE_SPEC"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        pretend_to_be("arm_ac57");
        unsigned code = encode(names[i][0]);
        assert_int_not_equal(code, 0);
        pretend_to_be("arm_n1");
        assert_int_equal(code, encode(names[i][1]));
    }
}

TEST_MAIN(CASE(arm_names_of_older_cores_mean_the_same_events),
          CASE(arm_flops_scale_with_the_vector_length), CASE(arm_names_are_known_on_some_core),
          CASE(intel_flops_weigh_each_instruction_by_its_elements),
          CASE(amd_flops_take_in_every_kind_of_operation),
          CASE(libpfm4_knows_every_name_on_some_core))
