/*
 * Stops a program at each instruction and compares the unwound stack with one kept from the calls
 * and returns that the program really made.
 */
#include "stop.h"

#include <sched.h>
#include <signal.h>

enum {
    DEPTH_LIMIT = 64,
    STEP_LIMIT = 200000,
    MESSAGE_LIMIT = 10,
    LOADER_STEPS = 500,
};

struct tracee {
    pid_t tid;
    struct module_table *modules;
    struct address_space *space;
    struct unwinder *unwinder;
    uint64_t calls[DEPTH_LIMIT]; /* return addresses, outermost first */
    uint64_t stacks_at_calls[DEPTH_LIMIT];
    size_t depth;
    size_t steps;
    size_t wrong;
    size_t cut;
    size_t whole_from_two_registers;
    uint64_t seed;
};

/* Says whether the stack was whole. A cut one must still be right as far as it goes. */
static bool check_input(struct tracee *tracee, const struct unwind_input *input)
{
    struct stack_frame frames[DEPTH_LIMIT];
    struct unwind_result result;
    assert_ok(unwind_stack(tracee->unwinder, input, frames, DEPTH_LIMIT, &result));
    assert_true(result.count > 0);
    bool is_right =
        result.whole ? result.count == tracee->depth + 1 : result.count <= tracee->depth + 1;
    for (size_t i = 1; is_right && i < result.count; i++)
        is_right = frames[i].address == tracee->calls[tracee->depth - i];
    if (!is_right && ++tracee->wrong < MESSAGE_LIMIT)
        print_message("wrong at offset %#lx, with registers %#lx: %zu frames of %zu\n",
                      frames[0].location.offset, input->register_mask, result.count,
                      tracee->depth + 1);
    return result.whole;
}

static void check_damaged_stack(struct tracee *tracee, struct unwind_input input)
{
    uint64_t words[64];
    memcpy(words, input.stack, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words) / 2; i++)
        words[random_next(&tracee->seed) % COUNT_OF(words)] =
            words[random_next(&tracee->seed) % COUNT_OF(words)] + random_next(&tracee->seed) % 2;
    input.stack = words;
    input.stack_size = sizeof words;
    struct stack_frame frames[4];
    struct unwind_result result;
    assert_ok(unwind_stack(tracee->unwinder, &input, frames, COUNT_OF(frames), &result));
    assert_in_range(result.count, 1, COUNT_OF(frames));
}

static void check_stack(struct tracee *tracee, const struct stop *stop)
{
    if (!address_space_locate(tracee->space, stop->pc).module)
        read_mappings(tracee->tid, tracee->modules, &tracee->space);
    struct unwind_input input = input_of(stop, tracee->space);
    tracee->steps++;
    struct location place = address_space_locate(tracee->space, stop->pc);
    if (!check_input(tracee, &input) && ++tracee->cut < MESSAGE_LIMIT)
        print_message("cut at %s+%#lx\n", place.module ? place.module->path : "", place.offset);
    check_damaged_stack(tracee, input);

    struct unwind_input short_copy = input;
    short_copy.stack_size = random_next(&tracee->seed) % MINIMUM(stop->stack_size, 1024);
    check_input(tracee, &short_copy);

    /* All that /proc tells of a blocked thread. */
    input.registers = (uint64_t[]){stop->stack_pointer, stop->pc};
    input.register_mask = UINT64_C(3) << (architecture == PEVKIT_ARCHITECTURE_ARM64 ? 31 : 7);
    tracee->whole_from_two_registers += check_input(tracee, &input);
}

static void note_call(struct tracee *tracee, uint64_t return_address, uint64_t stack_pointer)
{
    assert_true(tracee->depth < DEPTH_LIMIT);
    tracee->stacks_at_calls[tracee->depth] = stack_pointer;
    tracee->calls[tracee->depth++] = return_address;
}

/* A call leaves a new return address, just past itself, and goes elsewhere. */
static void follow_step(struct tracee *tracee, uint64_t pc, uint64_t stack_pointer,
                        const struct stop *now)
{
    bool is_call = now->link - pc == 4 && now->stack_pointer == stack_pointer;
    if (architecture == PEVKIT_ARCHITECTURE_X86_64)
        is_call = now->link - pc - 2 <= 6 && now->stack_pointer == stack_pointer - 8;
    if (tracee->depth && now->pc == tracee->calls[tracee->depth - 1] &&
        now->stack_pointer == tracee->stacks_at_calls[tracee->depth - 1])
        tracee->depth--;
    else if (is_call && now->pc != now->link)
        note_call(tracee, now->link, stack_pointer);
}

/* A step between arm64's exclusive load and store makes the store fail for ever, so we do it. */
static bool emulate_exclusive_store(pid_t tid, struct stop *stop)
{
    if (architecture != PEVKIT_ARCHITECTURE_ARM64)
        return false;
    uint32_t instruction = (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, stop->pc, 0);
    if ((instruction & 0x3fe00000) != 0x08000000)
        return false;
    uint64_t *registers = stop->sampled;
    uint64_t value = (instruction & 31) == 31 ? 0 : registers[instruction & 31];
    struct iovec from = {&value, 1U << (instruction >> 30)};
    struct iovec to = {NULL, from.iov_len};
    memcpy(&to.iov_base, &registers[instruction >> 5 & 31], sizeof to.iov_base);
    assert_int_equal(process_vm_writev(tid, &from, 1, &to, 1, 0), from.iov_len);
    registers[instruction >> 16 & 31] = 0;
    registers[32] = stop->pc += 4;
    assert_int_equal(ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
                            &(struct iovec){registers, sizeof stop->sampled}),
                     0);
    return true;
}

