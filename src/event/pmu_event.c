/* PMU/TERMS/, the names in a PMU's events folder, and the core types of a hybrid CPU. */
#include "base/generic_event.h"
#include "base/text.h"
#include "event/sources.h"
#include "event/terms.h"
#include "kernel/pmu.h"
#include <fnmatch.h>
#include <locale.h>

static struct pevkit_error *learn_cores(struct scanner *scanner)
{
    if (!scanner->knows_cores)
        TRY(pmu_list_cores(&scanner->cores));
    scanner->knows_cores = true;
    return NULL;
}

struct pevkit_error *pmu_bind(struct scanner *scanner, const char *pmu, struct event_spec *spec)
{
    TRY(learn_cores(scanner));
    struct pmu_text cpus;
    spec->one_core_type = scanner->cores.list.count > 1 && pmu_read(pmu, &cpus, "cpus");
    if (spec->one_core_type || pmu_read(pmu, &cpus, "cpumask"))
        TRY_ALLOC(spec->cpus = strdup(cpus.text));
    return NULL;
}

static struct pevkit_error *start_spec(struct scanner *scanner, const char *pmu,
                                       struct event_spec *spec)
{
    *spec = event_spec_of(0, 0);
    if (!pmu_type(pmu, &spec->attr.type))
        return error_new(PEVKIT_ERROR_FORMAT, "sysfs gives no type for the PMU '%s'", pmu);
    return pmu_bind(scanner, pmu, spec);
}

/* A generic event names its core type in the upper half of config. */
static void set_core_event(struct event_spec *spec, const struct perf_event_attr *event)
{
    spec->attr.config = event->config;
    if (!attr_is_generic_hardware(event))
        return;
    if (spec->one_core_type)
        spec->attr.config |= (uint64_t)spec->attr.type << PERF_PMU_TYPE_SHIFT;
    spec->attr.type = event->type;
}

struct pevkit_error *core_event_add(struct scanner *scanner, const struct event_spec *spec,
                                    struct event_specs *specs)
{
    TRY(learn_cores(scanner));
    if (scanner->cores.list.count <= 1)
        return vector_push(&specs->list, *spec);
    for (size_t i = 0; i < scanner->cores.list.count; i++) {
        AUTO(event_spec) struct event_spec share = {0};
        TRY(start_spec(scanner, scanner->cores.list.items[i], &share));
        uint32_t pmu_type_number = share.attr.type;
        share.attr = spec->attr;
        share.attr.type = pmu_type_number;
        share.modes_given = spec->modes_given;
        set_core_event(&share, &spec->attr);
        share.summed_distance = i;
        TRY(event_specs_take(specs, &share));
    }
    return NULL;
}

/* The file of the PMU's event of that name in any case, for free(); or NULL. */
static char *find_alias(const char *pmu, const char *name)
{
    AUTO(name_list) struct name_list events = {0};
    if (!error_discard(pmu_list_events(pmu, &events)))
        vector_for_each(event, &events.list)
            if (strcasecmp(*event, name) == 0)
                return strdup(*event);
    return NULL;
}

static struct pevkit_error *read_scale_and_unit(const char *pmu, const char *alias,
                                                struct event_spec *spec)
{
    struct pmu_text contents;
    if (pmu_read(pmu, &contents, "events/%s.scale", alias)) {
        locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
        TRY_ALLOC(plain);
        spec->scale = strtod_l(contents.text, NULL, plain);
        freelocale(plain);
    }
    if (pmu_read(pmu, &contents, "events/%s.unit", alias))
        TRY_ALLOC(spec->unit = strdup(contents.text));
    return NULL;
}

static bool has_term(const struct terms *terms, const char *name)
{
    vector_for_each(term, &terms->list)
        if (text_equal(term->name.text, name))
            return true;
    return false;
}

