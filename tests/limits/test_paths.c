/* A path inside a recording or a binary leads only to an ordinary file, inside its root. */
#include "crafted.h"

#include <sys/inotify.h>
#include <sys/stat.h>

static void build_program(const char *flags)
{
    write_text_file("work.c", "static int work(void) { return 0; }\n"
                              "int main(void) { return work(); }\n");
    shell_ok("gcc -fPIE -pie -g %s work.c -o program", flags);
}

/* Opening a device can act on it, so it is not enough that nothing blocks. */
static int watch_new_fifo(const char *path)
{
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    int opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_true(inotify_add_watch(opens, path, IN_CLOSE_NOWRITE | IN_CLOSE_WRITE) >= 0);
    return opens;
}

static struct shell_result run_past_fifo(const char *path, const char *arguments)
{
    AUTO_CLOSE int opens = watch_new_fifo(path);
    struct shell_result result = capped(0, arguments);
    char events[4096];
    assert_int_equal(read(opens, events, sizeof events), -1);
    return result;
}

TEST(a_module)
{
    build_program("");
    record_work_in(in_test_folder("fifo"));
    assert_contains(run_past_fifo("fifo", "report").err, "not an ordinary file");
    shell_ok("ln -s /dev/zero link");
    const char *const paths[] = {in_test_folder("link"), "/dev/null", "/proc/self/status"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        record_work_in(paths[i]);
        assert_contains(capped(0, "report").err, "not an ordinary file");
    }
}

TEST(a_debug_file)
{
    build_program("");
    record_work_in(in_test_folder("stripped"));
    shell_ok("cp program debug && objcopy --strip-all --add-gnu-debuglink=debug program stripped");
    assert_contains(capped(0, "report").out, "work");
    assert_contains(run_past_fifo("debug", "report").err, "stripped");
}

TEST(split_dwarf)
{
    build_program("-gsplit-dwarf");
    record_work_in(in_test_folder("program"));
    assert_contains(run_past_fifo("program.dwp", "report").out, "work");
    assert_contains(run_past_fifo("program-work.dwo", "report").out, "work");
}

TEST(a_source_file)
{
    build_program("");
    record_work_in(in_test_folder("program"));
    assert_contains(capped(0, "annotate").out, "static int work");
    assert_contains(run_past_fifo("work.c", "annotate").err, "cannot read the source file");
}

TEST(a_perf_map_and_a_jitdump)
{
    const char *map = record_generated_code();
    assert_contains(run_past_fifo("jit-1.dump", "report").err, "not an ordinary file");
    unlink("jit-1.dump");
    assert_contains(run_past_fifo(map, "report").err, "not an ordinary file");
    shell_ok("echo 400000 10 secret > private && ln -sf \"$PWD/private\" %s", map);
    assert_lacks(capped(0, "report").out, "secret");
}

TEST(an_expectations_base)
{
    shell_ok("mkfifo base && echo '[event:base]' > expected");
    assert_refused("attr --expect expected -- true", "not an ordinary file");
}

TEST(nothing_leads_out_of_symfs)
{
    build_program("");
    shell_ok("mkdir root && cp program root/inside && ln -s /inside root/link && "
             "ln -s \"$PWD/program\" root/absolute && ln -s ../program root/relative");
    record_work_in("/link");
    assert_contains(capped(0, "report --symfs root").out, "work");
    const char *const outward[] = {"/absolute", "/relative", "/../program"};
    for (size_t i = 0; i < COUNT_OF(outward); i++) {
        record_work_in(outward[i]);
        assert_lacks(capped(0, "report --symfs root").out, "work");
    }
}

TEST_MAIN(CASE(a_module), CASE(a_debug_file), CASE(split_dwarf), CASE(a_source_file),
          CASE(a_perf_map_and_a_jitdump), CASE(an_expectations_base),
          CASE(nothing_leads_out_of_symfs))
