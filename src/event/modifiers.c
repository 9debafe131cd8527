#include "event/modifiers.h"

#include "base/text.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWe"

enum {
    HIGHEST_PRECISION = 3
};

bool modifiers_come_next(const char *text)
{
    size_t length = strspn(text, MODIFIER_LETTERS);
    return length > 0 && length == scanner_span(text, ",}(:/");
}

static struct pevkit_error *check_letters(const struct scanner *scanner, struct word letters)
{
    if (!letters.text[0])
        return scanner_syntax_error(scanner, letters.start, "a modifier must follow the colon");
    const char *unknown = letters.text + strspn(letters.text, MODIFIER_LETTERS);
    if (!*unknown)
        return NULL;
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_USAGE, "there is no event modifier '%.*s'",
                  (int)MAXIMUM(text_character_length(unknown), 1), unknown);
    return scanner_point(
        scanner, letters.start + (unknown - letters.text),
        error_with_remedy(error, "The modifiers are u (user), k (kernel), h (hypervisor), I (not "
                                 "idle), G (guest),\nH (host), p and P (precise), S (read the "
                                 "group), D (pinned), W (weak), e (exclusive)."));
}

static void apply_modes(const char *letters, struct event_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    if (strpbrk(letters, "ukh")) {
        attr->exclude_user = !strchr(letters, 'u') && (!spec->modes_given || attr->exclude_user);
        attr->exclude_kernel =
            !strchr(letters, 'k') && (!spec->modes_given || attr->exclude_kernel);
        attr->exclude_hv = !strchr(letters, 'h') && (!spec->modes_given || attr->exclude_hv);
        spec->modes_given = true;
    }
    if (strpbrk(letters, "GH")) {
        bool given = attr->exclude_guest || attr->exclude_host;
        attr->exclude_guest = !strchr(letters, 'G') && (!given || attr->exclude_guest);
        attr->exclude_host = !strchr(letters, 'H') && (!given || attr->exclude_host);
    }
}

struct pevkit_error *modifiers_apply(const struct scanner *scanner, struct word letters,
                                     struct event_spec *spec)
{
    TRY(check_letters(scanner, letters));
    apply_modes(letters.text, spec);
    struct perf_event_attr *attr = &spec->attr;
    for (const char *letter = letters.text; *letter; letter++) {
        if (*letter == 'p' && attr->precise_ip == HIGHEST_PRECISION)
            return scanner_syntax_error(scanner, letters.start + (letter - letters.text),
                                        "the highest precision is 'ppp'");
        if (*letter == 'p')
            attr->precise_ip++;
    }
    if (strchr(letters.text, 'P')) {
        attr->precise_ip = HIGHEST_PRECISION;
        spec->most_precise = true;
    }
    if (strchr(letters.text, 'S')) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_GROUP;
    }
    if (strchr(letters.text, 'I'))
        attr->exclude_idle = 1;
    if (strchr(letters.text, 'W'))
        spec->weak_group = true;
    /* The kernel takes these two only from a group's leader. */
    if (strchr(letters.text, 'D') && !spec->group_member)
        attr->pinned = 1;
    if (strchr(letters.text, 'e') && !spec->group_member)
        attr->exclusive = 1;
    return NULL;
}
