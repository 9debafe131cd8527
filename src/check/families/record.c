/* The side-band records, which tell what happened around the samples. */
#include "check/kit.h"
#include <fcntl.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static void expect_task(struct record *record, pid_t pid, pid_t tid)
{
    expect_equal("pid", cursor_u32(&record->rest), (uint64_t)pid);
    expect_equal("tid", cursor_u32(&record->rest), (uint64_t)tid);
}

static void expect_flag(const struct record *record, const char *name, uint16_t flag, bool set)
{
    expect_equal(name, (record->misc & flag) != 0, set);
}

CHECK("record.comm", "With comm, a rename gives one COMM record with the new name.")
{
    struct stream *stream = open_stream(DUMMY(.comm = 1));
    prctl(PR_SET_NAME, "renamed");
    control(stream->fd, DISABLE, 0);
    struct record record = expect_record(stream, COMM);
    expect_task(&record, getpid(), gettid());
    expect_text("the name", cursor_string(&record.rest), "renamed");
    expect_flag(&record, "MISC_COMM_EXEC", PERF_RECORD_MISC_COMM_EXEC, false);
    expect_equal("the type of a further record", next_record(stream).type, 0);
}

CHECK("record.comm-exec", "The COMM record of an exec is marked with PERF_RECORD_MISC_COMM_EXEC.")
{
    pid_t child = stopped_child(exec_briefly);
    struct stream *stream = stream_on(DUMMY(.comm = 1, .comm_exec = 1), child, -1);
    run_to_end(child);
    struct record record = expect_record(stream, COMM);
    expect_task(&record, child, child);
    expect_flag(&record, "MISC_COMM_EXEC", PERF_RECORD_MISC_COMM_EXEC, true);
}

/* Maps the second page of our own program. */
static void *map_own_program(int protection)
{
    int file = (int)need("open our own program", open("/proc/self/exe", O_RDONLY));
    void *start = mmap(NULL, page_size(), protection, MAP_PRIVATE, file, (off_t)page_size());
    need("map our own program", start == MAP_FAILED ? -1 : 0);
    return start;
}

/* Reads what MMAP and MMAP2 begin with. */
static void expect_mapping(struct record *record, const void *start)
{
    expect_task(record, getpid(), gettid());
    expect_equal("addr", cursor_u64(&record->rest), (uintptr_t)start);
    expect_equal("len", cursor_u64(&record->rest), page_size());
    expect_equal("pgoff", cursor_u64(&record->rest), page_size());
}

CHECK("record.mmap", "With mmap, an executable mapping gives an MMAP record, and no other does.")
{
    struct stream *stream = open_stream(DUMMY(.mmap = 1));
    map_own_program(PROT_READ);
    void *code = map_own_program(PROT_READ | PROT_EXEC);
    struct record record = expect_record(stream, MMAP);
    expect_mapping(&record, code);
    expect_text("the file's name", basename(cursor_string(&record.rest)), basename(own_path()));
}

CHECK("record.mmap-data", "With mmap_data, other mappings give records marked MISC_MMAP_DATA.")
{
    struct stream *stream = open_stream(DUMMY(.mmap_data = 1));
    void *data = map_own_program(PROT_READ);
    struct record record = expect_record(stream, MMAP);
    expect_mapping(&record, data);
    expect_flag(&record, "MISC_MMAP_DATA", PERF_RECORD_MISC_MMAP_DATA, true);
}

CHECK("record.mmap2", "An MMAP2 record adds the file's inode, the protection and the flags.")
{
    struct stat file;
    need("examine our own program", stat("/proc/self/exe", &file));
    struct stream *stream = open_stream(DUMMY(.mmap = 1, .mmap2 = 1));
    void *code = map_own_program(PROT_READ | PROT_EXEC);
    struct record record = expect_record(stream, MMAP2);
    expect_mapping(&record, code);
    uint32_t device_major = cursor_u32(&record.rest);
    uint32_t device_minor = cursor_u32(&record.rest);
    uint64_t inode = cursor_u64(&record.rest);
    /* An overlay may give the file that lies under it. */
    if (makedev(device_major, device_minor) == file.st_dev)
        expect_equal("ino", inode, file.st_ino);
    cursor_u64(&record.rest);
    expect_equal("prot", cursor_u32(&record.rest), PROT_READ | PROT_EXEC);
    expect_equal("flags", cursor_u32(&record.rest) & MAP_TYPE, MAP_PRIVATE);
}

CHECK("record.build-id", "With build_id, an MMAP2 record holds the file's build id instead.")
{
    since_linux(5, 12);
    struct pevkit_build_id own = own_build_id();
    if (own.size == 0)
        skip("this program was linked without a build id");
    struct stream *stream = open_stream(DUMMY(.mmap = 1, .mmap2 = 1, .build_id = 1));
    /* The kernel looks only in pages that are in memory. */
    touch_pages(map_own_program(PROT_READ), 1);
    void *code = map_own_program(PROT_READ | PROT_EXEC);
    struct record record = expect_record(stream, MMAP2);
    expect_mapping(&record, code);
    expect_flag(&record, "MISC_MMAP_BUILD_ID", PERF_RECORD_MISC_MMAP_BUILD_ID, true);
    struct pevkit_build_id given = {.size = (uint8_t)cursor_u32(&record.rest)};
    expect_equal("the id's size", given.size, own.size);
    cursor_copy(&record.rest, given.bytes, sizeof given.bytes);
    expect_text("the id", build_id_text(&given).text, build_id_text(&own).text);
}

