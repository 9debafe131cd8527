#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include <pevkit.h>

enum {
    NAME_COLUMN = 36
};

DEFINE_AUTO_POINTER(pevkit_catalog)

static void print_entry(FILE *out, const struct pevkit_catalog_entry *entry)
{
    AUTO(buffer) struct buffer details = {0};
    if (entry->description)
        buffer_append_format(&details, " %s", entry->description);
    if (entry->alias)
        buffer_append_format(&details, " (or %s)", entry->alias);
    if (entry->unit)
        buffer_append_format(&details, " in %s", entry->unit);
    buffer_append_text(&details, entry->user_only ? " [user mode only]" : "");
    buffer_append_text(&details, entry->cpu_wide_only ? " [with -a only]" : "");
    buffer_append_text(&details, entry->count_only ? " [counting only]" : "");
    fputs("  ", out);
    if (details.size && strlen(entry->name) < NAME_COLUMN)
        text_print_column(out, entry->name, NAME_COLUMN);
    else
        text_print(out, entry->name);
    text_print(out, buffer_text(&details));
    fputc('\n', out);
}

static void print_text(FILE *out, const struct pevkit_catalog *catalog)
{
    const struct pevkit_catalog_entry *entry;
    for (size_t i = 0; (entry = pevkit_catalog_get(catalog, i)); i++) {
        if (i == 0 || !text_equal(entry->kind, pevkit_catalog_get(catalog, i - 1)->kind))
            fprintf(out, "%s%s:\n", i ? "\n" : "", entry->kind);
        print_entry(out, entry);
    }
}

static struct pevkit_error *print_json(FILE *out, const struct pevkit_catalog *catalog)
{
    const struct pevkit_catalog_entry *entry;
    fputs("{\"events\": [", out);
    for (size_t i = 0; (entry = pevkit_catalog_get(catalog, i)); i++) {
        fputs(i ? ",\n" : "\n", out);
        TRY(json_print_part(
            out, json_pack("{so ss so so so sb sb sb}", "name", json_text(entry->name), "kind",
                           entry->kind, "alias", json_text(entry->alias), "description",
                           json_text(entry->description), "unit", json_text(entry->unit),
                           "user_only", entry->user_only, "cpu_wide_only", entry->cpu_wide_only,
                           "count_only", entry->count_only)));
    }
    fputs("]}\n", out);
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    AUTO(pevkit_catalog) struct pevkit_catalog *catalog = NULL;
    TRY(pevkit_catalog_create((const char *const *)invocation->operands, &catalog));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, result_choice.path, stdout));
    if (result_choice.is_json)
        TRY(print_json(output.stream, catalog));
    else
        print_text(output.stream, catalog);
    TRY(output_finish(&output));
    message_print_notices(pevkit_catalog_notices(catalog), 0);
    if (!pevkit_catalog_get(catalog, 0))
        message_print("no such event opens here");
    return NULL;
}

static const struct option_group list_options = {
    "Options",
    OPTIONS(RESULT_OPTIONS),
};

const struct command list_command = {
    .name = "list",
    .summary = "list the events that open here",
    .operands = "[PATTERN...]",
    .operands_among_options = true,
    .description = "Lists the events that you can open on this machine, and says why others are "
                   "left out. A pattern is a glob, part of a name, or a kind: hardware, cache, "
                   "software, pmu, cpu, breakpoint, uprobe or tracepoint.",
    .option_groups = OPTION_GROUPS(&list_options),
    .run = run,
};
