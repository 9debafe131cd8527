#include "cli/attr.h"

#include "base/hash_map.h"
#include "base/text.h"
#include "base/vector.h"
#include "cli/output.h"

struct numbers {
    VECTOR(int) list;
};

/* An open and its copies. */
struct fold {
    const struct pevkit_audited_open *open;
    size_t leader; /* the number of its leader's fold, counted from 1; or 0 */
    size_t count;
    struct numbers cpus;
    struct numbers fds;
};

struct folds {
    VECTOR(struct fold) list;
    struct hash_map numbers;
};

static void folds_deinit(struct folds *folds)
{
    vector_for_each(fold, &folds->list) {
        vector_deinit(&fold->cpus.list);
        vector_deinit(&fold->fds.list);
    }
    vector_deinit(&folds->list);
    hash_map_deinit(&folds->numbers);
}

DEFINE_AUTO_VALUE(folds)

static uint64_t fold_key(const struct pevkit_audited_open *open)
{
    return (uintptr_t)open->original | open->is_probe;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static void sort_without_repeats(struct numbers *numbers)
{
    vector_sort(&numbers->list, compare_numbers);
    size_t kept = 0;
    vector_for_each(number, &numbers->list)
        if (!kept || numbers->list.items[kept - 1] != *number)
            numbers->list.items[kept++] = *number;
    numbers->list.count = kept;
}

static struct pevkit_error *fold_opens(const struct pevkit_audit *audit, struct folds *folds)
{
    const struct pevkit_audited_open *open;
    for (size_t i = 0; (open = pevkit_audit_get(audit, i)); i++) {
        struct hash_entry *number;
        TRY(hash_map_entry(&folds->numbers, fold_key(open), &number));
        if (!number->value) {
            size_t leader =
                open->leader ? hash_map_find(&folds->numbers, fold_key(open->leader))->value : 0;
            TRY(vector_push(&folds->list, (struct fold){.open = open, .leader = leader}));
            number->value = folds->list.count;
        }
        struct fold *fold = &folds->list.items[number->value - 1];
        fold->count++;
        TRY(vector_push(&fold->cpus.list, open->call.cpu));
        if (open->fd >= 0)
            TRY(vector_push(&fold->fds.list, open->fd));
    }
    vector_for_each(fold, &folds->list) {
        sort_without_repeats(&fold->cpus);
        sort_without_repeats(&fold->fds);
    }
    return NULL;
}

/* " CPUs 0-3,8" */
static void append_numbers(struct buffer *line, const char *noun, const struct numbers *numbers)
{
    const int *items = numbers->list.items;
    buffer_append_format(line, " %s%s", noun, numbers->list.count > 1 ? "s" : "");
    for (size_t first = 0, last = 0; first < numbers->list.count; first = ++last) {
        while (last + 1 < numbers->list.count && items[last + 1] == items[last] + 1)
            last++;
        buffer_append_format(line, "%c%d", first ? ',' : ' ', items[first]);
        if (last > first)
            buffer_append_format(line, "-%d", items[last]);
    }
}

static void append_target(struct buffer *line, const struct fold *fold)
{
    const struct pevkit_open_attempt *call = &fold->open->call;
    if (call->flags & PERF_FLAG_PID_CGROUP)
        buffer_append_format(line, "the cgroup of fd %d", call->pid);
    else if (call->pid == -1)
        buffer_append_text(line, "every task");
    else if (call->pid == 0)
        buffer_append_format(line, "its own thread %d", fold->open->tid);
    else
        buffer_append_format(line, "pid %d", call->pid);
    buffer_append_text(line, " on");
    if (call->cpu == -1)
        buffer_append_text(line, " any CPU");
    else
        append_numbers(line, "CPU", &fold->cpus);
    if (fold->leader)
        buffer_append_format(line, ", in the group of #%zu", fold->leader);
    else if (call->group_fd != -1)
        buffer_append_format(line, ", with group_fd %d", call->group_fd);
}

static struct short_text errno_name(int errnum)
{
    struct short_text name;
    if (strerrorname_np(errnum))
        snprintf(name.text, sizeof name.text, "%s", strerrorname_np(errnum));
    else
        snprintf(name.text, sizeof name.text, "error %d", errnum);
    return name;
}

static void append_result(struct buffer *line, const struct fold *fold)
{
    const struct pevkit_audited_open *open = fold->open;
    if (open->result == PEVKIT_OPEN_ACCEPTED)
        append_numbers(line, "fd", &fold->fds);
    else if (open->result == PEVKIT_OPEN_REFUSED)
        buffer_append_format(line, " %s", errno_name(open->call.errnum).text);
    else
        buffer_append_text(line, " result not seen");
    if (fold->count > fold->cpus.list.count)
        buffer_append_format(line, " (%s calls)", text_of_count(fold->count).text);
    if (open->is_probe)
        buffer_append_text(line, ", a probe");
}

static void append_flags(struct buffer *line, unsigned long flags)
{
    static const char *const names[] = {"FD_NO_GROUP", "FD_OUTPUT", "PID_CGROUP", "FD_CLOEXEC"};
    const char *separator = " flags=";
    for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
        if (flags >> bit & 1) {
            buffer_append_format(line, "%s%s", separator, names[bit]);
            separator = "|";
        }
    }
    if (flags >> COUNT_OF(names))
        buffer_append_format(line, "%s%#lx", separator,
                             flags >> COUNT_OF(names) << COUNT_OF(names));
}

