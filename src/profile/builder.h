/*
 * Feeds a profile from one source of records, live or read. Samples are tallied by their unnamed
 * stacks as they come; a flush names what is new and moves the tallies into the profile.
 */
#pragma once

#include "profile/model.h"
#include "profile/raw_stacks.h"

struct profile_builder;

/* The caller keeps all three alive, and lets the tracker observe the records between samples. */
MUST_USE struct pevkit_error *profile_builder_create(struct pevkit_profile *profile,
                                                     struct tracker *tracker,
                                                     struct site_table *sites,
                                                     struct profile_builder **builder);
void profile_builder_destroy(struct profile_builder *builder);
DEFINE_AUTO_POINTER(profile_builder)

/* Filters a SAMPLE record, finds its stack and adds it with its period as the weight. */
MUST_USE struct pevkit_error *profile_builder_add_sample(struct profile_builder *builder,
                                                         const struct pevkit_record *sample);

/* For callers with stacks and weights of their own. `event` is from profile_add_event(). */
MUST_USE struct pevkit_error *profile_builder_add_stack(struct profile_builder *builder,
                                                        uint32_t event,
                                                        const struct thread_identity *thread,
                                                        const struct sample_stack *stack,
                                                        struct tally tally);

/* Gives the stack that was just added its place in the profile's timeline, if there is one. */
MUST_USE struct pevkit_error *profile_builder_add_time(struct profile_builder *builder,
                                                       struct profile_time time);

/* The steps of adding a stack, for a caller that learns the weights only at the end. */
MUST_USE struct pevkit_error *profile_builder_place(struct profile_builder *builder,
                                                    const struct thread_identity *thread,
                                                    const struct sample_stack *stack,
                                                    struct placed_stack *placed);
/* Gives NO_ID if the filters leave it out. */
MUST_USE struct pevkit_error *profile_builder_name(struct profile_builder *builder,
                                                   const struct placed_stack *placed,
                                                   uint32_t *node, enum stack_end *end);
/* Leaves the event's `all` to the caller. */
MUST_USE struct pevkit_error *profile_builder_add_named(struct profile_builder *builder,
                                                        struct profile_entry entry,
                                                        enum stack_end end, uint32_t *id);

/* More samples and flushes may follow. */
MUST_USE struct pevkit_error *profile_builder_flush(struct profile_builder *builder);
