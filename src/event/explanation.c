/* Applies the table of rules to one open. */
#include "base/sized_struct.h"
#include "base/text.h"
#include "event/rule.h"
#include "kernel/pmu.h"
#include "kernel/sysctl.h"

struct pevkit_explanation {
    VECTOR(struct pevkit_finding) findings;
};

static const struct rule *const sections[] = {permission_rules, attr_rules, place_rules,
                                              breakpoint_rules, pmu_rules,  last_resort_rules,
                                              advice_rules};

const char *pevkit_rule_id(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        for (const struct rule *rule = sections[i]; rule->id; rule++)
            if (index-- == 0)
                return rule->id;
    return NULL;
}

static bool rule_fits(const struct rule *rule, const struct situation *situation)
{
    bool same_result =
        rule->errnum == ANY_REFUSAL ? situation->errnum != 0 : rule->errnum == situation->errnum;
    return same_result && (!rule->applies || rule->applies(situation));
}

static struct pevkit_error *add_finding(struct pevkit_explanation *explanation,
                                        const struct rule *rule, const struct situation *situation)
{
    bool has_idle_capabilities = rule->kind == PEVKIT_ERROR_PERMISSION &&
                                 situation->opener.in_user_namespace &&
                                 situation->opener.capabilities;
    AUTO_FREE char *template = text_format(
        "%s%s", rule->remedy,
        has_idle_capabilities
            ? "\nBeing root in a user namespace, as in a rootless container, does not count."
            : "");
    TRY_ALLOC(template);
    AUTO_FREE char *cause = placeholders_fill(rule->cause, situation);
    AUTO_FREE char *remedy = placeholders_fill(template, situation);
    TRY_ALLOC(cause && remedy);
    TRY(vector_reserve(&explanation->findings, explanation->findings.count + 1));
    return vector_push(&explanation->findings,
                       (struct pevkit_finding){rule->id, rule->kind, TAKE(cause), TAKE(remedy)});
}

static struct pevkit_error *apply_rules(struct pevkit_explanation *explanation,
                                        struct situation *situation)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (sections[i] == last_resort_rules && situation->errnum)
            situation_find_culprits(situation);
        for (const struct rule *rule = sections[i]; rule->id; rule++) {
            if (!rule_fits(rule, situation))
                continue;
            TRY(add_finding(explanation, rule, situation));
            if (situation->errnum)
                return NULL;
        }
    }
    return NULL;
}

static struct pevkit_error *describe(const struct pevkit_open_attempt *attempt,
                                     struct situation *situation)
{
    *situation = (struct situation){
        .attr = attempt->attr,
        .place = {attempt->pid, attempt->cpu, attempt->group_fd, attempt->flags},
        .errnum = attempt->errnum,
        .leader = attempt->leader,
        .is_own = !attempt->opener,
        .paranoid = sysctl_number("kernel/perf_event_paranoid", 2),
    };
    struct pmu_text pmu;
    if (attempt->attr->type != PERF_TYPE_HARDWARE && attempt->attr->type != PERF_TYPE_HW_CACHE &&
        pmu_name_of_type(attempt->attr->type, &pmu))
        snprintf(situation->pmu, sizeof situation->pmu, "%.63s", pmu.text);
    if (!attempt->opener)
        return pevkit_credentials_read(0, &situation->opener);
    situation->opener = *attempt->opener;
    return NULL;
}

struct pevkit_error *pevkit_explanation_create(const struct pevkit_open_attempt *attempt,
                                               struct pevkit_explanation **explanation)
{
    struct pevkit_open_attempt known;
    TRY(SIZED_STRUCT_COPY(&known, attempt));
    if (!known.attr || (known.leader && !known.leader->attr))
        return error_new(PEVKIT_ERROR_USAGE, "an open attempt needs its attr");
    struct situation situation;
    TRY(describe(&known, &situation));
    AUTO(pevkit_explanation) struct pevkit_explanation *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    TRY(apply_rules(created, &situation));
    *explanation = TAKE(created);
    return NULL;
}

void pevkit_explanation_destroy(struct pevkit_explanation *explanation)
{
    if (!explanation)
        return;
    vector_for_each(finding, &explanation->findings) {
        free((char *)finding->cause);
        free((char *)finding->remedy);
    }
    vector_deinit(&explanation->findings);
    free(explanation);
}

const struct pevkit_finding *pevkit_explanation_get(const struct pevkit_explanation *explanation,
                                                    size_t index)
{
    return index < explanation->findings.count ? &explanation->findings.items[index] : NULL;
}
