#include "audit/open_log.h"

#include "base/text.h"
#include "event/rule.h"
#include "kernel/credentials.h"
#include "kernel/open_filter.h"
#include "kernel/pmu.h"
#include "kernel/sysctl.h"
#include "kernel/tasks.h"
#include "kernel/tracee.h"
#include <limits.h>

enum {
    LARGEST_ATTR = 4096
};

/* The upper halves of a 32-bit program's registers mean nothing. */
static uint64_t word_argument(const struct seccomp_data *data, int index)
{
    return system_call_is_native(data->arch) ? data->args[index] : (uint32_t)data->args[index];
}

void open_call_read(struct open_call *call, pid_t pid, const struct seccomp_notif *held)
{
    *call = (struct open_call){.pid = pid, .tid = (pid_t)held->pid, .data = held->data};
    uint8_t bytes[LARGEST_ATTR];
    size_t size = tracee_read_some(call->tid, word_argument(&call->data, 0), bytes, sizeof bytes);
    call->has_attr = size >= offsetof(struct perf_event_attr, config);
    if (!call->has_attr)
        return;
    uint32_t given;
    memcpy(&given, bytes + offsetof(struct perf_event_attr, size), sizeof given);
    size = MINIMUM(size, MAXIMUM(given, PERF_ATTR_SIZE_VER0));
    memcpy(&call->attr, bytes, MINIMUM(size, sizeof call->attr));
    for (size_t i = sizeof call->attr; i < size; i++)
        call->has_newer_fields |= bytes[i] != 0;
}

void open_log_deinit(struct open_log *log)
{
    vector_for_each(entry, &log->list)
        if ((*entry)->open.original == &(*entry)->open)
            pevkit_explanation_destroy((struct pevkit_explanation *)(*entry)->open.explanation);
    vector_deinit(&log->list);
    hash_map_deinit(&log->originals);
    hash_map_deinit(&log->by_descriptor);
    arena_deinit(&log->storage);
    pevkit_notices_deinit(&log->notices);
}

static struct pevkit_error *keep_text(struct open_log *log, const char *text, const char **copy)
{
    TRY_ALLOC(text && (*copy = arena_copy(&log->storage, text, strlen(text))));
    return NULL;
}

struct pevkit_error *open_log_add_gap(struct open_log *log, const char *format, ...)
{
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    TRY(keep_text(log, text, &log->gap));
    return notices_add(&log->notices, PEVKIT_NOTICE_INCOMPLETE, "%s", text);
}

/* A probe's attr only points to its file or function, in the opener's memory. */
static char *probe_name(const struct open_call *call)
{
    struct pmu_text pmu;
    char site[PATH_MAX] = "";
    if (call->attr.type < PERF_TYPE_MAX || !call->attr.uprobe_path ||
        !pmu_name_of_type(call->attr.type, &pmu) || !text_ends_with(pmu.text, "probe") ||
        !tracee_read_some(call->tid, call->attr.uprobe_path, site, sizeof site - 1))
        return NULL;
    return text_format("%c%sprobe:%s%c%#llx", pmu.text[0], call->attr.config & 1 ? "ret" : "", site,
                       pmu.text[0] == 'u' ? ':' : '+', (unsigned long long)call->attr.probe_offset);
}

/* The kernel could read it and we cannot, as in a process that is not dumpable. */
static bool attr_is_hidden(const struct pevkit_audited_open *open, const struct open_call *call)
{
    return !call->has_attr && word_argument(&call->data, 0) && open->result != PEVKIT_OPEN_UNSEEN &&
           open->call.errnum != EFAULT;
}

static struct pevkit_error *explain(struct pevkit_audited_open *open, const struct open_call *call)
{
    struct pevkit_credentials opener;
    if (open->result == PEVKIT_OPEN_UNSEEN || attr_is_hidden(open, call) ||
        error_discard(pevkit_credentials_read(call->tid, &opener)))
        return NULL;
    /* Any filter that refuses a call outranks ours, so none has refused one that we see. */
    opener.has_seccomp_filter = false;
    struct pevkit_open_attempt attempt = open->call;
    attempt.attr = &call->attr;
    attempt.opener = &opener;
    return pevkit_explanation_create(&attempt, (struct pevkit_explanation **)&open->explanation);
}

static struct pevkit_error *describe(struct open_log *log, struct pevkit_audited_open *open,
                                     const struct open_call *call, const char *known_name)
{
    struct task_status status;
    TRY(keep_text(log, task_read_status(call->pid, &status) ? status.name : "?", &open->program));
    if (call->has_attr) {
        TRY_ALLOC(open->call.attr = arena_copy(&log->storage, &call->attr, sizeof call->attr));
        AUTO_FREE char *name = NULL;
        if (!known_name)
            TRY(pevkit_attr_name(&call->attr, &name));
        TRY(keep_text(log, known_name ?: name, &open->name));
    } else if (attr_is_hidden(open, call)) {
        TRY(open_log_add_gap(log,
                             "cannot read the attrs of %s (%d), which is not dumpable; run as root",
                             open->program, open->pid));
    }
    if (call->has_newer_fields)
        TRY(notices_add(&log->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s sets fields past the %zu bytes of an attr that pevkit knows",
                        open->program, sizeof call->attr));
    return explain(open, call);
}

