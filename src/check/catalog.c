#include "base/text.h"
#include "check/check.h"
#include <fnmatch.h>

/* The linker gathers what CHECK() defines. */
extern const struct check *const __start_pevkit_checks[];
extern const struct check *const __stop_pevkit_checks[];

/* A pattern is a glob for the id, or for its start up to a dot. */
static bool matches(const struct check *check, const char *pattern)
{
    char id[64];
    snprintf(id, sizeof id, "%s", check->id);
    while (fnmatch(pattern, id, FNM_CASEFOLD) != 0) {
        char *dot = strrchr(id, '.');
        if (!dot)
            return false;
        *dot = 0;
    }
    return true;
}

static bool matches_any(const struct check *check, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(check, patterns[i]))
            return true;
    return false;
}

static struct pevkit_error *require_matches(const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct check *const *check = __start_pevkit_checks;
        while (check != __stop_pevkit_checks && !matches(*check, patterns[i]))
            check++;
        if (check == __stop_pevkit_checks)
            return error_with_remedy(
                error_new(PEVKIT_ERROR_NOT_FOUND, "no check matches '%s'", patterns[i]),
                "'pevkit check --list' shows them all.");
    }
    return NULL;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const struct check_result *)a)->check->id,
                  ((const struct check_result *)b)->check->id);
}

struct pevkit_error *check_select(char *const *patterns, const char *const *exclusions,
                                  size_t exclusion_count, struct check_results *results)
{
    const char *const *wanted = (const char *const *)patterns;
    size_t count = 0;
    while (wanted[count])
        count++;
    TRY(require_matches(wanted, count));
    TRY(require_matches(exclusions, exclusion_count));
    for (const struct check *const *check = __start_pevkit_checks; check != __stop_pevkit_checks;
         check++)
        if ((count == 0 || matches_any(*check, wanted, count)) &&
            !matches_any(*check, exclusions, exclusion_count))
            TRY(vector_push(&results->list, (struct check_result){.check = *check}));
    if (results->list.count == 0)
        return error_new(PEVKIT_ERROR_USAGE, "every selected check is also excluded");
    vector_sort(&results->list, compare_ids);
    return NULL;
}
