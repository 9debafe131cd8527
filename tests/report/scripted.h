/* Writes recordings whose every sample is known. Their functions are stored names. */
#pragma once

#include "base/string_table.h"
#include "perfdata/writer.h"
#include "record/encoder.h"
#include "support/shell.h"
#include <fcntl.h>
#include <sys/mman.h>

enum {
    CODE_START = 0x400000,
    FUNCTION_SIZE = 16,
    MOST_FRAMES = 64
};

#define SCRIPTED_MODULE "/nowhere/app"

enum scripted_end {
    ENDS_WHOLE,
    ENDS_CUT,
    ENDS_UNSAID /* as a walk by the kernel does */
};

struct scripted_sample {
    const char *stack; /* outermost first, with '>' between; "?" is an address without a name */
    const char *thread;
    uint32_t tid; /* the process is the tid without its last digit */
    unsigned count;
    uint64_t period;
    enum scripted_end end;
    size_t event; /* 0 is cpu-clock and 1 page-faults */
    uint64_t lost_before;
};

struct scripted {
    struct perfdata_writer *writer;
    struct perf_event_attr attrs[2];
    struct string_table functions;
    uint64_t time;
};

static const struct pevkit_build_id scripted_build_id = {20, {1, 2, 3}};

static inline void scripted_add(struct scripted *file, size_t event, struct pevkit_record record)
{
    AUTO(buffer) struct buffer bytes = {0};
    record.id = event + 1;
    record.time = file->time;
    record.pid = record.tid / 10 * 10;
    record.misc |= PERF_RECORD_MISC_USER;
    assert_ok(record_encode(&file->attrs[event], &record, &bytes));
    assert_ok(perfdata_writer_add_records(file->writer, bytes.bytes, bytes.size));
}

static inline size_t scripted_chain(struct scripted *file, const struct scripted_sample *sample,
                                    uint64_t chain[MOST_FRAMES])
{
    size_t length = 0;
    chain[length++] = PERF_CONTEXT_USER;
    for (char *names = format(">%s", sample->stack), *last; (last = strrchr(names, '>'));) {
        uint32_t id = 4095;
        if (!text_equal(last + 1, "?"))
            assert_ok(string_table_intern(&file->functions, last + 1, &id));
        chain[length++] = CODE_START + id * FUNCTION_SIZE + 4;
        *last = '\0';
    }
    for (unsigned i = sample->end; i < ENDS_UNSAID; i++)
        chain[length++] = PERF_CONTEXT_USER;
    return length;
}

static inline void scripted_add_samples(struct scripted *file, const struct scripted_sample *sample)
{
    uint32_t tid = sample->tid ? sample->tid : 100;
    scripted_add(file, 0,
                 (struct pevkit_record){.type = PERF_RECORD_COMM,
                                        .tid = tid,
                                        .comm.name = sample->thread ? sample->thread : "app"});
    scripted_add(file, 0,
                 (struct pevkit_record){.type = PERF_RECORD_MMAP2,
                                        .misc = PERF_RECORD_MISC_MMAP_BUILD_ID,
                                        .tid = tid,
                                        .mapping = {.start = CODE_START,
                                                    .length = 4096UL * FUNCTION_SIZE,
                                                    .path = SCRIPTED_MODULE,
                                                    .build_id = scripted_build_id,
                                                    .protection = PROT_EXEC}});
    if (sample->lost_before)
        scripted_add(file, 0,
                     (struct pevkit_record){
                         .type = PERF_RECORD_LOST, .tid = tid, .lost.count = sample->lost_before});
    uint64_t chain[MOST_FRAMES];
    size_t length = scripted_chain(file, sample, chain);
    for (unsigned i = 0; i < MAXIMUM(sample->count, 1); i++, file->time += 1000000000)
        scripted_add(file, sample->event,
                     (struct pevkit_record){.type = PERF_RECORD_SAMPLE,
                                            .tid = tid,
                                            .sample = {.ip = chain[1],
                                                       .period = MAXIMUM(sample->period, 1),
                                                       .callchain = chain,
                                                       .callchain_length = length}});
}

/* A sample each second from second 1. The names come last, after every sample that needs them. */
static inline void write_scripted_by(char *const *command_line, const char *path,
                                     const struct scripted_sample *samples, size_t count)
{
    static const uint64_t ids[] = {1, 2};
    struct scripted file = {.time = 1000000000};
    struct pevkit_event_info events[2];
    for (size_t i = 0; i < 2; i++) {
        file.attrs[i] = (struct perf_event_attr){
            .size = sizeof file.attrs[i],
            .type = PERF_TYPE_SOFTWARE,
            .config = i ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK,
            .sample_period = 1000000,
            .sample_id_all = 1,
            .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN};
        events[i] = (struct pevkit_event_info){.name = i ? "page-faults:u" : "cpu-clock",
                                               .attr = &file.attrs[i],
                                               .index = i,
                                               .ids = &ids[i],
                                               .id_count = 1};
    }
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_ok(perfdata_writer_create(
        fd, path, false,
        &(struct perfdata_header){.events = events, .event_count = 2, .command_line = command_line},
        &file.writer));
    for (size_t i = 0; i < count; i++) {
        scripted_add_samples(&file, &samples[i]);
        assert_ok(perfdata_writer_flush(file.writer));
    }
    for (uint32_t id = 0; id < file.functions.strings.count; id++)
        assert_ok(perfdata_writer_add_name(
            file.writer,
            &(struct stored_name){SCRIPTED_MODULE, scripted_build_id, (uint64_t)id * FUNCTION_SIZE,
                                  FUNCTION_SIZE, string_table_get(&file.functions, id)}));
    assert_ok(perfdata_writer_finish(file.writer));
    perfdata_writer_destroy(file.writer);
    string_table_deinit(&file.functions);
}

static inline void write_scripted(const char *path, const struct scripted_sample *samples,
                                  size_t count)
{
    write_scripted_by(NULL, path, samples, count);
}

#define WRITE_SCRIPTED(path, ...)                                                                  \
    do {                                                                                           \
        const struct scripted_sample samples_[] = {__VA_ARGS__};                                   \
        write_scripted(path, samples_, COUNT_OF(samples_));                                        \
    } while (0)

#define HOSTILE_THREAD "a;b\n\033[2J\xff\""
#define HOSTILE_FUNCTION "f;g\n\033]0;x\a\xe2\x80\xae\"</script"

static inline json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    if (!value)
        fail_msg("the JSON lacks '%s'", key);
    return value;
}

static inline void assert_refused(const char *arguments, const char *reason)
{
    struct shell_result result = shell("pevkit %s", arguments);
    assert_int_equal(result.status, 125);
    assert_contains(result.err, reason);
}
