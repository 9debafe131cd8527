/* The names of this kernel, CPU and hypervisor, for reports. */
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

struct platform {
    struct utsname system;
    char cpu[128];
    char hypervisor[128]; /* "none" if the CPU says so, or "unknown" */
};

void platform_describe(struct platform *platform);

bool platform_kernel_is_before(unsigned major, unsigned minor);
