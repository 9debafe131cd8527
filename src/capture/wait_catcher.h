/*
 * Takes the stacks of blocked threads through /proc, which needs no privilege over one's own. The
 * switch records say whom to look at, and afterwards whether the thread stayed in that wait.
 */
#pragma once

#include "base/notices.h"
#include "capture/made_event.h"
#include "capture/recorder.h"

struct wait_catcher;

/* Waits younger than `least_age_ns` are left alone. The event gets this index. */
MUST_USE struct pevkit_error *wait_catcher_create(size_t event_index, size_t stack_bytes,
                                                  uint64_t least_age_ns,
                                                  struct wait_catcher **catcher);
void wait_catcher_destroy(struct wait_catcher *catcher);

const struct pevkit_event_info *wait_catcher_event(const struct wait_catcher *catcher);

/* Takes every record but the samples, in time order. */
MUST_USE struct pevkit_error *wait_catcher_observe(struct wait_catcher *catcher,
                                                   const struct pevkit_record *record);

/* Says that the wait which the thread is about to begin has its stack already. */
void wait_catcher_excuse(struct wait_catcher *catcher, uint32_t tid);

bool wait_catcher_knows(const struct wait_catcher *catcher, uint32_t tid);
size_t wait_catcher_running_count(const struct wait_catcher *catcher);

/* Copies the stacks of the waits that lack one. */
MUST_USE struct pevkit_error *wait_catcher_look(struct wait_catcher *catcher,
                                                struct pevkit_notices *notices);

/* Once all the records before `time` have been observed: records the copies that hold good. */
MUST_USE struct pevkit_error *wait_catcher_release(struct wait_catcher *catcher, uint64_t time,
                                                   struct recorder *recorder);
