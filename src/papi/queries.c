/* Naming, describing and enumerating events. */
#include "base/text.h"
#include "papi/events.h"
#include "papi/library.h"

int event_code(const char *name, int *code)
{
    REQUIRE(name && *name && code, PAPI_EINVAL);
    REQUIRE_LIBRARY();
    if (strncasecmp(name, "PAPI_", strlen("PAPI_")) != 0)
        return native_code(name, code);
    for (int preset = PAPI_PRESET_MASK; preset_find(preset); preset++)
        if (strcasecmp(name, preset_find(preset)->name) == 0) {
            *code = preset;
            return PAPI_OK;
        }
    return status_fail(PAPI_ENOEVNT);
}

/* An event that the kernel refuses still has a name. */
static int check_spelling(const char *counter)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    CHECK(status_of(pevkit_set_create(NULL, &set)));
    AUTO(pevkit_error) struct pevkit_error *error = pevkit_set_add(set, counter);
    if (error && !pevkit_error_errno(error))
        return status_fail_because(PAPI_ENOEVNT, TAKE(error));
    REQUIRE(pevkit_set_size(set) <= 1, PAPI_ENOEVNT);
    return PAPI_OK;
}

int PAPI_event_name_to_code(const char *in, int *out)
{
    int code;
    REQUIRE(out, PAPI_EINVAL);
    CHECK(event_code(in, &code));
    struct native_event event;
    if (native_find(code, &event) && !event.description)
        CHECK(check_spelling(event.counter));
    *out = code;
    return PAPI_OK;
}

int PAPI_event_code_to_name(int EventCode, char *out)
{
    REQUIRE(out, PAPI_EINVAL);
    struct native_event event;
    if (preset_find(EventCode))
        event.name = preset_find(EventCode)->name;
    else if (!native_find(EventCode, &event))
        return IS_PRESET(EventCode) ? PAPI_ENOTPRESET : PAPI_ENOEVNT;
    snprintf(out, PAPI_MAX_STR_LEN, "%s", event.name);
    return PAPI_OK;
}

int PAPI_query_event(int EventCode)
{
    REQUIRE_LIBRARY();
    REQUIRE(component_is_enabled(COMPONENT_EVENTS), PAPI_ENOEVNT);
    if (IS_PRESET(EventCode)) {
        struct formula formula;
        return preset_find(EventCode) ? preset_formula(EventCode, &formula) : PAPI_ENOTPRESET;
    }
    struct native_event event;
    REQUIRE(native_find(EventCode, &event), PAPI_ENOEVNT);
    return counter_try(event.counter, event.cpu.is_whole ? event.cpu.number : NO_CPU);
}

int PAPI_query_named_event(const char *EventName)
{
    int code;
    CHECK(event_code(EventName, &code));
    return PAPI_query_event(code);
}

int PAPI_get_event_component(int EventCode)
{
    struct native_event event;
    return preset_find(EventCode) || native_find(EventCode, &event) ? COMPONENT_EVENTS
                                                                    : PAPI_ENOEVNT;
}

static int describe_formula(const struct formula *formula, PAPI_event_info_t *info)
{
    AUTO(buffer) struct buffer postfix = {0};
    bool only_adds = true;
    for (const struct term *term = formula->terms; term->name; term++) {
        unsigned index = info->count++;
        int code;
        CHECK(native_code(term->name, &code));
        info->code[index] = (unsigned)code;
        SET_TEXT(info->name[index], term->name);
        only_adds &= term->weight == 1;
        buffer_append_format(&postfix, "N%u|", index);
        if (abs(term->weight) != 1)
            buffer_append_format(&postfix, "%d|*|", abs(term->weight));
        if (index)
            buffer_append_text(&postfix, term->weight < 0 ? "-|" : "+|");
    }
    SET_TEXT(info->derived, !only_adds        ? "DERIVED_POSTFIX"
                            : info->count > 1 ? "DERIVED_ADD"
                                              : "NOT_DERIVED");
    if (!only_adds)
        SET_TEXT(info->postfix, buffer_text(&postfix));
    return status_of(buffer_status(&postfix));
}

static void describe(PAPI_event_info_t *info, int code, const char *name, const char *description)
{
    *info = (PAPI_event_info_t){.event_code = (unsigned)code};
    SET_TEXT(info->symbol, name);
    SET_TEXT(info->short_descr, description);
    SET_TEXT(info->long_descr, description);
}

int PAPI_get_event_info(int EventCode, PAPI_event_info_t *info)
{
    REQUIRE(info, PAPI_EINVAL);
    const struct preset *preset = preset_find(EventCode);
    if (preset) {
        describe(info, EventCode, preset->name, preset->description);
        info->event_type = preset->kinds;
        struct formula formula;
        if (!component_is_enabled(COMPONENT_EVENTS) ||
            preset_formula(EventCode, &formula) != PAPI_OK)
            formula = (struct formula){0};
        return describe_formula(&formula, info);
    }
    /* Programs walk the whole range until they have enough presets, which here may be never. */
    if (IS_PRESET(EventCode) && preset_index(EventCode) < PAPI_MAX_PRESET_EVENTS) {
        describe(info, EventCode, "", "");
        return PAPI_OK;
    }
    struct native_event event;
    if (!native_find(EventCode, &event))
        return IS_NATIVE(EventCode) ? PAPI_ENOEVNT : PAPI_ENOTPRESET;
    describe(info, EventCode, event.name, event.description ?: event.counter);
    return PAPI_OK;
}

static bool is_wanted(int code, int modifier)
{
    if (modifier == PAPI_PRESET_ENUM_AVAIL)
        return PAPI_query_event(code) == PAPI_OK;
    return modifier < PAPI_PRESET_ENUM_MSC || modifier > PAPI_PRESET_ENUM_FP ||
           (preset_find(code)->kinds & 1U << modifier);
}

static int next_preset(int *code, int modifier)
{
    for (int next = modifier == PAPI_ENUM_FIRST ? PAPI_PRESET_MASK : *code + 1; preset_find(next);
         next++)
        if (is_wanted(next, modifier)) {
            *code = next;
            return PAPI_OK;
        }
    return PAPI_ENOEVNT;
}

/* Each unit mask is listed as an event, so no event has masks to enumerate. */
static int next_native(int *code, int modifier)
{
    int first, count;
    CHECK(native_list(&first, &count));
    struct native_event event = {0};
    if (modifier == PAPI_ENUM_FIRST)
        event.next_listed = first;
    else if (modifier == PAPI_ENUM_EVENTS || modifier == PAPI_PRESET_ENUM_AVAIL)
        native_find(*code, &event);
    if (!event.next_listed)
        return PAPI_ENOEVNT;
    *code = event.next_listed;
    return PAPI_OK;
}

int PAPI_enum_cmp_event(int *EventCode, int modifier, int cidx)
{
    REQUIRE(EventCode, PAPI_EINVAL);
    REQUIRE_LIBRARY();
    if (!component_is_enabled(cidx))
        return PAPI_ENOCMP;
    if (cidx != COMPONENT_EVENTS || IS_USER_DEFINED(*EventCode))
        return PAPI_ENOEVNT;
    if (IS_PRESET(*EventCode))
        return next_preset(EventCode, modifier);
    REQUIRE(IS_NATIVE(*EventCode), PAPI_EINVAL);
    return next_native(EventCode, modifier);
}

int PAPI_enum_event(int *EventCode, int modifier)
{
    return PAPI_enum_cmp_event(EventCode, modifier, COMPONENT_EVENTS);
}
