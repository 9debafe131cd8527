#include "kernel/platform.h"

#include "base/file.h"
#include "base/text.h"
#include "kernel/machine.h"
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The first value that /proc/cpuinfo gives for the key. */
static bool read_cpu_field(const char *key, char *value, size_t size)
{
    AUTO_FCLOSE FILE *lines = fopen("/proc/cpuinfo", "re");
    for (char line[256]; lines && fgets(line, sizeof line, lines);) {
        if (!text_starts_with(line, key))
            continue;
        const char *rest = line + strlen(key) + strspn(line + strlen(key), " \t");
        if (!text_starts_with(rest, ": "))
            continue;
        snprintf(value, size, "%.*s", (int)strcspn(rest + 2, "\n"), rest + 2);
        return true;
    }
    return false;
}

static void name_cpu(char *name, size_t size)
{
    char implementer[16];
    char part[16];
    if (read_cpu_field("CPU implementer", implementer, sizeof implementer) &&
        read_cpu_field("CPU part", part, sizeof part))
        snprintf(name, size, "implementer %s, part %s", implementer, part);
    else if (!read_cpu_field("model name", name, size) && !read_cpu_field("cpu", name, size))
        snprintf(name, size, "unknown");
}

#ifdef __x86_64__

static void name_hypervisor(char *name, size_t size)
{
    static const char *const known[][2] = {{"KVMKVMKVM", "KVM"},
                                           {"TCGTCGTCGTCG", "QEMU"},
                                           {"Microsoft Hv", "Hyper-V"},
                                           {"VMwareVMware", "VMware"},
                                           {"XenVMMXenVMM", "Xen"}};
    unsigned last_leaf;
    unsigned words[4] = {0};
    __cpuid(0x40000000, last_leaf, words[0], words[1], words[2]);
    const char *signature = machine_is_virtual() ? (const char *)words : "none";
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(signature, known[i][0]))
            signature = known[i][1];
    snprintf(name, size, "%s", *signature ? signature : "unknown");
}

#else

static void name_hypervisor(char *name, size_t size)
{
    char board[128];
    if (file_read_short(name, size, "/sys/hypervisor/type") ||
        file_read_short(name, size, "/proc/device-tree/hypervisor/compatible"))
        return;
    bool is_qemu = (file_read_short(board, sizeof board, "/proc/device-tree/model") ||
                    file_read_short(board, sizeof board, "/sys/class/dmi/id/sys_vendor")) &&
                   (strcasestr(board, "qemu") || text_equal(board, "linux,dummy-virt"));
    snprintf(name, size, "%s", is_qemu ? "QEMU" : "unknown");
}

#endif

void platform_describe(struct platform *platform)
{
    uname(&platform->system);
    name_cpu(platform->cpu, sizeof platform->cpu);
    name_hypervisor(platform->hypervisor, sizeof platform->hypervisor);
}

bool platform_kernel_is_before(unsigned major, unsigned minor)
{
    struct utsname system;
    uname(&system);
    char *rest;
    unsigned long own_major = strtoul(system.release, &rest, 10);
    return own_major == major ? strtoul(rest + 1, NULL, 10) < minor : own_major < major;
}
