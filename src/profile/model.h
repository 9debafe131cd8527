/*
 * A profile: how often each thread was seen with each named stack, event by event. It holds its own
 * copy of every string, so it outlives its sources. Ids are places in its vectors.
 */
#pragma once

#include "profile/replay.h"
#include "profile/wall.h"

struct tally {
    uint64_t samples;
    uint64_t weight; /* the sum of their periods */
};

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->samples += more.samples;
    if (__builtin_add_overflow(sum->weight, more.weight, &sum->weight))
        sum->weight = UINT64_MAX;
}

struct profile_event {
    const char *name;
    bool weighs_time; /* its weights are nanoseconds */
    bool is_wall;     /* see profile/wall.h */
    struct tally all; /* in the chosen time, before the other filters */
    struct tally kept;
    uint64_t cut_samples;
    uint64_t samples_with_stacks;
};

/* Where and when a recording was made. */
struct profile_origin {
    const char *host;    /* NULL if unknown */
    const char *program; /* the measured command or process, if it is one; else NULL */
    uint32_t rank;       /* or NO_ID */
    uint64_t start_ns;   /* since 1970; 0 if unknown */
    uint64_t duration_ns;
    uint64_t series;       /* shared by the files of one rotated capture; else 0 */
    uint32_t first_source; /* of the series; set by profile_set_origin() */
};

/* One build of a mapped file, wherever the recordings had it. */
struct profile_module {
    const char *label; /* what functions call it: its first path, and "@ID" if that is taken */
    const char *path;
    const char *build_id; /* in hexadecimal; "" if unknown */
};

/* A thread under one of its names. */
struct profile_thread {
    const char *name;
    uint32_t source; /* counts the builders that have fed the profile */
    uint32_t serial; /* with the source, the thread's identity */
    uint32_t pid;
    uint32_t tid;
    const char *process_name; /* at the end of a recording; NULL if unknown */
};

enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    FUNCTION_SYNTHETIC, /* a remark in the place of code, such as [cut] */
};

struct profile_function {
    const char *name;   /* mangled; NULL stands for all the unknown code of the module */
    const char *module; /* its path; NULL if there is none */
    enum function_kind kind;
    const char *label; /* private to profile_function_label() */
};

struct profile_frame {
    const char *file; /* NULL if unknown or not asked for */
    uint32_t line;
    uint32_t function;
    uint32_t host; /* the function that it is inlined in, or NO_ID */
};

/* A stack: its innermost frame and the stack of its callers, which has a lower id. */
struct profile_node {
    uint32_t parent; /* NO_ID for an outermost frame. That of a cut stack is [cut]. */
    uint32_t frame;
};

struct profile_entry {
    uint32_t event;
    uint32_t thread;
    uint32_t node;
    struct tally tally;
};

/* When a sample was taken, or when a stack of known duration began. */
struct profile_time {
    uint64_t start;
    uint64_t duration; /* 0 for a sample */
    uint32_t cpu;      /* or PEVKIT_UNKNOWN_ID */
};

struct profile_moment {
    uint64_t start;
    uint64_t duration;
    uint64_t weight;
    uint32_t entry;
    uint32_t cpu;
};

struct pevkit_profile {
    INTERNED(struct profile_event) events;
    INTERNED(struct profile_thread) threads;
    INTERNED(struct profile_function) functions;
    INTERNED(struct profile_frame) frames;
    INTERNED(struct profile_node) nodes;
    INTERNED(struct profile_entry) entries;
    VECTOR(struct profile_moment) timeline; /* if asked for; each source's is together */
    VECTOR(const char *) titles;            /* what each recording measured, or else its path */
    VECTOR(struct profile_origin) origins;  /* by source, for those that are recordings */
    struct hash_map first_sources;          /* by series */
    INTERNED(struct profile_module) modules;
    struct hash_map modules_by_build; /* by the address of the build id's text */
    struct wall_profile wall;
    uint32_t source_count;
    uint64_t lost;
    uint64_t throttles;
    struct sample_settings settings;
    struct string_table strings; /* so equal strings have equal addresses */
    struct symbolizer *demangler;
    struct pevkit_notices notices;
};

DEFINE_AUTO_POINTER(pevkit_profile)

#define CUT_FRAME_NAME "[cut]"
#define RUNNABLE_FRAME_NAME "[runnable]"
#define BLOCKED_FRAME_NAME "[blocked]"
#define UNKNOWN_NAME "[unknown]"

/* The profile's copy of a string; NULL stays NULL. */
MUST_USE struct pevkit_error *profile_keep(struct pevkit_profile *profile, const char *text,
                                           const char **copy);

MUST_USE struct pevkit_error *profile_add_event(struct pevkit_profile *profile, const char *name,
                                                bool weighs_time, uint32_t *id);
MUST_USE struct pevkit_error *profile_add_function(struct pevkit_profile *profile,
                                                   struct profile_function function, uint32_t *id);

/* Moves `*node`, which may be NO_ID, on to its child with this frame. */
MUST_USE struct pevkit_error *profile_descend(struct pevkit_profile *profile, uint32_t frame,
                                              uint32_t *node);
MUST_USE struct pevkit_error *profile_descend_synthetic(struct pevkit_profile *profile,
                                                        const char *name, uint32_t *node);

/* The demangled name, or "[unknown in MODULE]". It is not escaped. */
MUST_USE struct pevkit_error *profile_function_label(struct pevkit_profile *profile,
                                                     uint32_t function, const char **label);

static inline const struct profile_frame *profile_node_frame(const struct pevkit_profile *profile,
                                                             uint32_t node)
{
    return &profile->frames.items[profile->nodes.items[node].frame];
}

/* The origin's strings must be the profile's own. */
MUST_USE struct pevkit_error *profile_set_origin(struct pevkit_profile *profile, uint32_t source,
                                                 struct profile_origin origin);

static inline struct profile_origin profile_origin_of(const struct pevkit_profile *profile,
                                                      uint32_t source)
{
    return source < profile->origins.count ? profile->origins.items[source]
                                           : (struct profile_origin){.rank = NO_ID};
}

/* What tells threads apart, in two halves. One that spans rotated files is one thread. */
struct thread_key {
    uint32_t capture;
    uint32_t thread;
};

static inline struct thread_key profile_thread_key(const struct pevkit_profile *profile,
                                                   const struct profile_thread *thread)
{
    struct profile_origin origin = profile_origin_of(profile, thread->source);
    return origin.series ? (struct thread_key){origin.first_source, thread->tid}
                         : (struct thread_key){thread->source, thread->serial};
}

/* A wait ends in a frame that names its state. */
enum stack_state {
    STACK_RUNNING,
    STACK_RUNNABLE,
    STACK_BLOCKED
};

enum stack_state profile_function_state(const struct profile_function *function);

static inline enum stack_state profile_node_state(const struct pevkit_profile *profile,
                                                  uint32_t node)
{
    return profile_function_state(
        &profile->functions.items[profile_node_frame(profile, node)->function]);
}

/* As perf names a thread, even one without a name. The text may lie in `storage`. */
const char *thread_label(const struct thread_identity *thread, char storage[static 16]);

/* Whether an event only carries names and mappings. */
bool event_is_dummy(const struct pevkit_event_info *event);

/* Whether a user means this event: the name may leave out its modifiers. */
bool event_name_matches(const char *name, const char *wanted);
