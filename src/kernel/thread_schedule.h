/* What the scheduler has done with a thread of this process, since it began. */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* False if the thread has gone, or the kernel keeps no such figure. */
MUST_USE bool thread_read_switches(pid_t tid, uint64_t *count);
MUST_USE bool thread_read_migrations(pid_t tid, uint64_t *count);
