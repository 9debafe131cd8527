/* A traced program behaves as it would alone. */
#include "support/shell.h"

#include "kernel/tasks.h"
#include "tracer/tracer.h"

struct seen {
    int new_threads;
    int gone;
    int execs;
    int group_stops;
    bool tie;
};

static struct pevkit_error *count_events(void *context, struct tracer *tracer,
                                         const struct tracer_event *event)
{
    struct seen *seen = context;
    seen->new_threads += event->kind == TRACER_NEW;
    seen->gone += event->kind == TRACER_GONE;
    if (event->kind != TRACER_STOPPED)
        return NULL;
    seen->execs += event->thread->stop.kind == TRACEE_EXEC;
    if (event->thread->stop.kind == TRACEE_GROUP_STOP && seen->group_stops++ == 0)
        kill(event->thread->process->pid, SIGCONT);
    if (seen->tie)
        tracer_tie(tracer, event->thread);
    return NULL;
}

static int trace(struct pevkit_target target, struct seen *seen)
{
    struct pevkit_session *session;
    struct tracer *tracer;
    struct pevkit_command_end end;
    target.size = sizeof target;
    assert_ok(pevkit_session_create(&target, &session));
    assert_ok(tracer_start(session, &(struct tracer_client){count_events, seen, true}, &tracer));
    AUTO(pevkit_error) struct pevkit_error *not_run = pevkit_session_start(session);
    while (!not_run && !pevkit_session_has_ended(session))
        usleep(1000);
    assert_ok(tracer_stop(tracer));
    tracer_destroy(tracer);
    if (!not_run)
        assert_ok(pevkit_session_finish(session, &end));
    pevkit_session_destroy(session);
    assert_int_equal(seen->gone, seen->new_threads);
    return not_run ? -1 : end.exit_status;
}

static int trace_script(char *script, struct seen *seen)
{
    return trace((struct pevkit_target){.command = (char *[]){"sh", "-c", script, NULL}}, seen);
}

TEST(children_execs_and_the_exit_status_pass_through)
{
    struct seen seen = {0};
    assert_int_equal(trace_script("sh -c :; sh -c :; exit 7", &seen), 7);
    assert_int_equal(seen.new_threads, 3);
    assert_int_equal(seen.execs, 3);
}

TEST(signals_pass_through)
{
    assert_int_equal(trace_script("trap 'exit 3' USR1; kill -USR1 $$", &(struct seen){0}), 3);
    assert_int_equal(trace_script("kill -KILL $$", &(struct seen){0}), 128 + SIGKILL);
    assert_int_equal(trace_script("kill -TRAP $$", &(struct seen){0}), 128 + SIGTRAP);
}

TEST(a_group_stop_lasts_until_it_is_continued)
{
    struct seen seen = {0};
    assert_int_equal(trace_script("kill -STOP $$; exit 4", &seen), 4);
    assert_int_equal(seen.group_stops, 1);
}

TEST(a_command_that_cannot_run_is_an_error)
{
    struct pevkit_target target = {.command = (char *[]){"no-such-command", NULL}};
    assert_int_equal(trace(target, &(struct seen){0}), -1);
}

TEST(an_attached_program_runs_on_whether_tied_or_not)
{
    pid_t pid = shell_background("sh -c 'echo ready; while :; do sh -c :; done'");
    for (int tie = 0; tie < 2; tie++) {
        struct pevkit_target target = {.pids = &pid, .pid_count = 1, .duration_ns = 50000000};
        assert_int_equal(trace(target, &(struct seen){.tie = tie}), 0);
        /* The kernel detaches just after the tracer's thread can be joined. */
        shell_ok("until grep -q 'TracerPid:.0' /proc/%d/status; do :; done", pid);
        assert_false(task_has_exited(pid, true));
    }
}

TEST_MAIN(CASE(children_execs_and_the_exit_status_pass_through), CASE(signals_pass_through),
          CASE(a_group_stop_lasts_until_it_is_continued),
          CASE(a_command_that_cannot_run_is_an_error),
          CASE(an_attached_program_runs_on_whether_tied_or_not))
