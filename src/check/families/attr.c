/* The library's dumps of attrs, and its checks of a command's opens against a file. */
#include "base/file.h"
#include "base/text.h"
#include "check/kit.h"
#include "kernel/directory.h"
#include <fcntl.h>
#include <pevkit/audit.h>

static struct pevkit_error *open_fault_counter(void)
{
    struct pevkit_set *set = new_set();
    struct pevkit_error *error = pevkit_set_add(set, "page-faults:u");
    return error ? error : pevkit_set_open(set);
}

static void expect_dump_text(const char *name)
{
    AUTO(buffer) struct buffer text = {0};
    AUTO(buffer) struct buffer start = {0};
    expect_ok(file_read(name, 1 << 16, &text));
    buffer_append_format(&start, "[%s]\nfd=%s\ngroup_fd=-1\ncpu=-1\npid=", name,
                         name + strlen("event-1-2-"));
    const char *const parts[] = {buffer_text(&start), "\nflags=", "\ntype=1\nsize=", "\nconfig=2\n",
                                 "\nexclude_user=0\nexclude_kernel=1\n"};
    const char *rest = buffer_text(&text);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!(rest = strstr(rest, parts[i])))
            fail("%s: expected '%s' next, observed '%s'", name, parts[i], buffer_text(&text));
}

CHECK("attr.dump", "With PERF_TEST_ATTR, each open leaves a file of its attr, or else is an error.")
{
    need_perf_events();
    const char *folder = enter_new_folder();
    setenv("PERF_TEST_ATTR", folder, true);
    expect_ok(open_fault_counter());
    AUTO(name_list) struct name_list files = {0};
    expect_ok(directory_list(AT_FDCWD, folder, &files));
    expect_equal("files", files.list.count, 1);
    const char *name = files.list.items[0];
    if (!text_starts_with(name, "event-1-2-"))
        fail("the file's name: expected 'event-1-2-FD', observed '%s'", name);
    expect_dump_text(name);

    setenv("PERF_TEST_ATTR", "absent", true);
    if (!error_discard(open_fault_counter()))
        fail("an open whose dump cannot be written: expected an error, observed success");
}

static void write_file(const char *path, const char *text)
{
    AUTO_CLOSE int fd = (int)need("create a file", creat(path, 0600));
    expect_ok(file_write_all(fd, path, text, strlen(text)));
}

static struct pevkit_expectation *expectation_of(const char *settings, const char *events)
{
    AUTO(buffer) struct buffer text = {0};
    /* The command is another check, which opens a disabled leader and a member on page faults. */
    buffer_append_format(&text, "[config]\ncommand=check\nargs=group.member-disabled\n%s\n%s",
                         settings, events);
    write_file("expected", buffer_text(&text));
    struct pevkit_expectation *expectation;
    expect_ok(pevkit_expectation_create("expected", &expectation));
    return expectation;
}

static struct pevkit_audit *audit_command_of(struct pevkit_expectation *expectation)
{
    struct pevkit_audit_options options = {.size = sizeof options, .find_probes = true};
    struct pevkit_audit *audit;
    struct pevkit_command_end end;
    prepare_to_exec_self();
    expect_ok(pevkit_expectation_command(expectation, own_path(), &options.command));
    expect_ok(pevkit_audit_create(&options, &audit));
    expect_ok(pevkit_audit_run(audit, &end));
    const struct pevkit_audited_open *first = pevkit_audit_get(audit, 0);
    if (first && first->result == PEVKIT_OPEN_UNSEEN)
        skip("this process may not trace its children");
    return audit;
}

static void expect_verdict(const char *what, const struct pevkit_audit *audit, const char *settings,
                           const char *events, enum pevkit_verdict expected)
{
    static const char *const names[] = {"holds", "fails", "cannot be judged"};
    enum pevkit_verdict verdict;
    AUTO_FREE char *reasons = NULL;
    expect_ok(
        pevkit_expectation_check(expectation_of(settings, events), audit, &verdict, &reasons));
    if (verdict != expected)
        fail("%s: expected that it %s, observed that it %s. %s", what, names[expected],
             names[verdict], reasons);
}

#define LEADER "[event-1:base]\nfd=1\ngroup_fd=-1\n"
#define MEMBER "[event-2:base]\nfd=2\ngroup_fd=1\n"
#define ABSENT "[event-3:base]\nconfig=9\n"

CHECK("attr.expect", "An expectation file holds if, and only if, its events are the command's.")
{
    need_perf_events();
    enter_new_folder();
    write_file("base", "[event]\ntype=1\nconfig=5|2\ncpu=*\npid=1\ndisabled=1\n");
    struct pevkit_audit *audit = audit_command_of(expectation_of("", LEADER MEMBER));
    expect_verdict("a true file", audit, "", LEADER MEMBER, PEVKIT_VERDICT_HOLDS);
    expect_verdict("an optional event", audit, "", LEADER MEMBER ABSENT "optional=1\n",
                   PEVKIT_VERDICT_HOLDS);
    expect_verdict("an event too many", audit, "", LEADER MEMBER ABSENT, PEVKIT_VERDICT_FAILS);
    expect_verdict("an event too few", audit, "", LEADER, PEVKIT_VERDICT_FAILS);
    expect_verdict("a wrong field", audit, "", LEADER MEMBER "inherit=1\n", PEVKIT_VERDICT_FAILS);
    expect_verdict("no group", audit, "", LEADER "[event-2:base]\nfd=2\ngroup_fd=-1\n",
                   PEVKIT_VERDICT_FAILS);
    expect_verdict("another exit status", audit, "ret=3", LEADER MEMBER, PEVKIT_VERDICT_UNJUDGED);
    expect_equal("whether a file for another machine applies",
                 pevkit_expectation_applies(expectation_of("arch=vax", LEADER)), false);
    expect_equal("whether one for all others does",
                 pevkit_expectation_applies(expectation_of("arch=!vax", LEADER)), true);
}
