/* Recordings that perf and simpleperf wrote, and files that are no recordings. */
#include "base/file.h"
#include "perfdata/preamble.h"
#include "perfdata/recording.h"
#include "support/shell.h"

static struct pevkit_recording *open_recording(const char *path)
{
    struct pevkit_recording *recording;
    assert_ok(pevkit_recording_open(path, &recording));
    return recording;
}

static size_t count_samples(struct pevkit_recording *recording)
{
    size_t samples = 0;
    for (const struct pevkit_record *record;;) {
        assert_ok(pevkit_recording_next(recording, &record));
        if (!record)
            return samples;
        samples += record->type == PERF_RECORD_SAMPLE;
    }
}

static const char *all_notices(const struct pevkit_recording *recording)
{
    const char *text = "";
    const struct pevkit_notice *notice;
    for (size_t i = 0; (notice = pevkit_notices_get(pevkit_recording_notices(recording), i)); i++)
        text = format("%s%s\n", text, notice->text);
    return text;
}

static const char *all_counts(const struct pevkit_recording *recording)
{
    const char *text = "";
    const struct pevkit_record_count *count;
    for (size_t i = 0; (count = pevkit_recording_record_count(recording, i)); i++)
        text = format("%s%s%s=%lu", text, i ? "," : "",
                      count->name ? count->name : format("type%u", count->type), count->count);
    return text;
}

TEST(public_recordings_have_the_manifests_counts)
{
    char *rest = format("%s", read_text_file(public_recording_path("MANIFEST.tsv")));
    strsep(&rest, "\n");
    size_t files = 0;
    for (char *line; (line = strsep(&rest, "\n")) && *line; files++) {
        const char *name = strsep(&line, "\t");
        AUTO(pevkit_recording)
        struct pevkit_recording *recording = open_recording(public_recording_path(name));
        const struct pevkit_event_info *event;
        for (size_t i = 0; (event = pevkit_recording_event(recording, i)); i++)
            if (event->attr->type == PERF_TYPE_TRACEPOINT)
                assert_contains(event->name, format("%s:", event->tracepoint_system));
        assert_string_equal(format("%s %zu", name, count_samples(recording)),
                            format("%s %s", name, strsep(&line, "\t")));
        assert_string_equal(all_counts(recording), strsep(&line, "\t"));
        const char *notices = format("%s: %s", name, all_notices(recording));
        assert_lacks(notices, "malformed");
        assert_lacks(notices, "' is ");
    }
    assert_true(files > 0);
}

static void record_with_perf(const char *options)
{
    skip_unless_installed("perf");
    if (shell("perf record -N --no-bpf-event -e cpu-clock:u -c 200000 %s -- awk 'BEGIN { while (i "
              "< 500000) i++ }'",
              options)
            .status != 0)
        skip_because("perf cannot record here with %s", options);
}

TEST(samples_agree_with_perf)
{
    static const char *const options[] = {"-o a --call-graph dwarf", "-o b -z -g", "-o c --threads",
                                          "-o d --threads -z",
                                          "-o e -e '{task-clock,page-faults}:Su'"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        record_with_perf(options[i]);
        const char *path = format("%c", (int)('a' + i));
        AUTO(pevkit_recording) struct pevkit_recording *recording = open_recording(path);
        assert_string_equal(format("%zu\n", count_samples(recording)),
                            shell_ok("perf script -i %s -F tid | wc -l", path).out);
        assert_lacks(all_notices(recording), "recording");
        assert_contains(pevkit_recording_info(recording)->command_line, "awk");
    }
}

TEST(a_killed_perfs_file_is_read)
{
    record_with_perf("-o whole");
    AUTO(pevkit_recording) struct pevkit_recording *whole = open_recording("whole");
    size_t samples = count_samples(whole);
    shell_ok(
        "head -c %lu whole > killed && dd if=/dev/zero of=killed bs=8 seek=6 count=1 conv=notrunc",
        pevkit_recording_info(whole)->bytes_read);
    AUTO(pevkit_recording) struct pevkit_recording *killed = open_recording("killed");
    assert_int_equal(count_samples(killed), samples);
    assert_string_equal(pevkit_recording_event(killed, 0)->name, "cpu-clock:u");
    assert_contains(all_notices(killed), "killed");
}

