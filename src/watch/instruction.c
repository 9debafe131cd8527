#include "watch/instruction.h"

#include "base/text.h"
#include "kernel/tracee.h"
#include "object/capstone.h"
#include <elf.h>

enum {
    X86_PAGE = 4096,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_REX = 0x40,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
};

void code_window_read(struct code_window *window, pid_t tid, uint64_t address)
{
    const size_t tries[] = {CODE_BEFORE, MINIMUM(address % X86_PAGE, CODE_BEFORE), 0};
    *window = (struct code_window){0};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        window->before = tries[i];
        if (tracee_read_some(tid, address - tries[i], window->bytes, tries[i] + CODE_AFTER) >=
            tries[i])
            return;
    }
}

static struct instruction_facts facts_of(const cs_insn *instruction)
{
    const char *prefix_end = strrchr(instruction->mnemonic, ' ');
    const char *mnemonic = prefix_end ? prefix_end + 1 : instruction->mnemonic;
    bool touches = strchr(instruction->op_str, '[') && !text_equal(mnemonic, "lea") &&
                   !text_equal(mnemonic, "nop");
    return (struct instruction_facts){touches, touches && x86_updates_operand(mnemonic),
                                      touches && text_equal(mnemonic, "call")};
}

/* Decoding that starts within an instruction falls into step after a few. */
struct pevkit_error *instruction_before(const struct code_window *window,
                                        struct instruction_facts *facts)
{
    *facts = (struct instruction_facts){0};
    AUTO(disassembler) struct disassembler disassembler = {0};
    TRY(disassembler_init(&disassembler, EM_X86_64, false));
    const cs_insn *last = NULL;
    for (size_t offset = 0; offset < window->before; offset += last ? last->size : 1)
        last =
            disassembler_decode(&disassembler, window->bytes + offset, window->before - offset, 0);
    if (last)
        *facts = facts_of(last);
    return NULL;
}

bool instruction_repeats(const struct code_window *window)
{
    bool repeats = false;
    for (const uint8_t *byte = window->bytes + window->before;
         byte < window->bytes + window->before + CODE_AFTER; byte++) {
        if (*byte == PREFIX_REP || *byte == PREFIX_REPNE)
            repeats = true;
        else if (*byte != PREFIX_OPERAND_SIZE && (*byte & 0xf0) != PREFIX_REX)
            return repeats && *byte >= 0xa4 && *byte <= 0xaf;
    }
    return false;
}
