#include "symbol/kernel_names.h"

#include "base/string_table.h"
#include "base/text.h"
#include "base/thread.h"
#include "kernel/kallsyms.h"
#include "symbol/kernel_cache.h"
#include <ctype.h>
#include <stdatomic.h>

enum {
    SMALLEST_PAGE = 4096,
    /* Older kernels list some hundreds of per-CPU variables before any code. */
    MOST_LINES_BEFORE_CODE = 20000
};

/* What the reading thread has finished, and will not touch again. */
enum progress {
    READ_NOTHING,
    READ_CORE,
    REST_WANTED, /* it comes after the whole core list, so it is read only if it is needed */
    READ_ALL
};

struct kernel_names {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t progressed;
    _Atomic(enum progress) progress;
    atomic_bool cancelled;

    struct kernel_part core;   /* up to _etext */
    struct kernel_part loaded; /* modules, BPF programs and trampolines */
    uint64_t text_address;     /* of _text, where the kernel has it */
    uint64_t stext_address;
    const char *problem;
    struct pevkit_error *core_error;
    struct pevkit_error *loaded_error;

    char *anchor_name; /* NULL unless the addresses come from a recording */
    uint64_t anchor_address;
};

/* The lines of one part. Those that are not code have no name, and only end the code before. */
struct line {
    struct alias alias;
    uint32_t owner;
    bool is_text;
};

struct listing {
    VECTOR(struct line) lines;
    struct range_map starts; /* to lines */
    struct string_table owners;
};

static void listing_deinit(struct listing *listing)
{
    vector_deinit(&listing->lines);
    range_map_deinit(&listing->starts);
    string_table_deinit(&listing->owners);
}
DEFINE_AUTO_VALUE(listing)

static bool is_text(const struct kallsyms_entry *entry)
{
    return strchr("tTwW", entry->type);
}

static bool is_code(const struct kallsyms_entry *entry)
{
    /* Half of the list is the padding before each function. */
    return is_text(entry) && entry->name[0] != '$' && !text_equal(entry->name, "_etext") &&
           !text_starts_with(entry->name, "__pfx_");
}

static struct pevkit_error *add_line(struct listing *listing, const struct kallsyms_entry *entry,
                                     struct kernel_part *part)
{
    struct line line = {.alias.is_local = islower((uint8_t)entry->type), .is_text = is_text(entry)};
    if (is_code(entry))
        TRY_ALLOC(line.alias.name = arena_copy(&part->names, entry->name, strlen(entry->name)));
    if (*entry->owner) {
        TRY(string_table_intern(&listing->owners, entry->owner, &line.owner));
        line.owner++;
    }
    TRY(range_map_add(&listing->starts, entry->address, entry->address, listing->lines.count));
    return vector_push(&listing->lines, line);
}

/* The list gives no sizes: a function ends at the next symbol, or its owner's last at its page. */
static struct pevkit_error *make_table(struct listing *listing, struct kernel_part *part)
{
    TRY(range_map_sort(&listing->starts));
    const struct range *starts = listing->starts.ranges.items;
    size_t count = listing->lines.count;
    for (size_t next = 0; next < count;) {
        uint64_t start = starts[next].start;
        const struct line *best = NULL;
        for (; next < count && starts[next].start == start; next++) {
            const struct line *line = &listing->lines.items[starts[next].value];
            if (line->alias.name && (!best || alias_is_better(line->alias, best->alias)))
                best = line;
        }
        if (!best)
            continue;
        uint64_t size = SMALLEST_PAGE - start % SMALLEST_PAGE;
        if (next < count) {
            const struct line *after = &listing->lines.items[starts[next].value];
            bool adjoins = after->owner == best->owner && after->is_text;
            if (adjoins || starts[next].start - start < size)
                size = starts[next].start - start;
        }
        TRY(symbol_table_add(&part->table, (struct symbol){best->alias.name, start, size}));
    }
    return NULL;
}

static bool next_entry(struct kernel_names *names, struct kallsyms *kallsyms,
                       struct kallsyms_entry *entry)
{
    return !names->cancelled && kallsyms_next(kallsyms, entry);
}

/* The first lines are always read, since they show where the kernel is, if this user may know. */
static struct pevkit_error *read_first_lines(struct kernel_names *names, struct kallsyms *kallsyms,
                                             struct listing *listing)
{
    struct kallsyms_entry entry;
    for (size_t i = 0; i < MOST_LINES_BEFORE_CODE && next_entry(names, kallsyms, &entry); i++) {
        if (names->stext_address && entry.address > names->stext_address)
            return add_line(listing, &entry, &names->core);
        if (text_equal(entry.name, "_text"))
            names->text_address = entry.address;
        if (text_equal(entry.name, "_stext")) {
            names->stext_address = entry.address;
            if (!entry.address)
                break;
        }
        if (is_code(&entry))
            TRY(add_line(listing, &entry, &names->core));
    }
    names->problem = "The kernel hides its addresses from this user. They need root, or "
                     "kernel.kptr_restrict=0 with kernel.perf_event_paranoid=1; "
                     "kernel.kptr_restrict=2 hides them from root too.";
    return NULL;
}