/* With 64 bits, two different calls of one run will not collide. */
static uint64_t hash_without_cpu(const struct pevkit_audited_open *open,
                                 const struct open_call *call, const char *name)
{
    const uint64_t parts[] = {
        hash_bytes(&call->attr, sizeof call->attr),
        hash_key_pair((uint32_t)open->pid, (uint32_t)(open->call.pid ?: open->tid)),
        hash_key_pair(open->result, (uint32_t)open->call.errnum),
        hash_key_pair(open->call.cpu < 0, open->call.group_fd < 0),
        open->call.flags,
        (uintptr_t)(open->leader ? open->leader->original : NULL),
        name ? hash_bytes(name, strlen(name)) : 0,
    };
    return hash_bytes(parts, sizeof parts);
}

static struct pevkit_error *fold_or_describe(struct open_log *log, struct pevkit_audited_open *open,
                                             const struct open_call *call)
{
    /* Equal attrs may name different probes, through one buffer. */
    AUTO_FREE char *name = probe_name(call);
    struct hash_entry *entry;
    TRY(hash_map_entry(&log->originals, hash_without_cpu(open, call, name), &entry));
    const struct pevkit_audited_open *original = open->original = entry->pointer ?: open;
    if (original == open) {
        entry->pointer = open;
        return describe(log, open, call, name);
    }
    open->program = original->program;
    open->call.attr = original->call.attr;
    open->name = original->name;
    open->explanation = original->explanation;
    return NULL;
}

static void find_leader(const struct open_log *log, struct pevkit_audited_open *open)
{
    const struct pevkit_audited_open *leader = hash_map_find_pointer(
        &log->by_descriptor, hash_key_pair((uint32_t)open->pid, (uint32_t)open->call.group_fd));
    if (!leader || !leader->call.attr || open->call.errnum == EBADF ||
        (open->call.flags & PERF_FLAG_FD_NO_GROUP))
        return;
    open->leader = leader;
    open->call.leader = &leader->call;
}

static struct pevkit_error *add(struct open_log *log, const struct open_call *call,
                                enum pevkit_open_result result, int returned)
{
    struct logged_open *entry = arena_allocate(&log->storage, sizeof *entry);
    TRY_ALLOC(entry);
    struct pevkit_audited_open *open = &entry->open;
    *open = (struct pevkit_audited_open){
        .pid = call->pid,
        .tid = call->tid,
        .program = "?",
        .call = {.size = sizeof open->call,
                 .pid = (pid_t)call->data.args[1],
                 .cpu = (int)call->data.args[2],
                 .group_fd = (int)call->data.args[3],
                 .flags = word_argument(&call->data, 4),
                 .errnum = result == PEVKIT_OPEN_REFUSED ? -returned : 0},
        .result = result,
        .fd = result == PEVKIT_OPEN_ACCEPTED ? returned : -1,
    };
    find_leader(log, open);
    TRY(vector_push(&log->list, entry));
    TRY(fold_or_describe(log, open, call));
    if (open->fd < 0)
        return NULL;
    return hash_map_put_pointer(&log->by_descriptor,
                                hash_key_pair((uint32_t)open->pid, (uint32_t)open->fd), open);
}

struct pevkit_error *open_log_add(struct open_log *log, const struct open_call *call,
                                  int64_t returned, struct logged_open **added)
{
    int value = (int)returned;
    TRY(add(log, call, value < 0 ? PEVKIT_OPEN_REFUSED : PEVKIT_OPEN_ACCEPTED, value));
    *added = vector_last(&log->list);
    return NULL;
}

static const char *why_untraceable(const struct open_call *call)
{
    if (credentials_tracer(call->tid))
        return "a debugger or another tracer has it";
    if (sysctl_number("kernel/yama/ptrace_scope", 0) > 1)
        return "kernel.yama.ptrace_scope forbids tracing; run as root, or have it set to 1";
    return call->has_attr ? "ptrace is forbidden here"
                          : "it is not dumpable or has other credentials; run as root";
}

struct pevkit_error *open_log_add_unseen(struct open_log *log, const struct open_call *call)
{
    TRY(add(log, call, PEVKIT_OPEN_UNSEEN, 0));
    return open_log_add_gap(log, "cannot see the results of the opens in %s (%d): %s",
                            vector_last(&log->list)->open.program, call->pid,
                            why_untraceable(call));
}
