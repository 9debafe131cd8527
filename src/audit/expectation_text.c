/* Writing the expectation file that a run meets. */
#include "audit/opened_groups.h"
#include "base/text.h"
#include <inttypes.h>

/* With these, --tool can run the command again. A line break would end the value. */
static void append_command(struct buffer *text, const struct pevkit_audit *audit)
{
    vector_for_each(word, &audit->command)
        if (strpbrk(*word, "\r\n"))
            return;
    for (size_t i = 1; i < audit->command.count; i++) {
        buffer_append_text(text, i == 1 ? "\ncommand = " : i == 2 ? "\nargs = " : " ");
        append_shell_word(text, audit->command.items[i]);
    }
}

/* CPU numbers, addresses and tracepoint ids differ between machines, runs or boots. */
static bool varies(const struct pevkit_audited_open *open, const char *key)
{
    const struct perf_event_attr *attr = open->call.attr;
    if (text_equal(key, "cpu"))
        return open->call.cpu >= 0;
    if (text_equal(key, "config1"))
        return attr->type == PERF_TYPE_BREAKPOINT || strstr(open->name, "probe:");
    if (text_equal(key, "config"))
        return attr->type == PERF_TYPE_TRACEPOINT;
    return text_equal(key, "sig_data") && attr->sig_data;
}

static void append_event(struct buffer *text, const struct pevkit_audited_open *open, size_t label,
                         long leader_label)
{
    buffer_append_text(text, "\n# ");
    text_append_escaped(text, open->name);
    buffer_append_format(text, "\n[event-%zu]\nfd=%zu\ngroup_fd=%ld\n", label, label, leader_label);
    const char *key;
    uint64_t value;
    for (size_t i = 0; (key = expectation_key(&open->call, i, &value)); i++) {
        if (varies(open, key))
            buffer_append_format(text, "%s=*\n", key);
        else if (i == KEY_CPU)
            buffer_append_format(text, "%s=%d\n", key, open->call.cpu);
        else
            buffer_append_format(text, "%s=%" PRIu64 "\n", key, value);
    }
}

struct pevkit_error *pevkit_audit_expectation_text(const struct pevkit_audit *audit, char **text)
{
    TRY(audit_check_comparable(audit));
    if (audit->log.gap)
        return error_new(PEVKIT_ERROR_UNSUPPORTED, "cannot write an expectation: %s",
                         audit->log.gap);
    AUTO_VECTOR struct opened_groups groups = {0};
    TRY(opened_groups_collect(audit, false, &groups));
    AUTO(buffer) struct buffer file = {0};
    buffer_append_text(&file, "[config]");
    append_command(&file, audit);
    buffer_append_format(&file, "\nret = %d\n", audit->exit_status);
    long leader_label = -1;
    for (size_t i = 0; i < groups.list.count; i++) {
        const struct opened_event *event = &groups.list.items[i];
        append_event(&file, event->open, i + 1, event->group_size ? -1 : leader_label);
        if (event->group_size)
            leader_label = (long)i + 1;
    }
    TRY(buffer_status(&file));
    TRY_ALLOC(*text = strdup(buffer_text(&file)));
    return NULL;
}
