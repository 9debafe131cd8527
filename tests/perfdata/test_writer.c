/* What the writer writes, as our reader and perf see it. PERF names a second perf to try. */
#include "perfdata/recording.h"
#include "perfdata/writer.h"
#include "record/encoder.h"
#include "record/layout.h"
#include "support/shell.h"
#include <fcntl.h>
#include <sys/resource.h>

enum {
    BATCH = 3000
};

static const struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .sample_period = 1000,
    .sample_id_all = 1,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN};
static const uint64_t ids[20000] = {1};
static const struct pevkit_event_info event = {
    .name = "my-clock", .attr = &attr, .ids = ids, .id_count = COUNT_OF(ids)};

static struct perfdata_writer *start_writing(int fd, bool as_pipe)
{
    struct perfdata_header header = {&event, 1, (char *[]){"pevkit", "record", NULL}, NULL};
    struct perfdata_writer *writer;
    assert_ok(perfdata_writer_create(fd, "out", as_pipe, &header, &writer));
    return writer;
}

static int create_output(void)
{
    return open("out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static void add_sample(struct perfdata_writer *writer, uint64_t time, const uint64_t *chain,
                       size_t length)
{
    struct pevkit_record record = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .pid = 5,
        .tid = 5,
        .time = time,
        .sample = {.ip = time, .callchain = chain, .callchain_length = length}};
    AUTO(buffer) struct buffer bytes = {0};
    assert_ok(record_encode(&attr, &record, &bytes));
    assert_ok(perfdata_writer_add_records(writer, bytes.bytes, bytes.size));
}

static void add_batch(struct perfdata_writer *writer, uint64_t batch)
{
    uint64_t seed = batch + 1;
    for (uint64_t i = 1; i <= BATCH; i++)
        add_sample(writer, batch * BATCH + i,
                   (uint64_t[]){PERF_CONTEXT_USER, random_next(&seed) >> 20}, 2);
}

struct contents {
    size_t samples;
    const char *notice;
};

static struct contents read_to_end(struct pevkit_recording *recording)
{
    size_t samples = 0;
    for (const struct pevkit_record *record;;) {
        assert_ok(pevkit_recording_next(recording, &record));
        if (!record)
            break;
        assert_int_equal(record->sample.ip, ++samples);
    }
    const struct pevkit_notice *notice = pevkit_notices_get(pevkit_recording_notices(recording), 0);
    return (struct contents){samples, format("%s", notice ? notice->text : "")};
}

static struct contents read_output(void)
{
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    assert_ok(pevkit_recording_open("out", &recording));
    assert_string_equal(pevkit_recording_event(recording, 0)->name, "my-clock");
    assert_int_equal(pevkit_recording_event(recording, 0)->id_count, COUNT_OF(ids));
    assert_string_equal(pevkit_recording_info(recording)->command_line, "pevkit record");
    return read_to_end(recording);
}

static void assert_perf_reads(bool as_pipe, size_t samples)
{
    skip_unless_installed("perf");
    const char *perfs[] = {"perf", getenv("PERF")};
    for (size_t i = 0; i < COUNT_OF(perfs) && perfs[i]; i++) {
        const char *input = as_pipe ? "- < out" : "out";
        assert_string_equal(
            shell_ok("%s script -F event -i %s | grep -c my-clock", perfs[i], input).out,
            format("%zu\n", samples));
        assert_contains(shell_ok("%s report --stdio -g none -s pid -n -i %s", perfs[i], input).out,
                        format(" %zu ", samples));
    }
}

static void check_layout(bool as_pipe)
{
    AUTO_CLOSE int fd = create_output();
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, as_pipe);
    assert_int_equal(read_output().samples, 0);
    add_batch(writer, 0);
    struct stored_name name = {"/bin/sh", {20, {9}}, 0x1000, 32, "main"};
    assert_ok(perfdata_writer_add_name(writer, &name));
    assert_ok(perfdata_writer_flush(writer));
    assert_int_equal(read_output().samples, BATCH);
    assert_contains(read_output().notice, "killed");
    assert_perf_reads(as_pipe, BATCH);

    add_batch(writer, 1);
    assert_ok(perfdata_writer_add_notice(writer, &(struct pevkit_notice){.text = "a remark"}));
    assert_ok(perfdata_writer_finish(writer));
    assert_perf_reads(as_pipe, BATCH + BATCH);
    AUTO_CLOSE int saved_input = dup(STDIN_FILENO);
    FILE *cat = popen("cat out", "r"); /* NOLINT(cert-env33-c) */
    dup2(fileno(cat), STDIN_FILENO);
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    assert_ok(pevkit_recording_open("-", &recording));
    dup2(saved_input, STDIN_FILENO);
    struct contents contents = read_to_end(recording);
    pclose(cat);
    assert_int_equal(contents.samples, BATCH + BATCH);
    assert_string_equal(contents.notice, "a remark");
    assert_null(pevkit_notices_get(pevkit_recording_notices(recording), 1));
    const struct stored_name *stored = recording_stored_name(recording, 0);
    assert_string_equal(stored->name, "main");
    assert_string_equal(stored->module_path, "/bin/sh");
    assert_int_equal(stored->offset, 0x1000);
    assert_memory_equal(&stored->build_id, &name.build_id, sizeof name.build_id);
}

TEST(the_file_layout_is_whole_after_every_flush)
{
    check_layout(false);
}

TEST(the_pipe_layout_is_whole_after_every_flush)
{
    check_layout(true);
}

