#include "base/clock.h"
#include "base/hash_map.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/sampling_plan.h"
#include "capture/source.h"
#include "event/open.h"
#include "kernel/identity.h"
#include "session/target.h"
#include "unwind/unwinder.h"

struct pevkit_capture {
    struct pevkit_session *session;
    struct pevkit_capture_options options;
    struct source *source;
    struct pevkit_notices notices;
    struct recorder *recorder;
};

DEFINE_AUTO_POINTER(pevkit_capture)

static struct pevkit_error *check_wall_options(const struct pevkit_capture *capture)
{
    if (capture->options.event_count)
        return error_new(PEVKIT_ERROR_USAGE, "--wall splits up time, so it takes no event (-e)");
    if (capture->options.delay_ns)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE,
                      "--wall follows threads from the start, so it takes no delay (-D)"),
            "Leave the start out afterwards, with report --time.");
    if (session_target(capture->session)->cpus_given)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "--wall must see every CPU, so it takes no -C"),
            "A thread that ran on another CPU would look blocked. Use -a, -p or a command.");
    return NULL;
}

static struct pevkit_error *check_options(struct pevkit_capture *capture)
{
    struct pevkit_capture_options *options = &capture->options;
    if (options->frequency && options->period)
        return error_new(PEVKIT_ERROR_USAGE, "give a frequency (-F) or a period (-c), not both");
    if (options->stack_bytes > LARGEST_STACK_COPY)
        return error_new(PEVKIT_ERROR_LIMIT,
                         "the kernel copies at most %d bytes of a stack, not %zu",
                         LARGEST_STACK_COPY, options->stack_bytes);
    if (options->raw_stacks && options->stacks != PEVKIT_STACKS_UNWOUND)
        return error_new(PEVKIT_ERROR_USAGE, "raw stacks are copied only with --call-graph dwarf");
    if (!options->is_file_due != !options->next_file)
        return error_new(PEVKIT_ERROR_USAGE, "is_file_due and next_file go together");
    if (options->next_file && (options->wall || options->scheduling))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "--switch-output cannot split a recording of waits"),
            "A wait that spans a switch would be missing from both files. Use --duration.");
    if (options->scheduling) {
        options->wall = false;
        return NULL;
    }
    if (options->wall)
        TRY(check_wall_options(capture));
    if (options->stacks != PEVKIT_STACKS_UNWOUND || unwind_register_mask(HOST_ARCHITECTURE))
        return NULL;
    options->stacks = PEVKIT_STACKS_FRAME_POINTERS;
    return notices_add(&capture->notices, PEVKIT_NOTICE_OTHER_METHOD,
                       "using the kernel's stack walk: pevkit unwinds only x86-64 and arm64");
}

static void close_source(struct pevkit_capture *capture)
{
    if (!capture->source)
        return;
    capture->source->close_in_background = capture->options.close_in_background;
    capture->source->methods->deinit(capture->source);
    vector_deinit(&capture->source->events);
    free(TAKE(capture->source));
}

static bool ptrace_may_stand_in(const struct pevkit_capture *capture,
                                const struct pevkit_error *refusal)
{
    const struct pevkit_capture_options *options = &capture->options;
    const struct target *target = session_target(capture->session);
    bool samples_time =
        options->event_count == 0 ||
        (options->event_count == 1 && (text_equal(options->events[0], "cpu-clock") ||
                                       text_equal(options->events[0], "task-clock")));
    return event_error_is_refusal(refusal) && samples_time && !options->scheduling &&
           target->kind == TARGET_COMMAND && !target->cpus_given &&
           unwind_register_mask(HOST_ARCHITECTURE);
}

