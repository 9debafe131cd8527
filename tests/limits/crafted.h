/* Recordings made a record at a time, and pevkit under caps on its memory and time. */
#pragma once

#include "base/file.h"
#include "perfdata/preamble.h"
#include "record/encoder.h"
#include "support/shell.h"
#include <fcntl.h>
#include <sys/mman.h>

enum {
    CODE_START = 0x400000,
    CODE_SIZE = 1 << 20
};

static const struct perf_event_attr crafted_attr = {
    .size = sizeof crafted_attr,
    .type = PERF_TYPE_SOFTWARE,
    .sample_period = 1000,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN};

static inline struct buffer crafted_begin(const char *event_name)
{
    struct pevkit_event_info event = {.name = event_name, .attr = &crafted_attr};
    struct buffer file = {0};
    preamble_for_pipe(&(struct perfdata_header){.events = &event, .event_count = 1}, &file);
    return file;
}

static inline void crafted_add(struct buffer *file, uint32_t pid, struct pevkit_record record)
{
    record.pid = record.tid = pid;
    record.misc = PERF_RECORD_MISC_USER;
    assert_ok(record_encode(&crafted_attr, &record, file));
}

static inline void crafted_map(struct buffer *file, uint32_t pid, uint64_t start, const char *path)
{
    crafted_add(file, pid,
                (struct pevkit_record){PERF_RECORD_MMAP2, .mapping = {start, CODE_SIZE, 0, path,
                                                                      .protection = PROT_EXEC}});
}

static inline void crafted_sample(struct buffer *file, uint32_t pid, uint64_t address)
{
    crafted_add(file, pid, (struct pevkit_record){PERF_RECORD_SAMPLE, .sample.ip = address});
}

/* As perf.data. Empties the buffer. */
static inline void crafted_save(struct buffer *file)
{
    AUTO_CLOSE int fd = open("perf.data", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_ok(file_write_all(fd, "perf.data", file->bytes, file->size));
    buffer_deinit(file);
}

static inline const char *in_test_folder(const char *name)
{
    return format("%s/%s", (char *)until_test_ends(getcwd(NULL, 0), free), name);
}

static inline uint64_t offset_of_work(void)
{
    return strtoull(shell_ok("nm program | grep ' work$'").out, NULL, 16);
}

/* A recording of one sample in `path`, at the place that the function `work` has in ./program. */
static inline void record_work_in(const char *path)
{
    struct buffer file = crafted_begin("cpu-clock");
    crafted_map(&file, 1, CODE_START, path);
    crafted_sample(&file, 1, CODE_START + offset_of_work());
    crafted_save(&file);
}

static inline void remove_file(void *path)
{
    unlink(path);
}

/* A recording of one sample in code that ./jit-1.dump may name. Returns its perf map's path. */
static inline const char *record_generated_code(void)
{
    uint32_t pid = (uint32_t)getpid();
    struct buffer file = crafted_begin("cpu-clock");
    crafted_map(&file, pid, CODE_START, "//anon");
    crafted_map(&file, pid, CODE_START + CODE_SIZE, in_test_folder("jit-1.dump"));
    crafted_sample(&file, pid, CODE_START);
    crafted_save(&file);
    return until_test_ends(format("/tmp/perf-%u.map", pid), remove_file);
}

/* The time is the CPU's, so load does not matter; the far longer timeout is for what blocks. */
static inline struct shell_result capped(int status, const char *arguments)
{
#ifdef __SANITIZE_ADDRESS__
    const char *caps = "ulimit -t 30; ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=1024";
#else
    const char *caps = "ulimit -t 10; ulimit -d 524288;";
#endif
    struct shell_result result = shell("%s timeout -s KILL 200 pevkit %s", caps, arguments);
    if (result.status != status)
        fail_msg("pevkit %s ended with %d: %.2000s", arguments, result.status, result.err);
    assert_lacks(result.err, "out of memory");
    return result;
}

#define assert_refused(arguments, reason) assert_contains(capped(125, arguments).err, reason)
