#include "base/sized_struct.h"
#include "base/text.h"
#include "sched/accounts.h"

DEFINE_AUTO_POINTER(pevkit_sched)

static void wake_table_deinit(struct wake_table *table)
{
    vector_deinit(&table->list);
    hash_map_deinit(&table->places);
}

void pevkit_sched_destroy(struct pevkit_sched *sched)
{
    if (!sched)
        return;
    schedule_destroy(sched->schedule);
    vector_for_each(account, &sched->threads)
        delay_counts_deinit(&(*account)->delays);
    vector_for_each(sum, &sched->names)
        delay_counts_deinit(&(*sum)->delays);
    delay_counts_deinit(&sched->target.delays);
    vector_deinit(&sched->by_serial);
    vector_deinit(&sched->threads);
    vector_deinit(&sched->names);
    wake_table_deinit(&sched->thread_wakes);
    wake_table_deinit(&sched->name_wakes);
    string_table_deinit(&sched->name_texts);
    arena_deinit(&sched->storage);
    cpu_list_deinit(&sched->cpus);
    pevkit_notices_deinit(&sched->notices);
    free(sched);
}

static struct pevkit_error *follow_recording(struct schedule *schedule,
                                             struct pevkit_recording *recording)
{
    /* A pipe may describe its events only on the way to the first record. */
    const struct pevkit_record *record;
    TRY(pevkit_recording_next(recording, &record));
    size_t event_count = 0;
    for (const struct pevkit_event_info *event;
         (event = pevkit_recording_event(recording, event_count)); event_count++)
        TRY(schedule_add_event(schedule, event));
    if (record && !schedule_totals(schedule)->has_switches)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "the recording has no switches between threads"),
            "Make one with `pevkit sched record`.");
    while (record) {
        TRY(schedule_add(schedule, record));
        TRY(pevkit_recording_next(recording, &record));
    }
    return schedule_finish(schedule);
}

static struct pevkit_error *add_notices(struct pevkit_sched *sched)
{
    const struct pevkit_sched_summary *summary = &sched->summary;
    struct short_text unknown = text_of_duration(summary->target->unknown_ns);
    if (sched->options.cpus && !sched->has_chosen_cpu)
        TRY(notices_add(&sched->notices, PEVKIT_NOTICE_ADVICE,
                        "the recording has nothing on CPUs %s", sched->options.cpus));
    if (summary->lost_records)
        TRY(notices_add(&sched->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s records were lost, and waits across each loss count as unknown; a "
                        "larger -m would keep them",
                        text_of_count(summary->lost_records).text));
    if (summary->breaks)
        TRY(notices_add(&sched->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s break%s in the CPUs' chains of switches, where the kernel wrote no "
                        "record; %s of the target's time is unknown",
                        text_of_count(summary->breaks).text, summary->breaks == 1 ? "" : "s",
                        summary->target->unknown_ns ? unknown.text : "none"));
    if (summary->has_wakeups && sched->unseen_wakeups)
        TRY(notices_add(&sched->notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s of the target's sleeps ended with no wake-up recorded, so the wait for "
                        "a CPU after them counts as blocked",
                        text_of_count(sched->unseen_wakeups).text));
    return NULL;
}

struct pevkit_error *pevkit_sched_read(struct pevkit_recording *recording,
                                       const struct pevkit_sched_options *options,
                                       struct pevkit_sched **sched)
{
    AUTO(pevkit_sched) struct pevkit_sched *read = calloc(1, sizeof *read);
    TRY_ALLOC(read);
    TRY(SIZED_STRUCT_COPY(&read->options, options));
    if (read->options.cpus)
        TRY(cpu_list_parse(read->options.cpus, &read->cpus));
    TRY(schedule_create(tally_interval, read, &read->schedule));
    TRY(follow_recording(read->schedule, recording));
    TRY(sum_up_accounts(read));
    const struct schedule_totals *totals = schedule_totals(read->schedule);
    read->summary.start_ns = totals->start;
    read->summary.end_ns = totals->end;
    read->summary.has_wakeups = totals->has_wakeups;
    read->summary.breaks = totals->breaks;
    read->summary.lost_records = totals->lost_records;
    read->summary.target = &read->target.sums;
    schedule_destroy(TAKE(read->schedule));
    TRY(add_notices(read));
    *sched = TAKE(read);
    return NULL;
}

const struct pevkit_sched_summary *pevkit_sched_summary(const struct pevkit_sched *sched)
{
    return &sched->summary;
}

const struct pevkit_sched_thread *pevkit_sched_thread(const struct pevkit_sched *sched,
                                                      size_t index)
{
    return index < sched->threads.count ? &sched->threads.items[index]->sums : NULL;
}

const struct pevkit_sched_thread *pevkit_sched_name(const struct pevkit_sched *sched, size_t index)
{
    return index < sched->names.count ? &sched->names.items[index]->sums : NULL;
}

const struct pevkit_sched_delay *pevkit_sched_delay(const struct pevkit_sched *sched, size_t index)
{
    return index < sched->worst_count ? &sched->worst[index] : NULL;
}

const struct pevkit_sched_wakes *pevkit_sched_wakes(const struct pevkit_sched *sched, bool by_name,
                                                    size_t index)
{
    const struct wake_table *table = by_name ? &sched->name_wakes : &sched->thread_wakes;
    return index < table->list.count ? &table->list.items[index] : NULL;
}

const struct pevkit_notices *pevkit_sched_notices(const struct pevkit_sched *sched)
{
    return &sched->notices;
}
