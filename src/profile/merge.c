/*
 * Reads many recordings at once, each into a profile of its own. Looking up names and joining the
 * whole are done in the order of the paths, so that the threads cannot change the result.
 */
#include "base/thread.h"
#include "profile/absorb.h"
#include "profile/from_file.h"
#include "profile/shared_names.h"
#include <sched.h>

enum {
    MOST_THREADS = 64, /* each holds a few descriptors */
    MOST_GAPS_LISTED = 8
};

/* Lets the recordings through one at a time, in order. */
struct gate {
    size_t next;
    pthread_cond_t moved[MOST_THREADS]; /* by index, so that only the next is woken */
};

/* What a pass over the recordings builds. */
struct pass {
    size_t next_path;
    struct gate naming;
    struct gate joining;
    struct pevkit_profile *sum;
    size_t recordings_with_gaps;
    struct pevkit_error *error;
};

struct merge {
    struct pevkit_profile *profile;
    struct sample_settings settings; /* borrowed from it */
    const char *const *paths;
    size_t count;
    struct shared_names names;
    pthread_mutex_t lock; /* guards the pass's next path, gates and error */
    struct pass pass;
};

static struct pevkit_error *create_part(const struct merge *merge, struct pevkit_profile **part)
{
    TRY(pevkit_profile_create(NULL, part));
    sample_settings_deinit(&(*part)->settings);
    (*part)->settings = merge->settings;
    return NULL;
}

static void destroy_part(struct pevkit_profile *part)
{
    if (part)
        part->settings = (struct sample_settings){0};
    pevkit_profile_destroy(part);
}

static void merge_deinit(struct merge *merge)
{
    destroy_part(merge->pass.sum);
    shared_names_deinit(&merge->names);
}
DEFINE_AUTO_VALUE(merge)

static void gate_enter(struct merge *merge, struct gate *gate, size_t index)
{
    pthread_mutex_lock(&merge->lock);
    while (gate->next != index)
        pthread_cond_wait(&gate->moved[index % MOST_THREADS], &merge->lock);
    pthread_mutex_unlock(&merge->lock);
}

static void gate_leave(struct merge *merge, struct gate *gate)
{
    pthread_mutex_lock(&merge->lock);
    pthread_cond_signal(&gate->moved[++gate->next % MOST_THREADS]);
    pthread_mutex_unlock(&merge->lock);
}

/* A gap is named by its recording. The other notices are much the same in all of them. */
static struct pevkit_error *join_notices(struct pass *pass, const struct pevkit_profile *part,
                                         const char *path)
{
    struct pevkit_notices *notices = &pass->sum->notices;
    bool has_gaps = false;
    vector_for_each(notice, &part->notices.list) {
        bool is_gap = notice->kind == PEVKIT_NOTICE_INCOMPLETE;
        has_gaps |= is_gap;
        if (is_gap && pass->recordings_with_gaps >= MOST_GAPS_LISTED)
            continue;
        if (is_gap && notice->text[0] != '\'')
            TRY(notices_add(notices, notice->kind, "'%s': %s", path, notice->text));
        else
            TRY(notices_add(notices, notice->kind, "%s", notice->text));
    }
    pass->recordings_with_gaps += has_gaps;
    return NULL;
}

static struct pevkit_error *name_sites(struct merge *merge, struct file_reading *reading)
{
    TRY(file_reading_label_modules(reading, merge->profile));
    return shared_names_apply(&merge->names, &reading->replay);
}

static void merge_one(struct merge *merge, size_t index)
{
    struct pass *pass = &merge->pass;
    struct file_reading reading = {.replay.leaves_running_kernel = true};
    struct pevkit_profile *part = NULL;
    struct pevkit_error *error =
        create_part(merge, &part) ?: file_reading_start(&reading, part, merge->paths[index]);
    gate_enter(merge, &pass->naming, index);
    error = error ?: name_sites(merge, &reading);
    gate_leave(merge, &pass->naming);
    error = error ?: file_reading_finish(&reading);
    file_reading_deinit(&reading);

    gate_enter(merge, &pass->joining, index);
    error = error ?: profile_absorb(pass->sum, part) ?: join_notices(pass, part, merge->paths[index]);
    pthread_mutex_lock(&merge->lock);
    if (!pass->error)
        pass->error = TAKE(error);
    pthread_mutex_unlock(&merge->lock);
    gate_leave(merge, &pass->joining);
    pevkit_error_destroy(error);
    destroy_part(part);
}

static void *work(void *argument)
{
    struct merge *merge = argument;
    for (;;) {
        pthread_mutex_lock(&merge->lock);
        size_t index = merge->pass.error ? merge->count : merge->pass.next_path++;
        pthread_mutex_unlock(&merge->lock);
        if (index >= merge->count)
            return NULL;
        merge_one(merge, index);
    }
}

