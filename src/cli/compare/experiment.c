#include "cli/compare/experiment.h"

#include "base/clock.h"
#include "base/text.h"

enum {
    SECONDS_FOR_EACH_COMMAND = 2,
    MOST_CHOSEN_ROUNDS = 1000,
    SPARE_ROUNDS =
        4, /* beyond the fewest that give an interval, so that one odd run cannot blind it */
    LOOKS_FOR_GATES = 3
};

struct progress {
    uint64_t done;
    uint64_t planned; /* 0 until it is known */
};

/* A random order makes identical commands interchangeable, however the machine drifts. */
static struct pevkit_error *run_round(struct experiment *experiment, struct progress *progress)
{
    size_t count = experiment->results->contenders.count;
    size_t order[MOST_COMMANDS] = {0};
    for (size_t i = 1; i < count; i++) {
        size_t place = (size_t)(erand48(experiment->random_state) * (double)(i + 1));
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < count; i++) {
        double done = (double)progress->done + (double)i / (double)count;
        TRY(experiment->run(experiment->context, order[i],
                            progress->planned ? done / (double)progress->planned : 0));
        experiment->results->contenders.items[order[i]].runs++;
    }
    progress->done++;
    return NULL;
}

/* It takes only the first round's total time, which says nothing of which command was slower. */
static uint64_t choose_rounds(const struct analysis *analysis)
{
    const struct results *results = analysis->results;
    size_t wall_time = results_find_metric(results, WALL_TIME);
    double round_ns = 1;
    vector_for_each(contender, &results->contenders)
        round_ns += contender_series(contender, wall_time)->values.items[0];
    double affordable =
        (double)(SECONDS_FOR_EACH_COMMAND * NS_PER_SECOND * results->contenders.count) / round_ns;
    return MAXIMUM((uint64_t)MINIMUM(affordable, MOST_CHOSEN_ROUNDS),
                   fewest_pairs(analysis->risk) + SPARE_ROUNDS);
}

static bool has_outcome(const struct analysis *analysis, enum gate_outcome best,
                        enum gate_outcome worst)
{
    vector_for_each(judgement, &analysis->judgements)
        if (judgement->outcome >= best && judgement->outcome <= worst)
            return true;
    return false;
}

struct pevkit_error *experiment_conduct(struct experiment *experiment, struct analysis *analysis)
{
    for (struct progress warm_up = {0}; warm_up.done < experiment->warm_up_rounds;)
        TRY(run_round(experiment, &warm_up));
    results_clear(experiment->results);

    /* Each look gets its share of the risk, so that stopping at a clear result biases nothing. */
    analysis->looks = !experiment->rounds && analysis->gates->list.count ? LOOKS_FOR_GATES : 1;
    struct progress progress = {.planned = experiment->rounds};
    TRY(run_round(experiment, &progress));
    TRY(analysis_update(analysis));
    if (has_outcome(analysis, GATE_NOT_COUNTED, GATE_NOT_COUNTED))
        return NULL;
    progress.planned = experiment->rounds ?: choose_rounds(analysis);
    for (unsigned look = 1;; look++, progress.planned *= 2) {
        while (progress.done < progress.planned)
            TRY(run_round(experiment, &progress));
        TRY(analysis_update(analysis));
        if (look == analysis->looks || has_outcome(analysis, GATE_NOT_COUNTED, GATE_FAILS) ||
            !has_outcome(analysis, GATE_UNDECIDED, GATE_TOO_FEW_RUNS))
            return NULL;
    }
}
