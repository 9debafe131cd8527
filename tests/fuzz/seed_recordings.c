/* Writes made-up recordings into ./recording: each kind of content, for each reader that uses it.
 */
#include "fuzz/targets.h"

#include "base/file.h"
#include "base/hash_map.h"
#include "perfdata/preamble.h"
#include "profile/wall_events.h"
#include "record/encoder.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

#define FIELD(name, offset, size)                                                                  \
    "\tfield:" name ";\toffset:" #offset ";\tsize:" #size ";\tsigned:1;\n"
#define TASK_FIELDS FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4)

enum {
    PID = 4200000, /* above any real one */
    CHILD = 2,     /* added to PID, as 0 and 1 are for its threads */
    CODE = 0x400000,
    STACK = 0x7000000,
    MOST_EVENTS = 4,
    STEPS = 12,
    USUAL = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
            PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
    EVERYTHING = KNOWN_SAMPLE_BITS & ~PERF_SAMPLE_WEIGHT,
};

enum layout {
    PIPED,
    PLAIN_FILE,
    COMPRESSED,
    DIRECTORY
};

struct event {
    const char *name;
    uint64_t fields;
    const char *format;
};

struct kind {
    const char *name;
    bool has_switches;
    struct event events[MOST_EVENTS];
};

/* clang-format off */
static const struct kind kinds[] = {
    {"chains", false, {{"cpu-clock", PERF_SAMPLE_CALLCHAIN},
                       {"faults", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ}}},
    {"stacks", false, {{"cpu-clock", PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER}}},
    {"fields", false, {{"cpu-clock", EVERYTHING}}},
    {"wall", true, {{"cpu-clock", PERF_SAMPLE_CALLCHAIN}, {WAIT_STACK_EVENT, PERF_SAMPLE_CALLCHAIN},
                    {CPU_QUOTA_EVENT}}},
    {"traced", false, {{"cpu-clock", PERF_SAMPLE_CALLCHAIN}, {BLOCKED_TIME_EVENT, PERF_SAMPLE_CALLCHAIN},
                       {RUNNABLE_TIME_EVENT, PERF_SAMPLE_CALLCHAIN}, {STOPPED_TIME_EVENT}}},
    {"tracepoints", true, {
        {"sched:sched_switch", PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN,
         "name: sched_switch\nID: 0\nformat:\n" FIELD("char prev_comm[16]", 8, 16)
         FIELD("pid_t prev_pid", 24, 4) FIELD("int prev_state", 28, 4) FIELD("char next_comm[16]", 32, 16)
         FIELD("pid_t next_pid", 48, 4) "\nprint fmt: \"%s %d\", REC->prev_comm, "
         "__print_flags(REC->prev_state, \"|\", { 1, \"S\" }, { 2, \"D\" }, { 16, \"X\" })\n"},
        {"sched:sched_waking", PERF_SAMPLE_RAW,
         "name: sched_waking\nID: 1\nformat:\n" TASK_FIELDS FIELD("__data_loc char[] path", 52, 4)
         FIELD("u32 list[2]", 28, 8) "\nprint fmt: \"pid=%d %s\", REC->pid, __get_str(path)\n"},
        {"sched:sched_migrate_task", PERF_SAMPLE_RAW,
         "name: sched_migrate_task\nID: 2\nformat:\n" TASK_FIELDS FIELD("int orig_cpu", 28, 4)},
        {"sched:sched_wakeup_new", PERF_SAMPLE_RAW, "name: sched_wakeup_new\nID: 3\nformat:\n" TASK_FIELDS}}},
};
/* clang-format on */

struct recording {
    struct perf_event_attr attrs[MOST_EVENTS];
    struct pevkit_event_info events[MOST_EVENTS];
    struct perfdata_header header;
    struct buffer records;
    uint64_t time;
};

static void describe(struct recording *file, const struct kind *kind)
{
    static const uint64_t ids[MOST_EVENTS] = {1, 2, 3, 4};
    static char *const command_line[] = {"pevkit", "record", NULL};
    size_t i = 0;
    for (const struct event *event; i < MOST_EVENTS && (event = &kind->events[i])->name; i++) {
        file->attrs[i] = (struct perf_event_attr){
            .size = sizeof file->attrs[i],
            .type = event->format ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
            .config = event->format || i == 0 ? i : PERF_COUNT_SW_DUMMY,
            .sample_period = 1000,
            .sample_type = USUAL | event->fields,
            .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
            .sample_regs_user = 0x1ff,
            .sample_regs_intr = 1,
            .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK,
            .use_clockid = kind->has_switches,
            .clockid = CLOCK_MONOTONIC,
            .sample_id_all = 1,
            .inherit = 1,
            .context_switch = kind->has_switches};
        file->events[i] = (struct pevkit_event_info){event->name, &file->attrs[i], i, &ids[i], 1,
                                                     "sched",     event->format};
    }
    file->header = (struct perfdata_header){file->events, i, command_line, .has_rank = true,
                                            .rank = (uint32_t)(kind - kinds)};
}

