#include "kernel/machine.h"

#include "base/file.h"
#include "kernel/cpus.h"
#ifdef __x86_64__
#include <cpuid.h>
#endif

bool machine_is_virtual(void)
{
#ifdef __x86_64__
    const unsigned hypervisor_bit = 1U << 31;
    unsigned unused;
    unsigned features;
    return __get_cpuid(1, &unused, &unused, &features, &unused) && (features & hypervisor_bit);
#else
    return false;
#endif
}

bool machine_is_locked_down(void)
{
    char modes[64];
    return file_read_short(modes, sizeof modes, "/sys/kernel/security/lockdown") &&
           strstr(modes, "[confidentiality]");
}

bool machine_may_have_cpu(int cpu)
{
    char text[4096];
    AUTO(cpu_list) struct cpu_list possible = {0};
    if (!file_read_short(text, sizeof text, "/sys/devices/system/cpu/possible") ||
        error_discard(cpu_list_parse(text, &possible)))
        return cpu >= 0;
    return cpu_list_contains(&possible, cpu);
}
