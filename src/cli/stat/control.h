/* perf's --control: commands come on one descriptor, and are acknowledged on another. */
#pragma once

#include "base/error.h"

enum control_command {
    CONTROL_NONE,
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_PING,
    CONTROL_STOP
};

struct control {
    int command_fd; /* -1 if there is none, or after its end */
    int ack_fd;
    char pending[256];
    size_t pending_size;
};

#define NO_CONTROL ((struct control){.command_fd = -1, .ack_fd = -1})

/* From "fifo:CTL[,ACK]" or "fd:CTL[,ACK]". */
MUST_USE struct pevkit_error *control_open(struct control *control, const char *description);
void control_deinit(struct control *control);
DEFINE_AUTO_VALUE(control)

/* Call it when `command_fd` polls readable, and then take every command. */
void control_receive(struct control *control);
enum control_command control_next(struct control *control);

void control_acknowledge(const struct control *control);