TEST(a_truncated_file_yields_its_whole_records)
{
    AUTO_CLOSE int fd = create_output();
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, false);
    off_t start = (off_t)perfdata_writer_bytes_written(writer);
    add_batch(writer, 0);
    assert_ok(perfdata_writer_finish(writer));
    size_t before = BATCH;
    for (off_t size = (off_t)perfdata_writer_bytes_written(writer) - 200; size > start;
         size -= 997) {
        assert_int_equal(ftruncate(fd, size), 0);
        struct contents contents = read_output();
        assert_contains(contents.notice, "truncated");
        assert_true(contents.samples <= before);
        before = contents.samples;
    }
}

TEST(a_small_file_that_loses_its_end_keeps_most_samples)
{
    enum {
        SAMPLES = 200
    };
    AUTO_CLOSE int fd = create_output();
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, false);
    off_t start = (off_t)perfdata_writer_bytes_written(writer);
    uint64_t seed = 1;
    for (uint64_t time = 1; time <= SAMPLES; time++)
        add_sample(writer, time, (uint64_t[]){PERF_CONTEXT_USER, random_next(&seed) >> 20}, 2);
    assert_ok(perfdata_writer_finish(writer));
    off_t data_size = (off_t)perfdata_writer_bytes_written(writer) - start;
    for (int percent = 99; percent > 30; percent--) {
        assert_int_equal(ftruncate(fd, start + data_size * percent / 100), 0);
        assert_in_range(read_output().samples, SAMPLES * (percent - 25) / 100, SAMPLES);
    }
}

static void write_incompressible_samples(int fd, uint64_t count)
{
    static uint64_t chain[4096];
    uint64_t seed = 4;
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, false);
    for (uint64_t time = 1; time <= count; time++) {
        for (size_t i = 0; i < COUNT_OF(chain); i++)
            chain[i] = random_next(&seed) >> 1;
        add_sample(writer, time, chain, COUNT_OF(chain));
    }
    assert_ok(perfdata_writer_finish(writer));
}

TEST(a_long_file_may_be_truncated_or_left_while_it_is_read)
{
    AUTO_CLOSE int fd = create_output();
    write_incompressible_samples(fd, 600);
    assert_int_equal(read_output().samples, 600);
    AUTO(pevkit_recording) struct pevkit_recording *left = NULL;
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    assert_ok(pevkit_recording_open("out", &left));
    assert_ok(pevkit_recording_open("out", &recording));
    assert_int_equal(ftruncate(fd, 8 << 20), 0);
    struct contents contents = read_to_end(recording);
    assert_in_range(contents.samples, 200, 300);
    assert_contains(contents.notice, "truncated");
}

TEST(a_failed_write_keeps_what_was_flushed)
{
    AUTO_CLOSE int fd = create_output();
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, false);
    add_batch(writer, 0);
    assert_ok(perfdata_writer_flush(writer));
    add_batch(writer, 1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){perfdata_writer_bytes_written(writer) + 999, usual.rlim_max});
    struct pevkit_error *error = perfdata_writer_flush(writer);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(error, PEVKIT_ERROR_SYSTEM, "is kept");
    assert_fails(perfdata_writer_finish(writer), PEVKIT_ERROR_SYSTEM, "earlier failure");
    assert_int_equal(read_output().samples, BATCH);
    assert_perf_reads(false, BATCH);
}

TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    struct perfdata_header header = {.events = &event, .event_count = 1};
    struct perfdata_writer *writer;
    assert_fails(perfdata_writer_create(ends[1], "-", false, &header, &writer), PEVKIT_ERROR_SYSTEM,
                 "has ended");
    close(ends[1]);
}

TEST(deferred_chains_join_their_samples_in_order)
{
    AUTO_CLOSE int fd = create_output();
    AUTO(perfdata_writer) struct perfdata_writer *writer = start_writing(fd, false);
    add_sample(writer, 1, (uint64_t[]){PERF_CONTEXT_KERNEL, 10, CONTEXT_USER_DEFERRED, 77}, 4);
    add_sample(writer, 2, (uint64_t[]){PERF_CONTEXT_KERNEL, 10, CONTEXT_USER_DEFERRED, 78}, 4);
    struct {
        struct perf_event_header header;
        uint64_t cookie, length, frames[2], task, time;
    } chain = {{RECORD_CALLCHAIN_DEFERRED, 0, sizeof chain}, 77, 2, {20, 30}, 5, 3};
    assert_ok(perfdata_writer_add_records(writer, &chain, sizeof chain));
    assert_ok(perfdata_writer_finish(writer));

    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    assert_ok(pevkit_recording_open("out", &recording));
    const uint64_t joined[] = {PERF_CONTEXT_KERNEL, 10, PERF_CONTEXT_USER, 20, 30};
    const struct pevkit_record *record;
    /* The second sample's chain never comes, so it ends at the marker. */
    for (size_t length = 5; length >= 3; length -= 2) {
        assert_ok(pevkit_recording_next(recording, &record));
        assert_int_equal(record->sample.callchain_length, length);
        assert_memory_equal(record->sample.callchain, joined, length * sizeof *joined);
    }
    assert_ok(pevkit_recording_next(recording, &record));
    assert_null(record);
}

TEST_MAIN(CASE(the_file_layout_is_whole_after_every_flush),
          CASE(the_pipe_layout_is_whole_after_every_flush),
          CASE(a_truncated_file_yields_its_whole_records),
          CASE(a_small_file_that_loses_its_end_keeps_most_samples),
          CASE(a_long_file_may_be_truncated_or_left_while_it_is_read),
          CASE(a_failed_write_keeps_what_was_flushed),
          CASE(a_closed_pipe_is_an_error_and_no_signal),
          CASE(deferred_chains_join_their_samples_in_order))
