#include "profile/losses.h"

#include "base/text.h"

/* Samples that perf's own filter dropped, as it was asked to. */
#define MISC_DROPPED_BY_FILTER (1U << 15)

void losses_observe(struct losses *losses, const struct pevkit_record *record)
{
    if (record->type == PERF_RECORD_LOST)
        losses->from_rings += record->lost.count;
    else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_FILTER))
        losses->from_events += record->lost.count;
    else if (record->type == PERF_RECORD_THROTTLE)
        losses->throttles++;
}

struct pevkit_error *losses_explain(const struct losses *losses, const char *source,
                                    struct pevkit_notices *notices)
{
    if (losses_count(losses))
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s lacks samples that were lost while recording (%s); a larger ring (-m) "
                        "or a lower rate (-F) would keep them",
                        source, text_of_count(losses_count(losses)).text));
    if (losses->throttles)
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE,
                        "%s has gaps where the kernel throttled sampling (%s); a lower rate (-F) "
                        "would avoid them",
                        source, text_of_count(losses->throttles).text));
    return NULL;
}
