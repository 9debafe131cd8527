/* A loop whose length is known. */
#pragma once

#include "base/attributes.h"
#include <stdint.h>

/* Runs this many instructions, an even number, and a few more. Half of them are branches. */
ALWAYS_INLINE void run_instructions(uint64_t count)
{
    uint64_t turns = count / 2;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#endif
}
