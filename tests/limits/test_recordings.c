/* A recording past a limit is refused by name, and one below it costs no more than it must. */
#include "crafted.h"

#include <sys/resource.h>
#include <zstd.h>

enum {
    MOST_MAPPINGS = 1 << 17
};

/* A zstd frame whose every block is 128 KB of one byte, which reads as unknown records. */
static void add_packed_run(struct buffer *file, unsigned window_bits, int blocks)
{
    size_t start = record_begin(file, TOOL_COMPRESSED);
    buffer_append(file, (uint8_t[]){0x28, 0xb5, 0x2f, 0xfd, 0, (uint8_t)((window_bits - 10) << 3)},
                  6);
    for (int i = 0; i < blocks; i++)
        buffer_append(file, "\x02\x00\x10\xf8", 4);
    record_end(file, start);
}

TEST(a_recording_that_unpacks_without_end)
{
    struct buffer file = crafted_begin("cpu-clock");
    add_packed_run(&file, 20, 16000);
    crafted_save(&file);
    assert_refused("report", "unpacks");
    assert_refused("script", "unpacks");
}

TEST(a_zstd_window_that_is_too_large)
{
    for (unsigned bits = 27; bits <= 28; bits++) {
        struct buffer file = crafted_begin("cpu-clock");
        crafted_sample(&file, 1, CODE_START);
        add_packed_run(&file, bits, 1);
        crafted_save(&file);
        assert_int_equal(strstr(capped(0, "report").err, "damaged") != NULL, bits == 28);
    }
}

TEST(the_files_of_a_directory)
{
    struct buffer file = {0};
    add_packed_run(&file, 27, 480);
    crafted_save(&file);
    shell_ok("mkdir parts && for i in $(seq 0 15); do cp perf.data parts/data.$i; done");
    file = crafted_begin("cpu-clock");
    crafted_sample(&file, 1, CODE_START);
    crafted_save(&file);
    shell_ok("cp perf.data parts/data");
    assert_refused("report -i parts", "unpacks");

    struct rlimit descriptors;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &descriptors), 0);
    descriptors.rlim_cur = MAXIMUM(descriptors.rlim_cur, 4200);
    if (setrlimit(RLIMIT_NOFILE, &descriptors) != 0)
        skip_because("it needs 4,200 descriptors");
    for (int i = 16; i <= 4096; i++)
        assert_int_equal(link("parts/data.0", format("parts/data.%d", i)), 0);
    assert_refused("report -i parts", "4096 files");
}

/* 600 MB with no end of a round, all behind a sample whose call chain never comes. */
TEST(records_that_wait)
{
    static const uint64_t chain[] = {CONTEXT_USER_DEFERRED, 1};
    static const struct {
        struct perf_event_header header;
        uint8_t body[60000];
    } unknown = {.header = {RECORD_FIRST_TOOL_TYPE - 1, .size = sizeof unknown}};
    uint8_t packed[256];
    size_t size = ZSTD_compress(packed, sizeof packed, &unknown, sizeof unknown, 1);
    assert_false(ZSTD_isError(size));
    struct buffer file = crafted_begin("cpu-clock");
    crafted_add(
        &file, 1,
        (struct pevkit_record){PERF_RECORD_SAMPLE,
                               .sample = {CODE_START, .callchain = chain, .callchain_length = 2}});
    for (int i = 0; i < 10000; i++) {
        size_t start = record_begin(&file, TOOL_COMPRESSED2);
        buffer_append_u64(&file, size);
        buffer_append(&file, packed, size);
        record_end(&file, start);
    }
    crafted_save(&file);
    assert_contains(capped(0, "report --format folded").out, "[cut]");
}

TEST(too_many_events_types_and_notices)
{
    struct buffer file = crafted_begin("cpu-clock");
    for (int i = 0; i < 16384; i++) {
        size_t start = record_begin(&file, TOOL_ATTR);
        buffer_append(&file, &crafted_attr, sizeof crafted_attr);
        record_end(&file, start);
    }
    crafted_save(&file);
    assert_refused("report", "16,384 events");

    file = crafted_begin("cpu-clock");
    for (uint32_t type = 1000; type <= 1000 + 1024; type++)
        record_end(&file, record_begin(&file, type));
    crafted_save(&file);
    assert_refused("report", "1024 record types");

    file = crafted_begin("cpu-clock");
    crafted_sample(&file, 1, CODE_START);
    for (int i = 1; i <= 1000; i++) {
        size_t start = note_begin(&file, NOTE_NOTICE);
        buffer_append_u32(&file, PEVKIT_NOTICE_ADVICE);
        buffer_append_format(&file, "notice %d.%c", i, 0);
        record_end(&file, start);
    }
    crafted_save(&file);
    const char *notices = capped(0, "report").err;
    assert_contains(notices, "notice 256.");
    assert_lacks(notices, "notice 257.");
}

static void save_one_record(struct perf_event_attr attr, const char *format,
                            struct pevkit_record record)
{
    struct pevkit_event_info event = {"a:b", &attr, .tracepoint_system = "a", format};
    struct buffer file = {0};
    attr.size = sizeof attr;
    preamble_for_pipe(&(struct perfdata_header){.events = &event, .event_count = 1}, &file);
    assert_ok(record_encode(&attr, &record, &file));
    crafted_save(&file);
}

TEST(the_highest_cpu)
{
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, .sample_id_all = 1, .context_switch = 1,
                                   .sample_type =
                                       PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU};
    struct pevkit_record record = {PERF_RECORD_SWITCH, .pid = 1, .tid = 1, .time = 1, .cpu = 8191};
    save_one_record(attr, NULL, record);
    capped(0, "sched latency");
    record.cpu++;
    save_one_record(attr, NULL, record);
    assert_refused("sched latency", "8192 CPUs");
}

