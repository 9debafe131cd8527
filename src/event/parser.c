/*
 *     list  = item {"," item}
 *     item  = event | "{" event {"," event} "}" [":" modifiers] [filter]
 *     event = source ["/" terms "/"] [":" modifiers] [filter]
 */
#include "base/generic_event.h"
#include "base/text.h"
#include "event/modifiers.h"
#include "event/sources.h"
#include "event/terms.h"
#include "kernel/pmu.h"
#include <ctype.h>

enum {
    EVENT_LIMIT = 16384
};

static struct pevkit_error *offer_pmu_events(struct suggestion *suggestion)
{
    AUTO(name_list) struct name_list pmus = {0};
    AUTO(name_list) struct name_list events = {0};
    TRY(pmu_list(&pmus));
    vector_for_each(pmu, &pmus.list)
        TRY(pmu_list_events(*pmu, &events));
    vector_for_each(event, &events.list)
        suggestion_offer(suggestion, *event);
    return NULL;
}

static struct pevkit_error *unknown_event(const struct scanner *scanner, struct word name)
{
    struct suggestion suggestion = {.typed = name.text};
    struct generic_event event;
    for (size_t i = 0; generic_event_at(i, &event); i++) {
        suggestion_offer(&suggestion, event.name);
        if (event.alias)
            suggestion_offer(&suggestion, event.alias);
    }
    TRY(offer_pmu_events(&suggestion));
    AUTO(name_list) struct name_list names = {0};
    AUTO(name_list) struct name_list descriptions = {0};
    error_discard(cpu_event_list(&names, &descriptions));
    vector_for_each(known, &names.list)
        suggestion_offer(&suggestion, strstr(name.text, "::") ? *known : strstr(*known, "::") + 2);
    return scanner_suggest(scanner, name.start, &suggestion,
                           "'pevkit list' shows the events that open here.",
                           error_new(PEVKIT_ERROR_NOT_FOUND, "there is no event '%s'", name.text));
}

/* The costly sources come last: tracefs, sysfs, and then libpfm4. */
static struct pevkit_error *parse_looked_up(struct scanner *scanner, struct word name,
                                            struct event_specs *specs)
{
    size_t first = specs->list.count;
    AUTO(pevkit_error) struct pevkit_error *error = NULL;
    uint32_t type;
    if (text_starts_with(scanner->position, "::")) {
        scanner->position = name.start;
        TRY(scanner_word(scanner, ",/{}()", &name));
    } else if (*scanner->position == ':' && !modifiers_come_next(scanner->position + 1)) {
        scanner->position++;
        error = tracepoint_parse(scanner, name, specs);
    } else if (*scanner->position != '/' || !pmu_type(name.text, &type)) {
        TRY(pmu_alias_parse(scanner, name, specs));
    }
    if (specs->list.count > first)
        return TAKE(error);
    const char *after_name = scanner->position;
    if (!error && scanner_accept(scanner, "/") && !strstr(name.text, "::")) {
        error = pmu_event_parse(scanner, name, specs);
        if (!error || pmu_type(name.text, &type))
            return TAKE(error);
    }
    scanner->position = name.start;
    TRY(cpu_event_parse(scanner, specs));
    if (specs->list.count > first)
        return NULL;
    /* A tracepoint whose name happens to spell modifiers. */
    scanner->position = after_name;
    if (!error && scanner_accept(scanner, ":") &&
        !error_discard(tracepoint_parse(scanner, name, specs)))
        return NULL;
    return error ? TAKE(error) : unknown_event(scanner, name);
}

static struct pevkit_error *parse_source(struct scanner *scanner, struct event_specs *specs)
{
    if (scanner_accept(scanner, "mem:"))
        return breakpoint_parse(scanner, specs);
    if (scanner_accept(scanner, "uprobe:"))
        return uprobe_parse(scanner, false, specs);
    if (scanner_accept(scanner, "uretprobe:"))
        return uprobe_parse(scanner, true, specs);
    struct word name;
    TRY(scanner_word(scanner, NAME_STOPS, &name));
    if (!name.text[0])
        return scanner_syntax_error(scanner, name.start,
                                    *name.start == '{' ? "groups cannot be nested"
                                                       : "an event name is missing");
    struct event_spec spec = event_spec_of(PERF_TYPE_RAW, 0);
    if (generic_event_parse(name.text, &spec.attr))
        return spec.attr.type == PERF_TYPE_SOFTWARE ? event_specs_take(specs, &spec)
                                                    : core_event_add(scanner, &spec, specs);
    /* Drivers such as r8169 have tracepoints. */
    bool names_system = *scanner->position == ':' && !modifiers_come_next(scanner->position + 1);
    uint64_t config;
    if (names_system || !raw_event_parse(name.text, &config))
        return parse_looked_up(scanner, name, specs);
    spec.attr.config = config;
    return core_event_add(scanner, &spec, specs);
}

