#include "base/text.h"
#include "cli/command.h"
#include "cli/stat/run.h"
#include "cli/target.h"

static struct stat_settings settings = {.runs = 1};
static int chosen_format = -1;
static bool perf_json;
static uint64_t timeout_ns;

static struct pevkit_error *store_detail(const struct option_spec *option, const char *value)
{
    (void)value;
    ++*(unsigned *)option->destination;
    return NULL;
}

static struct pevkit_error *store_delay(const struct option_spec *option, const char *value)
{
    if (!text_equal(value, "-1"))
        return store_milliseconds(option, value);
    settings.delay_ns = DELAY_UNTIL_ENABLED;
    return NULL;
}

static struct pevkit_error *store_separator(const struct option_spec *option, const char *value)
{
    if (!*value)
        return error_new(PEVKIT_ERROR_USAGE, "the separator is empty");
    return store_text(option, text_equal(value, "\\t") ? "\t" : value);
}

static struct pevkit_error *check_combinations(void)
{
    const struct pevkit_target *target = &settings.target;
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
        {(chosen_format >= 0) + perf_json + (settings.separator != NULL) > 1,
         "give only one of -x, -j and --format"},
        {settings.per_cpu && !stat_measures_cpus(&settings),
         "-A needs -a, -C or -G, and no -p or -t"},
        {settings.per_thread && !stat_measures_tasks(&settings), "--per-thread needs -p or -t"},
        {settings.per_thread && settings.runs != 1, "--per-thread cannot go with -r"},
        {settings.runs != 1 && !target->command && !target->duration_ns,
         "-r needs a command or --duration"},
        {settings.interval_limit && !settings.interval_ns, "--interval-count needs -I"},
        {settings.delay_ns == DELAY_UNTIL_ENABLED && !settings.control,
         "-D -1 needs --control, or nothing would be counted"},
        {settings.no_events && (settings.event_lists.list.count || settings.detail ||
                                settings.per_cpu || settings.per_thread || settings.interval_ns),
         "-n counts nothing, so it cannot go with -e, -d, -A, -I or --per-thread"},
        {settings.append && !settings.output_path, "--append needs -o FILE"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return error_new(PEVKIT_ERROR_USAGE, "%s", rules[i].rule);
    return NULL;
}

static struct pevkit_error *run(struct invocation *invocation)
{
    TRY(target_from_options(invocation->operands, &settings.target));
    if (timeout_ns)
        settings.target.duration_ns = timeout_ns;
    settings.target.stdout_to_stderr =
        settings.output_path && text_equal(settings.output_path, "-");
    TRY(check_combinations());
    settings.format = chosen_format == STAT_JSON ? STAT_JSON : STAT_TEXT;
    if (settings.separator || perf_json)
        settings.format = perf_json ? STAT_PERF_JSON : STAT_PERF_CSV;
    return stat_run(&settings, &invocation->exit_status);
}

static const struct option_group event_options = {
    "Events",
    OPTIONS(OPTION('e', "event", "EVENT,...", store_text_list, &settings.event_lists,
                   "count these; `pevkit list` names them"),
            FILTER_OPTION(&settings.event_lists),
            OPTION('d', "detailed", NULL, store_detail, &settings.detail,
                   "add cache events; up to three times for more"),
            FLAG('n', "null", &settings.no_events, "count nothing: only time and memory")),
};

static const struct option_group timing_options = {
    "When",
    OPTIONS(OPTION('r', "repeat", "N", store_number, &settings.runs,
                   "run N times and give the means; 0 for no end"),
            OPTION('D', "delay", "MS", store_delay, &settings.delay_ns,
                   "start counting after this long; -1 waits for --control"),
            OPTION('I', "interval-print", "MS", store_milliseconds, &settings.interval_ns,
                   "print the counts of each interval"),
            OPTION(0, "interval-count", "N", store_number, &settings.interval_limit,
                   "stop after N intervals"),
            OPTION(0, "timeout", "MS", store_milliseconds, &timeout_ns, "stop after this long"),
            OPTION(0, "control", "CHANNEL", store_text, &settings.control,
                   "take enable and disable from fifo:CTL[,ACK] or fd:CTL[,ACK]")),
};

static const struct option_group result_options = {
    "Result",
    OPTIONS(
        FLAG('A', "no-aggr", &settings.per_cpu, "a line for each CPU"),
        FLAG(0, "per-thread", &settings.per_thread, "a line for each thread"),
        OPTION('x', "field-separator", "SEP", store_separator, &settings.separator,
               "perf's columns, with SEP between them"),
        FLAG('j', "json-output", &perf_json, "perf's JSON: an object on each line"),
        OPTION(0, "format", "text|json", store_choice, &chosen_format, "a table, or one document"),
        OPTION('o', "output", "FILE", store_text, &settings.output_path, "write the result here"),
        FLAG(0, "append", &settings.append, "add to that file")),
};

const struct command stat_command = {
    .name = "stat",
    .summary = "count events in a program or the system",
    .operands = "[-- COMMAND [ARGUMENT...]]",
    .description = "Counts events in a command, processes, threads, CPUs or a cgroup, and gives "
                   "the time and the peak memory. An event that was not counted never reads 0. "
                   "Beside a command, the result goes to stderr.\n"
                   "\n"
                   "    pevkit stat -- make\n"
                   "    pevkit stat -e instructions,cycles -r 10 -- ./solver\n"
                   "    pevkit stat -p 1234 -I 1000 --per-thread",
    .option_groups =
        OPTION_GROUPS(&target_options, &event_options, &timing_options, &result_options),
    .run = run,
};
