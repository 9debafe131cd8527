#include "event/provoke.h"

#include "event/parser.h"
#include "kernel/perf_call.h"
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

long must(long result)
{
    if (result < 0)
        _exit(1);
    return result;
}

int make_call(const struct call *call)
{
    struct call copy = *call;
    return perf_call_open(&copy.attr, call->pid, call->cpu, call->group_fd, call->flags);
}

static void *wait_forever(void *unused)
{
    pause();
    return unused;
}

pid_t start_target(bool dumpable)
{
    int ready[2];
    must(pipe(ready));
    pid_t target = (pid_t)must(fork());
    if (target == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_DUMPABLE, dumpable);
        pthread_create(&thread, NULL, wait_forever, NULL);
        must(write(ready[1], "", 1));
        pause();
        _exit(0);
    }
    char byte;
    must(read(ready[0], &byte, 1));
    return target;
}

void whole_cpu(struct call *call)
{
    call->pid = -1;
    call->cpu = 0;
}

struct pevkit_open_attempt attempt_of(const struct call *call, int errnum)
{
    return (struct pevkit_open_attempt){.size = sizeof(struct pevkit_open_attempt),
                                        .attr = &call->attr,
                                        .pid = call->pid,
                                        .cpu = call->cpu,
                                        .group_fd = call->group_fd,
                                        .flags = call->flags,
                                        .errnum = errnum};
}

void explain(const struct pevkit_open_attempt *attempt, struct outcome *outcome)
{
    struct pevkit_explanation *explanation = NULL;
    must(-(long)error_discard(pevkit_explanation_create(attempt, &explanation)));
    const struct pevkit_finding *finding = pevkit_explanation_get(explanation, 0);
    *outcome = (struct outcome){.errnum = attempt->errnum};
    if (finding) {
        snprintf(outcome->rule, sizeof outcome->rule, "%s", finding->rule);
        snprintf(outcome->text, sizeof outcome->text, "%s. %s", finding->cause, finding->remedy);
    }
    pevkit_explanation_destroy(explanation);
}

static void provoke_in_child(const struct row *row, struct call call, struct outcome *outcome)
{
    if (row->unprivileged)
        become_unprivileged();
    struct call leader = call;
    if (row->grouped)
        call.group_fd = (int)must(make_call(&leader));
    int first_group_fd = call.group_fd;
    for (size_t i = 0; i < sizeof call.attr; i++)
        ((uint8_t *)&call.attr)[i] |= ((const uint8_t *)&row->settings)[i];
    if (row->change)
        row->change(&call);
    if (call.group_fd != first_group_fd)
        leader.group_fd = first_group_fd;
    int fd = make_call(&call);
    while (row->repeats && fd >= 0)
        fd = make_call(&call);
    struct pevkit_open_attempt attempt = attempt_of(&call, fd < 0 ? errno : 0);
    struct pevkit_open_attempt leaders_attempt = attempt_of(&leader, 0);
    attempt.leader = row->grouped ? &leaders_attempt : NULL;
    explain(&attempt, outcome);
}

struct outcome provoke(const struct row *row)
{
    AUTO(event_specs) struct event_specs specs = {0};
    assert_ok(event_parse(row->event, &specs));
    struct outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    *shared = (struct outcome){.rule = "(the set-up failed)"};
    pid_t child = fork();
    if (child == 0) {
        provoke_in_child(row,
                         (struct call){.attr = specs.list.items[0].attr, .cpu = -1, .group_fd = -1},
                         shared);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    struct outcome outcome = *shared;
    munmap(shared, sizeof *shared);
    return outcome;
}

void check_rows(const struct row *rows, size_t count)
{
    int failures = 0;
    for (const struct row *row = rows; row != rows + count; row++) {
        struct outcome outcome = provoke(row);
        if (text_equal(outcome.rule, row->rule) && (!row->says || strstr(outcome.text, row->says)))
            continue;
        print_error("%s: errno %d, %s: %s\n", row->rule, outcome.errnum, outcome.rule,
                    outcome.text);
        failures++;
    }
    assert_int_equal(failures, 0);
}

void skip_unless_in_guest_named(const char *name)
{
    if (!text_equal(getenv("PEVKIT_GUEST") ?: "", name))
        skip_because("it needs the %s guest", name);
}
