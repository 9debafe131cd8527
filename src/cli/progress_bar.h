/* A line on stderr, if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_bar {
    bool wanted;
    uint64_t drawn_ns; /* 0 while it is not on the screen */
};

void progress_bar_draw(struct progress_bar *bar, double share_done);
/* In place of the bar, when the whole is unknown. */
void progress_bar_draw_bytes(struct progress_bar *bar, uint64_t bytes_read);
void progress_bar_erase(struct progress_bar *bar);