static const struct pevkit_finding *finding_at(const struct pevkit_audited_open *open, size_t index)
{
    return open->explanation ? pevkit_explanation_get(open->explanation, index) : NULL;
}

enum {
    INDENT = 6
};

/* A remedy is given once, however many events need it. */
static struct pevkit_error *print_findings(FILE *out, const struct pevkit_audited_open *open,
                                           struct hash_map *given_remedies)
{
    const struct pevkit_finding *finding;
    for (size_t i = 0; !open->is_probe && (finding = finding_at(open, i)); i++) {
        AUTO(buffer) struct buffer text = {0};
        buffer_append_format(&text, "%s: %s [%s]", open->call.errnum ? "refused" : "warning",
                             finding->cause, finding->rule);
        uint64_t remedy = hash_bytes(finding->remedy, strlen(finding->remedy));
        if (!hash_map_find(given_remedies, remedy))
            buffer_append_format(&text, "\n%s", finding->remedy);
        TRY(hash_map_put(given_remedies, remedy, 1));
        TRY(buffer_status(&text));
        fprintf(out, "%*s", INDENT, "");
        output_print_paragraphs(out, buffer_text(&text), INDENT);
    }
    return NULL;
}

static struct pevkit_error *print_fold(FILE *out, const struct fold *fold, size_t number)
{
    const struct pevkit_audited_open *open = fold->open;
    AUTO(buffer) struct buffer line = {0};
    buffer_append_format(&line, "  #%-2zu ", number);
    text_append_escaped(&line, open->name ?: "(an attr that cannot be read)");
    buffer_append_text(&line, "  for ");
    append_target(&line, fold);
    buffer_append_text(&line, " =");
    append_result(&line, fold);
    fprintf(out, "%s\n", buffer_text(&line));
    if (!open->call.attr)
        return buffer_status(&line);
    AUTO_FREE char *settings = NULL;
    TRY(pevkit_attr_settings(open->call.attr, &settings));
    line.size = 0;
    buffer_append_text(&line, settings);
    append_flags(&line, open->call.flags);
    fprintf(out, "%*s", INDENT, "");
    output_print_paragraphs(out, buffer_text(&line), INDENT);
    return buffer_status(&line);
}