static void add(struct recording *file, size_t event, uint32_t tid, struct pevkit_record record)
{
    record.id = event + 1;
    record.time = file->time += 500000;
    record.tid = PID + tid;
    record.pid = tid == CHILD ? record.tid : PID;
    record.misc |= PERF_RECORD_MISC_USER;
    MUST(record_encode(&file->attrs[event], &record, &file->records));
}

static void add_sample(struct recording *file, size_t event, uint32_t tid, uint64_t step)
{
    uint64_t code[16];
    for (size_t i = 0; i < COUNT_OF(code); i++)
        code[i] = CODE + 0x3b0 + hash_u64(step + i) % 0x100; /* about where its code is */
    const uint64_t chain[] = {
        PERF_CONTEXT_KERNEL, -UINT64_C(0x1000), PERF_CONTEXT_USER, code[0], CODE + 0x2000, 0x1000,
        PERF_CONTEXT_USER};
    const uint64_t deferred[] = {CONTEXT_USER_DEFERRED, step};
    bool defers = step == 5;
    struct {
        uint32_t flags, current;
        char name[16];
        uint32_t id, state;
        char next_name[16];
        uint32_t next_id, path, padding;
    } raw = {0,        PID + tid, "first",    PID + (event ? !tid : tid),
             step % 3, "other",   PID + !tid, 6 << 16 | 8};
    struct pevkit_sample sample = {
        .ip = code[0],
        .period = 250000,
        .read_values = (uint64_t[]){2, step * 7, 1, step * 9, event + 1},
        .read_value_count = 5,
        .callchain = defers ? deferred : chain,
        .callchain_length = defers ? 2 : COUNT_OF(chain) - step % 2,
        .branches = (struct perf_branch_entry[]){{code[1], code[2]}, {code[3], code[4]}},
        .branch_count = 2,
        .raw = &raw,
        .raw_size = sizeof raw,
        .user_abi = PERF_SAMPLE_REGS_ABI_64,
        .user_registers = (uint64_t[9]){[6] = STACK + 16, STACK, code[0]},
        .user_stack = code,
        .user_stack_size = sizeof code};
    add(file, event, tid, (struct pevkit_record){PERF_RECORD_SAMPLE, .sample = sample});
    if (defers)
        add(file, event, tid,
            (struct pevkit_record){RECORD_CALLCHAIN_DEFERRED, .deferred = {step, chain + 2, 3}});
}

static void add_name(struct buffer *out, const char *module, uint64_t offset, const char *name)
{
    size_t start = note_begin(out, NOTE_NAME);
    buffer_append_zeros(out, sizeof(struct pevkit_build_id));
    buffer_append(out, module, strlen(module) + 1);
    buffer_append_u64(out, offset);
    buffer_append_u64(out, 64);
    buffer_append(out, name, strlen(name) + 1);
    record_end(out, start);
}

static void add_generated_name(struct buffer *out, uint64_t since, const char *name)
{
    size_t start = note_begin(out, NOTE_GENERATED_NAME);
    buffer_append_u32(out, PID);
    buffer_append(out, (uint64_t[]){since, 0x1000, 64}, 3 * sizeof(uint64_t));
    buffer_append(out, name, strlen(name) + 1);
    record_end(out, start);
}

static void add_feature(struct buffer *out, enum feature feature, const char *entry, uint32_t size)
{
    size_t start = record_begin(out, TOOL_FEATURE);
    buffer_append_u64(out, feature);
    buffer_append_u32(out, size);
    buffer_append(out, entry, size);
    record_end(out, start);
}

static void add_simpleperf_names(struct buffer *out)
{
    static const char fixed[] = "/gone\0\2\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0@\0\0\0\0\0\0\0@\0\0\0f";
    static const char message[] = "\n\5/gone\20\2\30\0\"\7\10@\20@\32\1g2\2\10";
    add_feature(out, FEATURE_SIMPLEPERF_FILES, fixed, sizeof fixed);
    add_feature(out, FEATURE_SIMPLEPERF_FILE_MESSAGES, message, sizeof message);
}

