/* Rules from call frame information, which libdw parses. */
#pragma once

#include "unwind/machine.h"

/* Fills the rule, and says so, if `cfi` covers the address. `cfi` may be NULL. */
bool cfi_describe(Dwarf_CFI *cfi, uint64_t address, const struct machine *machine,
                  struct frame_rule *rule);
