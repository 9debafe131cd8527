/*
 * A runtime in miniature, which names its code only at exit, in a jitdump or with the argument
 * "map" in a perf map. The code that call_NAME runs is NAME. In a jitdump, "second" replaces
 * "first" and then moves, and what runs at its old place after that has no name.
 */
#include "../stacks/spin.h"

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
static const uint32_t count_down[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                      0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#else
static const uint8_t count_down[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#endif

enum {
    PAGE = 4096,
    SLOT = 256
};

static FILE *names;

static void log_record(uint32_t kind, const uint64_t fields[5], const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    size_t rest = name ? 32 + strlen(name) + 1 + sizeof count_down : 40;
    fwrite((uint32_t[]){kind, (uint32_t)(24 + rest)}, 4, 2, names);
    fwrite(&time, 8, 1, names);
    fwrite((pid_t[]){getpid(), getpid()}, 4, 2, names);
    fwrite(fields, 8, name ? 4 : 5, names);
    if (name) {
        fwrite(name, strlen(name) + 1, 1, names);
        fwrite(count_down, sizeof count_down, 1, names);
    }
}

#define DEFINE_CALLER(name)                                                                        \
    FRAME static void call_##name(char *code)                                                      \
    {                                                                                              \
        memcpy(code, count_down, sizeof count_down);                                               \
        __builtin___clear_cache(code, code + sizeof count_down);                                   \
        for (double end = cpu_seconds() + 0.03; cpu_seconds() < end;)                              \
            ((void (*)(long))code)(1000000);                                                       \
    }

DEFINE_CALLER(first)
DEFINE_CALLER(second)
DEFINE_CALLER(moved)
DEFINE_CALLER(unlisted)

static void run_with_dump(char *code)
{
    uint64_t here = (uintptr_t)code;
    fwrite((uint32_t[10]){0x4a695444, 1, 40, EM_NONE, 0, (uint32_t)getpid()}, 4, 10, names);
    log_record(0, (uint64_t[5]){here, here, sizeof count_down, 1}, "first");
    call_first(code);
    log_record(0, (uint64_t[5]){here, here, sizeof count_down, 2}, "second");
    call_second(code);
    log_record(1, (uint64_t[5]){here + SLOT, here, here + SLOT, sizeof count_down, 2}, NULL);
    call_moved(code + SLOT);
    call_unlisted(code);
}

int main(int argc, char **argv)
{
    (void)argv, (void)spin;
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, argc > 1 ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
    if (code == MAP_FAILED)
        return 1;
    if (argc > 1) {
        call_first(code);
        call_second(code + SLOT);
    }
    names = fopen(path, "w+");
    if (!names)
        return 1;
    if (argc > 1)
        fprintf(names, "%p 40 first\n%p 40 second\n", (void *)code, (void *)(code + SLOT));
    else if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(names), 0) != MAP_FAILED)
        run_with_dump(code);
    printf("%s\n", path);
    return fclose(names) != 0;
}
