/* Sets of CPUs, in the kernel's list syntax: "0-3,8". */
#pragma once

#include "base/vector.h"

enum {
    CPU_NUMBER_LIMIT = 65536
};

/* Ascending, without repeats. All zeros is an empty list. */
struct cpu_list {
    VECTOR(int) list;
};

void cpu_list_deinit(struct cpu_list *cpus);
DEFINE_AUTO_VALUE(cpu_list)

/* Fills an empty list. Commas or white space separate the items; text without any gives none. */
MUST_USE struct pevkit_error *cpu_list_parse(const char *text, struct cpu_list *cpus);

/* Fills an empty list with the CPUs that are online. */
MUST_USE struct pevkit_error *cpu_list_online(struct cpu_list *cpus);

bool cpu_list_contains(const struct cpu_list *cpus, int cpu);

/* A number that is new each time that the CPU comes online; 0 while it is offline. */
uint64_t cpu_online_stamp(int cpu);