struct pevkit_error *attr_print_opens(FILE *out, const struct pevkit_audit *audit)
{
    AUTO(folds) struct folds folds = {0};
    AUTO(hash_map) struct hash_map given_remedies = {0};
    TRY(fold_opens(audit, &folds));
    size_t calls = 0;
    size_t refused = 0;
    size_t misleading = 0;
    for (size_t i = 0; i < folds.list.count; i++) {
        const struct fold *fold = &folds.list.items[i];
        const struct pevkit_audited_open *open = fold->open;
        if (i == 0 || open->pid != fold[-1].open->pid ||
            !text_equal(open->program, fold[-1].open->program)) {
            text_print(out, open->program);
            fprintf(out, " (%d):\n", open->pid);
        }
        TRY(print_fold(out, fold, i + 1));
        TRY(print_findings(out, open, &given_remedies));
        calls += fold->count;
        if (open->call.errnum)
            refused += fold->count;
        else if (!open->is_probe && finding_at(open, 0))
            misleading += fold->count;
    }
    fprintf(out, "%s call%s of perf_event_open seen: %s refused, %s with warnings\n",
            text_of_count(calls).text, calls == 1 ? "" : "s", text_of_count(refused).text,
            text_of_count(misleading).text);
    return NULL;
}

static json_t *json_numbers(const struct numbers *numbers)
{
    json_t *array = json_array();
    vector_for_each(number, &numbers->list)
        json_array_append_new(array, json_integer(*number));
    return array;
}

/* jansson's integers are signed, so a value with the top bit set becomes a string. */
static json_t *json_fields(const struct perf_event_attr *attr)
{
    json_t *fields = attr ? json_object() : json_null();
    const char *name;
    uint64_t value;
    for (size_t i = 0; attr && (name = pevkit_attr_field(attr, i, &value)); i++)
        json_object_set_new(fields, name,
                            value > INT64_MAX ? json_sprintf("%#llx", (unsigned long long)value)
                                              : json_integer((json_int_t)value));
    return fields;
}

static json_t *json_findings(const struct pevkit_audited_open *open)
{
    json_t *findings = json_array();
    const struct pevkit_finding *finding;
    for (size_t i = 0; (finding = finding_at(open, i)); i++)
        json_array_append_new(findings, json_pack("{ss so so}", "rule", finding->rule, "cause",
                                                  json_text(finding->cause), "remedy",
                                                  json_text(finding->remedy)));
    return findings;
}

static struct pevkit_error *push_fold(json_t *events, const struct fold *fold, size_t number)
{
    static const char *const results[] = {[PEVKIT_OPEN_ACCEPTED] = "opened",
                                          [PEVKIT_OPEN_REFUSED] = "refused",
                                          [PEVKIT_OPEN_UNSEEN] = "unseen"};
    const struct pevkit_audited_open *open = fold->open;
    AUTO_FREE char *settings = NULL;
    if (open->call.attr)
        TRY(pevkit_attr_settings(open->call.attr, &settings));
    struct short_text error = errno_name(open->call.errnum);
    return json_push(
        events,
        json_pack("{sI so s{so si si} si so so sI sI ss ss? so sb ss? so so}", "id",
                  (json_int_t)number, "name", json_text(open->name), "opener", "name",
                  json_text(open->program), "pid", open->pid, "tid", open->tid, "pid",
                  open->call.pid, "cpus", json_numbers(&fold->cpus), "leader",
                  fold->leader ? json_integer((json_int_t)fold->leader) : json_null(), "flags",
                  (json_int_t)open->call.flags, "calls", (json_int_t)fold->count, "result",
                  results[open->result], "errno", open->call.errnum ? error.text : NULL, "fds",
                  json_numbers(&fold->fds), "probe", open->is_probe, "settings", settings, "attr",
                  json_fields(open->call.attr), "findings", json_findings(open)));
}

struct pevkit_error *attr_add_opens(json_t *object, const struct pevkit_audit *audit)
{
    AUTO(folds) struct folds folds = {0};
    TRY(fold_opens(audit, &folds));
    json_t *events = json_array();
    TRY_ALLOC(json_object_set_new(object, "events", events) == 0);
    for (size_t i = 0; i < folds.list.count; i++)
        TRY(push_fold(events, &folds.list.items[i], i + 1));
    return NULL;
}
