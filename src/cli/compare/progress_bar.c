#include "cli/compare/progress_bar.h"

#include "base/clock.h"
#include <stdio.h>

void progress_bar_draw(struct progress_bar *bar, double share_done)
{
    static const char full[] = "##############################";
    /* The terminal's own work would disturb quick commands. */
    if (!bar->wanted || (bar->drawn_ns && clock_now_ns() - bar->drawn_ns < 100 * NS_PER_MS))
        return;
    bar->drawn_ns = clock_now_ns();
    int width = sizeof full - 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%", width, (int)(share_done * width), full, 100 * share_done);
}

void progress_bar_erase(struct progress_bar *bar)
{
    if (bar->drawn_ns)
        fputs("\r\033[K", stderr);
    bar->drawn_ns = 0;
}
