/* Carries made records from the tracer's thread to the one that records, which may be slow. */
#pragma once

#include "base/buffer.h"
#include "capture/recorder.h"
#include "record/decoder.h"
#include <pthread.h>

struct record_queue {
    pthread_mutex_t lock;
    struct buffer filling; /* each record follows the number of times to record it */
    struct buffer emptying;
    struct record_decoder *decoder;
};

/* Deinit even after an error. Add the records' events to the decoder. */
MUST_USE struct pevkit_error *record_queue_init(struct record_queue *queue);
void record_queue_deinit(struct record_queue *queue);

MUST_USE struct pevkit_error *record_queue_add(struct record_queue *queue,
                                               const struct pevkit_record *record, uint64_t times);
bool record_queue_is_full(struct record_queue *queue);

MUST_USE struct pevkit_error *record_queue_empty(struct record_queue *queue,
                                                 struct recorder *recorder);
