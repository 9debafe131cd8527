/* Reading an expectation file and its bases. */
#include "audit/expectation.h"

#include "audit/ini_file.h"
#include "base/hash_map.h"
#include "base/number.h"
#include "base/text.h"
#include "object/file_root.h"
#include <fcntl.h>

enum {
    MOST_EXPECTED_EVENTS = 16384,
    MOST_BASES = 32
};

DEFINE_AUTO_POINTER(pevkit_expectation)

/* One section: its heading, and then its keys. */
struct section {
    const char *path;
    const struct ini_line *heading;
    const struct ini_line *end;
};

struct loader {
    struct pevkit_expectation *expectation;
    struct hash_map bases; /* by a hash of the path */
};

const char *expectation_key(const struct pevkit_open_attempt *call, size_t key, uint64_t *value)
{
    if (key >= KEY_FIRST_FIELD)
        return key < MOST_KEYS ? pevkit_attr_field(call->attr, key - KEY_FIRST_FIELD, value) : NULL;
    *value = key == KEY_CPU ? (uint64_t)call->cpu : call->flags;
    return key == KEY_CPU ? "cpu" : "flags";
}

bool choices_allow(const struct choices *choices, uint64_t number)
{
    for (size_t i = 0; i < choices->count; i++)
        if (choices->numbers[i] == number)
            return true;
    return choices->count == 0;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = 0;
    return text;
}

static struct pevkit_error *parse_choices(struct arena *storage, const char *path,
                                          const struct ini_line *line, struct choices *choices)
{
    size_t length = strcspn(line->value, "#;");
    char *text = arena_copy(storage, line->value, length);
    uint64_t *numbers = arena_allocate(storage, (length / 2 + 1) * sizeof *numbers);
    AUTO_FREE char *parts = strndup(line->value, length);
    TRY_ALLOC(text && numbers && parts);
    *choices = (struct choices){.text = trim(text), .numbers = numbers};
    bool allows_any = false;
    for (char *rest = parts; rest;) {
        const char *part = trim(strsep(&rest, "|"));
        bool is_negative = *part == '-';
        uint64_t number;
        if (text_equal(part, "*"))
            allows_any = true;
        else if (number_parse(part + is_negative, &number))
            numbers[choices->count++] = is_negative ? -number : number;
        else
            return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT,
                                               "%s:%d: %s is '%s', not a number", path,
                                               line->number, line->key, part),
                                     "Write a number, alternatives such as 0|8, or *.");
    }
    if (allows_any)
        choices->count = 0;
    return NULL;
}

static struct pevkit_error *refuse_repeat(const struct section *section,
                                          const struct ini_line *line)
{
    for (const struct ini_line *earlier = section->heading + 1; earlier < line; earlier++)
        if (text_equal(earlier->key, line->key))
            return error_new(PEVKIT_ERROR_FORMAT, "%s:%d: %s is already set on line %d",
                             section->path, line->number, line->key, earlier->number);
    return NULL;
}

static struct pevkit_error *note_ignored(struct pevkit_expectation *expectation, const char *path,
                                         const char *what, const char *name)
{
    enum {
        MOST_NOTICES = 100
    };
    if (expectation->notices.list.count == MOST_NOTICES)
        return error_new(PEVKIT_ERROR_FORMAT, "'%s' has over %d unknown keys and sections", path,
                         MOST_NOTICES);
    return notices_add(&expectation->notices, PEVKIT_NOTICE_ADVICE, "%s: the %s '%s' has no effect",
                       path, what, name);
}

static struct choices *place_of_key(struct expected_event *event, const char *key)
{
    const struct pevkit_open_attempt blank = {.attr = &(struct perf_event_attr){0}};
    const char *name;
    uint64_t unused;
    for (size_t i = 0; (name = expectation_key(&blank, i, &unused)); i++)
        if (text_equal(key, name))
            return &event->values[i];
    if (text_equal(key, "fd"))
        return &event->fd;
    if (text_equal(key, "group_fd"))
        return &event->group_fd;
    return text_equal(key, "optional") ? &event->optional : NULL;
}

static struct pevkit_error *set_keys(struct pevkit_expectation *expectation,
                                     const struct section *section, struct expected_event *event)
{
    for (const struct ini_line *line = section->heading + 1; line < section->end; line++) {
        TRY(refuse_repeat(section, line));
        struct choices *place = place_of_key(event, line->key);
        if (place)
            TRY(parse_choices(&expectation->storage, section->path, line, place));
        else if (!text_equal(line->key, "pid"))
            TRY(note_ignored(expectation, section->path, "key", line->key));
    }
    return NULL;
}

static bool next_section(const struct ini_lines *lines, struct section *section)
{
    section->heading = section->end ?: lines->list.items;
    if (!section->heading || section->heading == lines->list.items + lines->list.count)
        return false;
    for (section->end = section->heading + 1;
         section->end < lines->list.items + lines->list.count && section->end->key;)
        section->end++;
    return true;
}

static struct pevkit_error *read_base(struct pevkit_expectation *expectation, const char *path,
                                      struct expected_event *base)
{
    AUTO_VECTOR struct ini_lines lines = {0};
    AUTO_CLOSE int fd = file_root_open(NULL, path);
    if (fd < 0 && errno == ENODEV)
        return error_new(PEVKIT_ERROR_FORMAT, "'%s' is not an ordinary file", path);
    TRY(ini_file_read(fd, path, &expectation->storage, &lines));
    for (struct section section = {.path = path}; next_section(&lines, &section);)
        if (strcasecmp(section.heading->section, "event") == 0)
            return set_keys(expectation, &section, base);
    return error_new(PEVKIT_ERROR_FORMAT, "'%s' has no [event] section", path);
}

