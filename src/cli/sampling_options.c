#include "base/number.h"
#include "base/text.h"
#include "cli/launcher.h"
#include "cli/record.h"
#include <ctype.h>

static struct text_list events;
static struct pevkit_capture_options capture = {.size = sizeof capture};
static const char *output_pattern = "perf.data";

static struct pevkit_error *store_frequency(const struct option_spec *option, const char *value)
{
    if (!text_equal(value, "max"))
        return store_positive(option, value);
    capture.frequency = PEVKIT_HIGHEST_FREQUENCY;
    return NULL;
}

static struct pevkit_error *store_ring_size(const struct option_spec *option, const char *value)
{
    (void)option;
    const uint64_t largest = UINT64_C(1) << 30;
    uint64_t amount;
    if (!number_parse_size(value, &amount) || amount == 0)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not a number of pages or a size such as 4M",
                         value);
    uint64_t page = (uint64_t)getpagesize();
    uint64_t unit = isdigit((uint8_t)value[strlen(value) - 1]) ? page : 1;
    if (amount > largest / unit)
        return error_new(PEVKIT_ERROR_LIMIT, "a ring holds at most 1 GB, not '%s'", value);
    /* The kernel takes only powers of two. */
    for (capture.ring_bytes = page; capture.ring_bytes < amount * unit;)
        capture.ring_bytes *= 2;
    return NULL;
}

static struct pevkit_error *store_call_graph(const struct option_spec *option, const char *value)
{
    (void)option;
    uint64_t size = 0;
    bool sized = text_starts_with(value, "dwarf,") &&
                 number_parse_size(value + strlen("dwarf,"), &size) && size;
    capture.stack_bytes = size;
    if (sized || text_equal(value, "dwarf"))
        capture.stacks = PEVKIT_STACKS_UNWOUND;
    else if (text_equal(value, "fp"))
        capture.stacks = PEVKIT_STACKS_FRAME_POINTERS;
    else if (text_equal(value, "none"))
        capture.stacks = PEVKIT_STACKS_NONE;
    else
        return error_new(PEVKIT_ERROR_USAGE, "'%s' is not fp, dwarf, dwarf,SIZE or none", value);
    return NULL;
}

/* As in perf, -g beside --call-graph leaves that choice alone. */
static bool stacks_asked_for;

#define RING_OPTION                                                                                \
    OPTION('m', "mmap-pages", "SIZE", store_ring_size, NULL,                                       \
           "each CPU's ring, in pages or as a size such as 4M")
#define OUTPUT_OPTION                                                                              \
    OPTION('o', "output", "FILE", store_text, &output_pattern,                                     \
           "the recording (default: perf.data); %h, %p and %r are the host, pid and rank, "        \
           "and - is stdout")

const struct option_group recording_options = {"Recording", OPTIONS(RING_OPTION, OUTPUT_OPTION)};

const struct option_group sampling_options = {
    "Sampling",
    OPTIONS(FLAG(0, "wall", &capture.wall,
                 "also record where each thread waits, for a CPU or for anything else"),
            OPTION('e', "event", "EVENTS", store_text_list, &events,
                   "what to sample (default: cycles, or cpu-clock where there are none)"),
            FILTER_OPTION(&events),
            OPTION('F', "freq", "HZ", store_frequency, &capture.frequency,
                   "samples a second, or 'max' (default: 999)"),
            OPTION('c', "count", "N", store_positive, &capture.period, "sample every Nth event"),
            RING_OPTION, FLAG('g', NULL, &stacks_asked_for, "record stacks, which is the default"),
            OPTION(0, "call-graph", "fp|dwarf[,SIZE]|none", store_call_graph, NULL,
                   "unwind copies of SIZE bytes while recording (the default), take the kernel's "
                   "frame-pointer walk, or record no stacks")),
};

const struct option_group capture_options = {
    "Recording",
    OPTIONS(OPTION('D', "delay", "MS", store_milliseconds, &capture.delay_ns,
                   "start sampling after this long"),
            FLAG(0, "raw-stacks", &capture.raw_stacks,
                 "store the stack bytes, as perf does; they may hold secrets"),
            OUTPUT_OPTION),
};

struct pevkit_capture_options sampling_from_options(const struct invocation *invocation)
{
    struct pevkit_capture_options options = capture;
    options.events = events.list.items;
    options.event_count = events.list.count;
    options.close_in_background = true;
    options.command_line = invocation->command_line;
    struct launcher_place place = launcher_place();
    options.has_rank = place.has_rank;
    options.rank = place.rank;
    return options;
}

const char *sampling_output_pattern(void)
{
    return output_pattern;
}
