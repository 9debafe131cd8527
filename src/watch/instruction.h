/* x86 reports an access once it is done, so the instruction that made it has to be found. */
#pragma once

#include "base/error.h"
#include <sys/types.h>

enum {
    CODE_BEFORE = 256,
    CODE_AFTER = 4
};

/* The code around an address, which lies `before` bytes in. */
struct code_window {
    uint8_t bytes[CODE_BEFORE + CODE_AFTER];
    size_t before;
};

/* What cannot be read is left out. */
void code_window_read(struct code_window *window, pid_t tid, uint64_t address);

struct instruction_facts {
    bool touches_memory;
    bool updates_memory; /* if it writes there, it has read there too */
    bool calls_through_memory;
};

/* All false if no instruction ends at the address. */
MUST_USE struct pevkit_error *instruction_before(const struct code_window *window,
                                                 struct instruction_facts *facts);

/* Whether the one at the address is a string instruction with a REP prefix. */
bool instruction_repeats(const struct code_window *window);