static struct pevkit_error *start_from_base(struct loader *loader, const struct section *section,
                                            const char *name, struct expected_event *event)
{
    const char *slash = strrchr(section->path, '/');
    AUTO_FREE char *path = text_format("%.*s%s", slash ? (int)(slash + 1 - section->path) : 0,
                                       section->path, name + strspn(name, " \t"));
    TRY_ALLOC(path);
    struct hash_entry *base;
    TRY(hash_map_entry(&loader->bases, hash_bytes(path, strlen(path)), &base));
    if (loader->bases.count > MOST_BASES)
        return error_new(PEVKIT_ERROR_LIMIT, "'%s' has more than %d bases", section->path,
                         MOST_BASES);
    if (!base->pointer) {
        TRY_ALLOC(base->pointer = arena_allocate(&loader->expectation->storage, sizeof *event));
        struct pevkit_error *error = read_base(loader->expectation, path, base->pointer);
        if (error)
            return error_with_context(error, "%s:%d", section->path, section->heading->number);
    }
    *event = *(struct expected_event *)base->pointer;
    return NULL;
}

static struct pevkit_error *add_event(struct loader *loader, const struct section *section)
{
    struct pevkit_expectation *expectation = loader->expectation;
    if (expectation->events.count == MOST_EXPECTED_EVENTS)
        return error_new(PEVKIT_ERROR_LIMIT, "'%s' has more than %s events", section->path,
                         text_of_count(MOST_EXPECTED_EVENTS).text);
    struct expected_event *event = arena_allocate(&expectation->storage, sizeof *event);
    TRY_ALLOC(event);
    const char *colon = strchr(section->heading->section, ':');
    if (colon)
        TRY(start_from_base(loader, section, colon + 1, event));
    event->name = section->heading->section;
    TRY(set_keys(expectation, section, event));
    return vector_push(&expectation->events, event);
}

static struct pevkit_error *read_config(struct pevkit_expectation *expectation,
                                        const struct section *section)
{
    for (const struct ini_line *line = section->heading + 1; line < section->end; line++) {
        TRY(refuse_repeat(section, line));
        if (text_equal(line->key, "command"))
            expectation->command = line->value;
        else if (text_equal(line->key, "args"))
            expectation->arguments = line->value;
        else if (text_equal(line->key, "arch"))
            expectation->architectures = line->value;
        else if (text_equal(line->key, "ret"))
            TRY(parse_choices(&expectation->storage, section->path, line,
                              &expectation->exit_status));
        else
            TRY(note_ignored(expectation, section->path, "key", line->key));
    }
    return NULL;
}

static struct pevkit_error *read_sections(struct loader *loader)
{
    struct pevkit_expectation *expectation = loader->expectation;
    const char *path = expectation->path;
    AUTO_VECTOR struct ini_lines lines = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    TRY(ini_file_read(fd, path, &expectation->storage, &lines));
    bool has_config = false;
    for (struct section section = {.path = path}; next_section(&lines, &section);) {
        const char *name = section.heading->section;
        bool is_config = strcasecmp(name, "config") == 0;
        if (is_config && has_config)
            return error_new(PEVKIT_ERROR_FORMAT, "%s:%d: there is a [config] already", path,
                             section.heading->number);
        has_config |= is_config;
        if (is_config)
            TRY(read_config(expectation, &section));
        else if (strncasecmp(name, "event", strlen("event")) == 0)
            TRY(add_event(loader, &section));
        else
            TRY(note_ignored(expectation, path, "section", name));
    }
    if (has_config || expectation->events.count)
        return NULL;
    return error_new(PEVKIT_ERROR_FORMAT, "'%s' has neither a [config] nor an [event] section",
                     path);
}

/* A label belongs to the first event that has it, since a base gives all its events the same. */
static struct pevkit_error *resolve_groups(struct pevkit_expectation *expectation)
{
    AUTO(hash_map) struct hash_map leaders = {0};
    vector_for_each(slot, &expectation->events) {
        struct expected_event *event = *slot;
        event->fits_any_group = event->group_fd.count == 0;
        if (event->group_fd.count > 1)
            return error_new(PEVKIT_ERROR_FORMAT,
                             "%s: group_fd in [%s] must be one label, not '%s'", expectation->path,
                             event->name, event->group_fd.text);
        if (event->fd.count == 1 && choices_allow(&event->group_fd, UINT64_MAX) &&
            !hash_map_find(&leaders, event->fd.numbers[0]))
            TRY(hash_map_put_pointer(&leaders, event->fd.numbers[0], event));
    }
    vector_for_each(slot, &expectation->events) {
        struct expected_event *event = *slot;
        if (choices_allow(&event->group_fd, UINT64_MAX))
            continue;
        struct expected_event *leader = hash_map_find_pointer(&leaders, event->group_fd.numbers[0]);
        if (!leader)
            return error_new(PEVKIT_ERROR_FORMAT,
                             "%s: [%s] has group_fd=%s, but no leader has that fd",
                             expectation->path, event->name, event->group_fd.text);
        leader->fits_any_group = false;
        event->leader = leader;
    }
    return NULL;
}

struct pevkit_error *pevkit_expectation_create(const char *path,
                                               struct pevkit_expectation **expectation)
{
    static const uint64_t success = 0;
    AUTO(pevkit_expectation) struct pevkit_expectation *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    TRY_ALLOC(created->path = arena_copy(&created->storage, path, strlen(path)));
    created->exit_status = (struct choices){"0", &success, 1};
    struct loader loader = {.expectation = created};
    struct pevkit_error *error = read_sections(&loader);
    hash_map_deinit(&loader.bases);
    TRY(error);
    TRY(resolve_groups(created));
    *expectation = TAKE(created);
    return NULL;
}
