/* region_program MODE: enters regions in which it touches known numbers of pages. */
#include "support/known_work.h"
#include <pevkit.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(struct pevkit_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pevkit_error_message(error));
    _exit(1);
}

static void touch_in(const char *name, size_t pages)
{
    check(pevkit_region_begin(name));
    fault_pages(pages);
    check(pevkit_region_end(name));
}

static void *work(void *argument)
{
    touch_in("work", 1);
    return argument;
}

/* Children that find a lock taken never end, until the alarm. */
static int fork_beside_first_regions(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    for (int i = 0; i < 10; i++)
        if (fork() == 0) {
            alarm(60);
            work(NULL);
            _exit(0);
        }
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    pthread_join(thread, NULL);
    return failures;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "racing") == 0)
        return fork_beside_first_regions();
    if (strcmp(mode, "elsewhere") == 0 && chdir("elsewhere") != 0)
        return 1;
    check(pevkit_regions_configure("page-faults:u,software/config=999/"));
    check(pevkit_region_begin("outer"));
    for (int i = 0; i < 10; i++)
        touch_in("inner \"\xff", 100);
    if (strcmp(mode, "openmp") == 0) {
#pragma omp parallel num_threads(4)
        touch_in("parallel", 500);
    }
    for (int i = 0; i < 1100 && strcmp(mode, "threads") == 0; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    if (strcmp(mode, "fork") == 0 && (fork() == 0 || wait(NULL) < 0))
        touch_in("child", 300);
    while (strcmp(mode, "unended") == 0)
        check(pevkit_region_begin("again"));
    check(pevkit_region_end(strcmp(mode, "crossed") == 0 ? "other" : "outer"));
    if (!getenv("PEVKIT_REGIONS_OUTPUT"))
        check(pevkit_regions_write_json(stdout));
    return 0;
}