/* Steps the thread to its end or the limit, and any thread that it starts before it goes on. */
static void step(struct tracee *tracee, size_t limit) /* NOLINT(misc-no-recursion): for a thread */
{
    AUTO_FREE struct stop *stop = calloc(1, sizeof *stop);
    assert_non_null(stop);
    read_stop(tracee->tid, stop);
    for (long signal_number = 0; tracee->steps < limit;) {
        check_stack(tracee, stop);
        if (emulate_exclusive_store(tracee->tid, stop))
            continue;
        uint64_t pc = stop->pc;
        uint64_t stack_pointer = stop->stack_pointer;
        int status;
        assert_int_equal(ptrace(PTRACE_SINGLESTEP, tracee->tid, 0, signal_number), 0);
        assert_int_equal(waitpid(tracee->tid, &status, __WALL), tracee->tid);
        if (!WIFSTOPPED(status))
            return;
        read_stop(tracee->tid, stop);
        if (signal_number) {
            note_call(tracee, pc, stack_pointer);
            note_call(tracee, stop->link,
                      stop->stack_pointer + (architecture == PEVKIT_ARCHITECTURE_X86_64 ? 8 : 0));
        } else {
            follow_step(tracee, pc, stack_pointer, stop);
        }
        signal_number = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
        if (status >> 16 == PTRACE_EVENT_CLONE) {
            struct tracee thread = *tracee;
            unsigned long tid;
            assert_int_equal(ptrace(PTRACE_GETEVENTMSG, tracee->tid, 0, &tid), 0);
            thread.tid = waitpid((pid_t)tid, NULL, __WALL);
            thread.depth = 0;
            step(&thread, limit);
            tracee->wrong = thread.wrong;
            tracee->cut = thread.cut;
        }
    }
}

/* Most of ld.so's work is ordinary code, and too long to step through. */
static void run_to_entry_point(struct tracee *tracee)
{
    const long illegal_instruction = 0x0b0f; /* on both machines */
    AUTO_FCLOSE FILE *auxiliary = fopen(format("/proc/%d/auxv", tracee->tid), "re");
    uint64_t entry[2] = {0};
    while (entry[0] != AT_ENTRY)
        assert_int_equal(fread(entry, sizeof entry, 1, auxiliary), 1);
    long original = ptrace(PTRACE_PEEKTEXT, tracee->tid, entry[1], 0);
    assert_int_equal(ptrace(PTRACE_POKETEXT, tracee->tid, entry[1], illegal_instruction), 0);
    assert_int_equal(ptrace(PTRACE_CONT, tracee->tid, 0, 0), 0);
    assert_int_equal(waitpid(tracee->tid, NULL, 0), tracee->tid);
    assert_int_equal(ptrace(PTRACE_POKETEXT, tracee->tid, entry[1], original), 0);
    tracee->depth = 0;
}

/* Two processes that take turns are much quicker on one CPU. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    assert_int_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

/* Returns how many stacks were cut. */
static size_t check_program(const char *name)
{
    const char *path = workload_path(name);
    if (architecture == PEVKIT_ARCHITECTURE_OTHER || access(path, X_OK) != 0)
        skip_because("%s is not built or unwound for this machine", name);
    stay_on_this_cpu();
    struct tracee tracee = {.tid = fork(), .seed = 1};
    if (tracee.tid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execve(path, (char *[]){(char *)name, NULL}, (char *[]){NULL});
        _exit(127);
    }
    assert_int_equal(waitpid(tracee.tid, NULL, 0), tracee.tid);
    assert_int_equal(
        ptrace(PTRACE_SETOPTIONS, tracee.tid, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL), 0);
    assert_ok(module_table_create(&tracee.modules));
    module_table_set_origin(tracee.modules, MODULE_ORIGIN_THIS_KERNEL);
    assert_ok(unwinder_create(architecture, &tracee.unwinder));
    if (!strstr(name, "static")) {
        step(&tracee, LOADER_STEPS);
        run_to_entry_point(&tracee);
    }
    step(&tracee, STEP_LIMIT);
    unwinder_destroy(tracee.unwinder);
    address_space_destroy(tracee.space);
    module_table_destroy(tracee.modules);
    assert_in_range(tracee.steps, 3000, STEP_LIMIT - 1);
    assert_int_equal(tracee.wrong, 0);
    assert_true(tracee.whole_from_two_registers > 100);
    return tracee.cut;
}

TEST(without_frame_pointers)
{
    assert_int_equal(check_program("frames"), 0);
}

TEST(static_with_frame_pointers)
{
    assert_int_equal(check_program("frames_static"), 0);
}

TEST(with_only_debug_frame)
{
    assert_int_equal(check_program("frames_debug_frame"), 0);
}

TEST(without_cfi)
{
    assert_int_equal(check_program("frames_no_cfi"), 0);
}

TEST(linked_by_lld)
{
    assert_int_equal(check_program("frames_lld"), 0);
}

TEST(linked_by_mold)
{
    assert_int_equal(check_program("frames_mold"), 0);
}

TEST_MAIN(CASE(without_frame_pointers), CASE(static_with_frame_pointers),
          CASE(with_only_debug_frame), CASE(without_cfi), CASE(linked_by_lld), CASE(linked_by_mold))
