/* The unwinder's input, read from a thread that is stopped under ptrace. */
#pragma once

#include "support/test.h"

#include "kernel/maps.h"
#include "kernel/process_files.h"
#include "unwind/unwinder.h"
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    PAGE = 4096,
    COPY_SIZE = 8 * PAGE
};

struct stop {
    uint64_t sampled[33];
    uint64_t pc;
    uint64_t stack_pointer;
    uint64_t link; /* the return address, if a call has just been made */
    uint8_t stack[COPY_SIZE];
    size_t stack_size;
};

#if defined(__aarch64__)
static const enum pevkit_architecture architecture = PEVKIT_ARCHITECTURE_ARM64;
#elif defined(__x86_64__)
static const enum pevkit_architecture architecture = PEVKIT_ARCHITECTURE_X86_64;
#else
static const enum pevkit_architecture architecture = PEVKIT_ARCHITECTURE_OTHER;
#endif

static inline void read_stop(pid_t tid, struct stop *stop)
{
#if defined(__aarch64__) || defined(__x86_64__)
    struct user_regs_struct all;
    assert_int_equal(ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&all, sizeof all}),
                     0);
#endif
#if defined(__aarch64__)
    memcpy(stop->sampled, &all, sizeof stop->sampled);
    stop->pc = all.pc;
    stop->stack_pointer = all.sp;
    stop->link = all.regs[30];
#elif defined(__x86_64__)
    uint64_t sampled[] = {all.rax, all.rbx, all.rcx, all.rdx, all.rsi, all.rdi,
                          all.rbp, all.rsp, all.rip, all.r8,  all.r9,  all.r10,
                          all.r11, all.r12, all.r13, all.r14, all.r15};
    memcpy(stop->sampled, sampled, sizeof sampled);
    stop->pc = all.rip;
    stop->stack_pointer = all.rsp;
#endif
    size_t part = PAGE - stop->stack_pointer % PAGE;
    for (stop->stack_size = 0; stop->stack_size + part <= COPY_SIZE; part = PAGE) {
        if (!process_read_memory(tid, stop->stack_pointer + stop->stack_size,
                                 stop->stack + stop->stack_size, part))
            break;
        stop->stack_size += part;
    }
    if (architecture == PEVKIT_ARCHITECTURE_X86_64)
        memcpy(&stop->link, stop->stack, sizeof stop->link);
}

static inline void read_mappings(pid_t tid, struct module_table *modules,
                                 struct address_space **space)
{
    AUTO(maps_reader) struct maps_reader reader = {0};
    assert_ok(maps_reader_init(&reader, tid));
    for (struct pevkit_mapping mapping; maps_reader_next(&reader, &mapping);) {
        struct location first = {.offset = mapping.file_offset};
        if (!(mapping.protection & PROT_EXEC))
            continue;
        assert_ok(module_table_intern(modules, &mapping, tid, &first.module));
        assert_ok(address_space_map(space, mapping.start, mapping.length, first));
    }
}

static inline struct unwind_input input_of(const struct stop *stop, struct address_space *space)
{
    return (struct unwind_input){.space = space,
                                 .register_mask = unwind_register_mask(architecture),
                                 .abi = PERF_SAMPLE_REGS_ABI_64,
                                 .registers = stop->sampled,
                                 .stack = stop->stack,
                                 .stack_size = stop->stack_size};
}
