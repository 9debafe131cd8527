#include "audit/ability.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "event/open.h"
#include "event/trial.h"
#include "kernel/cpus.h"
#include "kernel/identity.h"
#include "kernel/kallsyms.h"
#include "kernel/perf_control.h"
#include "kernel/pmu.h"
#include "kernel/process_files.h"
#include "kernel/ring.h"
#include "kernel/sysctl.h"
#include "kernel/tracee.h"
#include "kernel/tracefs.h"
#include "session/ring_set.h"
#include "unwind/unwinder.h"
#include <linux/hw_breakpoint.h>
#include <pevkit/count.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define LONGEST_WAIT_NS (200 * NS_PER_MS) /* of CPU time */

enum {
    MOST_WATCHPOINTS = 16,
    WANTED_RING_BYTES = 1 << 20, /* for each CPU, which stack copies need at the usual rates */
    SAMPLE_RING_BYTES = 64 << 10
};

DEFINE_AUTO_POINTER(pevkit_set)
DEFINE_AUTO_VALUE(ring)
DEFINE_AUTO_VALUE(ring_set)

/* With the type, config and modes of `name`, which no fallback changes. */
static struct pevkit_error *open_event(const char *name, struct perf_event_attr attr,
                                       struct event_place place, int *fd)
{
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(event_parse(name, &specs));
    struct event_spec *spec = &specs.list.items[0];
    spec->modes_given = true;
    attr.size = sizeof attr;
    attr.type = spec->attr.type;
    attr.config = spec->attr.config;
    attr.exclude_kernel = attr.exclude_hv = spec->attr.exclude_kernel;
    spec->attr = attr;
    AUTO(pevkit_notices) struct pevkit_notices unused = {0};
    return event_open_as(spec, &place, (struct event_role){.is_trial = true}, &unused, fd);
}

static struct pevkit_error *stays_silent(const char *what)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_UNSUPPORTED, "the event opens, but %s", what),
                             "A hypervisor or emulator may offer it without running it, or another "
                             "program may hold every counter.");
}

static struct pevkit_error *count(const char *name, struct pevkit_reading *reading)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    TRY(pevkit_set_create(NULL, &set));
    TRY(pevkit_set_add(set, name));
    TRY(pevkit_set_start(set));
    /* A coarse clock can stand still between two calls. */
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_WAIT_NS;
    do
        TRY(pevkit_set_read(set, reading));
    while (!reading->raw && clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end);
    return reading->raw ? NULL : stays_silent("counts nothing");
}

static struct pevkit_error *try_software_counters(struct ability_result *result)
{
    TRY(count("task-clock:u", &(struct pevkit_reading){0}));
    buffer_append_text(&result->seen, "clocks and page faults count");
    return NULL;
}

static struct pevkit_error *try_hardware_counters(struct ability_result *result)
{
    TRY(count("instructions:u", &(struct pevkit_reading){0}));
    buffer_append_text(&result->seen, "instructions count");
    return NULL;
}

static struct pevkit_error *try_user_reads(struct ability_result *result)
{
    struct pevkit_reading reading;
    TRY(count("instructions:u", &reading));
    if (reading.user_space) {
        buffer_append_text(&result->seen, "counters are read without a system call");
        return NULL;
    }
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_PERMISSION, "each read takes a system call");
    if (sysctl_number("kernel/perf_user_access", 1) == 0)
        return error_with_remedy(error, "Have root run 'sysctl kernel.perf_user_access=1'.");
    struct pmu_text setting;
    if (pmu_read("cpu", &setting, "rdpmc") || pmu_read("cpu_core", &setting, "rdpmc"))
        return error_with_remedy(
            error, "Have root run 'echo 1 | tee /sys/bus/event_source/devices/cpu*/rdpmc'.");
    return error;
}

/* Works, in the kernel and outside it, until a sample passes the test. */
static struct pevkit_error *await_sample(const char *name, struct perf_event_attr attr,
                                         bool (*passes)(struct cursor fields))
{
    AUTO_CLOSE int fd = -1;
    attr.disabled = 1;
    TRY(open_event(name, attr, OWN_THREAD, &fd));
    AUTO(ring) struct ring ring = {0};
    TRY(ring_map(&ring, fd, MAXIMUM(SAMPLE_RING_BYTES, ring_page_size())));
    AUTO_FREE struct ring_scratch *scratch = malloc(sizeof *scratch);
    TRY_ALLOC(scratch);
    if (!perf_control_enable(fd))
        return error_system(errno, "cannot start '%s'", name);
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_WAIT_NS;
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
        if (attr.sample_period == 1)
            usleep(1);
        for (volatile int turn = 0; attr.sample_period > 1 && turn < 10000;)
            turn++;
        ring_begin(&ring);
        for (const struct perf_event_header *record; (record = ring_peek(&ring, scratch));
             ring_advance(&ring, record))
            if (record->type == PERF_RECORD_SAMPLE &&
                passes(cursor_over(record + 1, record->size - sizeof *record)))
                return NULL;
        ring_end(&ring);
    }
    return stays_silent("gives no usable sample");
}

