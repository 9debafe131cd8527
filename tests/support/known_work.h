/* Work whose counts are known. */
#pragma once

#include "check/kit/known_loop.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Takes one user-mode fault on each of so many new pages, and a few more. */
void fault_pages(size_t count);

/* Uses this much of the calling thread's CPU time. */
void spin_cpu_ms(uint64_t milliseconds);

/* Moves the calling thread to the nth CPU that the program may use; false if there is none. */
bool move_to_nth_cpu(int n);

/* Lets it use them all again. */
void move_anywhere(void);
