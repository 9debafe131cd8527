/* Work whose counts are known. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Runs this many instructions, an even number, and a few more. */
static inline void run_instructions(uint64_t count)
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

/* Takes one user-mode fault on each of so many new pages, and a few more. */
void fault_pages(size_t count);

/* Uses this much of the calling thread's CPU time. */
void spin_cpu_ms(uint64_t milliseconds);

/* Moves the calling thread to the nth CPU that the program may use; false if there is none. */
bool move_to_nth_cpu(int n);

/* Lets it use them all again. */
void move_anywhere(void);
