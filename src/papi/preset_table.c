#include "papi/preset_table.h"

/* clang-format off */
#define SUM(name, traits, ...) {PAPI_##name, traits, {{__VA_ARGS__}}}
#define ONE(name, traits, event) SUM(name, traits, {event, 1})

/*
 * Intel's FP_ARITH_INST_RETIRED, which counts a fused multiply-add twice. The mask's bits, from the
 * lowest, are double then single precision for scalars and for 128, 256 and 512 bits.
 */
#define FP_ARITH(mask, weight) {"r" #mask "c7", weight}

const struct preset_definition preset_definitions[] = {
    ONE(TOT_CYC, ANY_CPU, "cycles"),
    ONE(TOT_INS, ANY_CPU, "instructions"),
    ONE(REF_CYC, ANY_CPU, "ref-cycles"),
    ONE(BR_INS, ANY_CPU, "branches"),
    ONE(BR_MSP, INTEL_UNIFORM, "BR_MISP_RETIRED:COND"),
    ONE(BR_MSP, INTEL_UNIFORM, "BR_MISP_RETIRED:CONDITIONAL"),
    ONE(BR_MSP, ANY_CPU, "branch-misses"),
    ONE(STL_ICY, ANY_CPU, "stalled-cycles-frontend"),
    ONE(RES_STL, ANY_CPU, "stalled-cycles-backend"),

    /* The kernel's cache events mean different things on each vendor's cores. */
    ONE(L1_DCR, INTEL, "L1-dcache-loads"),
    ONE(L1_DCW, INTEL, "L1-dcache-stores"),
    SUM(L1_DCA, INTEL, {"L1-dcache-loads", 1}, {"L1-dcache-stores", 1}),
    ONE(L1_ICM, INTEL, "L1-icache-load-misses"),
    ONE(L3_TCA, INTEL, "cache-references"),
    ONE(L3_TCM, INTEL, "cache-misses"),
    SUM(L3_TCH, INTEL, {"cache-references", 1}, {"cache-misses", -1}),
    ONE(L3_LDM, INTEL, "LLC-load-misses"),
    ONE(L3_STM, INTEL, "LLC-store-misses"),
    SUM(TLB_DM, INTEL, {"dTLB-load-misses", 1}, {"dTLB-store-misses", 1}),
    ONE(TLB_IM, INTEL, "iTLB-load-misses"),

    ONE(L1_DCM, INTEL_UNIFORM, "L1D:REPLACEMENT"),
    SUM(L1_TCM, INTEL_UNIFORM, {"L1D:REPLACEMENT", 1}, {"L1-icache-load-misses", 1}),
    ONE(L1_LDM, INTEL_UNIFORM, "L2_RQSTS:ALL_DEMAND_DATA_RD"),
    ONE(L1_STM, INTEL_UNIFORM, "L2_RQSTS:ALL_RFO"),
    ONE(L2_DCR, INTEL_UNIFORM, "L2_RQSTS:ALL_DEMAND_DATA_RD"),
    ONE(L2_DCW, INTEL_UNIFORM, "L2_RQSTS:ALL_RFO"),
    SUM(L2_DCA, INTEL_UNIFORM, {"L2_RQSTS:ALL_DEMAND_DATA_RD", 1}, {"L2_RQSTS:ALL_RFO", 1}),
    ONE(L2_LDM, INTEL_UNIFORM, "L2_RQSTS:DEMAND_DATA_RD_MISS"),
    ONE(L2_ICA, INTEL_UNIFORM, "L2_RQSTS:ALL_CODE_RD"),
    ONE(L2_ICH, INTEL_UNIFORM, "L2_RQSTS:CODE_RD_HIT"),
    ONE(L2_ICM, INTEL_UNIFORM, "L2_RQSTS:CODE_RD_MISS"),
    ONE(L2_TCM, INTEL_FP_ARITH, "cache-references"),
    SUM(L2_DCM, INTEL_FP_ARITH, {"cache-references", 1}, {"L2_RQSTS:CODE_RD_MISS", -1}),
    ONE(LD_INS, INTEL_UNIFORM, "MEM_INST_RETIRED:ALL_LOADS"),
    ONE(SR_INS, INTEL_UNIFORM, "MEM_INST_RETIRED:ALL_STORES"),
    SUM(LST_INS, INTEL_UNIFORM, {"MEM_INST_RETIRED:ALL_LOADS", 1}, {"MEM_INST_RETIRED:ALL_STORES", 1}),
    ONE(BR_CN, INTEL_UNIFORM, "BR_INST_RETIRED:COND"),
    SUM(BR_UCN, INTEL_UNIFORM, {"branches", 1}, {"BR_INST_RETIRED:COND", -1}),
    ONE(BR_TKN, INTEL_UNIFORM, "BR_INST_RETIRED:COND_TAKEN"),
    SUM(BR_TKN, INTEL_UNIFORM, {"BR_INST_RETIRED:COND", 1}, {"BR_INST_RETIRED:NOT_TAKEN", -1}),
    ONE(BR_NTK, INTEL_UNIFORM, "BR_INST_RETIRED:COND_NTAKEN"),
    ONE(BR_NTK, INTEL_UNIFORM, "BR_INST_RETIRED:NOT_TAKEN"),
    SUM(BR_PRC, INTEL_UNIFORM, {"BR_INST_RETIRED:COND", 1}, {"BR_MISP_RETIRED:COND", -1}),
    ONE(RES_STL, INTEL_UNIFORM, "RESOURCE_STALLS:ANY"),

    SUM(FP_OPS, INTEL_FP_ARITH | AVX512, FP_ARITH(03, 1), FP_ARITH(04, 2), FP_ARITH(18, 4), FP_ARITH(60, 8), FP_ARITH(80, 16)),
    SUM(FP_OPS, INTEL_FP_ARITH | NO_AVX512, FP_ARITH(03, 1), FP_ARITH(04, 2), FP_ARITH(18, 4), FP_ARITH(20, 8)),
    SUM(SP_OPS, INTEL_FP_ARITH | AVX512, FP_ARITH(02, 1), FP_ARITH(08, 4), FP_ARITH(20, 8), FP_ARITH(80, 16)),
    SUM(SP_OPS, INTEL_FP_ARITH | NO_AVX512, FP_ARITH(02, 1), FP_ARITH(08, 4), FP_ARITH(20, 8)),
    SUM(DP_OPS, INTEL_FP_ARITH | AVX512, FP_ARITH(01, 1), FP_ARITH(04, 2), FP_ARITH(10, 4), FP_ARITH(40, 8)),
    SUM(DP_OPS, INTEL_FP_ARITH | NO_AVX512, FP_ARITH(01, 1), FP_ARITH(04, 2), FP_ARITH(10, 4)),
    SUM(FP_INS, INTEL_FP_ARITH, FP_ARITH(ff, 1)),
    SUM(VEC_INS, INTEL_FP_ARITH, FP_ARITH(fc, 1)),
    SUM(VEC_SP, INTEL_FP_ARITH, FP_ARITH(a8, 1)),
    SUM(VEC_DP, INTEL_FP_ARITH, FP_ARITH(54, 1)),

    ONE(L1_DCA, ZEN, "L1-dcache-loads"),
    ONE(L1_DCM, ZEN, "L1-dcache-load-misses"),
    ONE(L1_ICA, ZEN, "L1-icache-loads"),
    ONE(L1_ICM, ZEN, "L1-icache-load-misses"),
    ONE(TLB_DM, ZEN, "dTLB-load-misses"),
    ONE(TLB_IM, ZEN, "iTLB-load-misses"),
    ONE(L2_DCM, ZEN, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"),
    ONE(L2_ICM, ZEN, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS"),
    ONE(BR_CN, ZEN, "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"),
    SUM(BR_UCN, ZEN, {"branches", 1}, {"RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS", -1}),
    SUM(BR_NTK, ZEN, {"branches", 1}, {"RETIRED_TAKEN_BRANCH_INSTRUCTIONS", -1}),
    SUM(BR_TKN, ZEN, {"RETIRED_TAKEN_BRANCH_INSTRUCTIONS", 1}, {"branches", -1}, {"RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS", 1}),

    /* Event 3, the retired SSE and AVX FLOPs. Zen 2 to 4 cannot tell the precisions apart. */
    ONE(FP_OPS, ZEN_1, "rff03"),
    ONE(SP_OPS, ZEN_1, "r0f03"),
    ONE(DP_OPS, ZEN_1, "rf003"),
    ONE(FP_OPS, ZEN_2_TO_5, "r0f03"),
    SUM(SP_OPS, ZEN_5, {"r4f03", 1}, {"r6f03", 1}),
    SUM(DP_OPS, ZEN_5, {"r8f03", 1}, {"raf03", 1}),

    /* Arm's common events, which the kernel or libpfm4 lists only for cores that have them. */
    ONE(L1_DCA, ARM, "l1d_cache"),
    ONE(L1_DCM, ARM, "l1d_cache_refill"),
    SUM(L1_DCH, ARM, {"l1d_cache", 1}, {"l1d_cache_refill", -1}),
    ONE(L1_DCR, ARM, "L1D_CACHE_RD"),
    ONE(L1_DCW, ARM, "L1D_CACHE_WR"),
    ONE(L1_ICA, ARM, "l1i_cache"),
    ONE(L1_ICM, ARM, "l1i_cache_refill"),
    SUM(L1_TCM, ARM, {"l1d_cache_refill", 1}, {"l1i_cache_refill", 1}),
    ONE(L2_DCA, ARM, "l2d_cache"),
    ONE(L2_DCM, ARM, "l2d_cache_refill"),
    ONE(L2_DCR, ARM, "L2D_CACHE_RD"),
    ONE(L2_DCW, ARM, "L2D_CACHE_WR"),
    ONE(TLB_DM, ARM, "l1d_tlb_refill"),
    ONE(TLB_IM, ARM, "l1i_tlb_refill"),
    ONE(TOT_IIS, ARM, "inst_spec"),
    ONE(LD_INS, ARM, "ld_retired"),
    ONE(LD_INS, ARM, "LD_SPEC"),
    ONE(SR_INS, ARM, "st_retired"),
    ONE(SR_INS, ARM, "ST_SPEC"),
    SUM(LST_INS, ARM, {"ld_retired", 1}, {"st_retired", 1}),
    SUM(LST_INS, ARM, {"LD_SPEC", 1}, {"ST_SPEC", 1}),
    ONE(HW_INT, ARM, "EXC_IRQ"),
    ONE(FP_INS, ARM, "FP_SPEC"),
    SUM(FP_INS, ARM, {"FP_HP_SPEC", 1}, {"FP_SP_SPEC", 1}, {"FP_DP_SPEC", 1}),
    ONE(FMA_INS, ARM, "FP_FMA_SPEC"),
    ONE(VEC_INS, ARM, "SIMD_INST_RETIRED"),
    SUM(VEC_INS, ARM, {"ASE_INST_SPEC", 1}, {"SVE_INST_SPEC", 1}),
    ONE(VEC_INS, ARM | NO_SVE, "ASE_SPEC"),

    /* libpfm4's names for the same events on Cortex-A57 and A72, which count no retired branches. */
    ONE(L1_DCR, ARM, "L1D_READ_ACCESS"),
    ONE(L1_DCW, ARM, "L1D_WRITE_ACCESS"),
    ONE(L2_DCR, ARM, "L2D_READ_ACCESS"),
    ONE(L2_DCW, ARM, "L2D_WRITE_ACCESS"),
    ONE(LD_INS, ARM, "INST_SPEC_EXEC_LOAD"),
    ONE(SR_INS, ARM, "INST_SPEC_EXEC_STORE"),
    SUM(LST_INS, ARM, {"INST_SPEC_EXEC_LOAD", 1}, {"INST_SPEC_EXEC_STORE", 1}),
    ONE(VEC_INS, ARM | NO_SVE, "INST_SPEC_EXEC_SIMD"),
    ONE(BR_INS, ARM, "INST_SPEC_EXEC_SOFT_PC"),

    /* FP_FIXED_OPS_SPEC and FP_SCALE_OPS_SPEC, then their forms for each precision. */
    SUM(FP_OPS, ARM | ARM_FP_OPS, {"r80c1", 1}, {"r80c0", PER_128_BITS}),
    SUM(SP_OPS, ARM | FUJITSU, {"r80c5", 1}, {"r80c4", PER_128_BITS}),
    SUM(DP_OPS, ARM | FUJITSU, {"r80c7", 1}, {"r80c6", PER_128_BITS}),
    {0},
};
/* clang-format on */

static bool is_among(int model, const int *models)
{
    while (*models && *models != model)
        models++;
    return *models != 0;
}

unsigned cpu_traits_of_model(const PAPI_hw_info_t *cpu)
{
    /* Big cores from Broadwell to Granite Rapids. Event 0xc7 means something else on Atoms. */
    static const int fp_arith_models[] = {0x3d, 0x47, 0x4f, 0x56, 0x4e, 0x5e, 0x55, 0x8e,
                                          0x9e, 0xa5, 0xa6, 0x7d, 0x7e, 0x6a, 0x6c, 0x8c,
                                          0x8d, 0xa7, 0x8f, 0xcf, 0xad, 0xae, 0};
    /* Neoverse V1, N2, V2, V3AE, V3 and N3. */
    static const int fp_ops_parts[] = {0xd40, 0xd49, 0xd4f, 0xd83, 0xd84, 0xd8e, 0};
    int family = cpu->cpuid_family;
    int model = cpu->cpuid_model;
    switch (cpu->vendor) {
    case PAPI_VENDOR_INTEL:
        return INTEL | (family == 6 && is_among(model, fp_arith_models) ? INTEL_FP_ARITH : 0);
    case PAPI_VENDOR_AMD:
        if (family == 0x17 && model < 0x30)
            return ZEN | ZEN_1;
        if (family == 0x17 || family == 0x19)
            return ZEN | ZEN_2_TO_5;
        /* The family's other models are later cores. */
        if (family == 0x1a && model < 0x80 && model >> 4 != 3 && model >> 4 != 5)
            return ZEN | ZEN_2_TO_5 | ZEN_5;
        return family >= 0x1a ? ZEN : 0;
    case PAPI_VENDOR_ARM_ARM:
        return is_among(model, fp_ops_parts) ? ARM_FP_OPS : 0;
    case PAPI_VENDOR_ARM_FUJITSU:
        /* A64FX and Monaka. */
        return model == 1 || model == 3 ? ARM_FP_OPS | FUJITSU : 0;
    default:
        return 0;
    }
}
