#include "event/terms.h"

#include "base/number.h"
#include "base/text.h"
#include "kernel/pmu.h"
#include <inttypes.h>

/* The first three are the attr's words, in order. */
static const char *const common_terms[] = {"config", "config1", "config2",
                                           "period", "freq",    "name"};

enum {
    CONFIG_WORDS = 3,
    TERM_LIMIT = 256
};

bool raw_event_parse(const char *name, uint64_t *config)
{
    if (name[0] != 'r')
        return false;
    const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 2 * sizeof *config || digits[length])
        return false;
    *config = strtoull(digits, NULL, 16);
    return true;
}

struct pevkit_error *terms_scan(struct scanner *scanner, struct terms *terms)
{
    scanner_skip_spaces(scanner);
    if (*scanner->position == '/')
        return NULL;
    do {
        struct term term = {0};
        scanner_skip_spaces(scanner);
        TRY(scanner_word(scanner, ",/=", &term.name));
        if (!term.name.text[0])
            return scanner_syntax_error(scanner, term.name.start, "a term is missing");
        if (terms->list.count == TERM_LIMIT)
            return scanner_syntax_error(scanner, term.name.start, "an event takes at most %d terms",
                                        TERM_LIMIT);
        scanner_skip_spaces(scanner);
        if (scanner_accept(scanner, "=")) {
            scanner_skip_spaces(scanner);
            TRY(scanner_word(scanner, ",/", &term.value));
            scanner_skip_spaces(scanner);
        }
        TRY(vector_push(&terms->list, term));
    } while (scanner_accept(scanner, ","));
    return NULL;
}

struct pevkit_error *terms_scan_enclosed(struct scanner *scanner, struct terms *terms)
{
    TRY(terms_scan(scanner, terms));
    if (!scanner_accept(scanner, "/"))
        return scanner_syntax_error(scanner, scanner->position, "a '/' must end the terms");
    return NULL;
}

static struct pevkit_error *apply_bits(const struct scanner *scanner, const struct term *term,
                                       struct pmu_format format, struct perf_event_attr *attr)
{
    uint64_t value = 1;
    uint64_t largest = UINT64_MAX >> (64 - __builtin_popcountll(format.mask));
    if (term->value.text && (!number_parse(term->value.text, &value) || value > largest))
        return scanner_syntax_error(scanner, term->value.start,
                                    "'%s' takes a number up to %#" PRIx64, term->name.text,
                                    largest);
    __u64 *word = attr_config_word(attr, format.word);
    *word &= ~format.mask;
    for (uint64_t rest = format.mask; rest; rest &= rest - 1, value >>= 1)
        *word |= value & 1 ? rest & -rest : 0;
    return NULL;
}

static struct pevkit_error *apply_rate(const struct scanner *scanner, const struct term *term,
                                       struct perf_event_attr *attr)
{
    uint64_t rate;
    if (!term->value.text || !number_parse(term->value.text, &rate) || rate == 0)
        return scanner_syntax_error(scanner,
                                    term->value.text ? term->value.start : term->name.start,
                                    "'%s' takes a number above 0", term->name.text);
    attr->freq = text_equal(term->name.text, "freq");
    attr->sample_period = rate;
    return NULL;
}

static struct pevkit_error *unknown_term(const struct scanner *scanner, struct word name,
                                         const char *pmu)
{
    AUTO(name_list) struct name_list known = {0};
    if (pmu)
        TRY(pmu_list_terms(pmu, &known));
    for (size_t i = pmu ? 0 : CONFIG_WORDS; i < COUNT_OF(common_terms); i++)
        TRY(name_list_add(&known, common_terms[i]));
    AUTO(buffer) struct buffer choices = {0};
    vector_for_each(term, &known.list)
        buffer_append_format(&choices, "%s%s", choices.size ? ", " : "The terms are ", *term);
    buffer_append_text(&choices, ".");
    if (pmu)
        TRY(pmu_list_events(pmu, &known));
    struct suggestion suggestion = {.typed = name.text};
    vector_for_each(term, &known.list)
        if (!text_equal(*term, name.text))
            suggestion_offer(&suggestion, *term);
    return scanner_suggest(scanner, name.start, &suggestion, buffer_text(&choices),
                           error_new(PEVKIT_ERROR_NOT_FOUND, "pevkit knows no term '%s' for %s",
                                     name.text, pmu ? pmu : "this event"));
}

struct pevkit_error *term_apply(const struct scanner *scanner, const struct term *term,
                                const char *pmu, struct event_spec *spec)
{
    const char *name = term->name.text;
    struct pmu_format format;
    if (pmu && pmu_format(pmu, name, &format))
        return apply_bits(scanner, term, format, &spec->attr);
    for (unsigned i = 0; pmu && i < CONFIG_WORDS; i++)
        if (text_equal(name, common_terms[i]))
            return apply_bits(scanner, term, (struct pmu_format){i, UINT64_MAX}, &spec->attr);
    if (text_equal(name, "period") || text_equal(name, "freq"))
        return apply_rate(scanner, term, &spec->attr);
    if (text_equal(name, "name")) {
        if (!term->value.text || !term->value.text[0])
            return scanner_syntax_error(scanner, term->name.start, "'name' needs a value");
        spec->renamed = true;
        free(spec->name);
        TRY_ALLOC(spec->name = strdup(term->value.text));
        return NULL;
    }
    uint64_t config;
    if (!pmu || term->value.text || !raw_event_parse(name, &config))
        return unknown_term(scanner, term->name, pmu);
    spec->attr.config = config;
    return NULL;
}