static struct pevkit_error *open_source(struct pevkit_capture *capture)
{
    source_opener *open = capture->options.wall ? wall_source_open : event_source_open;
    AUTO(pevkit_error)
    struct pevkit_error *refusal =
        open(capture->session, &capture->options, &capture->notices, &capture->source);
    if (!refusal || !ptrace_may_stand_in(capture, refusal))
        return TAKE(refusal);
    close_source(capture);
    pevkit_notices_deinit(&capture->notices);
    AUTO(pevkit_error)
    struct pevkit_error *error = traced_source_open(capture->session, &capture->options,
                                                    &capture->notices, &capture->source);
    if (error)
        return error_with_context(TAKE(refusal), "neither ptrace (%s) nor perf events work",
                                  pevkit_error_message(error));
    return notices_add(
        &capture->notices, PEVKIT_NOTICE_OTHER_METHOD,
        "sampling through ptrace, since perf events are refused here (`pevkit doctor` "
        "says why): each sample, and up to every system call, stops the program for "
        "tens of microseconds; kernel time goes to the function that made the call; "
        "and set-user-ID programs and debuggers do not work under it");
}

struct pevkit_error *pevkit_capture_create(struct pevkit_session *session,
                                           const struct pevkit_capture_options *options,
                                           struct pevkit_capture **capture)
{
    AUTO(pevkit_capture) struct pevkit_capture *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->session = session;
    TRY(SIZED_STRUCT_COPY(&created->options, options));
    TRY(check_options(created));
    TRY(open_source(created));
    *capture = TAKE(created);
    return NULL;
}

void pevkit_capture_destroy(struct pevkit_capture *capture)
{
    if (!capture)
        return;
    recorder_destroy(capture->recorder);
    close_source(capture);
    pevkit_notices_deinit(&capture->notices);
    free(capture);
}

struct pevkit_error *pevkit_capture_start(struct pevkit_capture *capture, int fd, const char *name,
                                          bool as_pipe)
{
    if (capture->recorder)
        return error_new(PEVKIT_ERROR_USAGE, "the capture has started already");
    struct source *source = capture->source;
    struct recorder_setup setup = {
        .fd = fd,
        .name = name,
        .as_pipe = as_pipe,
        .raw_stacks = capture->options.raw_stacks,
        .scheduling = capture->options.scheduling,
        .header = {.events = source->events.items,
                   .event_count = source->events.count,
                   .command_line = capture->options.command_line,
                   .notices = &capture->notices,
                   .has_rank = capture->options.has_rank,
                   .rank = capture->options.rank},
    };
    if (capture->options.next_file)
        setup.header.series = hash_u64(clock_read_ns(CLOCK_REALTIME)) + (uint64_t)getpid();
    TRY(recorder_create(&setup, &capture->recorder));
    TRY(source->methods->enable(source));
    return pevkit_session_start(capture->session);
}

static struct pevkit_error *switch_file_if_due(struct pevkit_capture *capture)
{
    const struct pevkit_capture_options *options = &capture->options;
    if (!options->is_file_due ||
        !options->is_file_due(options->file_context, recorder_file_bytes(capture->recorder)))
        return NULL;
    int fd;
    TRY(recorder_finish(capture->recorder, &capture->notices));
    TRY(options->next_file(options->file_context, &fd));
    return recorder_continue_in(capture->recorder, fd);
}

static struct pevkit_error *record_until_the_end(struct pevkit_capture *capture)
{
    while (!pevkit_session_has_ended(capture->session)) {
        TRY(switch_file_if_due(capture));
        TRY(capture->source->methods->turn(capture->source, capture->recorder));
        TRY(recorder_checkpoint(capture->recorder));
    }
    return NULL;
}

struct pevkit_error *pevkit_capture_run(struct pevkit_capture *capture)
{
    if (!capture->recorder)
        return error_new(PEVKIT_ERROR_USAGE, "the capture has not been started");
    struct source *source = capture->source;
    WITH_PRECEDENCE;
    AUTO(pevkit_error) struct pevkit_error *error = record_until_the_end(capture);
    TRY(source->methods->disable(source));
    TRY(TAKE(error));
    TRY(source->methods->drain(source, capture->recorder));
    TRY(recorder_mark_end(capture->recorder, source->end_ns));
    return recorder_finish(capture->recorder, &capture->notices);
}

const struct pevkit_capture_totals *pevkit_capture_totals(const struct pevkit_capture *capture)
{
    static const struct pevkit_capture_totals nothing_yet;
    return capture->recorder ? recorder_totals(capture->recorder) : &nothing_yet;
}

const struct pevkit_notices *pevkit_capture_notices(const struct pevkit_capture *capture)
{
    return &capture->notices;
}