/* An address, or the size of a tracepoint's fields. */
static bool has_a_value(struct cursor fields)
{
    return cursor_u32(&fields) != 0;
}

static bool has_kernel_frames(struct cursor fields)
{
    uint64_t depth = cursor_u64(&fields);
    return depth > 1 && cursor_u64(&fields) == PERF_CONTEXT_KERNEL;
}

static bool may_trace_a_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        _exit(0);
    }
    if (child < 0)
        return false;
    bool is_seized = tracee_seize(child, PTRACE_O_EXITKILL);
    kill(child, SIGKILL);
    for (int status; TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFSTOPPED(status);)
        continue;
    return is_seized;
}

/* Where even counting is refused, that has been explained already. */
static struct pevkit_error *try_sampling_by_ptrace(struct ability_result *result,
                                                   struct pevkit_error *refusal)
{
    if (!event_error_is_refusal(refusal) || !unwind_register_mask(HOST_ARCHITECTURE) ||
        !error_discard(count("task-clock:u", &(struct pevkit_reading){0})) || !may_trace_a_child())
        return refusal;
    pevkit_error_destroy(refusal);
    result->works_in_part = true;
    return error_new(PEVKIT_ERROR_PERMISSION, "record and profile sample a command through ptrace");
}

static struct pevkit_error *try_sampling(struct ability_result *result)
{
    struct perf_event_attr attr = {.sample_period = NS_PER_MS, .sample_type = PERF_SAMPLE_IP};
    attr.sample_regs_user = unwind_register_mask(HOST_ARCHITECTURE);
    if (attr.sample_regs_user) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = 1024;
    }
    bool has_cycles = !error_discard(await_sample("cycles:u", attr, has_a_value));
    struct pevkit_error *refusal =
        has_cycles ? NULL : await_sample("cpu-clock:u", attr, has_a_value);
    if (refusal)
        return try_sampling_by_ptrace(result, refusal);
    buffer_append_format(
        &result->seen, "on %s, at up to %s Hz", has_cycles ? "cycles" : "cpu-clock",
        text_of_count((uint64_t)sysctl_number("kernel/perf_event_max_sample_rate", 0)).text);
    return NULL;
}

static bool kernel_names_are_visible(void)
{
    enum {
        PER_CPU_SYMBOLS_AT_ZERO = 16
    };
    AUTO(kallsyms) struct kallsyms kallsyms = {0};
    if (error_discard(kallsyms_open(&kallsyms)))
        return false;
    struct kallsyms_entry entry;
    for (int i = 0; i < PER_CPU_SYMBOLS_AT_ZERO && kallsyms_next(&kallsyms, &entry); i++)
        if (entry.address)
            return true;
    return false;
}

static struct pevkit_error *try_kernel_stacks(struct ability_result *result)
{
    struct perf_event_attr attr = {.sample_period = 1, .sample_type = PERF_SAMPLE_CALLCHAIN};
    TRY(await_sample("context-switches", attr, has_kernel_frames));
    buffer_append_text(&result->seen, "samples have kernel frames");
    result->works_in_part = true;
    if (kernel_names_are_visible())
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_PERMISSION, "/proc/kallsyms hides their names"),
        "Have root run 'sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'.");
}

/* Reading tracefs is only the first of two obstacles. */
static struct pevkit_error *check_tracefs(void)
{
    AUTO(buffer) struct buffer unused = {0};
    AUTO(pevkit_error)
    struct pevkit_error *error = tracefs_read("events/sched/sched_switch/id", &unused);
    if (!error || pevkit_error_kind(error) != PEVKIT_ERROR_PERMISSION)
        return TAKE(error);
    bool is_paranoid = sysctl_number("kernel/perf_event_paranoid", 2) > -1;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_PERMISSION, "tracefs is not mounted for you to read"), "%s%s",
        pevkit_error_remedy(error) ?: "Run as root.",
        is_paranoid && pevkit_error_remedy(error) ? "\nsysctl kernel.perf_event_paranoid=-1" : "");
}

static struct pevkit_error *try_tracepoints(struct ability_result *result)
{
    /* What bars every event comes before any advice about tracefs. */
    TRY(count("task-clock:u", &(struct pevkit_reading){0}));
    TRY(check_tracefs());
    struct perf_event_attr attr = {.sample_period = 1, .sample_type = PERF_SAMPLE_RAW};
    TRY(await_sample("sched:sched_switch", attr, has_a_value));
    buffer_append_text(&result->seen, "sched:sched_switch fires, with its fields");
    return NULL;
}

