#include "audit/ability.h"
#include "base/arena.h"
#include "base/text.h"
#include "base/vector.h"
#include <pevkit/doctor.h>

struct pevkit_diagnosis {
    VECTOR(struct pevkit_ability) abilities;
    struct arena storage;
};

DEFINE_AUTO_POINTER(pevkit_diagnosis)

static struct pevkit_error *keep(struct pevkit_diagnosis *diagnosis, const char *text,
                                 const char **copy)
{
    if (text)
        TRY_ALLOC(*copy = arena_copy(&diagnosis->storage, text, strlen(text)));
    return NULL;
}

/* Which event we happened to try says nothing to the reader. */
static const char *cause_of(const struct pevkit_error *error)
{
    const char *message = pevkit_error_message(error);
    const char *end = text_starts_with(message, "cannot open '") ? strstr(message, "': ") : NULL;
    return end ? end + strlen("': ") : message;
}

/* Advice to measure something else is no help to one who asks how to get this. */
static const char *fix_of(const struct pevkit_error *error)
{
    const char *remedy = pevkit_error_remedy(error);
    const char *fix = remedy ? strstr(remedy, "Have root") : NULL;
    return fix ?: remedy;
}

static struct pevkit_error *add_ability(struct pevkit_diagnosis *diagnosis,
                                        const struct ability_trial *trial)
{
    struct ability_result result = {0};
    AUTO(pevkit_error) struct pevkit_error *failure = trial->run(&result);
    AUTO(buffer) struct buffer detail = result.seen;
    struct pevkit_ability ability = {.id = trial->id, .status = PEVKIT_ABILITY_WORKS};
    if (failure) {
        ability.status = result.works_in_part ? PEVKIT_ABILITY_LIMITED : PEVKIT_ABILITY_FAILS;
        buffer_append_format(&detail, "%s%s", detail.size ? "; " : "", cause_of(failure));
        TRY(keep(diagnosis, fix_of(failure), &ability.remedy));
    }
    TRY(buffer_status(&detail));
    TRY(keep(diagnosis, buffer_text(&detail), &ability.detail));
    return vector_push(&diagnosis->abilities, ability);
}

struct pevkit_error *pevkit_diagnosis_create(struct pevkit_diagnosis **diagnosis)
{
    AUTO(pevkit_diagnosis) struct pevkit_diagnosis *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    for (const struct ability_trial *trial = ability_trials; trial->id; trial++)
        TRY(add_ability(created, trial));
    *diagnosis = TAKE(created);
    return NULL;
}

void pevkit_diagnosis_destroy(struct pevkit_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    vector_deinit(&diagnosis->abilities);
    arena_deinit(&diagnosis->storage);
    free(diagnosis);
}

const struct pevkit_ability *pevkit_diagnosis_get(const struct pevkit_diagnosis *diagnosis,
                                                  size_t index)
{
    return index < diagnosis->abilities.count ? &diagnosis->abilities.items[index] : NULL;
}
