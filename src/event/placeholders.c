/* The values that a rule's text can quote. */
#include "base/text.h"
#include "event/rule.h"
#include "kernel/credentials.h"
#include "kernel/sysctl.h"

static void append_value(struct buffer *text, const char *placeholder,
                         const struct situation *situation)
{
    const struct perf_event_attr *attr = situation->attr;
    const struct {
        const char *name;
        long long value;
    } numbers[] = {
        {"{pid}", situation->place.pid},
        {"{cpu}", situation->place.cpu},
        {"{group_fd}", situation->place.group_fd},
        {"{paranoid}", situation->paranoid},
        {"{needed}", situation_paranoid_needed(situation)},
        {"{type}", attr->type},
        {"{size}", attr->size},
        {"{config}", (long long)attr->config},
        {"{rate}", (long long)attr->sample_freq},
        {"{length}", (long long)attr->bp_len},
        {"{stack_size}", attr->sample_stack_user},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_starts_with(placeholder, numbers[i].name))
            buffer_append_format(text, "%lld", numbers[i].value);
    if (text_starts_with(placeholder, "{pmu}"))
        buffer_append_text(text, situation->pmu[0] ? situation->pmu : "event's");
    else if (text_starts_with(placeholder, "{culprits}"))
        buffer_append_text(text, situation->culprits);
    else if (text_starts_with(placeholder, "{owner}"))
        buffer_append_format(text, "%ld", credentials_owner(situation->place.pid, -1));
    else if (text_starts_with(placeholder, "{highest_rate}"))
        buffer_append_format(text, "%ld", sysctl_number("kernel/perf_event_max_sample_rate", -1));
    else if (text_starts_with(placeholder, "{deepest_stack}"))
        buffer_append_format(text, "%ld", sysctl_number("kernel/perf_event_max_stack", -1));
}

char *placeholders_fill(const char *template, const struct situation *situation)
{
    AUTO(buffer) struct buffer text = {0};
    for (const char *placeholder; (placeholder = strchr(template, '{'));) {
        buffer_append(&text, template, (size_t)(placeholder - template));
        append_value(&text, placeholder, situation);
        template = placeholder + strcspn(placeholder, "}") + 1;
    }
    buffer_append_text(&text, template);
    return text.failed ? NULL : strdup(buffer_text(&text));
}