CHECK("record.fork",
      "With task, a new process or thread gives a FORK record that names its parent.")
{
    struct stream *stream = open_stream(DUMMY(.task = 1));
    pid_t child = stopped_child(fault_batch);
    pid_t thread = in_thread(fault_batch);
    struct record record = expect_record(stream, FORK);
    expect_task(&record, child, getpid());
    expect_task(&record, child, gettid());
    record = expect_record(stream, FORK);
    expect_task(&record, getpid(), getpid());
    expect_task(&record, thread, gettid());
}

CHECK("record.exit", "With task, the end of the measured task gives an EXIT record.")
{
    pid_t child = stopped_child(fault_batch);
    struct stream *stream = stream_on(DUMMY(.task = 1), child, -1);
    run_to_end(child);
    struct record record = expect_record(stream, EXIT);
    expect_task(&record, child, getpid());
    expect_equal("tid", cursor_u32(&record.rest), (uint64_t)child);
}

CHECK("record.read", "With inherit_stat, a child's exit gives a READ record of its count.")
{
    keep_inherited_copies_apart();
    struct stream *stream =
        stream_on(FAULTS(.inherit = 1, .inherit_stat = 1), 0, stay_on_this_cpu());
    pid_t child = start_child(fault_batch);
    run_to_end(child);
    struct record record = expect_record(stream, READ);
    expect_task(&record, child, child);
    expect_batches("the child's faults", cursor_u64(&record.rest), 1);
}

static bool is_sleep(const struct record *record)
{
    const uint16_t both = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    return (record->misc & both) == PERF_RECORD_MISC_SWITCH_OUT;
}

CHECK("record.switch",
      "With context_switch, SWITCH records go out and in by turns, for each sleep.")
{
    struct stream *stream = open_stream(DUMMY(.context_switch = 1));
    for (int i = 0; i < 5; i++)
        sleep_once();
    control(stream->fd, DISABLE, 0);
    uint64_t sleeps = 0;
    bool out = true;
    for (struct record record; (record = next_of_type(stream, PERF_RECORD_SWITCH)).type;) {
        expect_flag(&record, "MISC_SWITCH_OUT", PERF_RECORD_MISC_SWITCH_OUT, out);
        sleeps += is_sleep(&record);
        out = !out;
    }
    expect_at_least("sleeps", sleeps, 5);
}

static void yield_for_ever(void)
{
    for (;;)
        sched_yield();
}

