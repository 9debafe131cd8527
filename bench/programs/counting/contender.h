/* What the driver times. Each library, and the bare system calls, has a file that provides it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From nothing to a running set: of four software events, or of user-mode instructions. */
void contender_start(bool hardware);

/* Reads that set, and returns its first value. */
uint64_t contender_read(void);

void contender_stop_and_start(void);

/* Enters and leaves a region that counts the four software events. */
void contender_region(void);
