/* The regions' report, in the JSON that papi_hl_output_writer reads. It can be large, so it
 * streams. */
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "papi/library.h"
#include "papi/regions.h"
#include <sys/stat.h>

static struct pevkit_error *print_text(FILE *out, const char *text)
{
    bool is_plain = true;
    for (const char *letter = text; *letter; letter++)
        is_plain &= *letter >= ' ' && *letter <= '~' && *letter != '"' && *letter != '\\';
    if (!is_plain)
        return json_print_part(out, json_text(text));
    fputc_unlocked('"', out);
    fputs_unlocked(text, out);
    fputc_unlocked('"', out);
    return NULL;
}

static void print_value(FILE *out, const struct regions *regions,
                        const struct region_thread *thread, const struct region_record *entry,
                        size_t place)
{
    if (entry->next_read == NO_RECORD) {
        fprintf(out, ":\"%lld\"", entry->values[place]);
        return;
    }
    fprintf(out, ":{\"region_value\":\"%lld\"", entry->values[place]);
    for (int number = 1; entry->next_read != NO_RECORD; number++) {
        entry = region_record_at(regions, thread, entry->next_read);
        fprintf(out, ",\"read_%d\":\"%lld\"", number, entry->values[place]);
    }
    fputc('}', out);
}

static struct pevkit_error *print_entry(FILE *out, const struct regions *regions,
                                        const struct region_thread *thread, int32_t index)
{
    const struct region_record *entry = region_record_at(regions, thread, index);
    fprintf(out, "\n    \"%d\":{\"name\":", entry->number);
    TRY(print_text(out, string_table_get(&thread->names, entry->name)));
    fprintf(out, ",\"parent_region_id\":\"%d\",\"cycles\":\"%lld\",\"real_time_nsec\":\"%lld\"",
            entry->parent, entry->values[VALUE_CYCLES], entry->values[VALUE_REAL_NS]);
    for (size_t i = 0; i < regions->events.count; i++) {
        fputc_unlocked(',', out);
        TRY(print_text(out, regions->events.items[i].name));
        print_value(out, regions, thread, entry, VALUE_EVENTS + i);
    }
    fputc_unlocked('}', out);
    return NULL;
}

static struct pevkit_error *print_entries(FILE *out, const struct regions *regions,
                                          const struct region_thread *thread)
{
    const char *separator = "";
    for (int32_t index = 0; index < thread->record_count; index++) {
        if (!region_record_at(regions, thread, index)->is_finished)
            continue;
        fputs_unlocked(separator, out);
        separator = ",";
        TRY(print_entry(out, regions, thread, index));
    }
    return NULL;
}

static struct pevkit_error *print_heading(FILE *out, const struct regions *regions)
{
    const PAPI_hw_info_t *cpu = PAPI_get_hardware_info();
    fprintf(out,
            "{\n\"papi_version\":\"%d.%d.%d.%d\",\n\"cpu_info\":", PAPI_VERSION_MAJOR(PAPI_VERSION),
            PAPI_VERSION_MINOR(PAPI_VERSION), PAPI_VERSION_REVISION(PAPI_VERSION),
            PAPI_VERSION_INCREMENT(PAPI_VERSION));
    TRY(print_text(out, cpu->model_string));
    fprintf(out, ",\n\"max_cpu_rate_mhz\":\"%d\",\n\"min_cpu_rate_mhz\":\"%d\",\n",
            cpu->cpu_max_mhz, cpu->cpu_min_mhz);
    fputs("\"event_definitions\":{", out);
    vector_for_each(event, &regions->events) {
        fputs(event == regions->events.items ? "\n  " : ",\n  ", out);
        TRY(print_text(out, event->name));
        fprintf(out, ":{\"component\":\"perf_event\",\"type\":\"%s\"}",
                event->is_instant ? "instant" : "delta");
    }
    fputs("},\n", out);
    return NULL;
}

static struct pevkit_error *print_report(FILE *out, const struct regions *regions)
{
    TRY(print_heading(out, regions));
    fputs("\"threads\":{", out);
    int number = 0;
    for (struct region_thread *thread = regions->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        struct pevkit_error *error = NULL;
        if (thread->record_count) {
            fprintf(out, "%s\n  \"%d\":{\"regions\":{", number ? "," : "", number);
            error = print_entries(out, regions, thread);
            fputs("}}", out);
            number++;
        }
        pthread_mutex_unlock(&thread->lock);
        TRY(error);
    }
    fputs("}\n}\n", out);
    return fflush(out) != 0 || ferror(out) ? error_system(errno, "cannot write the regions' report")
                                           : NULL;
}

/*
 * An earlier run's folder is kept under the time of its last change. Every rank chooses the same
 * name, so only the first can rename it.
 */
static struct pevkit_error *move_aside_if_old(const char *folder, struct timespec run_start)
{
    struct stat status;
    if (stat(folder, &status) != 0 ||
        (COMPARE(status.st_mtim.tv_sec, run_start.tv_sec)
             ?: COMPARE(status.st_mtim.tv_nsec, run_start.tv_nsec)) >= 0)
        return NULL;
    struct tm parts;
    char time[32];
    strftime(time, sizeof time, "%Y%m%d-%H%M%S", localtime_r(&status.st_mtim.tv_sec, &parts));
    AUTO_FREE char *kept = text_format("%s-%s.%09ld", folder, time, status.st_mtim.tv_nsec);
    TRY_ALLOC(kept);
    /* The new folder is made only after the old one has gone, so `kept` is then in the way. */
    if (rename(folder, kept) != 0 && errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST)
        return error_system(errno, "cannot move the earlier '%s' aside", folder);
    return NULL;
}

/* A failure shows when the file is created. */
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
    mkdir(path, 0777);
}

static uint64_t rank_or_pid(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "ALPS_APP_PE", "SLURM_PROCID"};
    uint64_t rank;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (number_parse(getenv(variables[i]) ?: "", &rank))
            return rank;
    return (uint64_t)getpid();
}

static struct pevkit_error *create_file(const struct regions *regions, FILE **file)
{
    AUTO_FREE char *folder =
        text_format("%s/papi_hl_output", *regions->folder ? regions->folder : ".");
    TRY_ALLOC(folder);
    TRY(move_aside_if_old(folder, regions->start_time));
    make_folders(folder);
    /* A rank's forked children take numbers that no rank has. */
    for (unsigned long long number = rank_or_pid();; number += 10000000) {
        AUTO_FREE char *path = text_format("%s/rank_%06llu.json", folder, number);
        TRY_ALLOC(path);
        if ((*file = fopen(path, "wxe")))
            return NULL;
        if (errno != EEXIST)
            return error_system(errno, "cannot create '%s'", path);
    }
}

struct pevkit_error *regions_write_report(const struct regions *regions)
{
    bool has_records = false;
    for (const struct region_thread *thread = regions->threads; thread; thread = thread->next) {
        has_records |= thread->record_count > 0;
        if (thread->open.count)
            fprintf(stderr, "libpapi: %zu regions were never ended, and are not in the report\n",
                    thread->open.count);
    }
    /* The program may have shut the library down. */
    if (!has_records || library_start() != PAPI_OK)
        return NULL;
    if (text_equal(getenv("PAPI_REPORT") ?: "", "1"))
        TRY(print_report(stdout, regions));
    AUTO_FCLOSE FILE *file = NULL;
    TRY(create_file(regions, &file));
    return print_report(file, regions);
}
