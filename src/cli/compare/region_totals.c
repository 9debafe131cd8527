#include "cli/compare/region_totals.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include <math.h>
#include <sys/mman.h>

enum {
    LARGEST_SUMMARIES = 256 << 20
};

struct walk {
    struct results *results;
    struct contender *contender;
    struct buffer path;
};

struct pevkit_error *region_totals_open(int *fd)
{
    /* It has no name on disk, so nothing is left behind however we end. */
    *fd = memfd_create("regions", MFD_CLOEXEC);
    if (*fd < 0)
        return error_system(errno, "cannot make a file for the totals of regions");
    AUTO_FREE char *path = text_format("/proc/%d/fd/%d", getpid(), *fd);
    TRY_ALLOC(path && setenv("PEVKIT_REGIONS_OUTPUT", path, true) == 0);
    return NULL;
}

const char *unit_of_event_named(const char *name)
{
    return text_starts_with(name, "task-clock") || text_starts_with(name, "cpu-clock") ? UNIT_NS
                                                                                       : "";
}

static struct pevkit_error *add_metric(struct walk *walk, const char *name, const char *unit,
                                       const json_t *value, bool is_user_only)
{
    AUTO_FREE char *metric = text_format(REGION_PREFIX "%s:%s", buffer_text(&walk->path), name);
    TRY_ALLOC(metric && !walk->path.failed);
    bool counted = json_is_number(value) && json_number_value(value) >= 0;
    return results_add_count(walk->results, walk->contender, metric, unit,
                             counted ? json_number_value(value) : NAN, is_user_only);
}

static struct pevkit_error *add_own_metrics(struct walk *walk, const json_t *region)
{
    /* One that never ended has no totals, and 0 would look like a gain. */
    if (json_integer_value(json_object_get(region, "entries")) == 0)
        return NULL;
    TRY(add_metric(walk, WALL_TIME, UNIT_NS, json_object_get(region, "real_ns"), false));
    const char *name;
    json_t *reading;
    json_object_foreach(json_object_get(region, "events"), name, reading) {
        const char *state = json_string_value(json_object_get(reading, "state")) ?: "";
        if (!text_equal(state, "unsupported"))
            TRY(add_metric(walk, name, unit_of_event_named(name), json_object_get(reading, "value"),
                           json_is_true(json_object_get(reading, "user_only"))));
    }
    return NULL;
}

/* The JSON parser's limit on nesting bounds the recursion. */
static struct pevkit_error *add_regions(struct walk *walk, const json_t *parent)
{
    size_t parent_size = walk->path.size;
    size_t index;
    json_t *region;
    json_array_foreach(json_object_get(parent, "regions"), index, region) {
        buffer_append_text(&walk->path, parent_size ? "/" : "");
        for (const char *name = json_string_value(json_object_get(region, "name")) ?: ""; *name;
             name++) {
            buffer_append_text(&walk->path, *name == '/' || *name == '\\' ? "\\" : "");
            buffer_append(&walk->path, name, 1);
        }
        TRY(add_own_metrics(walk, region));
        TRY(add_regions(walk, region));
        walk->path.size = parent_size;
    }
    return NULL;
}

static struct pevkit_error *add_process(struct walk *walk, const char *line)
{
    json_error_t problem;
    json_auto_t *summary = json_loads(line, 0, &problem);
    if (!summary)
        return error_new(PEVKIT_ERROR_FORMAT, "cannot read the totals of regions from '%s': %s",
                         walk->contender->text, problem.text);
    size_t index;
    json_t *thread;
    json_array_foreach(json_object_get(summary, "threads"), index, thread)
        TRY(add_regions(walk, thread));
    return NULL;
}

struct pevkit_error *region_totals_take(int fd, struct results *results,
                                        struct contender *contender)
{
    if (lseek(fd, 0, SEEK_END) == 0)
        return NULL;
    lseek(fd, 0, SEEK_SET);
    AUTO(buffer) struct buffer lines = {0};
    TRY(file_read_descriptor(fd, "the totals of regions", LARGEST_SUMMARIES, &lines));
    struct walk walk = {results, contender, {0}};
    struct pevkit_error *error = NULL;
    char *rest = (char *)buffer_text(&lines);
    for (const char *line; !error && !lines.failed && (line = strtok_r(rest, "\n", &rest));)
        error = add_process(&walk, line);
    buffer_deinit(&walk.path);
    return error ?: buffer_status(&lines);
}
