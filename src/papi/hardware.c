#include "papi/hardware.h"

#include "base/file.h"
#include "base/text.h"
#include "papi/library.h"
#include <glob.h>
#include <pevkit/count.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CPUS_FOLDER "/sys/devices/system/cpu/"

static PAPI_hw_info_t hardware;

int hardware_count_paths(const char *pattern_format, ...)
{
    AUTO_FREE char *pattern = TEXT_FORMAT_ARGUMENTS(pattern_format);
    glob_t found = {0};
    int count = pattern && glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    globfree(&found);
    return count;
}

const char *field_in(const char *text, const char *key)
{
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line != 0) {
        if (!text_starts_with(line, key))
            continue;
        const char *colon = line + strlen(key) + strspn(line + strlen(key), " \t");
        if (*colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return "";
}

static int number_in(const char *text, const char *key)
{
    const char *value = field_in(text, key);
    return (int)strtol(value, NULL, text_starts_with(value, "0x") ? 16 : 10);
}

static void copy_field(char destination[PAPI_MAX_STR_LEN], const char *text, const char *key)
{
    const char *value = field_in(text, key);
    snprintf(destination, PAPI_MAX_STR_LEN, "%.*s", (int)strcspn(value, "\n"), value);
}

static void identify(const char *text)
{
    if (*field_in(text, "vendor_id")) {
        copy_field(hardware.vendor_string, text, "vendor_id");
        copy_field(hardware.model_string, text, "model name");
        hardware.vendor = text_equal(hardware.vendor_string, "GenuineIntel") ? PAPI_VENDOR_INTEL
                          : text_equal(hardware.vendor_string, "AuthenticAMD")
                              ? PAPI_VENDOR_AMD
                              : PAPI_VENDOR_UNKNOWN;
        hardware.cpuid_family = number_in(text, "cpu family");
        hardware.cpuid_model = number_in(text, "model");
        hardware.cpuid_stepping = number_in(text, "stepping");
        hardware.revision = (float)hardware.cpuid_stepping;
    } else if ((hardware.vendor = number_in(text, "CPU implementer"))) {
        hardware.cpuid_family = number_in(text, "CPU architecture");
        hardware.cpuid_model = number_in(text, "CPU part");
        hardware.cpuid_stepping = number_in(text, "CPU variant");
        hardware.revision = (float)number_in(text, "CPU revision");
        snprintf(hardware.vendor_string, PAPI_MAX_STR_LEN, "ARM implementer %#x", hardware.vendor);
        snprintf(hardware.model_string, PAPI_MAX_STR_LEN, "part %#x", hardware.cpuid_model);
    } else if (text_starts_with(field_in(text, "cpu"), "POWER")) {
        hardware.vendor = PAPI_VENDOR_IBM;
        SET_TEXT(hardware.vendor_string, "IBM");
        copy_field(hardware.model_string, text, "cpu");
        hardware.revision = strtof(field_in(text, "revision"), NULL);
    }
    hardware.model = hardware.cpuid_model;
}

const PAPI_hw_info_t *hardware_identity(void)
{
    static bool known;
    LOCK_UNTIL_RETURN();
    /* The first CPU's lines are enough, and the kernel is slow to write hundreds. */
    AUTO_FCLOSE FILE *file = known ? NULL : fopen("/proc/cpuinfo", "re");
    if (file) {
        char text[1024] = "";
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        identify(text);
        known = true;
    }
    return &hardware;
}

/* The number that a file of the first CPU starts with, or 0. */
static int cpu_number(const char *folder, const char *name)
{
    char text[64];
    if (!file_read_short(text, sizeof text, CPUS_FOLDER "cpu0/%s/%s", folder, name))
        return 0;
    return (int)strtol(text, NULL, 10);
}

/* How many CPUs one of the first CPU's masks holds; at least itself. */
static int cpus_in_mask(const char *name)
{
    char text[4096];
    int count = 0;
    if (file_read_short(text, sizeof text, CPUS_FOLDER "cpu0/topology/%s", name))
        for (char *word = text; *word; word += *word != 0)
            count += __builtin_popcountl(strtoul(word, &word, 16));
    return MAXIMUM(count, 1);
}

static void find_topology(void)
{
    int in_socket = cpus_in_mask("core_siblings");
    hardware.totalcpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    hardware.threads = cpus_in_mask("thread_siblings");
    hardware.cores = MAXIMUM(in_socket / hardware.threads, 1);
    hardware.sockets = MAXIMUM(hardware.totalcpus / in_socket, 1);
    hardware.nnodes = hardware_count_paths(NODES_FOLDER "node[0-9]*") ?: 1;
    hardware.ncpu = MAXIMUM(hardware.totalcpus / hardware.nnodes, 1);
}

static void find_caches(void)
{
    PAPI_mh_info_t *hierarchy = &hardware.mem_hierarchy;
    int used[PAPI_MAX_MEM_HIERARCHY_LEVELS] = {0};
    for (int index = 0;; index++) {
        char folder[32], type[32];
        snprintf(folder, sizeof folder, "cache/index%d", index);
        if (!file_read_short(type, sizeof type, CPUS_FOLDER "cpu0/%s/type", folder))
            return;
        int level = cpu_number(folder, "level");
        if (level < 1 || level > PAPI_MAX_MEM_HIERARCHY_LEVELS ||
            used[level - 1] == PAPI_MH_MAX_LEVELS)
            continue;
        PAPI_mh_cache_info_t *cache = &hierarchy->level[level - 1].cache[used[level - 1]++];
        cache->type = text_equal(type, "Data")          ? PAPI_MH_TYPE_DATA
                      : text_equal(type, "Instruction") ? PAPI_MH_TYPE_INST
                                                        : PAPI_MH_TYPE_UNIFIED;
        cache->size = (int)MINIMUM(1024L * cpu_number(folder, "size"), INT_MAX);
        cache->line_size = cpu_number(folder, "coherency_line_size");
        cache->num_lines = cache->line_size ? cache->size / cache->line_size : 0;
        cache->associativity = cpu_number(folder, "ways_of_associativity");
        hierarchy->levels = MAXIMUM(hierarchy->levels, level);
    }
}

static void find_clock_rates(void)
{
    hardware.cpu_max_mhz = cpu_number("cpufreq", "cpuinfo_max_freq") / 1000
                               ?: (int)((pevkit_cycles_per_second() + 500000) / 1000000);
    hardware.cpu_min_mhz = cpu_number("cpufreq", "cpuinfo_min_freq") / 1000 ?: hardware.cpu_max_mhz;
    hardware.clock_mhz = hardware.cpu_max_mhz;
    hardware.mhz = (float)hardware.cpu_max_mhz;
}

static void find_hypervisor(void)
{
#ifdef __x86_64__
    unsigned unused, features, name[3];
    __cpuid(1, unused, unused, features, unused);
    hardware.virtualized = (int)(features >> 31);
    if (hardware.virtualized) {
        __cpuid(0x40000000, unused, name[0], name[1], name[2]);
        memcpy(hardware.virtual_vendor_string, name, sizeof name);
    }
#endif
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    if (!PAPI_is_initialized())
        return NULL;
    LOCK_UNTIL_RETURN();
    if (!hardware.totalcpus) {
        hardware_identity();
        find_topology();
        find_caches();
        find_clock_rates();
        find_hypervisor();
    }
    return &hardware;
}
