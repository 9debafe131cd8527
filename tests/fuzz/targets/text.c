/* What people type, and the kernel's lists. The first byte says which parser gets the rest. */
#include "fuzz/targets.h"

#include "base/number.h"
#include "cli/compare/gate.h"
#include "event/parser.h"
#include "expression/expression.h"
#include "kernel/cpus.h"
#include "kernel/kallsyms.h"
#include "kernel/maps.h"
#include "symbol/symbolizer.h"
#include <fcntl.h>
#include <pevkit.h>

DEFINE_AUTO_POINTER(pevkit_profile)

static struct pevkit_error *parse_events(const char *text)
{
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(event_parse(text, &specs));
    AUTO_FREE char *name = NULL;
    if (specs.list.count)
        TRY(pevkit_attr_name(&specs.list.items[0].attr, &name));
    text_print(fuzz_terminal(), name ?: "");
    return NULL;
}

static struct pevkit_error *resolve(const char *text, struct place *place)
{
    static struct loaded_object specimen = {.path = "binary/gcc"};
    if (!specimen.object)
        MUST(object_open(open(specimen.path, O_RDONLY | O_CLOEXEC), specimen.path,
                         &specimen.object));
    AUTO(expression) struct expression *expression = NULL;
    TRY(expression_parse(text, &expression));
    enum expression_wait wait;
    return expression_resolve(expression, &(struct expression_scope){&specimen, 1}, place, &wait);
}

static struct pevkit_error *parse_expression(const char *text)
{
    AUTO(place) struct place place = {0};
    return resolve(text, &place);
}

static struct pevkit_error *parse_condition(const char *text)
{
    static const char *const names[] = {"ratio", "colour", "label", "head", "nodes[0].across"};
    static const uint8_t before[16], after[16] = {1, 2, 3, 0xff};
    static struct place places[COUNT_OF(names)];
    AUTO(value_condition) struct value_condition *condition = NULL;
    TRY(value_condition_parse(text, &condition));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!places[i].type)
            MUST(resolve(names[i], &places[i]));
        if (!error_discard(value_condition_check(condition, places[i].type)))
            value_condition_holds(condition, places[i].type, before, after);
    }
    return NULL;
}

static struct pevkit_error *parse_numbers(const char *text)
{
    uint64_t value;
    if (number_parse(text, &value))
        fputs(text_of_count(value).text, fuzz_terminal());
    if (number_parse_size(text, &value))
        fputs(text_of_bytes(value).text, fuzz_terminal());
    if (number_parse_duration(text, 1000, &value))
        fputs(text_of_duration(value).text, fuzz_terminal());
    AUTO(cpu_list) struct cpu_list cpus = {0};
    return cpu_list_parse(text, &cpus);
}

static struct pevkit_error *parse_view_options(const char *text)
{
    struct gates gates = {0};
    error_discard(gates_add(&gates, text));
    vector_for_each(gate, &gates.list)
        free(gate->metric);
    vector_deinit(&gates.list);
    struct pevkit_sample_options samples = {.size = sizeof samples, .time = text};
    struct pevkit_view_options view = {.size = sizeof view, .sort = text};
    error_discard(pevkit_view_prepare(&view, &samples));
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    return pevkit_profile_create(&samples, &profile);
}

static struct pevkit_error *parse_kernel_lists(const char *text)
{
    AUTO(maps_reader) struct maps_reader maps = {0};
    buffer_append_text(&maps.text, text);
    buffer_text(&maps.text);
    for (struct pevkit_mapping mapping; maps_reader_next(&maps, &mapping);)
        text_print(fuzz_terminal(), mapping.path);
    AUTO(kallsyms) struct kallsyms symbols = {.stream = fmemopen((char *)text, strlen(text), "r")};
    for (struct kallsyms_entry entry; symbols.stream && kallsyms_next(&symbols, &entry);)
        text_print_column(fuzz_terminal(), entry.name, strlen(entry.owner) + 2);
    return NULL;
}

static struct pevkit_error *demangle(const char *text)
{
    AUTO(symbolizer) struct symbolizer *symbolizer = NULL;
    MUST(symbolizer_create(&symbolizer));
    const char *readable;
    TRY(symbolizer_demangle(symbolizer, text, &readable));
    return json_print_part(fuzz_terminal(), json_text(readable));
}

static void parse_with(struct pevkit_error *(*parser)(const char *), const uint8_t *bytes,
                       size_t size)
{
    AUTO_FREE char *text = strndup((const char *)bytes, size);
    AUTO(pevkit_error) struct pevkit_error *error = parser(text);
    if (error)
        text_print(fuzz_terminal(), pevkit_error_message(error));
}

/* A name may have sysfs, tracefs or a library searched, which would starve the other parsers. */
void fuzz_events(const uint8_t *bytes, size_t size)
{
    parse_with(parse_events, bytes, size);
}

void fuzz_text(const uint8_t *bytes, size_t size)
{
    static struct pevkit_error *(*const parsers[])(const char *) = {
        ['w'] = parse_expression,   ['i'] = parse_condition,    ['n'] = parse_numbers,
        ['v'] = parse_view_options, ['k'] = parse_kernel_lists, ['d'] = demangle};
    if (size > 0 && bytes[0] == 'K')
        fuzz_kernel_names(bytes + 1, size - 1);
    if (size > 0 && bytes[0] < COUNT_OF(parsers) && parsers[bytes[0]])
        parse_with(parsers[bytes[0]], bytes + 1, size - 1);
}
