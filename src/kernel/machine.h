/* What this machine is, where that explains a refusal. */
#pragma once

#include <stdbool.h>

/* False where the CPU does not tell. */
bool machine_is_virtual(void);

/* Whether the kernel is locked down so that nobody may read its memory or registers. */
bool machine_is_locked_down(void);

/* Whether a CPU of this number could ever be online. */
bool machine_may_have_cpu(int cpu);