CHECK("record.switch-preempted",
      "A task that leaves its CPU while runnable is marked as preempted.")
{
    stay_on_this_cpu();
    start_child(yield_for_ever);
    struct stream *stream = open_stream(DUMMY(.context_switch = 1));
    for (int tries = 0; tries < 1000; tries++) {
        sched_yield();
        if (next_record(stream).misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
            return;
        spin_ns(100 * NS_PER_US);
    }
    fail("switches marked MISC_SWITCH_OUT_PREEMPT: expected at least 1, observed 0");
}

CHECK("record.switch-cpu-wide",
      "On a whole CPU, a switch's records name the task on its other side.")
{
    struct stream *stream =
        stream_on(DUMMY(.context_switch = 1, .sample_id_all = 1, .sample_type = PERF_SAMPLE_TID),
                  -1, stay_on_this_cpu());
    /* Other tasks' switches may fill the ring before we are back. */
    for (int tries = 0; tries < 100; tries++) {
        sleep_once();
        for (struct record record;
             (record = next_of_type(stream, PERF_RECORD_SWITCH_CPU_WIDE)).type;) {
            uint32_t other_pid = cursor_u32(&record.rest);
            cursor_u32(&record.rest);
            if (!is_sleep(&record) || cursor_u32(&record.rest) != (uint32_t)getpid())
                continue;
            expect_equal("whether we were our own successor", other_pid == (uint32_t)getpid(), 0);
            return;
        }
    }
    fail("SWITCH_CPU_WIDE records of our sleeps: expected at least 1, observed 0");
}

CHECK("record.namespaces", "With namespaces, a new task gives a record of its namespaces' inodes.")
{
    struct stat uts;
    need("examine our namespaces", stat("/proc/self/ns/uts", &uts));
    struct stream *stream = open_stream(DUMMY(.namespaces = 1));
    pid_t child = stopped_child(fault_batch);
    struct record record = expect_record(stream, NAMESPACES);
    expect_task(&record, child, child);
    expect_at_least("nr_namespaces", cursor_u64(&record.rest), NR_NAMESPACES);
    cursor_take_array(&record.rest, UTS_NS_INDEX, sizeof(struct perf_ns_link_info));
    cursor_u64(&record.rest);
    expect_equal("the UTS namespace's inode", cursor_u64(&record.rest), uts.st_ino);
}

CHECK("record.bpf-event", "With bpf_event, loading a BPF program gives a record with its id.")
{
    since_linux(5, 1);
    struct stream *stream = open_stream(DUMMY(.bpf_event = 1));
    int program = load_bpf_program(BPF_PROG_TYPE_SOCKET_FILTER, 0);
    struct record record = expect_record(stream, BPF_EVENT);
    expect_equal("type", cursor_u16(&record.rest), PERF_BPF_EVENT_PROG_LOAD);
    cursor_u16(&record.rest);
    expect_equal("id", cursor_u32(&record.rest), bpf_program_id(program));
}

CHECK("record.ksymbol", "With ksymbol, loading a BPF program gives a record with its code's name.")
{
    since_linux(5, 1);
    struct stream *stream = open_stream(DUMMY(.ksymbol = 1));
    load_bpf_program(BPF_PROG_TYPE_SOCKET_FILTER, 0);
    struct record record = expect_record(stream, KSYMBOL);
    cursor_take(&record.rest, sizeof(uint64_t) + sizeof(uint32_t));
    expect_equal("ksym_type", cursor_u16(&record.rest), PERF_RECORD_KSYMBOL_TYPE_BPF);
    expect_equal("flags", cursor_u16(&record.rest), 0);
    const char *name = cursor_string(&record.rest);
    expect_text("the name's end", strstr(name, BPF_PROGRAM_NAME) ?: name, BPF_PROGRAM_NAME);
}

CHECK_ALONE("record.text-poke", "With text_poke, a patch of the kernel's code gives its bytes.")
{
    since_linux(5, 9);
    struct stream *stream = open_stream(with_kernel(DUMMY(.text_poke = 1)));
    open_event(TRACEPOINT("timer/itimer_expire"));
    struct record record = next_of_type(stream, PERF_RECORD_TEXT_POKE);
    if (!record.type)
        skip(
            "turning a tracepoint on gave no patch: only x86 reports them, and only if it was off");
    expect_at_least("addr", cursor_u64(&record.rest), UINT64_C(1) << 63);
    size_t size = cursor_u16(&record.rest);
    expect_equal("new_len", cursor_u16(&record.rest), size);
    const char *bytes = cursor_take(&record.rest, 2 * size);
    expect_equal("whether the old and new bytes differ",
                 bytes && memcmp(bytes, bytes + size, size) != 0, true);
}

CHECK("record.throttle", "Too many overflows in a tick give THROTTLE, and a later tick UNTHROTTLE.")
{
    /* Each hit adds the nanoseconds run, and so overflows many times at once. */
    struct stream *stream = open_stream(TRACEPOINT("sched/sched_stat_runtime", .sample_period = 2));
    uint32_t awaited = PERF_RECORD_THROTTLE;
    for (int tries = 0; tries < 1000; tries++) {
        spin_ns(NS_PER_MS / 2);
        struct record record = next_of_type(stream, awaited);
        if (!record.type)
            continue;
        cursor_u64(&record.rest);
        expect_equal("id", cursor_u64(&record.rest), id_of(stream->fd));
        if (awaited == PERF_RECORD_UNTHROTTLE)
            return;
        awaited = PERF_RECORD_UNTHROTTLE;
    }
    fail("the ring: expected a%sTHROTTLE record, observed none",
         awaited == PERF_RECORD_THROTTLE ? " " : "n UN");
}

CHECK("record.sample-id",
      "With sample_id_all, every record ends with the sample's identity fields.")
{
    int cpu = stay_on_this_cpu();
    struct stream *stream = open_stream(
        DUMMY(.comm = 1, .sample_id_all = 1,
              .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                             PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    prctl(PR_SET_NAME, "7 bytes");
    struct record record = expect_record(stream, COMM);
    cursor_take(&record.rest, 2 * sizeof(uint32_t) + sizeof "7 bytes");
    expect_task(&record, getpid(), gettid());
    expect_at_least("time", cursor_u64(&record.rest), 1);
    expect_equal("id", cursor_u64(&record.rest), id_of(stream->fd));
    expect_equal("stream_id", cursor_u64(&record.rest), id_of(stream->fd));
    expect_equal("cpu", cursor_u64(&record.rest), (uint64_t)cpu);
    expect_equal("identifier", cursor_u64(&record.rest), id_of(stream->fd));
    expect_whole(&record);
}

CHECK("record.unasked", "An event that asks for no record, or is disabled, gets none.")
{
    struct stream *silent = open_stream(DUMMY());
    struct stream *disabled =
        open_stream(DUMMY(.disabled = 1, .comm = 1, .mmap = 1, .task = 1, .context_switch = 1));
    prctl(PR_SET_NAME, "renamed");
    map_own_program(PROT_READ | PROT_EXEC);
    in_child(sleep_once);
    expect_equal("the type of an unasked record", next_record(silent).type, 0);
    expect_equal("the type of a disabled event's record", next_record(disabled).type, 0);
}
