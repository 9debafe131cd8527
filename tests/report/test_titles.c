/* What a profile says that it is of. */
#include "profile/subject.h"
#include "report/scripted.h"

enum {
    MOST_WORDS = 16
};

/* At spaces; a + stands for a space within a word. */
static void split(const char *line, char *words[static MOST_WORDS])
{
    char *rest = format("%s", line);
    for (size_t i = 0; (words[i] = strsep(&rest, " ")); i++)
        for (char *plus; (plus = strchr(words[i], '+'));)
            *plus = ' ';
}

static void record_as(const char *line)
{
    char *words[MOST_WORDS];
    split(line, words);
    /* The first thread of the process has no samples of the event that is shown. */
    const struct scripted_sample samples[] = {{.stack = "main", .thread = "server", .event = 1},
                                              {.stack = "work", .thread = "worker", .tid = 101},
                                              {.stack = "main", .thread = "child", .tid = 200}};
    write_scripted_by(words, "perf.data", samples, COUNT_OF(samples));
}

TEST(the_title_names_what_was_measured)
{
    static const char *const titles[][2] = {
        {"pevkit record -q -p 100 -- sleep 0.4", "server (process 100)"},
        {"pevkit profile -qp100 sleep 1", "server (process 100)"},
        {"pevkit record --pid=100 -p 7", "server (process 100), process 7"},
        {"pevkit record -p 1+2,3+4 -- sleep 1", "4 processes"},
        {"pevkit record --tid 101 -C 1 -- sleep 1", "worker (thread 101) on CPU 1"},
        {"pevkit watch counter -p 100 --record perf.data -- sleep 1", "server (process 100)"},
        {"pevkit sched record -a -- sleep 1", "the whole system"},
        {"pevkit record -a -C 0-3 -- sleep 1", "CPUs 0-3"},
        {"pevkit record -G web -- sleep 1", "cgroup web"},
        {"pevkit record -o my+-a -epage-faults -- ssh -p 22", "ssh -p 22"},
        {"pevkit record --wall git log -a -- file", "git log -a -- file"},
        {"pevkit sched record -- make", "make"},
        {"harness -a", "perf.data"},
    };
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        record_as(titles[i][0]);
        const char *report = shell_ok("pevkit report").out;
        assert_string_equal(format("%.*s", (int)strcspn(report, ":"), report), titles[i][1]);
    }
}

static const char *pprof_strings(const char *options)
{
    return shell_ok("pevkit report --format pprof -e cpu-clock %s | gzip -d | tr -c a-z_ ' '",
                    options)
        .out;
}

TEST(pprofs_labels_name_it_too)
{
    record_as("pevkit record -p 100 -- sleep 1");
    assert_lacks(pprof_strings(""), "sleep");
    assert_contains(pprof_strings("--pid 200"), "server");
    record_as("pevkit record -a -- sleep 1");
    assert_lacks(pprof_strings("--pid 200"), "server");
    assert_contains(pprof_strings("--tid 101"), "server");
}

static const char *perfs_subject(const char *line)
{
    char *words[MOST_WORDS];
    split(line, words);
    AUTO(subject) struct subject subject = {0};
    assert_ok(subject_init(&subject, (const char *const *)words, false));
    return subject.command               ? *subject.command
           : subject.processes.ids.count ? format("-p %u", subject.processes.ids.items[0])
           : subject.is_whole_system     ? "-a"
                                         : subject.user ?: "";
}

TEST(perfs_command_lines_are_understood)
{
    static const char *const subjects[][2] = {
        {"/usr/bin/perf record -F 99 -ag sleep 1", "-a"},
        {"perf record --call-graph fp -p 12 -- sleep 1", "-p 12"},
        {"perf record -u postgres -- sleep 1", "postgres"},
        {"perf record -Iax -g ./app -a", "./app"},
        {"perf record --some-day value -p 12 -- sleep 1", "-p 12"},
        {"perf record --some-day word ./app -a", ""},
        {"perf sched record -- sleep 1", "-a"},
        {"perf mem record -t load -- ./app", "./app"},
        {"perf c2c record -- -a sleep 1", "-a"},
        {"simpleperf record -f 4000 -p 12", "-p 12"},
        {"perf record -p", ""},
    };
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        assert_string_equal(perfs_subject(subjects[i][0]), subjects[i][1]);
}

TEST(a_real_recording_names_its_process)
{
    pid_t target = shell_background("two_phases 600000 0");
    assert_contains(
        shell_ok("pevkit record -q -e page-faults:u -p %d -- true; pevkit report --format html",
                 target)
            .out,
        format("\"two_phases (process %d)\"", target));
}

TEST_MAIN(CASE(the_title_names_what_was_measured), CASE(pprofs_labels_name_it_too),
          CASE(perfs_command_lines_are_understood), CASE(a_real_recording_names_its_process))
