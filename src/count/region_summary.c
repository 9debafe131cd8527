/* The regions' totals as JSON. */
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "count/region_threads.h"
#include <fcntl.h>
#include <limits.h>
#include <pevkit/regions.h>

#define OUTPUT_VARIABLE "PEVKIT_REGIONS_OUTPUT"

struct summary {
    json_t *threads;
    pid_t tid;
    json_t *lists[REGION_DEPTH_LIMIT + 1]; /* where a region of each depth goes */
};

static json_t *describe_reading(const struct pevkit_reading *reading, bool user_only)
{
    bool counted = reading->state == PEVKIT_EXACT || reading->state == PEVKIT_SCALED;
    return json_pack("{so ss sI sI sI so*}", "value",
                     counted ? json_integer((json_int_t)reading->value) : json_null(), "state",
                     pevkit_reading_state_name(reading->state), "raw", (json_int_t)reading->raw,
                     "enabled_ns", (json_int_t)reading->enabled_ns, "running_ns",
                     (json_int_t)reading->running_ns, "user_only", user_only ? json_true() : NULL);
}

static struct pevkit_error *add_region(const struct pevkit_region *region, void *argument)
{
    struct summary *summary = argument;
    if (!summary->lists[0] || region->tid != summary->tid) {
        summary->tid = region->tid;
        summary->lists[0] = json_array();
        TRY(json_push(summary->threads,
                      json_pack("{si so}", "tid", region->tid, "regions", summary->lists[0])));
    }
    json_auto_t *events = json_object();
    for (size_t i = 0; i < region->event_count; i++) {
        json_auto_t *name = json_text(region->event_names[i]);
        TRY_ALLOC(
            json_object_set_new(events, json_string_value(name),
                                describe_reading(&region->readings[i], region->user_only[i])) == 0);
    }
    summary->lists[region->depth + 1] = json_array();
    return json_push(summary->lists[region->depth],
                     json_pack("{so sI sI sO so}", "name", json_text(region->name), "entries",
                               (json_int_t)region->entries, "real_ns", (json_int_t)region->real_ns,
                               "events", events, "regions", summary->lists[region->depth + 1]));
}

static struct pevkit_error *summarise(json_t **document)
{
    json_auto_t *threads = json_array();
    struct summary summary = {.threads = threads};
    TRY(pevkit_regions_visit(add_region, &summary));
    TRY_ALLOC(*document = json_pack("{si sO}", "pid", getpid(), "threads", threads));
    return NULL;
}

struct pevkit_error *pevkit_regions_write_json(FILE *out)
{
    json_t *document;
    TRY(summarise(&document));
    return json_print(out, document);
}

static struct pevkit_error *append_summary(const char *path)
{
    json_auto_t *document = NULL;
    TRY(summarise(&document));
    AUTO_FREE char *line = json_serialize(document, JSON_COMPACT);
    TRY_ALLOC(line);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_system(errno, "cannot open '%s'", path);
    /* One write, since other processes may be appending theirs. */
    size_t length = strlen(line);
    line[length] = '\n';
    return file_write_all(fd, path, line, length + 1);
}

static char start_folder[PATH_MAX];

/* A relative name is the user's, and the program may change its folder. */
__attribute__((constructor)) static void note_start_folder(void)
{
    const char *path = secure_getenv(OUTPUT_VARIABLE);
    if (path && *path != '/' && !getcwd(start_folder, sizeof start_folder))
        *start_folder = 0;
}

void region_summary_at_exit(void)
{
    const char *path = secure_getenv(OUTPUT_VARIABLE);
    bool is_relative = path && *path && *path != '/' && *start_folder;
    AUTO_FREE char *joined = is_relative ? text_format("%s/%s", start_folder, path) : NULL;
    path = joined ?: path;
    AUTO(pevkit_error) struct pevkit_error *error = path && *path ? append_summary(path) : NULL;
    /* The one place where the library prints: the summary was asked for, and no caller is left. */
    if (error)
        fprintf(stderr, "libpevkit: " OUTPUT_VARIABLE ": %s\n", pevkit_error_message(error));
}
