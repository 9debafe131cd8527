/*
 * libpevkit: count, sample and watch programs through Linux performance events.
 *
 * A call that can fail returns an error object, or NULL on success. The library never prints,
 * exits or installs a signal handler unasked. A handle may be used by one thread at a time, and
 * every destroy call accepts NULL. Option structs start with their size: set `.size = sizeof` and
 * leave the members that you do not need at zero.
 */
#pragma once

#include <pevkit/annotate.h>
#include <pevkit/audit.h>
#include <pevkit/capture.h>
#include <pevkit/count.h>
#include <pevkit/diff.h>
#include <pevkit/doctor.h>
#include <pevkit/error.h>
#include <pevkit/event_list.h>
#include <pevkit/event_names.h>
#include <pevkit/live.h>
#include <pevkit/profile.h>
#include <pevkit/record.h>
#include <pevkit/recording.h>
#include <pevkit/regions.h>
#include <pevkit/sched.h>
#include <pevkit/session.h>
#include <pevkit/view.h>
#include <pevkit/watch.h>