static struct pevkit_error *read_core(struct kernel_names *names, struct kallsyms *kallsyms)
{
    if (error_discard(kallsyms_open(kallsyms))) {
        names->problem = "/proc/kallsyms, which names the kernel's functions, cannot be read.";
        return NULL;
    }
    AUTO(listing) struct listing listing = {0};
    TRY(read_first_lines(names, kallsyms, &listing));
    if (names->problem)
        return NULL;
    struct kernel_part *core = &names->core;
    TRY(kernel_cache_load(core, names->stext_address));
    for (struct kallsyms_entry entry; !core->end && next_entry(names, kallsyms, &entry);) {
        TRY(add_line(&listing, &entry, core));
        if (text_equal(entry.name, "_etext")) {
            core->end = entry.address;
            TRY(make_table(&listing, core));
            kernel_cache_save(core, names->stext_address);
        }
    }
    return symbol_table_index(&core->table);
}

static struct pevkit_error *read_loaded(struct kernel_names *names, struct kallsyms *kallsyms)
{
    AUTO(listing) struct listing listing = {0};
    for (struct kallsyms_entry entry; next_entry(names, kallsyms, &entry);)
        if (*entry.owner)
            TRY(add_line(&listing, &entry, &names->loaded));
    return names->cancelled ? NULL : make_table(&listing, &names->loaded);
}

static void announce(struct kernel_names *names, enum progress progress)
{
    pthread_mutex_lock(&names->lock);
    names->progress = MAXIMUM(names->progress, progress);
    pthread_cond_broadcast(&names->progressed);
    pthread_mutex_unlock(&names->lock);
}

static void wait_for(struct kernel_names *names, enum progress progress)
{
    pthread_mutex_lock(&names->lock);
    while (names->progress < progress)
        pthread_cond_wait(&names->progressed, &names->lock);
    pthread_mutex_unlock(&names->lock);
}

static void *read_names(void *argument)
{
    struct kernel_names *names = argument;
    AUTO(kallsyms) struct kallsyms kallsyms = {0};
    names->core_error = read_core(names, &kallsyms);
    announce(names, READ_CORE);
    wait_for(names, REST_WANTED);
    if (names->core.end)
        names->loaded_error = read_loaded(names, &kallsyms);
    announce(names, READ_ALL);
    return NULL;
}

struct pevkit_error *kernel_names_create(struct kernel_names **names)
{
    AUTO_FREE struct kernel_names *created = malloc(sizeof *created);
    TRY_ALLOC(created);
    *created = (struct kernel_names){.lock = PTHREAD_MUTEX_INITIALIZER,
                                     .progressed = PTHREAD_COND_INITIALIZER};
    TRY(thread_start(&created->thread, read_names, created));
    *names = TAKE(created);
    return NULL;
}

void kernel_names_destroy(struct kernel_names *names)
{
    if (!names)
        return;
    names->cancelled = true;
    announce(names, REST_WANTED);
    pthread_join(names->thread, NULL);
    symbol_table_deinit(&names->core.table);
    symbol_table_deinit(&names->loaded.table);
    arena_deinit(&names->core.names);
    arena_deinit(&names->loaded.names);
    pevkit_error_destroy(names->core_error);
    pevkit_error_destroy(names->loaded_error);
    free(names->anchor_name);
    free(names);
}

struct pevkit_error *kernel_names_anchor(struct kernel_names *names, const char *anchor_name,
                                         uint64_t anchor_address)
{
    free(names->anchor_name);
    names->anchor_address = anchor_address;
    TRY_ALLOC(names->anchor_name = strdup(anchor_name));
    return NULL;
}

/* What to add to a recorded address to get this boot's. Needs READ_CORE. */
static bool find_shift(const struct kernel_names *names, uint64_t *shift)
{
    *shift = 0;
    if (!names->anchor_name)
        return true;
    uint64_t anchor = text_equal(names->anchor_name, "_text")    ? names->text_address
                      : text_equal(names->anchor_name, "_stext") ? names->stext_address
                                                                 : 0;
    *shift = anchor - names->anchor_address;
    return anchor && names->anchor_address;
}

/* NULL if nothing can name the address: another boot loaded its modules elsewhere. */
static struct kernel_part *part_for(struct kernel_names *names, uint64_t address, uint64_t *shift)
{
    if (!find_shift(names, shift))
        return NULL;
    if (address + *shift >= names->stext_address && address + *shift < names->core.end)
        return &names->core;
    return *shift == 0 ? &names->loaded : NULL;
}

struct pevkit_error *kernel_names_find(struct kernel_names *names, uint64_t address,
                                       struct symbol *symbol)
{
    wait_for(names, READ_CORE);
    TRY(TAKE(names->core_error));
    uint64_t shift;
    struct kernel_part *part = part_for(names, address, &shift);
    if (!part)
        return NULL;
    if (part == &names->loaded) {
        announce(names, REST_WANTED);
        wait_for(names, READ_ALL);
        TRY(TAKE(names->loaded_error));
    }
    struct symbol *found;
    TRY(symbol_table_find(&part->table, address + shift, &found));
    if (found)
        *symbol = (struct symbol){found->name, found->offset - shift, found->size};
    return NULL;
}

bool kernel_names_is_ready(struct kernel_names *names, uint64_t address)
{
    enum progress progress = names->progress;
    uint64_t shift;
    if (progress == READ_NOTHING || progress == READ_ALL)
        return progress == READ_ALL;
    if (part_for(names, address, &shift) != &names->loaded)
        return true;
    announce(names, REST_WANTED);
    return false;
}

const char *kernel_names_missing_reason(struct kernel_names *names)
{
    wait_for(names, READ_CORE);
    uint64_t shift;
    if (names->problem)
        return names->problem;
    if (!find_shift(names, &shift))
        return "The recording does not say where the kernel was loaded. Record as a user who can "
               "see the addresses in /proc/kallsyms.";
    if (shift != 0)
        return "The recording is from another boot, so the kernel's modules cannot be named.";
    return NULL;
}