static struct pevkit_error *apply_alias(const char *pmu, const char *alias,
                                        const struct terms *typed, struct event_spec *spec)
{
    struct pmu_text definition;
    if (!pmu_read(pmu, &definition, "events/%s", alias))
        return error_system(errno, "cannot read the event '%s' of the PMU '%s'", alias, pmu);
    AUTO(scanner) struct scanner scanner = scanner_over(definition.text);
    AUTO_VECTOR struct terms terms = {0};
    TRY(terms_scan(&scanner, &terms));
    vector_for_each(term, &terms.list) {
        if (!term->value.text || !text_equal(term->value.text, "?"))
            TRY(term_apply(&scanner, term, pmu, spec));
        else if (!has_term(typed, term->name.text))
            return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "'%s' needs a value for '%s'",
                                               alias, term->name.text),
                                     "Write %s/%s,%s=NUMBER/.", pmu, alias, term->name.text);
    }
    return read_scale_and_unit(pmu, alias, spec);
}

/* Applies the first term that names an event, so that the others override it wherever they are. */
static struct pevkit_error *apply_named_event(const char *pmu, const struct terms *terms,
                                              struct event_spec *spec, const struct term **named)
{
    vector_for_each(term, &terms->list) {
        if (term->value.text)
            continue;
        *named = term;
        AUTO_FREE char *alias = find_alias(pmu, term->name.text);
        if (alias)
            return apply_alias(pmu, alias, terms, spec);
        struct perf_event_attr generic;
        if (generic_event_parse(term->name.text, &generic) && attr_is_generic_hardware(&generic) &&
            pmu_is_core(pmu)) {
            set_core_event(spec, &generic);
            return NULL;
        }
    }
    *named = NULL;
    return NULL;
}

static struct pevkit_error *add_event(struct scanner *scanner, const char *pmu,
                                      const struct terms *terms, size_t first,
                                      struct event_specs *specs)
{
    AUTO(event_spec) struct event_spec spec = {0};
    TRY(start_spec(scanner, pmu, &spec));
    const struct term *named;
    TRY(apply_named_event(pmu, terms, &spec, &named));
    vector_for_each(term, &terms->list)
        if (term != named)
            TRY(term_apply(scanner, term, pmu, &spec));
    spec.summed_distance = specs->list.count - first;
    return event_specs_take(specs, &spec);
}

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool is_box_of(const char *pmu, const char *typed)
{
    if (text_starts_with(pmu, "uncore_") && !text_starts_with(typed, "uncore_"))
        pmu += strlen("uncore_");
    if (!text_starts_with(pmu, typed))
        return false;
    const char *suffix = pmu + strlen(typed);
    return !*suffix ||
           (*suffix == '_' && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")]);
}

struct pevkit_error *pmu_event_parse(struct scanner *scanner, struct word pmu,
                                     struct event_specs *specs)
{
    AUTO_VECTOR struct terms terms = {0};
    TRY(terms_scan_enclosed(scanner, &terms));
    size_t first = specs->list.count;
    uint32_t type;
    if (pmu_type(pmu.text, &type))
        return add_event(scanner, pmu.text, &terms, first, specs);
    AUTO(name_list) struct name_list pmus = {0};
    TRY(pmu_list(&pmus));
    struct suggestion suggestion = {.typed = pmu.text};
    vector_for_each(name, &pmus.list) {
        suggestion_offer(&suggestion, *name);
        if (is_box_of(*name, pmu.text) || fnmatch(pmu.text, *name, 0) == 0 ||
            (text_equal(pmu.text, "cpu") && pmu_is_core(*name)))
            TRY(add_event(scanner, *name, &terms, first, specs));
    }
    if (specs->list.count > first)
        return NULL;
    return scanner_suggest(
        scanner, pmu.start, &suggestion, "'pevkit list' shows the events that open here.",
        error_new(text_equal(pmu.text, "cpu") ? PEVKIT_ERROR_UNSUPPORTED : PEVKIT_ERROR_NOT_FOUND,
                  "this machine has no PMU '%s'", pmu.text));
}

struct pevkit_error *pmu_alias_parse(struct scanner *scanner, struct word name,
                                     struct event_specs *specs)
{
    AUTO(name_list) struct name_list pmus = {0};
    TRY(pmu_list(&pmus));
    struct terms only_name = {{.items = &(struct term){.name = name}, .count = 1}};
    size_t first = specs->list.count;
    vector_for_each(pmu, &pmus.list) {
        AUTO_FREE char *alias = find_alias(*pmu, name.text);
        if (alias)
            TRY(add_event(scanner, *pmu, &only_name, first, specs));
    }
    return NULL;
}