static bool fields_are_shown(int count, int padding)
{
    AUTO(buffer) struct buffer text = {0};
    buffer_append_format(&text, "name: b\nID: 0\nformat:%*s\n", padding, "");
    for (int i = 0; i < count; i++)
        buffer_append_format(&text, "\tfield:int f%d;\toffset:8;\tsize:4;\tsigned:1;\n", i);
    buffer_append_text(&text, "\nprint fmt: \"shown=%d\", REC->f0\n");
    save_one_record((struct perf_event_attr){PERF_TYPE_TRACEPOINT, .sample_type = PERF_SAMPLE_RAW},
                    buffer_text(&text),
                    (struct pevkit_record){PERF_RECORD_SAMPLE,
                                           .sample = {.raw = (int[]){0, 0, 7}, .raw_size = 12}});
    struct shell_result result = capped(0, "script");
    bool are_shown = strstr(result.out, "shown=7");
    assert_int_equal(strstr(result.err, "32 KB or 256 fields") == NULL, are_shown);
    return are_shown;
}

TEST(the_format_of_a_tracepoint)
{
    assert_true(fields_are_shown(256, 20000));
    assert_false(fields_are_shown(257, 0));
    assert_false(fields_are_shown(1, 32768));
}

/* In a sparse file that is as long as its header says. */
static void save_header(struct file_section attrs, struct file_section ids)
{
    struct buffer file = {0};
    struct file_header header = {
        {FILE_MAGIC, sizeof header}, sizeof crafted_attr + sizeof ids, attrs, {4096, 8}};
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, &crafted_attr, sizeof crafted_attr);
    buffer_append(&file, &ids, sizeof ids);
    crafted_save(&file);
    assert_int_equal(truncate("perf.data", 4L << 30), 0);
}

TEST(huge_counts_in_a_header)
{
    uint64_t entry = sizeof crafted_attr + sizeof(struct file_section);
    save_header((struct file_section){sizeof(struct file_header), entry << 24},
                (struct file_section){0});
    assert_refused("report", "limit");
    save_header((struct file_section){sizeof(struct file_header), entry},
                (struct file_section){8192, 1UL << 31});
    assert_refused("report", "limit of 64.0 MB");
    save_header((struct file_section){sizeof(struct file_header), entry},
                (struct file_section){8192, ((4 << 20) + 1) * sizeof(uint64_t)});
    assert_refused("report", "4,194,304 event ids");
}

TEST(events_that_share_one_long_format)
{
    struct perf_event_attr attr = {PERF_TYPE_TRACEPOINT, sizeof attr};
    struct pevkit_event_info event = {"a:b", &attr, .tracepoint_system = "a",
                                      format("name: b\nID: 0\n%*s", 4 << 20, "")};
    struct buffer file = {0};
    preamble_for_pipe(&(struct perfdata_header){.events = &event, .event_count = 1}, &file);
    for (int i = 0; i < 16000; i++) {
        size_t start = record_begin(&file, TOOL_ATTR);
        buffer_append(&file, &attr, sizeof attr);
        record_end(&file, start);
    }
    crafted_save(&file);
    assert_refused("sched latency", "limit of 256 MB");
}

static struct buffer map_upwards(uint64_t count)
{
    struct buffer file = crafted_begin("cpu-clock");
    for (uint64_t i = 0; i < count; i++)
        crafted_map(&file, 1, CODE_START + i * CODE_SIZE, "/gone");
    return file;
}

TEST(mappings_in_ascending_order)
{
    struct buffer file = map_upwards(MOST_MAPPINGS + 1);
    crafted_save(&file);
    assert_refused("report", "more than 131072 mappings");
}

TEST(many_forks_of_many_mappings)
{
    struct buffer file = map_upwards(20000);
    for (uint32_t pid = 2; pid < 10000; pid++) {
        crafted_add(&file, pid, (struct pevkit_record){PERF_RECORD_FORK, .task = {1, 1}});
        crafted_map(&file, pid, CODE_START + (uint64_t)pid * CODE_SIZE, "/other");
        crafted_sample(&file, pid, CODE_START);
    }
    crafted_save(&file);
    assert_contains(capped(0, "report --sort dso").out, "100.00%  gone");
}

TEST(the_deepest_stack_in_every_format)
{
    static uint64_t chain[8100] = {PERF_CONTEXT_USER};
    struct buffer file = crafted_begin("cpu-clock");
    for (uint64_t i = 1; i < COUNT_OF(chain); i++) {
        chain[i] = i * CODE_SIZE + 1;
        crafted_map(&file, 1, i * CODE_SIZE, i % 2 ? "/odd" : "/even");
    }
    crafted_add(&file, 1,
                (struct pevkit_record){
                    PERF_RECORD_SAMPLE,
                    .sample = {chain[1], .callchain = chain, .callchain_length = COUNT_OF(chain)}});
    crafted_save(&file);
    const char *const formats[] = {"text", "json", "folded", "svg", "html", "firefox", "trace"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_contains(capped(0, format("report --format %s", formats[i])).out, "odd");
}

TEST_MAIN(CASE(a_recording_that_unpacks_without_end), CASE(a_zstd_window_that_is_too_large),
          CASE(the_files_of_a_directory), CASE(records_that_wait),
          CASE(too_many_events_types_and_notices), CASE(the_highest_cpu),
          CASE(the_format_of_a_tracepoint), CASE(huge_counts_in_a_header),
          CASE(events_that_share_one_long_format), CASE(mappings_in_ascending_order),
          CASE(many_forks_of_many_mappings), CASE(the_deepest_stack_in_every_format))
