#include "object/capstone.h"

#include "base/text.h"
#include <elf.h>

#define TEXT_OF(number) #number
#define SONAME(major) "libcapstone.so." TEXT_OF(major)

DEFINE_LAZY_LIBRARY(capstone, CAPSTONE_FUNCTIONS, SONAME(CS_API_MAJOR))

struct pevkit_error *disassembler_init(struct disassembler *disassembler, uint16_t machine,
                                       bool details)
{
    static const struct {
        uint16_t machine;
        cs_arch architecture;
        cs_mode mode;
    } known[] = {{EM_X86_64, CS_ARCH_X86, CS_MODE_64},
                 {EM_386, CS_ARCH_X86, CS_MODE_32},
                 {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM},
                 {EM_PPC64, CS_ARCH_PPC, CS_MODE_64}};
    TRY(capstone_load());
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].machine != machine || capstone.cs_open(known[i].architecture, known[i].mode,
                                                            &disassembler->handle) != CS_ERR_OK)
            continue;
        capstone.cs_option(disassembler->handle, CS_OPT_DETAIL, details ? CS_OPT_ON : CS_OPT_OFF);
        TRY_ALLOC(disassembler->instruction = capstone.cs_malloc(disassembler->handle));
        return NULL;
    }
    return error_new(PEVKIT_ERROR_UNSUPPORTED, "cannot disassemble code for ELF machine %u",
                     machine);
}

void disassembler_deinit(struct disassembler *disassembler)
{
    if (disassembler->instruction)
        capstone.cs_free(TAKE(disassembler->instruction), 1);
    if (disassembler->handle)
        capstone.cs_close(&disassembler->handle);
}

const cs_insn *disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes,
                                   size_t size, uint64_t address)
{
    bool decoded = capstone.cs_disasm_iter(disassembler->handle, &bytes, &size, &address,
                                           disassembler->instruction);
    return decoded ? disassembler->instruction : NULL;
}

/* By name, since capstone's own record of what an operand undergoes is often wrong. */
bool x86_updates_operand(const char *mnemonic)
{
    static const char *const updates[] = {
        "adc", "add", "and",  "btc", "btr",  "bts", "cmpxchg", "cmpxchg16b", "cmpxchg8b", "dec",
        "inc", "neg", "not",  "or",  "rcl",  "rcr", "rol",     "ror",        "sal",       "sar",
        "sbb", "shl", "shld", "shr", "shrd", "sub", "xadd",    "xchg",       "xor"};
    for (size_t i = 0; i < COUNT_OF(updates); i++)
        if (text_equal(mnemonic, updates[i]))
            return true;
    return false;
}
