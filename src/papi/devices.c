/* The device queries. CPUs are described; GPUs are not supported. */
#include "base/file.h"
#include "papi/hardware.h"
#include "papi/library.h"

/* A handle points at one of these. */
static const char *const device_types[] = {
    [PAPI_DEV_TYPE_ID__CPU] = "CPU",
    [PAPI_DEV_TYPE_ID__CUDA] = "NVIDIA",
    [PAPI_DEV_TYPE_ID__ROCM] = "AMD/ATI",
};

static int type_of(const void *handle)
{
    for (size_t type = 0; type < COUNT_OF(device_types); type++)
        if (handle == &device_types[type])
            return (int)type;
    return -1;
}

int PAPI_enum_dev_type(int enum_modifier, void **handle)
{
    /* Callers start with a handle that they never set, so the place is kept here. */
    static __thread size_t next;
    REQUIRE_LIBRARY();
    REQUIRE(handle, PAPI_EINVAL);
    if (enum_modifier == PAPI_DEV_TYPE_ENUM__FIRST) {
        next = 0;
        *handle = (void *)&device_types[0];
        return PAPI_OK;
    }
    while (next < COUNT_OF(device_types) && !(enum_modifier & 1 << next))
        next++;
    if (next == COUNT_OF(device_types)) {
        next = 0;
        *handle = NULL;
        return PAPI_EINVAL;
    }
    *handle = (void *)&device_types[next++];
    return PAPI_OK;
}

static int give_number(void *value, int number)
{
    *(int *)value = number;
    return PAPI_OK;
}

static int give_text(void *value, const char *text)
{
    *(const char **)value = text;
    return PAPI_OK;
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attr, void *value)
{
    REQUIRE_LIBRARY();
    int type = type_of(handle);
    REQUIRE(type >= 0 && value, PAPI_EINVAL);
    const PAPI_hw_info_t *cpu = type == PAPI_DEV_TYPE_ID__CPU ? PAPI_get_hardware_info() : NULL;
    switch (attr) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        return give_number(value, type);
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        return give_number(value, cpu ? cpu->vendor : PAPI_VENDOR_UNKNOWN);
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        return give_number(value, cpu != NULL);
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        return give_text(value, cpu ? cpu->vendor_string : device_types[type]);
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        return give_text(value, cpu ? "Ready" : "Not supported: pevkit does not look for GPUs");
    default:
        return status_fail(PAPI_ENOSUPP);
    }
}

/* The header has each property for L1 code, L1 data, L2 and L3, in that order. */
static int give_cache_property(const PAPI_hw_info_t *cpu, unsigned place, void *value)
{
    static const struct {
        int level;
        int type;
    } caches[] = {{0, PAPI_MH_TYPE_INST},
                  {0, PAPI_MH_TYPE_DATA},
                  {1, PAPI_MH_TYPE_UNIFIED},
                  {2, PAPI_MH_TYPE_UNIFIED}};
    size_t wanted = place % COUNT_OF(caches);
    for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
        const PAPI_mh_cache_info_t *cache =
            &cpu->mem_hierarchy.level[caches[wanted].level].cache[i];
        int properties[] = {cache->size, cache->line_size, cache->num_lines, cache->associativity};
        if (cache->type == caches[wanted].type)
            return give_number(value, properties[place / COUNT_OF(caches)]);
    }
    return give_number(value, 0);
}

static int give_node_megabytes(int node, void *value)
{
    char text[8192];
    const char *total = file_read_short(text, sizeof text, NODES_FOLDER "node%d/meminfo", node)
                            ? strstr(text, "MemTotal:")
                            : NULL;
    REQUIRE(total, PAPI_EINVAL);
    return give_number(value, (int)(strtol(field_in(total, "MemTotal"), NULL, 10) / 1024));
}

static int give_node_of_cpu(const PAPI_hw_info_t *hardware, int cpu, void *value)
{
    REQUIRE(cpu >= 0 && cpu < hardware->totalcpus, PAPI_EINVAL);
    int node = hardware->nnodes - 1;
    while (node > 0 && !hardware_count_paths(NODES_FOLDER "node%d/cpu%d", node, cpu))
        node--;
    return give_number(value, node);
}

int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attr, void *value)
{
    REQUIRE_LIBRARY();
    REQUIRE(type_of(handle) >= 0 && value, PAPI_EINVAL);
    REQUIRE(type_of(handle) == PAPI_DEV_TYPE_ID__CPU, PAPI_ENOSUPP);
    const PAPI_hw_info_t *cpu = PAPI_get_hardware_info();
    if (attr >= PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE &&
        attr <= PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
        return give_cache_property(cpu, attr - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE, value);
    switch (attr) {
    case PAPI_DEV_ATTR__CPU_CHAR_NAME:
        return give_text(value, cpu->model_string);
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return give_number(value, cpu->sockets);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return give_number(value, cpu->nnodes);
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return give_number(value, cpu->cores);
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return give_number(value, cpu->totalcpus);
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return give_number(value, cpu->cpuid_family);
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return give_number(value, cpu->cpuid_model);
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return give_number(value, cpu->cpuid_stepping);
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
        return give_node_megabytes(id, value);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
        return give_node_of_cpu(cpu, id, value);
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
        return give_number(value, cpu->nnodes == 1
                                      ? cpu->totalcpus
                                      : hardware_count_paths(NODES_FOLDER "node%d/cpu[0-9]*", id));
    default:
        return status_fail(PAPI_ENOSUPP);
    }
}
