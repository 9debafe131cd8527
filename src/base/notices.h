/* Collects the fallbacks and warnings that the caller must hear about. All zeros is empty. */
#pragma once

#include "base/vector.h"

struct pevkit_notices {
    VECTOR(struct pevkit_notice) list;
};

void pevkit_notices_deinit(struct pevkit_notices *notices);
DEFINE_AUTO_VALUE(pevkit_notices)

/* The text is worded like an error's message. A repeat of an earlier notice is dropped. */
MUST_USE PRINTF_LIKE(3) struct pevkit_error *notices_add(struct pevkit_notices *notices,
                                                         enum pevkit_notice_kind kind,
                                                         const char *format, ...);

MUST_USE struct pevkit_error *notices_add_all(struct pevkit_notices *notices,
                                              const struct pevkit_notices *others);
