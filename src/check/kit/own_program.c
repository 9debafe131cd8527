#include "check/kit/own_program.h"

#include "check/kit/verdict.h"
#include <link.h>

const char *own_path(void)
{
    static char path[PATH_MAX];
    need("find our own program", readlink("/proc/self/exe", path, sizeof path - 1));
    return path;
}

static int keep_first(struct dl_phdr_info *object, __attribute__((unused)) size_t size, void *kept)
{
    *(struct dl_phdr_info *)kept = *object;
    return 1;
}

static struct dl_phdr_info own_program(void)
{
    struct dl_phdr_info program = {0};
    dl_iterate_phdr(keep_first, &program);
    return program;
}

struct pevkit_build_id own_build_id(void)
{
    struct dl_phdr_info program = own_program();
    struct pevkit_build_id id = {0};
    for (size_t i = 0; i < program.dlpi_phnum && id.size == 0; i++) {
        const ElfW(Phdr) *segment = &program.dlpi_phdr[i];
        const void *start = (const void *)(program.dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            id = build_id_from_notes(cursor_over(start, segment->p_filesz), segment->p_align);
    }
    return id;
}

uint64_t own_file_offset(uintptr_t address)
{
    struct dl_phdr_info program = own_program();
    for (size_t i = 0; i < program.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program.dlpi_phdr[i];
        uint64_t within = address - program.dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return segment->p_offset + within;
    }
    return 0;
}
