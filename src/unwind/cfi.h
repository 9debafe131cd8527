/* Rules from call frame information: runs an entry's instructions up to an address. */
#pragma once

#include "unwind/frame_table.h"
#include "unwind/machine.h"

/*
 * Fills the rule, and says so, if a well-formed entry covers the address. Nothing is allocated.
 * Long entries share an allowance for each table, after which only their first part is run.
 */
bool cfi_describe(struct frame_table *table, uint64_t address, const struct machine *machine,
                  struct frame_rule *rule);