static struct pevkit_error *parse_terms(struct scanner *scanner, struct event_specs *specs,
                                        size_t first)
{
    AUTO_VECTOR struct terms terms = {0};
    if (scanner_accept(scanner, "/"))
        TRY(terms_scan_enclosed(scanner, &terms));
    for (size_t i = first; i < specs->list.count; i++)
        vector_for_each(term, &terms.list)
            TRY(term_apply(scanner, term, NULL, &specs->list.items[i]));
    return NULL;
}

static struct pevkit_error *parse_modifiers(struct scanner *scanner, struct event_specs *specs,
                                            size_t first)
{
    while (scanner_accept(scanner, ":") ||
           (scanner->position[-1] == '/' && isalpha((uint8_t)*scanner->position))) {
        struct word letters;
        TRY(scanner_word(scanner, NAME_STOPS, &letters));
        for (size_t i = first; i < specs->list.count; i++)
            TRY(modifiers_apply(scanner, letters, &specs->list.items[i]));
    }
    return NULL;
}

/* The parenthesis that closes the one at `start`, or NULL. */
static const char *filter_end(const char *start)
{
    size_t depth = 0;
    for (const char *next = start; *next; next++) {
        if ((*next == '"' || *next == '\'') && !(next = strchr(next + 1, *next)))
            return NULL;
        depth += *next == '(';
        if (*next == ')' && --depth == 0)
            return next;
    }
    return NULL;
}

static struct pevkit_error *add_filter(struct event_spec *spec, const char *text, int length)
{
    AUTO_FREE char *earlier = TAKE(spec->filter);
    TRY_ALLOC(spec->filter = earlier ? text_format("(%s) && (%.*s)", earlier, length, text)
                                     : text_format("%.*s", length, text));
    return NULL;
}

static struct pevkit_error *parse_filters(struct scanner *scanner, struct event_specs *specs,
                                          size_t first)
{
    for (scanner_skip_spaces(scanner); *scanner->position == '('; scanner_skip_spaces(scanner)) {
        const char *start = scanner->position;
        const char *end = filter_end(start);
        if (!end)
            return scanner_syntax_error(scanner, start, "this filter is never closed");
        bool applied = false;
        for (size_t i = first; i < specs->list.count; i++) {
            struct event_spec *spec = &specs->list.items[i];
            if (spec->attr.type != PERF_TYPE_TRACEPOINT)
                continue;
            TRY(add_filter(spec, start + 1, (int)(end - start - 1)));
            applied = true;
        }
        if (!applied)
            return scanner_syntax_error(scanner, start, "only a tracepoint takes a filter");
        scanner->position = end + 1;
    }
    return NULL;
}

static struct pevkit_error *give_name(struct event_spec *spec, const char *start,
                                      const char *source_end, const char *end)
{
    if (spec->renamed)
        return NULL;
    AUTO_FREE char *match = TAKE(spec->name);
    TRY_ALLOC(spec->name = match ? text_format("%s%.*s", match, (int)(end - source_end), source_end)
                                 : strndup(start, (size_t)(end - start)));
    return NULL;
}

static struct pevkit_error *parse_event(struct scanner *scanner, struct event_specs *specs)
{
    scanner_skip_spaces(scanner);
    const char *start = scanner->position;
    size_t first = specs->list.count;
    TRY(parse_source(scanner, specs));
    if (specs->list.count > EVENT_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "one list may name at most %d events", EVENT_LIMIT);
    const char *source_end = scanner->position;
    TRY(parse_terms(scanner, specs, first));
    TRY(parse_modifiers(scanner, specs, first));
    for (size_t i = first; i < specs->list.count; i++) {
        struct event_spec *spec = &specs->list.items[i];
        TRY(give_name(spec, start, source_end, scanner->position));
    }
    return parse_filters(scanner, specs, first);
}

static struct pevkit_error *parse_item(struct scanner *scanner, struct event_specs *specs)
{
    scanner_skip_spaces(scanner);
    const char *start = scanner->position;
    if (!scanner_accept(scanner, "{"))
        return parse_event(scanner, specs);
    size_t first = specs->list.count;
    do
        TRY(parse_event(scanner, specs));
    while (scanner_accept(scanner, ","));
    if (!scanner_accept(scanner, "}"))
        return scanner_syntax_error(scanner, scanner->position, "a ',' or '}' is missing");
    TRY(group_arrange(scanner, start, specs, first));
    TRY(parse_modifiers(scanner, specs, first));
    return parse_filters(scanner, specs, first);
}

struct pevkit_error *event_parse(const char *names, struct event_specs *specs)
{
    AUTO(scanner) struct scanner scanner = scanner_over(names);
    AUTO(event_specs) struct event_specs parsed = {0};
    do
        TRY(parse_item(&scanner, &parsed));
    while (scanner_accept(&scanner, ","));
    if (*scanner.position)
        return scanner_syntax_error(&scanner, scanner.position, "a ',' or the end must come here");
    TRY(vector_reserve(&specs->list, specs->list.count + parsed.list.count));
    vector_for_each(spec, &parsed.list)
        TRY(event_specs_take(specs, spec));
    return NULL;
}
