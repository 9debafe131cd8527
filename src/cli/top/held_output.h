/*
 * Keeps a launched command off the terminal while the screen is up. The command writes to a
 * terminal of its own, so that it buffers and colours as it would without us. A process reads that
 * one, and outlives pevkit for as long as anything can write there.
 */
#pragma once

#include "cli/target.h"

/* All zeros holds nothing. */
struct held_output {
    bool is_open;
    int keeper; /* a socket to that process */
};

/* As interruptible_session_init(). If our input is a terminal, the command's is /dev/null. */
MUST_USE struct pevkit_error *held_output_launch(struct held_output *held,
                                                 struct interruptible_session *holder,
                                                 const struct pevkit_target *target);

/* Prints what was held, and from now on the rest as it comes. */
void held_output_release(const struct held_output *held);

/* The same, and waits until all that has been written so far is printed. */
void held_output_deinit(struct held_output *held);
DEFINE_AUTO_VALUE(held_output)
