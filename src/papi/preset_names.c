/* What each preset means. The codes are the header's. */
#include "papi/events.h"

enum {
    MSC = PAPI_PRESET_BIT_MSC,
    INS = PAPI_PRESET_BIT_INS,
    IDL = PAPI_PRESET_BIT_IDL,
    BR = PAPI_PRESET_BIT_BR,
    CND = PAPI_PRESET_BIT_CND,
    MEM = PAPI_PRESET_BIT_MEM,
    CACHE = PAPI_PRESET_BIT_CACH,
    TLB = PAPI_PRESET_BIT_TLB,
    FP = PAPI_PRESET_BIT_FP,
};

#define PRESET(name, kinds, description) [PAPI_##name##_idx] = {"PAPI_" #name, description, kinds}
#define CACHE_PRESET(level, name, description)                                                     \
    PRESET(level##_##name, CACHE | PAPI_PRESET_BIT_##level, description " in " #level)
#define CACHE_SIDE(level, side, what)                                                              \
    CACHE_PRESET(level, side##CA, "Look-ups of " what),                                            \
        CACHE_PRESET(level, side##CH, "Hits on " what),                                            \
        CACHE_PRESET(level, side##CM, "Misses on " what),                                          \
        CACHE_PRESET(level, side##CR, "Reads of " what),                                           \
        CACHE_PRESET(level, side##CW, "Writes of " what)
#define CACHE_LEVEL(level)                                                                         \
    CACHE_SIDE(level, D, "data"), CACHE_SIDE(level, I, "code"),                                    \
        CACHE_SIDE(level, T, "code or data"), CACHE_PRESET(level, LDM, "Loads that missed"),       \
        CACHE_PRESET(level, STM, "Stores that missed")

static const struct preset presets[PAPI_END_idx] = {
    CACHE_LEVEL(L1),
    CACHE_LEVEL(L2),
    CACHE_LEVEL(L3),
    PRESET(CA_SNP, CACHE, "Snoops asked for"),
    PRESET(CA_SHR, CACHE, "Bids to own a shared line"),
    PRESET(CA_CLN, CACHE, "Bids to own a clean line"),
    PRESET(CA_INV, CACHE, "Line invalidations asked for"),
    PRESET(CA_ITV, CACHE, "Line interventions asked for"),
    PRESET(PRF_DM, CACHE, "Prefetches of data that missed"),
    PRESET(TLB_DM, TLB, "TLB misses on data"),
    PRESET(TLB_IM, TLB, "TLB misses on code"),
    PRESET(TLB_TL, TLB, "TLB misses on code or data"),
    PRESET(TLB_SD, TLB, "TLB shootdowns"),
    PRESET(BRU_IDL, IDL | BR, "Idle cycles of the branch units"),
    PRESET(FXU_IDL, IDL, "Idle cycles of the integer units"),
    PRESET(FPU_IDL, IDL | FP, "Idle cycles of the floating-point units"),
    PRESET(LSU_IDL, IDL | MEM, "Idle cycles of the load and store units"),
    PRESET(CSR_FAL, CND | MEM, "Conditional stores that failed"),
    PRESET(CSR_SUC, CND | MEM, "Conditional stores that succeeded"),
    PRESET(CSR_TOT, CND | MEM, "Conditional stores"),
    PRESET(MEM_SCY, MEM, "Cycles spent waiting for memory"),
    PRESET(MEM_RCY, MEM, "Cycles spent waiting to read memory"),
    PRESET(MEM_WCY, MEM, "Cycles spent waiting to write memory"),
    PRESET(STL_ICY, INS, "Cycles in which nothing was issued"),
    PRESET(FUL_ICY, INS, "Cycles that issued at full width"),
    PRESET(STL_CCY, INS, "Cycles in which nothing retired"),
    PRESET(FUL_CCY, INS, "Cycles that retired at full width"),
    PRESET(RES_STL, IDL, "Cycles spent waiting for some resource"),
    PRESET(FP_STAL, IDL | FP, "Stall cycles of the floating-point units"),
    PRESET(TOT_CYC, MSC, "Cycles of the core's clock"),
    PRESET(REF_CYC, MSC, "Cycles at a constant rate"),
    PRESET(HW_INT, MSC, "Interrupts from hardware"),
    PRESET(BTAC_M, BR, "Misses in the cache of branch targets"),
    PRESET(BR_INS, BR | INS, "Branches"),
    PRESET(BR_UCN, BR | CND, "Branches without a condition"),
    PRESET(BR_CN, BR | CND, "Branches with a condition"),
    PRESET(BR_TKN, BR | CND, "Branches whose condition held"),
    PRESET(BR_NTK, BR | CND, "Branches whose condition failed"),
    PRESET(BR_MSP, BR | CND, "Branches predicted wrongly"),
    PRESET(BR_PRC, BR | CND, "Branches with a condition, predicted rightly"),
    PRESET(TOT_IIS, INS, "Issued instructions"),
    PRESET(TOT_INS, INS, "Retired instructions"),
    PRESET(INT_INS, INS, "Instructions on integers"),
    PRESET(VEC_INS, INS, "Instructions on vectors"),
    PRESET(LD_INS, INS | MEM, "Loads"),
    PRESET(SR_INS, INS | MEM, "Stores"),
    PRESET(LST_INS, INS | MEM, "Loads and stores"),
    PRESET(SYC_INS, INS, "Instructions that synchronise"),
    PRESET(FP_INS, INS | FP, "Instructions on floating-point numbers"),
    PRESET(FMA_INS, INS | FP, "Fused multiply-adds"),
    PRESET(FML_INS, INS | FP, "Floating-point multiplications"),
    PRESET(FAD_INS, INS | FP, "Floating-point additions"),
    PRESET(FDV_INS, INS | FP, "Floating-point divisions"),
    PRESET(FSQ_INS, INS | FP, "Floating-point square roots"),
    PRESET(FNV_INS, INS | FP, "Floating-point reciprocals"),
    PRESET(FP_OPS, FP, "FLOPs, counting each element of a vector"),
    PRESET(SP_OPS, FP, "FLOPs in single precision"),
    PRESET(DP_OPS, FP, "FLOPs in double precision"),
    PRESET(VEC_SP, INS | FP, "Instructions on vectors of floats"),
    PRESET(VEC_DP, INS | FP, "Instructions on vectors of doubles"),
};

const struct preset *preset_find(int code)
{
    return IS_PRESET(code) && preset_index(code) < PAPI_END_idx ? &presets[preset_index(code)]
                                                                : NULL;
}
