#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include <pevkit.h>

DEFINE_AUTO_POINTER(pevkit_diagnosis)

static const char *const status_names[] = {[PEVKIT_ABILITY_WORKS] = "yes",
                                           [PEVKIT_ABILITY_LIMITED] = "partly",
                                           [PEVKIT_ABILITY_FAILS] = "no"};

/* One obstacle often bars several things. */
static const struct pevkit_ability *first_alike(const struct pevkit_diagnosis *diagnosis,
                                                const struct pevkit_ability *ability)
{
    for (size_t i = 0;; i++) {
        const struct pevkit_ability *other = pevkit_diagnosis_get(diagnosis, i);
        if (text_equal(other->detail, ability->detail))
            return other;
    }
}

static void print_text(FILE *out, const struct pevkit_diagnosis *diagnosis)
{
    const struct pevkit_ability *ability;
    for (size_t i = 0; (ability = pevkit_diagnosis_get(diagnosis, i)); i++) {
        int column = fprintf(out, "%-17s %-6s ", ability->id, status_names[ability->status]);
        const struct pevkit_ability *first = first_alike(diagnosis, ability);
        if (first == ability)
            output_print_paragraphs(out, ability->detail, MAXIMUM(column, 0));
        else
            fprintf(out, "as for %s\n", first->id);
        if (ability->remedy &&
            (first == ability || !text_equal(ability->remedy, first->remedy ?: ""))) {
            fputs("  ", out);
            output_print_paragraphs(out, ability->remedy, 2);
        }
    }
}

static struct pevkit_error *print_json(FILE *out, const struct pevkit_diagnosis *diagnosis)
{
    json_t *abilities = json_array();
    const struct pevkit_ability *ability;
    for (size_t i = 0; (ability = pevkit_diagnosis_get(diagnosis, i)); i++)
        json_array_append_new(abilities, json_pack("{ss ss so so}", "id", ability->id, "works",
                                                   status_names[ability->status], "detail",
                                                   json_text(ability->detail), "remedy",
                                                   json_text(ability->remedy)));
    return json_print(out, json_pack("{so}", "abilities", abilities));
}

static struct pevkit_error *run(struct invocation *invocation)
{
    (void)invocation;
    AUTO(pevkit_diagnosis) struct pevkit_diagnosis *diagnosis = NULL;
    TRY(pevkit_diagnosis_create(&diagnosis));
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, result_choice.path, stdout));
    if (result_choice.is_json)
        TRY(print_json(output.stream, diagnosis));
    else
        print_text(output.stream, diagnosis);
    return output_finish(&output);
}

static const struct option_group doctor_options = {
    "Options",
    OPTIONS(RESULT_OPTIONS),
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what works here, and how to get the rest",
    .description = "Tries each kind of measurement as you, and says why any of them fails and what "
                   "would fix it. It changes nothing.",
    .option_groups = OPTION_GROUPS(&doctor_options),
    .run = run,
};
