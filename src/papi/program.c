/* The running program: where its parts are loaded, and its use of memory. */
#include "base/file.h"
#include "base/vector.h"
#include "papi/hardware.h"
#include "papi/library.h"
#include <link.h>

struct libraries {
    VECTOR(PAPI_address_map_t) list;
};

static PAPI_address_map_t addresses_of(const struct dl_phdr_info *object, const char *name)
{
    PAPI_address_map_t map = {0};
    SET_TEXT(map.name, name);
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        char *start = (char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            map.text_start = map.text_start ?: start;
            map.text_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            map.data_start = map.data_start ?: start;
            map.data_end = map.bss_start = start + segment->p_filesz;
            map.bss_end = start + segment->p_memsz;
        }
    }
    return map;
}

/* The program comes first. */
static int describe_program(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    PAPI_exe_info_t *program = argument;
    if (readlink("/proc/self/exe", program->fullname, sizeof program->fullname - 1) < 0)
        SET_TEXT(program->fullname, program_invocation_name);
    program->address_info = addresses_of(object, basename(program->fullname));
    return 1;
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static PAPI_exe_info_t program;
    if (!PAPI_is_initialized())
        return NULL;
    LOCK_UNTIL_RETURN();
    if (!*program.fullname)
        dl_iterate_phdr(describe_program, &program);
    return &program;
}

static int add_library(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct libraries *libraries = argument;
    /* The program and the vDSO have no path. */
    if (!strchr(object->dlpi_name, '/'))
        return PAPI_OK;
    return status_of(vector_push(&libraries->list, addresses_of(object, object->dlpi_name)));
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    static struct libraries libraries;
    static PAPI_shlib_info_t info;
    if (!PAPI_is_initialized())
        return NULL;
    LOCK_UNTIL_RETURN();
    libraries.list.count = 0;
    int status = dl_iterate_phdr(add_library, &libraries);
    info = (PAPI_shlib_info_t){libraries.list.items, (int)libraries.list.count};
    return status == PAPI_OK ? &info : NULL;
}

static long long kilobytes(const char *status, const char *key)
{
    return strtoll(field_in(status, key), NULL, 10);
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *dest)
{
    REQUIRE(dest, PAPI_EINVAL);
    AUTO(buffer) struct buffer contents = {0};
    struct pevkit_error *error = file_read("/proc/self/status", 1 << 20, &contents);
    if (error)
        return status_fail_because(PAPI_ESYS, error);
    const char *status = buffer_text(&contents);
    *dest = (PAPI_dmem_info_t){
        .peak = kilobytes(status, "VmPeak"),
        .size = kilobytes(status, "VmSize"),
        .resident = kilobytes(status, "VmRSS"),
        .high_water_mark = kilobytes(status, "VmHWM"),
        .shared = kilobytes(status, "RssFile") + kilobytes(status, "RssShmem"),
        .text = kilobytes(status, "VmExe"),
        .library = kilobytes(status, "VmLib"),
        .heap = kilobytes(status, "VmData"),
        .locked = kilobytes(status, "VmLck"),
        .stack = kilobytes(status, "VmStk"),
        .pagesize = getpagesize(),
        .pte = kilobytes(status, "VmPTE"),
    };
    return PAPI_OK;
}
