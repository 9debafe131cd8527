#include "cli/report_stats.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/messages.h"
#include <pevkit/recording.h>

static void close_recording(struct pevkit_recording **recording)
{
    pevkit_recording_destroy(*recording);
}

/* The counts are kept in JSON objects, which remember the order of their keys. */
static struct pevkit_error *add_count(json_t *counts, const char *name, uint64_t count)
{
    json_auto_t *well_formed = json_text(name);
    TRY_ALLOC(well_formed);
    const char *key = json_string_value(well_formed);
    json_int_t sum = json_integer_value(json_object_get(counts, key)) + (json_int_t)count;
    return json_object_set_new(counts, key, json_integer(sum)) == 0 ? NULL : error_no_memory();
}

static struct pevkit_error *count_samples(struct pevkit_recording *recording, json_t *events)
{
    AUTO_VECTOR VECTOR(uint64_t) samples = {0};
    for (;;) {
        const struct pevkit_record *record;
        TRY(pevkit_recording_next(recording, &record));
        if (!record)
            break;
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        TRY(vector_extend_to(&samples, record->event->index + 1));
        samples.items[record->event->index]++;
    }
    for (size_t i = 0; i < samples.count; i++)
        if (samples.items[i])
            TRY(add_count(events, pevkit_recording_event(recording, i)->name, samples.items[i]));
    return NULL;
}

static struct pevkit_error *count_file(const char *path, json_t *records, json_t *events)
{
    __attribute__((cleanup(close_recording))) struct pevkit_recording *recording = NULL;
    TRY(pevkit_recording_open(path, &recording));
    TRY(count_samples(recording, events));
    const struct pevkit_record_count *type;
    for (size_t i = 0; (type = pevkit_recording_record_count(recording, i)); i++) {
        char unknown[32];
        snprintf(unknown, sizeof unknown, "TYPE_%u", type->type);
        TRY(add_count(records, "TOTAL", type->count));
        TRY(add_count(records, type->name ?: unknown, type->count));
    }
    message_print_notices(pevkit_recording_notices(recording), 0);
    return add_count(records, "SAMPLE", 0);
}

static void print_text(json_t *records, json_t *events, FILE *out)
{
    double total = json_number_value(json_object_get(records, "TOTAL"));
    const char *name;
    json_t *count;
    fputs("Aggregated stats:\n", out);
    json_object_foreach(records, name, count) {
        fprintf(out, "%20s events: %10lld", name, json_integer_value(count));
        if (total > 0 && !text_equal(name, "TOTAL"))
            fprintf(out, "  (%4.1f%%)", 100 * json_number_value(count) / total);
        fputc('\n', out);
    }
    json_object_foreach(events, name, count) {
        text_print(out, name);
        fprintf(out, " stats:\n%20s events: %10lld\n", "SAMPLE", json_integer_value(count));
    }
}

struct pevkit_error *report_print_stats(const struct text_list *paths, bool json, FILE *out)
{
    json_auto_t *document = json_pack("{s{si}s{}}", "records", "TOTAL", 0, "samples");
    TRY_ALLOC(document);
    json_t *records = json_object_get(document, "records");
    json_t *events = json_object_get(document, "samples");
    vector_for_each(path, &paths->list)
        TRY(count_file(*path, records, events));
    if (json)
        return json_print(out, TAKE(document));
    print_text(records, events, out);
    return NULL;
}