static struct pevkit_error *run_pass(struct merge *merge, size_t thread_count)
{
    destroy_part(merge->pass.sum);
    merge->pass = (struct pass){0};
    for (size_t i = 0; i < MOST_THREADS; i++)
        merge->pass.naming.moved[i] = merge->pass.joining.moved[i] =
            (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    TRY(create_part(merge, &merge->pass.sum));
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < thread_count &&
           !error_discard(thread_start(&helpers[started], work, merge)))
        started++;
    work(merge);
    while (started)
        pthread_join(helpers[--started], NULL);
    return TAKE(merge->pass.error);
}

static bool can_be_read_again(const struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        if (!replay_can_read_twice(merge->paths[i]))
            return false;
    return true;
}

static struct pevkit_error *explain(struct merge *merge)
{
    struct pevkit_notices *notices = &merge->profile->notices;
    size_t gaps = merge->pass.recordings_with_gaps;
    TRY(notices_add_all(notices, &merge->pass.sum->notices));
    if (gaps > MOST_GAPS_LISTED)
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE, "%zu of the %zu recordings have gaps",
                        gaps, merge->count));
    if (merge->names.found_late)
        TRY(notices_add(notices, PEVKIT_NOTICE_MISSING_NAMES,
                        "only a later recording led to a binary, so earlier ones lack its inlined "
                        "functions; give files, not pipes"));
    return shared_names_explain(&merge->names, notices);
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct time_range *)a)->start, ((const struct time_range *)b)->start);
}

/* Recordings that ran side by side took less time than the sum of theirs. */
static struct pevkit_error *discount_overlaps(struct pevkit_profile *sum)
{
    AUTO_VECTOR VECTOR(struct time_range) spans = {0};
    double all = 0;
    vector_for_each(origin, &sum->origins) {
        all += (double)origin->duration_ns;
        if (origin->start_ns)
            TRY(vector_push(&spans, (struct time_range){origin->start_ns,
                                                        origin->start_ns + origin->duration_ns}));
    }
    vector_sort(&spans, compare_starts);
    double shared = 0;
    uint64_t reached = 0;
    vector_for_each(span, &spans) {
        if (span->start < reached && span->start < span->stop)
            shared += (double)(MINIMUM(span->stop, reached) - span->start);
        reached = MAXIMUM(reached, span->stop);
    }
    if (shared > 0 && shared < all)
        sum->wall.elapsed_ns -= (uint64_t)((double)sum->wall.elapsed_ns * (shared / all));
    return NULL;
}

/* An empty profile takes the sum's tables whole, and keeps only its settings and modules. */
static struct pevkit_error *hand_over(struct pevkit_profile *profile, struct pevkit_profile *sum)
{
    if (profile->source_count)
        return profile_absorb(profile, sum);
    vector_for_each(old, &profile->modules) {
        struct profile_module module;
        TRY(profile_keep(sum, old->label, &module.label));
        TRY(profile_keep(sum, old->path, &module.path));
        TRY(profile_keep(sum, old->build_id, &module.build_id));
        uint32_t id;
        TRY(intern(&sum->modules, label, &id, module));
        if (hash_map_find(&profile->modules_by_build, (uintptr_t)old->build_id))
            TRY(hash_map_put_pointer(&sum->modules_by_build, (uintptr_t)module.build_id,
                                     (void *)module.label));
    }
    struct pevkit_profile emptied = *profile;
    *profile = *sum;
    *sum = emptied;
    sum->notices = profile->notices;
    profile->notices = emptied.notices;
    return NULL;
}

static size_t usable_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                               : MOST_THREADS;
}

struct pevkit_error *pevkit_profile_add_files(struct pevkit_profile *profile,
                                              const char *const *paths, size_t count,
                                              size_t threads)
{
    if (count == 1)
        return pevkit_profile_add_file(profile, paths[0]);
    AUTO(merge)
    struct merge merge = {.profile = profile,
                          .settings = profile->settings,
                          .paths = paths,
                          .count = count,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    threads = threads ?: usable_cpus();
    threads = MINIMUM(threads, MINIMUM(count, MOST_THREADS));
    TRY(shared_names_init(&merge.names, &profile->settings));
    TRY(run_pass(&merge, threads));
    /* Ranks whose stacks differed only in their inlined frames would look out of balance. */
    if (merge.names.found_late && can_be_read_again(&merge)) {
        shared_names_forget_sites(&merge.names);
        TRY(run_pass(&merge, threads));
    }
    TRY(discount_overlaps(merge.pass.sum));
    TRY(hand_over(profile, merge.pass.sum));
    return explain(&merge);
}
