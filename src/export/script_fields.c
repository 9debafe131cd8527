#include "export/script_fields.h"

#include <strings.h>

static const struct {
    const char *name;
    enum script_field field;
    uint64_t needed_sample_type;
} known_fields[] = {
    {"comm", FIELD_COMM, 0},
    {"pid", FIELD_PID, PERF_SAMPLE_TID},
    {"tid", FIELD_TID, PERF_SAMPLE_TID},
    {"cpu", FIELD_CPU, PERF_SAMPLE_CPU},
    {"time", FIELD_TIME, PERF_SAMPLE_TIME},
    {"period", FIELD_PERIOD, 0},
    {"event", FIELD_EVENT, 0},
    {"trace", FIELD_TRACE, 0},
    {"addr", FIELD_ADDR, PERF_SAMPLE_ADDR},
    {"ip", FIELD_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN},
    {"sym", FIELD_SYM, 0},
    {"symoff", FIELD_SYMOFF, 0},
    {"dso", FIELD_DSO, 0},
    {"srcline", FIELD_SRCLINE, 0},
    {"brstack", FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK},
};

static struct pevkit_error *add_field(struct field_choice *choice, const char *word)
{
    bool has_sign = *word == '+' || *word == '-';
    for (size_t i = 0; i < COUNT_OF(known_fields); i++) {
        if (strcasecmp(word + has_sign, known_fields[i].name) != 0)
            continue;
        *(*word == '-' ? &choice->removed : &choice->added) |= known_fields[i].field;
        choice->replaces_usual |= !has_sign;
        return NULL;
    }
    return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is no field '%s'", word),
                             "The fields are comm, pid, tid, cpu, time, period, event, trace, "
                             "addr, ip, sym, symoff, dso, srcline and brstack.");
}

struct pevkit_error *field_choice_parse(struct field_choice *choice, const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    char *rest = copy;
    for (const char *word; (word = strtok_r(rest, ", \t", &rest));)
        TRY(add_field(choice, word));
    if (choice->added & (FIELD_SYM | FIELD_DSO | FIELD_SRCLINE))
        choice->added |= FIELD_IP;
    return choice->added || choice->removed ? NULL : add_field(choice, "");
}

struct pevkit_error *field_choice_apply(const struct field_choice *choice,
                                        const struct pevkit_event_info *event, unsigned usual,
                                        unsigned *fields)
{
    *fields = ((choice->replaces_usual ? 0 : usual) | choice->added) & ~choice->removed;
    for (size_t i = 0; i < COUNT_OF(known_fields); i++) {
        uint64_t needed = known_fields[i].needed_sample_type;
        if (!needed || event->attr->sample_type & needed)
            continue;
        if (choice->added & known_fields[i].field)
            return error_new(PEVKIT_ERROR_USAGE, "the samples of %s were recorded without '%s'",
                             event->name, known_fields[i].name);
        *fields &= ~(unsigned)known_fields[i].field;
    }
    return NULL;
}
