#include "kernel/cpus.h"

#include "base/file.h"
#include <ctype.h>
#include <sys/stat.h>

#define SPACES " \t\r\n"

void cpu_list_deinit(struct cpu_list *cpus)
{
    vector_deinit(&cpus->list);
}

/* Steps over a number and the white space around it. */
static bool take_cpu(const char **text, unsigned long *cpu)
{
    *text += strspn(*text, SPACES);
    if (!isdigit((uint8_t)(*text)[0]))
        return false;
    char *end;
    *cpu = strtoul(*text, &end, 10);
    *text = end + strspn(end, SPACES);
    return *cpu < CPU_NUMBER_LIMIT;
}

static bool take_range(const char **text, unsigned long *first, unsigned long *last)
{
    if (!take_cpu(text, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return take_cpu(text, last) && *last >= *first;
}

struct pevkit_error *cpu_list_parse(const char *text, struct cpu_list *cpus)
{
    /* For each CPU, one past the end of the longest range that starts there. */
    AUTO_VECTOR VECTOR(unsigned long) ends = {0};
    for (const char *rest = text; *(rest += strspn(rest, "," SPACES));) {
        unsigned long first;
        unsigned long last;
        if (!take_range(&rest, &first, &last))
            return error_with_remedy(
                error_new(PEVKIT_ERROR_USAGE, "'%s' is not a list of CPUs", text),
                "Give numbers below %d and rising ranges, as in 0-3,8.", CPU_NUMBER_LIMIT);
        TRY(vector_extend_to(&ends, last + 1));
        ends.items[first] = MAXIMUM(ends.items[first], last + 1);
    }
    unsigned long end = 0;
    for (size_t cpu = 0; cpu < ends.count; cpu++) {
        end = MAXIMUM(end, ends.items[cpu]);
        if (cpu < end)
            TRY(vector_push(&cpus->list, (int)cpu));
    }
    return NULL;
}

struct pevkit_error *cpu_list_online(struct cpu_list *cpus)
{
    AUTO(buffer) struct buffer text = {0};
    TRY(file_read("/sys/devices/system/cpu/online", 1 << 20, &text));
    return cpu_list_parse(buffer_text(&text), cpus);
}

uint64_t cpu_online_stamp(int cpu)
{
    /* The kernel removes this folder with the CPU, and sysfs reuses no inode number. */
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology", cpu);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static int compare_cpus(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

bool cpu_list_contains(const struct cpu_list *cpus, int cpu)
{
    return cpus->list.count &&
           bsearch(&cpu, cpus->list.items, cpus->list.count, sizeof cpu, compare_cpus);
}
