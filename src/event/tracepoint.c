/* SYSTEM:NAME, where either may be a glob. */
#include "base/text.h"
#include "event/sources.h"
#include "kernel/tracefs.h"
#include <fnmatch.h>

struct pevkit_error *tracepoint_describe(int tracefs, const char *name, struct event_spec *spec)
{
    static const char id_label[] = "\nID: ";
    int system_length = (int)strcspn(name, ":");
    AUTO_FREE char *path =
        text_format("events/%.*s/%s/format", system_length, name, name + system_length + 1);
    TRY_ALLOC(path);
    AUTO(buffer) struct buffer format = {0};
    TRY(tracefs_read_at(tracefs, path, &format));
    const char *id = strstr(buffer_text(&format), id_label);
    if (!id)
        return error_new(PEVKIT_ERROR_FORMAT, "tracefs gives no id in '%s'", path);
    spec->attr.type = PERF_TYPE_TRACEPOINT;
    spec->attr.config = strtoull(id + strlen(id_label), NULL, 10);
    TRY_ALLOC(spec->tracepoint_system = strndup(name, (size_t)system_length));
    TRY_ALLOC(spec->tracepoint_format = strdup(buffer_text(&format)));
    return NULL;
}

static struct pevkit_error *add_tracepoint(int tracefs, const char *name, struct event_specs *specs)
{
    AUTO(event_spec) struct event_spec spec = event_spec_of(PERF_TYPE_TRACEPOINT, 0);
    TRY(tracepoint_describe(tracefs, name, &spec));
    return event_specs_take(specs, &spec);
}

static struct pevkit_error *unknown_tracepoint(const struct scanner *scanner, struct word system,
                                               const char *typed)
{
    AUTO(name_list) struct name_list known = {0};
    TRY(tracefs_list_events(scanner->tracefs, &known));
    struct suggestion suggestion = {.typed = typed};
    size_t prefix_length = strlen(system.text) + 1;
    const char *place = system.start;
    vector_for_each(name, &known.list) {
        suggestion_offer(&suggestion, *name);
        if (strncmp(*name, typed, prefix_length) == 0)
            place = system.start + prefix_length;
    }
    return scanner_suggest(scanner, place, &suggestion,
                           "'pevkit list tracepoint' shows those of this kernel.",
                           error_new(PEVKIT_ERROR_NOT_FOUND, "there is no tracepoint '%s'", typed));
}

static struct pevkit_error *add_matches(int tracefs, const char *pattern, struct event_specs *specs)
{
    AUTO(name_list) struct name_list known = {0};
    TRY(tracefs_list_events(tracefs, &known));
    vector_for_each(name, &known.list) {
        if (fnmatch(pattern, *name, 0) != 0)
            continue;
        TRY(add_tracepoint(tracefs, *name, specs));
        TRY_ALLOC(vector_last(&specs->list).name = strdup(*name));
    }
    return NULL;
}

struct pevkit_error *tracepoint_parse(struct scanner *scanner, struct word system,
                                      struct event_specs *specs)
{
    struct word event;
    TRY(scanner_word(scanner, NAME_STOPS, &event));
    if (!event.text[0])
        return scanner_syntax_error(scanner, event.start, "a name must follow the colon");
    AUTO_FREE char *name = text_format("%s:%s", system.text, event.text);
    TRY_ALLOC(name);
    struct pevkit_error *error = scanner->tracefs < 0 ? tracefs_open(&scanner->tracefs) : NULL;
    size_t count_before = specs->list.count;
    if (!error)
        error = strpbrk(name, "*?[") ? add_matches(scanner->tracefs, name, specs)
                                     : add_tracepoint(scanner->tracefs, name, specs);
    if (error && pevkit_error_kind(error) != PEVKIT_ERROR_NOT_FOUND)
        return error_with_context(error, "cannot look up the tracepoint '%s'", name);
    if (error_discard(error) || specs->list.count == count_before)
        return unknown_tracepoint(scanner, system, name);
    return NULL;
}
