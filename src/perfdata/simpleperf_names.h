/* The names of sampled functions that simpleperf stores, in its older and newer layouts. */
#pragma once

#include "perfdata/description.h"

MUST_USE struct pevkit_error *simpleperf_read_files(struct description *description,
                                                    struct cursor body);
MUST_USE struct pevkit_error *simpleperf_read_file_messages(struct description *description,
                                                            struct cursor body);
