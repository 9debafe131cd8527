/* Each field of a sample. A page fault is the one event whose every detail we know beforehand. */
#include "check/kit.h"
#include <fcntl.h>
#include <sys/mman.h>

static struct record fault_with(uint64_t fields)
{
    return sample_one_fault(open_stream(SAMPLED_FAULTS(fields)));
}

CHECK("sample.address",
      "With a period of 1, each fault gives one sample with its address, in order.")
{
    struct stream *stream = open_stream(SAMPLED_FAULTS(0));
    const char *pages = fresh_pages(BATCH);
    touch_pages(pages + 24, BATCH);
    control(stream->fd, DISABLE, 0);
    for (size_t i = 0; i < BATCH; i++)
        expect_sample_at(stream, pages + 24 + i * page_size());
    expect_equal("further samples in those pages", count_samples_in(stream, pages, BATCH), 0);
}

CHECK("sample.every-period", "An event gives one sample for each sample_period that it counts.")
{
    struct stream *stream = open_stream(FAULTS(.sample_period = 7));
    fault_batch();
    uint64_t samples = count_samples(stream);
    expect_batches("faults", count_of(stream->fd), 1);
    expect_equal("samples", samples, count_of(stream->fd) / 7);
}

CHECK("sample.ip", "PERF_SAMPLE_IP is the instruction that faulted, and misc gives user mode.")
{
    struct record sample = fault_with(PERF_SAMPLE_IP);
    expect_in_work("ip", sample.ip);
    expect_equal("the mode", sample.misc & PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_USER);
    expect_whole(&sample);
}

static void expect_own_ids(void)
{
    struct record sample = fault_with(PERF_SAMPLE_TID);
    expect_equal("pid", sample.pid, (uint64_t)getpid());
    expect_equal("tid", sample.tid, (uint64_t)gettid());
}

CHECK("sample.tid", "PERF_SAMPLE_TID gives the process, and then the thread.")
{
    in_thread(expect_own_ids);
}

CHECK("sample.time", "PERF_SAMPLE_TIME is in nanoseconds.")
{
    tolerate_stolen_time();
    stay_on_this_cpu();
    struct stream *stream = open_stream(SAMPLED_FAULTS(PERF_SAMPLE_TIME));
    const char *page = fresh_pages(1);
    uint64_t start = clock_now_ns();
    touch_pages(page, 1);
    uint64_t first = expect_sample_at(stream, page).time;
    usleep(5000);
    uint64_t second = sample_one_fault(stream).time;
    expect_between("nanoseconds across a sleep", second - first, 49 * NS_PER_MS / 10,
                   (clock_now_ns() - start) / 20 * 21);
}

CHECK("sample.id", "PERF_SAMPLE_ID is the event's id.")
{
    struct stream *stream = open_stream(SAMPLED_FAULTS(PERF_SAMPLE_ID));
    expect_equal("id", sample_one_fault(stream).id, id_of(stream->fd));
}

