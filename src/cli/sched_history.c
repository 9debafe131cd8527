#include "cli/sched_history.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/sched.h"

enum {
    TASK_WIDTH = 24
};

static bool is_listed(const struct id_list *ids, uint32_t id)
{
    vector_for_each(listed, &ids->list)
        if ((uint32_t)*listed == id)
            return true;
    return false;
}

static bool is_wanted(const struct sched_history *history, const struct pevkit_sched_run *run)
{
    if (history->pids.list.count || history->tids.list.count)
        return is_listed(&history->pids, run->task.pid) || is_listed(&history->tids, run->task.tid);
    return history->everyone || run->is_target;
}

/* Right-aligned, with `decimals` digits after the point. printf would take most of the time. */
static void append_number(struct buffer *line, size_t width, bool known, uint64_t value,
                          size_t decimals)
{
    char field[48];
    memset(field, ' ', sizeof field);
    char *end = field + sizeof field;
    char *next = end;
    for (size_t digits = 0; known && (value || digits <= decimals); digits++, value /= 10) {
        if (decimals && digits == decimals)
            *--next = '.';
        *--next = (char)('0' + value % 10);
    }
    if (!known)
        *--next = '-';
    next = MINIMUM(next - 1, end - width);
    buffer_append(line, next, (size_t)(end - next));
}

static void append_milliseconds(struct buffer *line, uint64_t nanoseconds)
{
    append_number(line, 11, nanoseconds != PEVKIT_SCHED_UNKNOWN_TIME, nanoseconds / NS_PER_US, 3);
}

static void append_cause(struct buffer *line, const struct pevkit_sched_run *run)
{
    static const char *const leads[] = {
        [PEVKIT_SCHED_NO_CAUSE] = "",
        [PEVKIT_SCHED_WOKEN_BY_THREAD] = "      woken by ",
        [PEVKIT_SCHED_WOKEN_BY_SOFT_INTERRUPT] = "      woken by softirq in ",
        [PEVKIT_SCHED_WOKEN_BY_INTERRUPT] = "      woken by an interrupt",
        [PEVKIT_SCHED_PREEMPTED] = "      preempted",
        [PEVKIT_SCHED_CREATED] = "      created",
    };
    buffer_append_text(line, leads[run->cause]);
    if (!run->waker)
        return;
    if (run->cause == PEVKIT_SCHED_CREATED)
        buffer_append_text(line, " by ");
    text_append_escaped(line, sched_task_label(*run->waker).text);
}

static struct pevkit_error *print_line(struct sched_history *history,
                                       const struct pevkit_sched_run *run)
{
    if (history->count == 0)
        fprintf(history->output.stream, "%15s %4s  %-*s %10s %10s %10s  %-5s  %s\n", "ended", "CPU",
                TASK_WIDTH, "thread", "off ms", "delay ms", "run ms", "state", "before it ran");
    struct buffer *line = &history->line;
    line->size = 0;
    append_number(line, 15, true, run->end_ns / NS_PER_US, 6);
    append_number(line, 5, run->cpu != PEVKIT_UNKNOWN_ID, run->cpu, 0);
    buffer_append_text(line, "  ");
    size_t task_end = line->size + TASK_WIDTH;
    text_append_escaped(line, sched_task_label(run->task).text);
    for (size_t column = line->size; column < task_end; column++)
        buffer_append_text(line, " ");
    append_milliseconds(line, run->off_cpu_ns);
    append_milliseconds(line, run->delay_ns);
    append_milliseconds(line, run->running_ns);
    buffer_append(line, (char[]){' ', ' ', run->end_state ?: '-'}, 3);
    append_cause(line, run);
    buffer_append_text(line, "\n");
    TRY(buffer_status(line));
    if (fwrite(line->bytes, line->size, 1, history->output.stream) != 1)
        return error_system(errno, "cannot write the history");
    return NULL;
}

struct pevkit_error *sched_history_open(struct sched_history *history)
{
    return history->output.stream ? NULL
                                  : output_open(&history->output, history->output_path, stdout);
}

struct pevkit_error *sched_history_print(void *context, const struct pevkit_sched_run *run)
{
    struct sched_history *history = context;
    if (!is_wanted(history, run))
        return NULL;
    TRY(sched_history_open(history));
    if (history->json)
        fputs(history->count ? ",\n" : "{\"runs\":[\n", history->output.stream);
    TRY(history->json ? json_print_part(history->output.stream, sched_run_json(run))
                      : print_line(history, run));
    history->count++;
    return NULL;
}
