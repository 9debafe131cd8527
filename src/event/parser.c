#include "base/text.h"
#include "event/generic.h"
#include "event/modifiers.h"
#include "event/sources.h"

static struct pevkit_error *parse_source(struct scanner *scanner, struct event_specs *specs)
{
    if (scanner_accept(scanner, "mem:"))
        return breakpoint_parse(scanner, specs);
    struct word name;
    TRY(scanner_word(scanner, NAME_STOPS, &name));
    if (!name.text[0])
        return scanner_syntax_error(scanner, name.start, "an event name is missing");
    struct event_spec spec = event_spec_of(0, 0);
    if (generic_event_parse(name.text, &spec.attr))
        return event_specs_take(specs, &spec);
    if (*scanner->position == ':' && !modifiers_come_next(++scanner->position))
        return tracepoint_parse(scanner, name, specs);
    struct suggestion suggestion = {.typed = name.text};
    struct generic_event event;
    for (size_t i = 0; generic_event_at(i, &event); i++)
        suggestion_offer(&suggestion, event.name);
    return scanner_suggest(scanner, name.start, &suggestion, "'pevkit list' shows the events.",
                           error_new(PEVKIT_ERROR_NOT_FOUND, "there is no event '%s'", name.text));
}

static struct pevkit_error *parse_modifiers(struct scanner *scanner, struct event_specs *specs,
                                            size_t first)
{
    if (!scanner_accept(scanner, ":"))
        return NULL;
    struct word letters;
    TRY(scanner_word(scanner, NAME_STOPS, &letters));
    for (size_t i = first; i < specs->list.count; i++)
        TRY(modifiers_apply(scanner, letters, &specs->list.items[i]));
    return NULL;
}

static struct pevkit_error *parse_event(struct scanner *scanner, struct event_specs *specs)
{
    scanner_skip_spaces(scanner);
    const char *start = scanner->position;
    size_t first = specs->list.count;
    TRY(parse_source(scanner, specs));
    TRY(parse_modifiers(scanner, specs, first));
    for (size_t i = first; i < specs->list.count; i++)
        if (!specs->list.items[i].name)
            TRY_ALLOC(specs->list.items[i].name =
                          strndup(start, (size_t)(scanner->position - start)));
    scanner_skip_spaces(scanner);
    return NULL;
}

static struct pevkit_error *parse_item(struct scanner *scanner, struct event_specs *specs)
{
    if (!scanner_accept(scanner, "{"))
        return parse_event(scanner, specs);
    size_t first = specs->list.count;
    do
        TRY(parse_event(scanner, specs));
    while (scanner_accept(scanner, ","));
    if (!scanner_accept(scanner, "}"))
        return scanner_syntax_error(scanner, scanner->position, "a ',' or '}' is missing");
    for (size_t i = first + 1; i < specs->list.count; i++)
        specs->list.items[i].group_member = true;
    return parse_modifiers(scanner, specs, first);
}

struct pevkit_error *event_parse(const char *names, struct event_specs *specs)
{
    AUTO(scanner) struct scanner scanner = {.text = names, .position = names, .tracefs = -1};
    AUTO(event_specs) struct event_specs parsed = {0};
    do
        TRY(parse_item(&scanner, &parsed));
    while (scanner_accept(&scanner, ","));
    if (*scanner.position)
        return scanner_syntax_error(&scanner, scanner.position, "a ',' is missing");
    TRY(vector_reserve(&specs->list, specs->list.count + parsed.list.count));
    vector_for_each(spec, &parsed.list)
        TRY(event_specs_take(specs, spec));
    return NULL;
}
