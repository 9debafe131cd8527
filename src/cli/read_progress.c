#include "cli/read_progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include <pthread.h>
#include <sys/stat.h>

#define LONG_READ_NS (500 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct progress_bar bar;
static uint64_t start_ns;
static uint64_t total_bytes;
static uint64_t bytes_read;
static bool is_total_unknown;

void read_progress_expect(const char *path)
{
    if (!start_ns) {
        start_ns = clock_now_ns();
        /* A job in the background must not draw over the prompt. */
        pid_t foreground = tcgetpgrp(STDERR_FILENO);
        bar.wanted = output_is_decorated(stderr) && (foreground <= 0 || foreground == getpgrp());
    }
    struct stat status;
    if (text_equal(path, "-"))
        bar.wanted = false;
    else if (bar.wanted && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        total_bytes += (uint64_t)status.st_size;
    else
        is_total_unknown = true;
}

void read_progress_beside(const char *output_path)
{
    struct stat status;
    bool is_stdout = !output_path || text_equal(output_path, "-");
    if ((is_stdout ? fstat(STDOUT_FILENO, &status) : stat(output_path, &status)) == 0)
        bar.wanted &= S_ISREG(status.st_mode);
}

void read_progress_add(void *context, uint64_t more_bytes)
{
    (void)context;
    if (!bar.wanted)
        return;
    pthread_mutex_lock(&lock);
    bytes_read += more_bytes;
    bool is_long = clock_now_ns() - start_ns >= LONG_READ_NS;
    if (is_long && is_total_unknown)
        progress_bar_draw_bytes(&bar, bytes_read);
    else if (is_long)
        progress_bar_draw(&bar,
                          bytes_read < total_bytes ? (double)bytes_read / (double)total_bytes : 1);
    pthread_mutex_unlock(&lock);
}

void read_progress_erase(void)
{
    progress_bar_erase(&bar);
}
