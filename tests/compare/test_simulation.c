/* Whole comparisons on seeded, made-up runs: how often noise is flagged, and a real change found.
 */
#include "cli/compare/experiment.h"
#include "support/test.h"
#include <math.h>

enum noise {
    NORMAL,
    LOG_NORMAL,
    HEAVY_TAILED,
    DISCRETE,
    DRIFTING,
    NOISES
};

static const char *const noise_names[] = {"normal", "log-normal", "heavy-tailed", "discrete",
                                          "drifting"};

struct scenario {
    size_t commands;
    uint64_t rounds;
    double factor; /* on the last command's wall time */
    const char *gate;
    bool against_baseline;
    unsigned trials;
};

struct machine {
    enum noise noise;
    uint64_t seed;
    uint64_t runs;
    double drift;
    double factor;
    struct results *results;
};

static double uniform(struct machine *machine)
{
    return ((double)(random_next(&machine->seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(struct machine *machine)
{
    double radius = sqrt(-2 * log(uniform(machine)));
    return radius * cos(2 * M_PI * uniform(machine));
}

static double draw(struct machine *machine)
{
    switch (machine->noise) {
    case NORMAL:
        return 1 + 0.05 * normal(machine);
    case LOG_NORMAL:
        return 1 + 0.05 * exp(normal(machine));
    case HEAVY_TAILED: /* Pareto, without a mean */
        return 1 + 0.01 / uniform(machine);
    case DISCRETE:
        return 1 + 0.05 * floor(3 * uniform(machine));
    default: /* a wandering speed, a trend, and every second run slower */
        return exp(machine->drift + 0.01 * normal(machine)) * (machine->runs % 2 ? 1.03 : 1);
    }
}

static struct pevkit_error *run(void *context, size_t index, double share_done)
{
    struct machine *machine = context;
    assert_true(share_done >= 0 && share_done < 1);
    machine->runs++;
    machine->drift += 0.01 + 0.02 * normal(machine);
    struct results *results = machine->results;
    struct contender *contender = &results->contenders.items[index];
    double factor = index + 1 == results->contenders.count ? machine->factor : 1;
    TRY(results_add(results, contender, WALL_TIME, UNIT_NS, 1e9 * factor * draw(machine)));
    TRY(results_add(results, contender, CPU_TIME, UNIT_NS, draw(machine)));
    return results_add(results, contender, PEAK_MEMORY, UNIT_BYTES, draw(machine));
}

static void conduct(const struct scenario *scenario, struct machine *machine, double factor,
                    struct results *results, struct analysis *analysis)
{
    for (size_t i = 0; i < scenario->commands; i++)
        assert_ok(results_add_contender(results, "command"));
    machine->results = results;
    machine->factor = factor;
    analysis->results = results;
    struct experiment experiment = {results, 1, scenario->rounds, .run = run, .context = machine};
    for (size_t i = 0; i < COUNT_OF(experiment.random_state); i++)
        experiment.random_state[i] = (unsigned short)random_next(&machine->seed);
    assert_ok(experiment_conduct(&experiment, analysis));
}

struct shares {
    double any_flagged;
    double change_found;
    double gate_failed;
    double gate_passed;
};

static void add_trial(const struct scenario *scenario, struct machine *machine,
                      const struct gates *gates, struct shares *shares)
{
    AUTO(results) struct results baseline = {0};
    AUTO(results) struct results results = {0};
    AUTO(analysis) struct analysis analysis = {.gates = &(struct gates){0}};
    machine->drift = 0;
    if (scenario->against_baseline) {
        conduct(scenario, machine, 1, &baseline, &analysis);
        analysis.baseline = &baseline;
    }
    analysis.gates = gates;
    conduct(scenario, machine, scenario->factor, &results, &analysis);
    bool flagged = false;
    for (size_t i = 0; i < scenario->commands * results_metric_count(&results); i++)
        flagged |= analysis.findings[i].verdict >= VERDICT_LOWER;
    double one = 1.0 / scenario->trials;
    shares->any_flagged += one * flagged;
    shares->change_found +=
        one * (analysis_finding(&analysis, scenario->commands - 1, 0)->verdict == VERDICT_HIGHER);
    shares->gate_failed += one * (analysis_worst_outcome(&analysis) == GATE_FAILS);
    shares->gate_passed += one * (analysis_worst_outcome(&analysis) <= GATE_UNDECIDED);
}

static struct shares simulate(struct scenario scenario, enum noise noise)
{
    struct gates gates = {0};
    if (scenario.gate) {
        assert_ok(gates_add(&gates, scenario.gate));
        until_test_ends(gates.list.items, free);
        until_test_ends(gates.list.items[0].metric, free);
    }
    struct machine machine = {noise, .seed = 1 + noise};
    struct shares shares = {0};
    for (unsigned trial = 0; trial < scenario.trials; trial++)
        add_trial(&scenario, &machine, &gates, &shares);
    print_message("%-12s flagged %5.1f%%, found %5.1f%%, gate failed %5.1f%%, passed %5.1f%%\n",
                  noise_names[noise], 100 * shares.any_flagged, 100 * shares.change_found,
                  100 * shares.gate_failed, 100 * shares.gate_passed);
    return shares;
}

/* The stated level, and two standard errors of the simulation's own. */
static double level_in(unsigned trials)
{
    return FAMILY_RISK + 2 * sqrt(FAMILY_RISK * (1 - FAMILY_RISK) / trials);
}

TEST(identical_commands_are_flagged_at_most_at_the_stated_level)
{
    for (enum noise noise = 0; noise < NOISES; noise++) {
        assert_true(simulate((struct scenario){3, 20, 1, .trials = 1000}, noise).any_flagged <=
                    level_in(1000));
        assert_true(simulate((struct scenario){2, 120, 1, .trials = 200}, noise).any_flagged <=
                    level_in(200));
    }
}

/* A limit of 0 is the hardest case: the gate stays undecided and takes every look. */
TEST(running_on_for_a_gate_adds_no_false_alarms)
{
    for (enum noise noise = 0; noise < NOISES; noise++) {
        struct shares shares =
            simulate((struct scenario){2, 0, 1, "wall=0%", .trials = 400}, noise);
        assert_true(shares.any_flagged <= FAMILY_RISK && shares.gate_passed >= 1 - FAMILY_RISK / 2);
    }
}

TEST(a_gate_with_room_is_not_flaky)
{
    for (enum noise noise = 0; noise < NOISES; noise++)
        assert_true(
            simulate((struct scenario){2, 0, 1, "wall=5%", .trials = 400}, noise).gate_passed >
            0.999);
}

TEST(a_real_change_is_found_and_fails_its_gate)
{
    for (enum noise noise = 0; noise < NOISES; noise++) {
        assert_true(simulate((struct scenario){3, 40, 1.1, .trials = 100}, noise).change_found >
                    0.95);
        assert_true(
            simulate((struct scenario){2, 0, 1.2, "wall=5%", .trials = 200}, noise).gate_failed >
            0.98);
        assert_true(
            simulate((struct scenario){2, 8, 2, "wall=5%", .trials = 200}, noise).gate_passed == 0);
    }
}

/* Drift is left out: no test can tell it from a change, between runs made at different times. */
TEST(a_baseline_keeps_the_level_too)
{
    for (enum noise noise = 0; noise < DRIFTING; noise++) {
        assert_true(simulate((struct scenario){1, 20, 1, NULL, true, 500}, noise).any_flagged <=
                    level_in(500));
        assert_true(
            simulate((struct scenario){1, 0, 1.3, "wall=5%", true, 100}, noise).gate_failed > 0.95);
    }
}

TEST_MAIN(CASE(identical_commands_are_flagged_at_most_at_the_stated_level),
          CASE(running_on_for_a_gate_adds_no_false_alarms), CASE(a_gate_with_room_is_not_flaky),
          CASE(a_real_change_is_found_and_fails_its_gate), CASE(a_baseline_keeps_the_level_too))
