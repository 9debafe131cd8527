/* From an attr back to a name that parses to the same event. */
#include "base/generic_event.h"
#include "base/text.h"
#include "event/terms.h"
#include "kernel/pmu.h"
#include "kernel/tracefs.h"
#include <linux/hw_breakpoint.h>
#include <pevkit/event_names.h>

static bool append_alias(struct buffer *name, const char *pmu, const struct perf_event_attr *attr)
{
    AUTO(name_list) struct name_list events = {0};
    error_discard(pmu_list_events(pmu, &events));
    vector_for_each(event, &events.list) {
        AUTO_FREE char *candidate = text_format("%s/%s/", pmu, *event);
        AUTO(event_specs) struct event_specs specs = {0};
        if (!candidate || error_discard(event_parse(candidate, &specs)))
            continue;
        const struct perf_event_attr *parsed = &specs.list.items[0].attr;
        if (parsed->config == attr->config && parsed->config1 == attr->config1 &&
            parsed->config2 == attr->config2) {
            buffer_append_text(name, candidate);
            return true;
        }
    }
    return false;
}

static void append_term(struct buffer *name, const char *term, unsigned long long value)
{
    buffer_append_format(name, "%s%s=%#llx", text_ends_with(buffer_text(name), "/") ? "" : ",",
                         term, value);
}

static unsigned long long gather_bits(uint64_t word, uint64_t mask)
{
    unsigned long long value = 0;
    for (int place = 0; mask; mask &= mask - 1, place++)
        value |= (unsigned long long)((word & mask & -mask) != 0) << place;
    return value;
}

/* Bits that no term covers go first, as whole words, since a later word would undo the terms. */
static void append_terms(struct buffer *name, const char *pmu, struct perf_event_attr attr)
{
    static const char *const words[] = {"config", "config1", "config2"};
    AUTO(name_list) struct name_list terms = {0};
    AUTO(buffer) struct buffer named = {0};
    error_discard(pmu_list_terms(pmu, &terms));
    vector_for_each(term, &terms.list) {
        struct pmu_format format;
        if (!pmu_format(pmu, *term, &format))
            continue;
        __u64 *word = attr_config_word(&attr, format.word);
        if (*word & format.mask)
            append_term(&named, *term, gather_bits(*word, format.mask));
        *word &= ~format.mask;
    }
    buffer_append_format(name, "%s/", pmu);
    for (unsigned i = 0; i < COUNT_OF(words); i++)
        if (*attr_config_word(&attr, i) || (i == 0 && !named.size))
            append_term(name, words[i], *attr_config_word(&attr, i));
    bool skips_comma = named.size && text_ends_with(buffer_text(name), "/");
    buffer_append_format(name, "%s/", buffer_text(&named) + skips_comma);
    name->failed |= named.failed;
}

static void append_event(struct buffer *name, const struct perf_event_attr *attr)
{
    struct generic_event generic;
    struct pmu_text pmu;
    uint32_t core =
        attr_is_generic_hardware(attr) ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : 0;
    AUTO_FREE char *tracepoint =
        attr->type == PERF_TYPE_TRACEPOINT ? tracefs_name_of_id(attr->config) : NULL;
    bool is_generic = generic_event_of(attr, &generic);
    if (is_generic && !core)
        buffer_append_text(name, generic.name);
    else if (is_generic && pmu_name_of_type(core, &pmu))
        buffer_append_format(name, "%s/%s/", pmu.text, generic.name);
    else if (tracepoint)
        buffer_append_text(name, tracepoint);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        buffer_append_format(
            name, "mem:%#llx/%llu:%s%s%s", (unsigned long long)attr->bp_addr,
            (unsigned long long)attr->bp_len, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
            attr->bp_type & HW_BREAKPOINT_W ? "w" : "", attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    else if (attr->type == PERF_TYPE_RAW && !pmu_name_of_type(attr->type, &pmu))
        buffer_append_format(name, "r%llx", (unsigned long long)attr->config);
    else if (!pmu_name_of_type(attr->type, &pmu))
        buffer_append_format(name, "type%u/config=%#llx/", attr->type,
                             (unsigned long long)attr->config);
    else if (!append_alias(name, pmu.text, attr))
        append_terms(name, pmu.text, *attr);
}

static void append_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
    bool has_modes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
    const struct {
        char letter;
        bool applies;
    } modifiers[] = {
        {'u', has_modes && !attr->exclude_user},
        {'k', has_modes && !attr->exclude_kernel},
        {'h', has_modes && !attr->exclude_hv},
        {'p', attr->precise_ip > 0},
        {'p', attr->precise_ip > 1},
        {'p', attr->precise_ip > 2},
        {'I', attr->exclude_idle},
        {'G', attr->exclude_host && !attr->exclude_guest},
        {'H', attr->exclude_guest && !attr->exclude_host},
        {'S', attr->sample_type & PERF_SAMPLE_READ},
        {'D', attr->pinned},
        {'e', attr->exclusive},
    };
    const char *separator = text_ends_with(buffer_text(name), "/") ? "" : ":";
    for (size_t i = 0; i < COUNT_OF(modifiers); i++) {
        if (modifiers[i].applies) {
            buffer_append_format(name, "%s%c", separator, modifiers[i].letter);
            separator = "";
        }
    }
}

struct pevkit_error *pevkit_attr_name(const struct perf_event_attr *attr, char **name)
{
    AUTO(buffer) struct buffer text = {0};
    append_event(&text, attr);
    append_modifiers(&text, attr);
    TRY(buffer_status(&text));
    TRY_ALLOC(*name = strdup(buffer_text(&text)));
    return NULL;
}
