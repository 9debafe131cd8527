#include "cli/progress_bar.h"

#include "base/clock.h"
#include "base/text.h"

static bool is_due(struct progress_bar *bar)
{
    /* The terminal's own work would disturb quick commands. */
    if (!bar->wanted || (bar->drawn_ns && clock_now_ns() - bar->drawn_ns < 100 * NS_PER_MS))
        return false;
    bar->drawn_ns = clock_now_ns();
    return true;
}

void progress_bar_draw_bytes(struct progress_bar *bar, uint64_t bytes_read)
{
    if (is_due(bar))
        fprintf(stderr, "\r%s read\033[K", text_of_bytes(bytes_read).text);
}

void progress_bar_draw(struct progress_bar *bar, double share_done)
{
    static const char full[] = "##############################";
    if (!is_due(bar))
        return;
    int width = sizeof full - 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%", width, (int)(share_done * width), full, 100 * share_done);
}

void progress_bar_erase(struct progress_bar *bar)
{
    if (bar->drawn_ns)
        fputs("\r\033[K", stderr);
    bar->drawn_ns = 0;
}
