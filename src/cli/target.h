/* The target options that every measuring command shares. */
#pragma once

#include "cli/options.h"
#include <pevkit.h>

/* -p, -t, -a, -C, -G, --no-inherit and --duration. */
extern const struct option_group target_options;

/* Those options with the command, which may be an empty list. Naming nothing is an error. */
MUST_USE struct pevkit_error *target_from_options(char **command, struct pevkit_target *target);

/* A session that SIGINT, SIGTERM, SIGHUP and SIGQUIT interrupt while it exists. */
struct interruptible_session {
    struct pevkit_session *session;
};

MUST_USE struct pevkit_error *interruptible_session_init(struct interruptible_session *holder,
                                                         const struct pevkit_target *target);
void interruptible_session_deinit(struct interruptible_session *holder);
DEFINE_AUTO_VALUE(interruptible_session)

/* The last of those signals that has come, or 0. */
int interruptible_session_signal(void);

/*
 * For a step of the start-up, which such a signal derails by ending the command. After one, this
 * gives an error that pevkit exits on silently, with the signal's status, and no file is replaced.
 */
MUST_USE struct pevkit_error *unless_interrupted(struct pevkit_error *error);

/* The same handling of signals, for a session that something else owns. */
void signals_pass_to(struct pevkit_session *session);
void signals_restore(void);