static struct pevkit_error *try_watchpoints(struct ability_result *result)
{
    volatile uint64_t watched[MOST_WATCHPOINTS] = {0};
    int fds[MOST_WATCHPOINTS];
    size_t slots = 0;
    AUTO(pevkit_error) struct pevkit_error *error = NULL;
    while (slots < MOST_WATCHPOINTS && !error) {
        struct perf_event_attr attr = {.bp_type = HW_BREAKPOINT_W,
                                       .bp_addr = (uintptr_t)&watched[slots],
                                       .bp_len = sizeof *watched};
        error = open_event("mem:0x1000:w:u", attr, OWN_THREAD, &fds[slots]);
        slots += !error;
    }
    watched[0] = 1;
    struct perf_totals hits = {0};
    bool fired = slots && perf_control_read_totals(fds[0], 0, &hits) && hits.count;
    for (size_t i = 0; i < slots; i++)
        close(fds[i]);
    if (!fired)
        return slots ? stays_silent("does not fire") : TAKE(error);
    buffer_append_format(&result->seen, "%zu debug register%s free", slots,
                         slots == 1 ? " is" : "s are");
    return NULL;
}

static struct pevkit_error *try_whole_system(struct ability_result *result)
{
    AUTO(cpu_list) struct cpu_list online = {0};
    TRY(cpu_list_online(&online));
    AUTO_CLOSE int fd = -1;
    TRY(open_event("cpu-clock", (struct perf_event_attr){.disabled = 1},
                   (struct event_place){.pid = -1, .cpu = online.list.items[0], .group_fd = -1},
                   &fd));
    buffer_append_text(&result->seen, "-a, -C and -G may be used");
    return NULL;
}

static struct pevkit_error *memory_is_barred(void)
{
    long scope = sysctl_number("kernel/yama/ptrace_scope", 0);
    if (scope == 0)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_PERMISSION,
                      "a seccomp filter or security policy forbids reading their memory"),
            "For Docker and Podman, add '--cap-add SYS_PTRACE'.");
    return error_with_remedy(
        error_new(PEVKIT_ERROR_PERMISSION,
                  "kernel.yama.ptrace_scope is %ld, which forbids reading their memory%s", scope,
                  scope > 1 ? " and tracing commands" : ""),
        scope > 2
            ? "Only a reboot can lower it."
            : "Have root run 'sysctl kernel.yama.ptrace_scope=0', or run with CAP_SYS_PTRACE.");
}

/* Yama spares descendants, so it is the child that tries to read its parent. */
static struct pevkit_error *try_attaching(struct ability_result *result)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot make a process to attach to");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    bool may_read = false;
    pid_t child = fork();
    if (child < 0)
        return error_system(errno, "cannot make a process to attach to");
    if (child == 0) {
        close(ours);
        may_read = process_read_memory((uint32_t)getppid(), (uintptr_t)ends, ends, sizeof ends);
        send(theirs, &may_read, sizeof may_read, MSG_NOSIGNAL);
        _exit(read(theirs, &may_read, 1) != 0);
    }
    close_and_forget(&theirs);
    AUTO_CLOSE int fd = -1;
    struct pevkit_error *error =
        open_event("task-clock:u", (struct perf_event_attr){.disabled = 1},
                   (struct event_place){.pid = child, .cpu = -1, .group_fd = -1}, &fd);
    bool has_answered =
        TEMP_FAILURE_RETRY(read(ours, &may_read, sizeof may_read)) == sizeof may_read;
    shutdown(ours, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    TRY(error);
    buffer_append_text(&result->seen, "-p works on your own processes");
    result->works_in_part = true;
    return has_answered && may_read ? NULL : memory_is_barred();
}

static struct pevkit_error *map_rings(const struct cpu_list *cpus, size_t size)
{
    AUTO(ring_set) struct ring_set rings = {0};
    vector_for_each(cpu, &cpus->list)
        TRY(ring_set_add(&rings, *cpu, size, size));
    return NULL;
}

static struct pevkit_error *try_locked_memory(struct ability_result *result)
{
    TRY(count("task-clock:u", &(struct pevkit_reading){0}));
    AUTO(cpu_list) struct cpu_list online = {0};
    TRY(cpu_list_online(&online));
    size_t size = WANTED_RING_BYTES;
    while (size >= ring_page_size() && error_discard(map_rings(&online, size)))
        size /= 2;
    result->works_in_part = size >= ring_page_size();
    if (result->works_in_part)
        buffer_append_format(&result->seen, "rings of %s fit", text_of_bytes(size).text);
    if (size == WANTED_RING_BYTES)
        return NULL;
    size_t kilobytes = (WANTED_RING_BYTES + ring_page_size()) / 1024;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_LIMIT, "stack samples want 1 MB"),
        "Run 'ulimit -l %zu', or as root 'sysctl kernel.perf_event_mlock_kb=%zu'.",
        kilobytes * online.list.count, kilobytes);
}

const struct ability_trial ability_trials[] = {
    {"software-counters", try_software_counters},
    {"hardware-counters", try_hardware_counters},
    {"user-reads", try_user_reads},
    {"sampling", try_sampling},
    {"kernel-stacks", try_kernel_stacks},
    {"tracepoints", try_tracepoints},
    {"watchpoints", try_watchpoints},
    {"whole-system", try_whole_system},
    {"attaching", try_attaching},
    {"locked-memory", try_locked_memory},
    {0},
};
