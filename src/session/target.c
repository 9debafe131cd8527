#include "session/target.h"

#include "kernel/cgroup.h"
#include <signal.h>

static struct pevkit_error *no_such_task(const char *noun, pid_t id)
{
    if (id > 0 && kill(id, 0) != 0 && errno == EPERM)
        return error_with_remedy(error_new(PEVKIT_ERROR_PERMISSION,
                                           "%s %d is another user's, and /proc hides it", noun, id),
                                 "Run pevkit as that user or as root.");
    return error_with_remedy(
        error_with_errno(error_new(PEVKIT_ERROR_NOT_FOUND, "there is no %s %d", noun, id), ESRCH),
        "It may have exited. `ps -eLf` lists the processes and threads that are running.");
}

static struct pevkit_error *check_task(pid_t id, bool whole_process, pid_t *pid)
{
    const char *noun = whole_process ? "process" : "thread";
    if (!task_read_process(id, pid))
        return no_such_task(noun, id);
    if (whole_process && *pid != id)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "%d is a thread of process %d, not a process", id, *pid),
            "Use -p %d for the whole process, or -t %d for that thread.", *pid, id);
    if (task_has_exited(id, whole_process))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND, "%s %d has exited and is a zombie", noun, id),
            "Choose one that is running, or start the program under pevkit, after --.");
    return NULL;
}

static struct pevkit_error *take_attached(struct target *target, const struct pevkit_target *given)
{
    pid_t pid;
    for (size_t i = 0; i < given->pid_count; i++)
        TRY(check_task(given->pids[i], true, &pid));
    TRY(task_ids_add(&target->pids, given->pids, given->pid_count));
    for (size_t i = 0; i < given->tid_count; i++) {
        TRY(check_task(given->tids[i], false, &pid));
        if (!task_ids_contain(&target->pids, pid))
            TRY(task_ids_add(&target->tids, &given->tids[i], 1));
    }
    return NULL;
}

static struct pevkit_error *take_cpus(struct target *target, const char *cpus)
{
    TRY(cpu_list_online(&target->online_cpus));
    if (!cpus) {
        vector_for_each(cpu, &target->online_cpus.list)
            TRY(vector_push(&target->cpus.list, *cpu));
        return NULL;
    }
    target->cpus_given = true;
    TRY(cpu_list_parse(cpus, &target->cpus));
    if (target->cpus.list.count == 0)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "the list of CPUs is empty"),
                                 "Give numbers and ranges, as in 0-3,8.");
    vector_for_each(cpu, &target->cpus.list)
        if (!cpu_list_contains(&target->online_cpus, *cpu))
            return error_with_remedy(
                error_new(PEVKIT_ERROR_NOT_FOUND, "CPU %d is offline or does not exist", *cpu),
                "Choose among the %zu that are online, from %d to %d.",
                target->online_cpus.list.count, target->online_cpus.list.items[0],
                vector_last(&target->online_cpus.list));
    return NULL;
}

struct pevkit_error *target_init(struct target *target, const struct pevkit_target *given)
{
    *target = (struct target){.inherit = !given->no_inherit, .cgroup_fd = -1};
    bool attached = given->pid_count || given->tid_count;
    if (attached && (given->all_cpus || given->cgroup))
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE,
                                           "cannot measure both chosen tasks and %s",
                                           given->cgroup ? "a cgroup" : "the whole system"),
                                 "Give -p or -t, or else %s.", given->cgroup ? "-G" : "-a");
    TRY(take_cpus(target, given->cpus));
    if (attached) {
        target->kind = TARGET_ATTACHED;
        return take_attached(target, given);
    }
    if (given->all_cpus || given->cpus || given->cgroup) {
        target->kind = TARGET_CPUS;
        return given->cgroup ? cgroup_open(given->cgroup, &target->cgroup_fd) : NULL;
    }
    target->kind = target_has_command(given) ? TARGET_COMMAND : TARGET_CALLER;
    return target->kind == TARGET_CALLER ? task_ids_add(&target->tids, &(pid_t){gettid()}, 1)
                                         : NULL;
}

struct pevkit_error *target_init_own_thread(struct target *target)
{
    *target = (struct target){.kind = TARGET_CALLER, .cgroup_fd = -1};
    return task_ids_add(&target->tids, &(pid_t){gettid()}, 1);
}

void target_deinit(struct target *target)
{
    task_ids_deinit(&target->pids);
    task_ids_deinit(&target->tids);
    cpu_list_deinit(&target->cpus);
    cpu_list_deinit(&target->online_cpus);
    close_and_forget(&target->cgroup_fd);
}