TEST(other_files_are_refused_with_a_cause)
{
    shell_ok("echo text > text; echo 2ELIFREP........ > swapped; echo PERFILE2 > short");
    struct pevkit_recording *recording;
    assert_fails(pevkit_recording_open("absent", &recording), PEVKIT_ERROR_SYSTEM, "pevkit record");
    assert_fails(pevkit_recording_open(".", &recording), PEVKIT_ERROR_FORMAT, "directory");
    assert_fails(pevkit_recording_open("text", &recording), PEVKIT_ERROR_FORMAT, "not a recording");
    assert_fails(pevkit_recording_open("short", &recording), PEVKIT_ERROR_FORMAT, "cut short");
    assert_fails(pevkit_recording_open("swapped", &recording), PEVKIT_ERROR_UNSUPPORTED, "endian");
}

TEST(a_file_of_no_bytes_is_a_warning_for_every_reader)
{
    static const char *const commands[] = {"report",
                                           "report --stats",
                                           "report --weight wall",
                                           "report --format html",
                                           "report --format pprof",
                                           "report --format firefox",
                                           "report -i - <perf.data",
                                           "script",
                                           "annotate",
                                           "diff perf.data perf.data",
                                           "sched latency",
                                           "sched timehist"};
    write_text_file("perf.data", "");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_contains(shell_ok("pevkit %s >result", commands[i]).err, "is empty");
}

static struct pevkit_error *read_bytes(const struct buffer *file)
{
    AUTO_FCLOSE FILE *copy = tmpfile();
    TRY(file_write_all(fileno(copy), "copy", file->bytes, file->size));
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    TRY(pevkit_recording_open(format("/proc/self/fd/%d", fileno(copy)), &recording));
    for (const struct pevkit_record *record;;) {
        TRY(pevkit_recording_next(recording, &record));
        if (!record)
            return NULL;
    }
}

TEST(damaged_copies_end_in_records_or_an_error)
{
    static const char *const names[] = {"lpd-sleep.compressed.pipe.data", "lpd-sleep.data",
                                        "quipper-perf.data.branch-4.14",
                                        "simpleperf-perf_with_tracepoint_event.data"};
    uint64_t seed = 3;
    size_t finished = 0;
    for (size_t i = 0; i < 1000; i++) {
        AUTO(buffer) struct buffer file = {0};
        assert_ok(file_read(public_recording_path(names[i % COUNT_OF(names)]), SIZE_MAX, &file));
        for (size_t reach = file.size; reach > 200; reach /= 2)
            file.bytes[random_next(&seed) % reach] = (uint8_t)random_next(&seed);
        finished += !error_discard(read_bytes(&file));
    }
    assert_in_range(finished, 1, 999);
}

TEST(input_past_a_limit_is_refused)
{
    struct pevkit_event_info event = {.name = "cycles", .attr = &(struct perf_event_attr){0}};
    AUTO(buffer) struct buffer file = {0};
    preamble_for_pipe(&(struct perfdata_header){.events = &event, .event_count = 1}, &file);
    size_t preamble_size = file.size;
    assert_ok(read_bytes(&file));

    for (uint32_t type = 1000; type < 3000; type++)
        record_end(&file, record_begin(&file, type));
    assert_fails(read_bytes(&file), PEVKIT_ERROR_LIMIT, "record types");

    file.size = preamble_size;
    for (int i = 0; i < 20000; i++) {
        size_t start = record_begin(&file, TOOL_ATTR);
        buffer_append_zeros(&file, PERF_ATTR_SIZE_VER0);
        record_end(&file, start);
    }
    assert_fails(read_bytes(&file), PEVKIT_ERROR_LIMIT, "16,384 events");

    /* A zstd frame whose every block is 128 KB of one byte, which reads as unknown records. */
    file.size = preamble_size;
    size_t start = record_begin(&file, TOOL_COMPRESSED);
    buffer_append(&file, "\x28\xb5\x2f\xfd\x00\x50", 6);
    for (int i = 0; i < 16000; i++)
        buffer_append(&file, "\x02\x00\x10\xf8", 4);
    record_end(&file, start);
    assert_fails(read_bytes(&file), PEVKIT_ERROR_LIMIT, "unpacks");
}

TEST_MAIN(CASE(input_past_a_limit_is_refused), CASE(public_recordings_have_the_manifests_counts),
          CASE(samples_agree_with_perf), CASE(a_killed_perfs_file_is_read),
          CASE(other_files_are_refused_with_a_cause),
          CASE(a_file_of_no_bytes_is_a_warning_for_every_reader),
          CASE(damaged_copies_end_in_records_or_an_error))