static void add_records(struct recording *file, const struct kind *kind)
{
    add_name(&file->records, "/gone", 0, "_ZN1a1bEi");
    add_generated_name(&file->records, 0, "listed");
    add_generated_name(&file->records, file->time, "dumped");
    add_simpleperf_names(&file->records);
    add(file, 0, 0,
        (struct pevkit_record){PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .comm = {"first"}});
    const struct pevkit_mapping mappings[] = {
        {CODE, 0x2000, 0, "/gcc", .protection = PROT_EXEC},
        {CODE + 0x2000, 64, 0, "/gone", .protection = PROT_EXEC},
        {0x8000, 64, 0, "/jit-1.dump", .protection = PROT_EXEC},
        {0x1000, 64, 0, "//anon", .protection = PROT_EXEC}};
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        add(file, 0, 0,
            (struct pevkit_record){i == 1 ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
                                   .mapping = mappings[i]});
    add(file, 0, 1, (struct pevkit_record){PERF_RECORD_FORK, .task = {PID, PID}});
    for (uint32_t step = 0, tid = 0; step < STEPS; step++) {
        add_sample(file, step % file->header.event_count, tid, step);
        if (step % 3)
            continue;
        if (kind->has_switches) {
            add(file, 0, tid,
                (struct pevkit_record){PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT});
            add(file, 0, !tid, (struct pevkit_record){PERF_RECORD_SWITCH});
        }
        tid = !tid;
        record_end(&file->records, record_begin(&file->records, TOOL_FINISHED_ROUND));
    }
    add(file, 0, CHILD, (struct pevkit_record){PERF_RECORD_FORK, .task = {PID, PID}});
    add(file, 0, CHILD, (struct pevkit_record){PERF_RECORD_MMAP2, .mapping = mappings[1]});
    add(file, 0, CHILD,
        (struct pevkit_record){PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .comm = {"child"}});
    add_sample(file, 0, CHILD, 0);
    add(file, 0, 0, (struct pevkit_record){PERF_RECORD_LOST, .lost = {3}});
    add(file, 0, 1, (struct pevkit_record){PERF_RECORD_EXIT, .task = {PID, PID}});
}

static void lay_out(const struct recording *file, enum layout layout, struct buffer *out)
{
    AUTO(buffer) struct buffer features = {0};
    if (layout == COMPRESSED) {
        struct fuzz_file written = fuzz_file_of("", 0);
        AUTO(perfdata_writer) struct perfdata_writer *writer = NULL;
        MUST(perfdata_writer_create(written.fd, "the seed", true, &file->header, &writer));
        MUST(perfdata_writer_add_records(writer, file->records.bytes, file->records.size));
        MUST(perfdata_writer_finish(writer));
        MUST(file_read(written.path, SIZE_MAX, out));
        return;
    }
    if (layout == PIPED)
        preamble_for_pipe(&file->header, out);
    else
        preamble_for_file(&file->header, out, &features);
    buffer_append(out, file->records.bytes, file->records.size);
    if (layout == PIPED)
        return;
    struct file_header *header = (struct file_header *)out->bytes;
    header->data.size = file->records.size;
    size_t skipped = sizeof(struct perf_event_header);
    buffer_append(out, features.bytes + skipped, features.size - skipped);
    for (int i = 0; layout == DIRECTORY && i < 2; i++) {
        buffer_append_text(out, FUZZ_SEPARATOR);
        buffer_append(out, file->records.bytes, file->records.size >> i);
    }
}

int main(void)
{
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct recording file = {.time = 1000000000};
        describe(&file, &kinds[k]);
        add_records(&file, &kinds[k]);
        for (unsigned reader = 0; reader < RECORDING_READERS; reader++) {
            AUTO(buffer) struct buffer out = {0};
            size_t turn = (k + reader) % 8;
            lay_out(&file, turn <= DIRECTORY ? (enum layout)turn : PIPED, &out);
            buffer_append(&out, &(uint8_t){(uint8_t)reader}, 1);
            AUTO_FREE char *path = text_format("recording/%s-%u", kinds[k].name, reader);
            AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
            MUST(file_write_all(fd, path, out.bytes, out.size));
        }
        buffer_deinit(&file.records);
    }
    return 0;
}
