/* stacks MODE: spins in spin(), for a fixed CPU time, at the end of a known chain of calls. */
#include "spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    THREADS = 4,
    OTHER_STACK_SIZE = 1 << 16
};

static char other_stack[OTHER_STACK_SIZE];

FRAME static void inner(void)
{
    spin();
    STAY;
}

FRAME static void outer(void)
{
    inner();
    STAY;
}

#define DEFINE_DESCENT(name, frame_size)                                                           \
    FRAME static void name(int depth)                                                              \
    {                                                                                              \
        volatile char padding[frame_size];                                                         \
        padding[0] = 0;                                                                            \
        if (depth > 1)                                                                             \
            name(depth - 1);                                                                       \
        else                                                                                       \
            spin();                                                                                \
        sink += padding[0];                                                                        \
    }

DEFINE_DESCENT(descend_200, 200)   /* NOLINT(misc-no-recursion): depth is the subject */
DEFINE_DESCENT(descend_2000, 2000) /* NOLINT(misc-no-recursion) */

static volatile sig_atomic_t handled;

FRAME static void handle(int number)
{
    spin();
    handled = number;
}

FRAME static void interrupted(int flags)
{
    volatile char needs_a_frame[16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    while (!handled)
        needs_a_frame[0] = 0;
}

FRAME static void read_clock(void)
{
    struct timespec now;
    for (double end = cpu_seconds() + SPIN_SECONDS; cpu_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME static void *in_thread(void *is_deep)
{
    if (is_deep)
        descend_2000(50);
    else
        outer();
    STAY;
    return NULL;
}

static void run_threads(int count, void *is_deep)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, in_thread, is_deep);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_coroutine(void)
{
    ucontext_t here;
    ucontext_t there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    there.uc_link = &here;
    makecontext(&there, outer, 0);
    swapcontext(&here, &there);
}

/* A deleted file can be had only while its process lives, so live until the parent has mapped it.
 */
static void wait_for_profiler(void)
{
    char path[64];
    char line[4096];
    snprintf(path, sizeof path, "/proc/%d/maps", getppid());
    for (int attempt = 0; attempt < 3000; attempt++, usleep(10000)) {
        FILE *maps = fopen(path, "re");
        int found = !maps;
        while (!found && fgets(line, sizeof line, maps))
            found = strstr(line, "/program (deleted)") != NULL;
        if (maps)
            fclose(maps);
        if (found)
            return;
    }
}

#ifdef WITH_PLUGINS
/* Prints where each was loaded. */
FRAME static void run_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*entry)(void) = plugin ? (void (*)(void))dlsym(plugin, "enter") : NULL;
    Dl_info place;
    if (!entry || !dladdr((void *)entry, &place))
        exit(1);
    printf("%p\n", place.dli_fbase);
    entry();
    dlclose(plugin);
}
#endif

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "deep") == 0) {
        descend_200(100);
    } else if (strcmp(mode, "deeper") == 0) {
        descend_2000(50);
    } else if (strcmp(mode, "deepest") == 0) {
        descend_2000(500);
    } else if (strcmp(mode, "signal") == 0 || strcmp(mode, "sigaltstack") == 0) {
        interrupted(strcmp(mode, "signal") == 0 ? 0 : SA_ONSTACK);
    } else if (strcmp(mode, "clock") == 0) {
        read_clock();
    } else if (strcmp(mode, "threads") == 0) {
        run_threads(THREADS, NULL);
    } else if (strcmp(mode, "deeper-thread") == 0) {
        run_threads(1, argv);
    } else if (strcmp(mode, "coroutine") == 0) {
        run_coroutine();
    } else if (strcmp(mode, "fork") == 0 && fork() != 0) {
        wait(NULL);
#ifdef WITH_PLUGINS
    } else if (strcmp(mode, "plugins") == 0) {
        for (int i = 2; i < argc; i++)
            run_plugin(argv[i]);
#endif
    } else if (strcmp(mode, "delete") == 0 || strcmp(mode, "replace") == 0) {
        if ((argc > 2 ? rename(argv[2], argv[0]) : unlink(argv[0])) != 0)
            return 1;
        outer();
        wait_for_profiler();
    } else {
        outer();
    }
    STAY;
    return 0;
}
