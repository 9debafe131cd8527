#include "audit/audit.h"

#include "audit/follower.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "base/thread.h"
#include "event/dump.h"
#include "event/rule.h"
#include "event/trial.h"
#include "kernel/credentials.h"
#include "kernel/sysctl.h"
#include <signal.h>
#include <sys/prctl.h>

DEFINE_AUTO_POINTER(pevkit_audit)

struct filtered_launch {
    struct pevkit_target target;
    sigset_t callers_mask;
    struct pevkit_session **session;
    int listener;
    bool lost_privilege;
    struct pevkit_error *error;
};

/* The filter and no_new_privs pass to the command from this thread, and end with it in the caller.
 */
static void *launch_filtered(void *argument)
{
    struct filtered_launch *launch = argument;
    launch->error = open_filter_install(&launch->listener, &launch->lost_privilege);
    pthread_sigmask(SIG_SETMASK, &launch->callers_mask, NULL);
    if (!launch->error)
        launch->error = pevkit_session_create(&launch->target, launch->session);
    return NULL;
}

/* A filter that refuses the call outranks ours, and the command inherits the caller's. */
static struct pevkit_error *note_blocking_filter(struct open_log *log)
{
    if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER)
        return NULL;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    struct pevkit_open_attempt attempt = {.size = sizeof attempt,
                                          .attr = &attr,
                                          .cpu = -1,
                                          .group_fd = -1,
                                          .errnum = trial_errno(attr, OWN_THREAD)};
    AUTO(pevkit_explanation) struct pevkit_explanation *explanation = NULL;
    TRY(pevkit_explanation_create(&attempt, &explanation));
    const struct pevkit_finding *finding = pevkit_explanation_get(explanation, 0);
    if (!finding || !text_equal(finding->rule, "seccomp"))
        return NULL;
    return open_log_add_gap(log, "every open fails with %s before it can be seen: %s. %s",
                            strerrorname_np(attempt.errnum) ?: "an error", finding->cause,
                            finding->remedy);
}

struct pevkit_error *pevkit_audit_create(const struct pevkit_audit_options *options,
                                         struct pevkit_audit **audit)
{
    struct pevkit_audit_options given;
    TRY(SIZED_STRUCT_COPY(&given, options));
    if (!given.command || !given.command[0])
        return error_new(PEVKIT_ERROR_USAGE, "an audit needs a command");
    AUTO(pevkit_audit) struct pevkit_audit *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->finds_probes = given.find_probes;
    for (char *const *word = given.command; *word; word++) {
        const char *copy = arena_copy(&created->log.storage, *word, strlen(*word));
        TRY_ALLOC(copy);
        TRY(vector_push(&created->command, copy));
    }
    TRY(note_blocking_filter(&created->log));

    struct filtered_launch launch = {.target = {.size = sizeof launch.target,
                                                .command = given.command,
                                                .stdout_to_stderr = given.stdout_to_stderr},
                                     .session = &created->session};
    pthread_sigmask(SIG_SETMASK, NULL, &launch.callers_mask);
    TRY(thread_run(launch_filtered, &launch));
    AUTO_CLOSE int listener = launch.listener;
    TRY(launch.error);
    TRY(keeper_init(&created->keeper, &listener));
    if (launch.lost_privilege)
        TRY(audit_note_lost_privilege(created));
    *audit = TAKE(created);
    return NULL;
}

void pevkit_audit_destroy(struct pevkit_audit *audit)
{
    if (!audit)
        return;
    pevkit_session_destroy(audit->session);
    keeper_deinit(&audit->keeper);
    open_log_deinit(&audit->log);
    vector_deinit(&audit->command);
    free(audit);
}

struct pevkit_session *pevkit_audit_session(const struct pevkit_audit *audit)
{
    return audit->session;
}

static bool only_ancestors_may_trace(void)
{
    struct pevkit_credentials own;
    return sysctl_number("kernel/yama/ptrace_scope", 0) == 1 &&
           !error_discard(pevkit_credentials_read(0, &own)) &&
           !credentials_have(&own, CAP_SYS_PTRACE);
}

static struct pevkit_error *start_and_follow(struct pevkit_audit *audit, bool adopts_orphans)
{
    TRY(pevkit_session_start(audit->session));
    sigset_t child_signal;
    sigset_t previous;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, &previous);
    struct follower_job job = {audit->session, &audit->keeper, &audit->log, audit->finds_probes};
    struct pevkit_error *error = follower_run(&job, adopts_orphans);
    /* One that the follower took may have been about another child of the caller's. */
    kill(getpid(), SIGCHLD);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

struct pevkit_error *pevkit_audit_run(struct pevkit_audit *audit, struct pevkit_command_end *end)
{
    int adopted_before = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopted_before);
    bool adopts_orphans = !adopted_before && only_ancestors_may_trace();
    if (adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct pevkit_error *error = start_and_follow(audit, adopts_orphans);
    if (adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    keeper_hand_over(&audit->keeper);
    TRY(error);
    TRY(pevkit_session_finish(audit->session, end));
    audit->exit_status = end->exit_status;
    audit->has_finished = true;
    if (!open_filter_is_in_use(audit->keeper.listener))
        return NULL;
    return notices_add(
        &audit->log.notices, PEVKIT_NOTICE_INCOMPLETE,
        "some processes may outlive the command; their later opens work, but are not shown");
}

const struct pevkit_audited_open *pevkit_audit_get(const struct pevkit_audit *audit, size_t index)
{
    return index < audit->log.list.count ? &audit->log.list.items[index]->open : NULL;
}

const struct pevkit_notices *pevkit_audit_notices(const struct pevkit_audit *audit)
{
    return &audit->log.notices;
}

struct pevkit_error *audit_check_comparable(const struct pevkit_audit *audit)
{
    if (audit->has_finished && audit->finds_probes)
        return NULL;
    return error_new(PEVKIT_ERROR_USAGE,
                     "an expectation needs an audit that has run with find_probes");
}

struct pevkit_error *pevkit_audit_dump(const struct pevkit_audit *audit, const char *folder)
{
    AUTO(hash_map) struct hash_map repeats = {0};
    for (size_t i = audit->log.list.count; i-- > 0;) {
        const struct pevkit_audited_open *open = pevkit_audit_get(audit, i);
        if (!open_is_kept(open))
            continue;
        const uint64_t name[] = {open->call.attr->type, open->call.attr->config,
                                 (uint64_t)open->fd};
        struct hash_entry *repeat;
        TRY(hash_map_entry(&repeats, hash_bytes(name, sizeof name), &repeat));
        TRY(dump_write(folder, &open->call, open->fd, repeat->value++));
    }
    if (audit->log.gap)
        return error_new(PEVKIT_ERROR_UNSUPPORTED, "the dump is incomplete: %s", audit->log.gap);
    return NULL;
}