CHECK("sample.identifier", "PERF_SAMPLE_IDENTIFIER puts the event's id before every other field.")
{
    struct stream *stream = open_stream(SAMPLED_FAULTS(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
    expect_equal("the first word", sample_one_fault(stream).identifier, id_of(stream->fd));
}

static const char *childs_page;

static void touch_childs_page(void)
{
    touch_pages(childs_page, 1);
}

CHECK("sample.stream-id", "An inherited copy keeps the event's id, and has a STREAM_ID of its own.")
{
    childs_page = fresh_pages(1);
    keep_inherited_copies_apart();
    struct stream *stream =
        stream_on(SAMPLED_FAULTS(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID, .inherit = 1), 0,
                  stay_on_this_cpu());
    in_child(touch_childs_page);
    struct record sample = expect_sample_at(stream, childs_page);
    expect_equal("the child's id", sample.id, id_of(stream->fd));
    expect_at_least("the child's stream_id", sample.stream_id, sample.id + 1);
    expect_equal("the parent's stream_id", sample_one_fault(stream).stream_id, id_of(stream->fd));
}

CHECK("sample.cpu", "PERF_SAMPLE_CPU is the CPU that the task was on.")
{
    for (int n = 0; n < 4 && nth_cpu(n) >= 0; n++) {
        int cpu = move_to_cpu(nth_cpu(n));
        expect_equal("cpu", fault_with(PERF_SAMPLE_CPU).cpu, (uint64_t)cpu);
    }
}

CHECK("sample.period", "PERF_SAMPLE_PERIOD is the count that a sample stands for.")
{
    struct stream *stream = open_stream(
        SOFTWARE(CPU_CLOCK, .sample_period = NS_PER_MS, .sample_type = PERF_SAMPLE_PERIOD));
    spin_until_records(stream);
    expect_equal("period", expect_record(stream, SAMPLE).period, NS_PER_MS);
}

CHECK("sample.read", "PERF_SAMPLE_READ gives the count at the sample, in the event's read_format.")
{
    struct stream *stream =
        open_stream(SAMPLED_FAULTS(PERF_SAMPLE_READ, .read_format = PERF_FORMAT_ID));
    fault_batch();
    control(stream->fd, DISABLE, 0);
    for (uint64_t count = 1; count <= BATCH; count++) {
        struct record sample = expect_record(stream, SAMPLE);
        expect_equal("the count", cursor_u64(&sample.rest), count);
        expect_equal("the id", cursor_u64(&sample.rest), id_of(stream->fd));
        expect_whole(&sample);
    }
}

CHECK("sample.read-group", "With PERF_FORMAT_GROUP, a leader's sample holds its members' counts.")
{
    struct stream *stream = open_stream(
        SAMPLED_FAULTS(PERF_SAMPLE_READ, .read_format = PERF_FORMAT_GROUP, .disabled = 1));
    open_member(SOFTWARE(PAGE_FAULTS_MIN), stream->fd);
    control(stream->fd, ENABLE, 0);
    fault_batch();
    struct record sample = sample_one_fault(stream);
    expect_equal("nr", cursor_u64(&sample.rest), 2);
    expect_batches("the leader's faults", cursor_u64(&sample.rest), 1);
    expect_batches("the member's minor faults", cursor_u64(&sample.rest), 1);
    expect_whole(&sample);
}

CHECK("sample.callchain", "A user-mode call chain starts with PERF_CONTEXT_USER and the ip.")
{
    struct record sample = fault_with(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
    uint64_t length = cursor_u64(&sample.rest);
    expect_equal("the chain's bytes", sample.rest.remaining, length * sizeof(uint64_t));
    expect_equal("its first entry", cursor_u64(&sample.rest), PERF_CONTEXT_USER);
    expect_equal("its second entry", cursor_u64(&sample.rest), sample.ip);
}

/* Has the kernel fault on a new page, by reading into it. */
static struct record kernel_fault_with(struct perf_event_attr *attr)
{
    struct stream *stream = open_stream(with_kernel(attr));
    char *page = fresh_pages(1);
    int program = (int)need("open our own program", open("/proc/self/exe", O_RDONLY));
    need("read our own program", read(program, page, 1));
    return expect_sample_at(stream, page);
}

static uint64_t count_entries(struct cursor chain, uint64_t least, uint64_t most)
{
    uint64_t count = 0;
    while (chain.remaining) {
        uint64_t entry = cursor_u64(&chain);
        count += entry >= least && entry <= most;
    }
    return count;
}

CHECK("sample.callchain-kernel", "In kernel mode, the kernel's frames come first, then the user's.")
{
    struct record sample = kernel_fault_with(SAMPLED_FAULTS(PERF_SAMPLE_CALLCHAIN));
    expect_equal("the mode", sample.misc & PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_KERNEL);
    cursor_u64(&sample.rest);
    expect_equal("the first entry", cursor_u64(&sample.rest), PERF_CONTEXT_KERNEL);
    expect_equal("PERF_CONTEXT_USER entries",
                 count_entries(sample.rest, PERF_CONTEXT_USER, PERF_CONTEXT_USER), 1);
}

CHECK("sample.callchain-excluded", "exclude_callchain_user leaves the user's frames out.")
{
    struct record sample =
        kernel_fault_with(SAMPLED_FAULTS(PERF_SAMPLE_CALLCHAIN, .exclude_callchain_user = 1));
    expect_at_least("entries", cursor_u64(&sample.rest), 2);
    expect_equal("PERF_CONTEXT_USER entries",
                 count_entries(sample.rest, PERF_CONTEXT_USER, PERF_CONTEXT_USER), 0);
}

CHECK("sample.callchain-limit", "sample_max_stack bounds the frames of a call chain.")
{
    struct record sample =
        kernel_fault_with(SAMPLED_FAULTS(PERF_SAMPLE_CALLCHAIN, .sample_max_stack = 2));
    cursor_u64(&sample.rest);
    expect_equal("frames", count_entries(sample.rest, 0, PERF_CONTEXT_MAX - 1), 2);
}

/* Reads STACK_AND_PC_REGISTERS, and returns the stack pointer. */
static uint64_t expect_own_registers(struct record *sample)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    expect_equal("abi", cursor_u64(&sample->rest), PERF_SAMPLE_REGS_ABI_64);
    uint64_t stack_pointer = cursor_u64(&sample->rest);
    expect_between("the stack pointer", stack_pointer, frame - 8192, frame + 8192);
    expect_in_work("the program counter", cursor_u64(&sample->rest));
    return stack_pointer;
}

CHECK("sample.user-registers", "PERF_SAMPLE_REGS_USER gives the chosen registers of user mode.")
{
    struct record sample = sample_one_fault(open_stream(
        SAMPLED_FAULTS(PERF_SAMPLE_REGS_USER, .sample_regs_user = STACK_AND_PC_REGISTERS)));
    expect_own_registers(&sample);
    expect_whole(&sample);
}

CHECK("sample.interrupt-registers", "PERF_SAMPLE_REGS_INTR gives the registers at the event.")
{
    struct record sample = sample_one_fault(open_stream(
        SAMPLED_FAULTS(PERF_SAMPLE_REGS_INTR, .sample_regs_intr = STACK_AND_PC_REGISTERS)));
    expect_own_registers(&sample);
    expect_whole(&sample);
}

/* Unchecked, since a sanitizer would move the marker off the stack. */
__attribute__((no_sanitize("address"))) static void expect_marker_in_stack_copy(void)
{
    enum {
        COPIED = 2048
    };
    volatile uint64_t marker = 0x1122334455667788;
    struct stream *stream = open_stream(
        SAMPLED_FAULTS(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER, .disabled = 1,
                       .sample_regs_user = STACK_AND_PC_REGISTERS, .sample_stack_user = COPIED));
    const char *pages = fresh_pages(2);
    touch_pages(pages, 1); /* so that its code does not fault and fill the ring */
    control(stream->fd, ENABLE, 0);
    touch_pages(pages, 2);
    struct record sample = expect_sample_at(stream, pages + page_size());
    uint64_t depth = (uintptr_t)&marker - expect_own_registers(&sample);
    expect_equal("size", cursor_u64(&sample.rest), COPIED);
    struct cursor copy = cursor_split(&sample.rest, COPIED);
    expect_between("dyn_size", cursor_u64(&sample.rest), depth + sizeof marker, COPIED);
    cursor_take(&copy, depth);
    expect_equal("a local variable's copy", cursor_u64(&copy), marker);
    expect_whole(&sample);
}

CHECK("sample.user-stack", "PERF_SAMPLE_STACK_USER copies the stack from its pointer up.")
{
    expect_marker_in_stack_copy();
}

static void expect_only_word(uint64_t field, const char *what, uint64_t expected)
{
    struct record sample = fault_with(field);
    expect_equal(what, cursor_u64(&sample.rest), expected);
    expect_whole(&sample);
}

CHECK("sample.weight", "PERF_SAMPLE_WEIGHT is one word, and 0 for a software event.")
{
    expect_only_word(PERF_SAMPLE_WEIGHT, "weight", 0);
}

CHECK("sample.weight-struct", "PERF_SAMPLE_WEIGHT_STRUCT packs its three weights in one word.")
{
    since_linux(5, 12);
    expect_only_word(PERF_SAMPLE_WEIGHT_STRUCT, "weights", 0);
}

CHECK("sample.transaction", "PERF_SAMPLE_TRANSACTION is 0 outside a transaction.")
{
    expect_only_word(PERF_SAMPLE_TRANSACTION, "transaction", 0);
}

CHECK("sample.data-source", "PERF_SAMPLE_DATA_SRC says 'not available' for a software event.")
{
    struct record sample = fault_with(PERF_SAMPLE_DATA_SRC);
    union perf_mem_data_src source = {.val = cursor_u64(&sample.rest)};
    expect_equal("mem_op", source.mem_op, PERF_MEM_OP_NA);
    expect_equal("mem_lvl", source.mem_lvl, PERF_MEM_LVL_NA);
    expect_whole(&sample);
}

/* A minor fault is sampled once the page is there. Returns the field's one word. */
static uint64_t word_after_store(uint64_t field, volatile char *page)
{
    struct stream *stream = open_stream(
        SOFTWARE(PAGE_FAULTS_MIN, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR | field));
    *page = 1;
    struct record sample = expect_sample_at(stream, page);
    uint64_t word = cursor_u64(&sample.rest);
    expect_whole(&sample);
    return word;
}

CHECK("sample.physical-address", "PERF_SAMPLE_PHYS_ADDR agrees with /proc/self/pagemap.")
{
    const uint64_t frame_bits = (UINT64_C(1) << 55) - 1;
    char *page = fresh_pages(1);
    uint64_t physical = word_after_store(PERF_SAMPLE_PHYS_ADDR, page + 40);
    uint64_t entry = 0;
    int map = (int)need("open /proc/self/pagemap", open("/proc/self/pagemap", O_RDONLY));
    need("read /proc/self/pagemap",
         pread(map, &entry, sizeof entry, (off_t)((uintptr_t)page / page_size() * sizeof entry)));
    if (!(entry & frame_bits))
        skip("/proc/self/pagemap hides physical addresses without CAP_SYS_ADMIN");
    expect_equal("the physical address", physical, (entry & frame_bits) * page_size() + 40);
}

CHECK("sample.data-page-size", "PERF_SAMPLE_DATA_PAGE_SIZE is the size of the page at the address.")
{
    since_linux(5, 11);
    expect_equal("bytes", word_after_store(PERF_SAMPLE_DATA_PAGE_SIZE, fresh_pages(1)),
                 page_size());
}

CHECK("sample.code-page-size", "PERF_SAMPLE_CODE_PAGE_SIZE is the size of the page at the ip.")
{
    since_linux(5, 11);
    uint64_t size = word_after_store(PERF_SAMPLE_CODE_PAGE_SIZE, fresh_pages(1));
    /* A file's pages may be mapped several at a time. */
    expect_between("bytes", size, page_size(), 512 * page_size());
    expect_equal("bits that are set in it", (uint64_t)__builtin_popcountll(size), 1);
}

CHECK("sample.layout", "Fields come in the order of perf_event.h, whatever their bits' order.")
{
    const uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                            PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                            PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                            PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_WEIGHT;
    int cpu = stay_on_this_cpu();
    struct record sample = sample_one_fault(
        open_stream(SAMPLED_FAULTS(fields, .sample_regs_user = STACK_AND_PC_REGISTERS)));
    expect_equal("tid", sample.tid, (uint64_t)gettid());
    expect_equal("id", sample.id, sample.identifier);
    expect_equal("stream_id", sample.stream_id, sample.identifier);
    expect_equal("cpu", sample.cpu, (uint64_t)cpu);
    expect_equal("period", sample.period, 1);
    expect_between("the count", cursor_u64(&sample.rest), 1, STRAY_FAULTS);
    cursor_take_array(&sample.rest, cursor_u64(&sample.rest), sizeof(uint64_t));
    expect_own_registers(&sample);
    expect_equal("weight", cursor_u64(&sample.rest), 0);
    expect_whole(&sample);
}
