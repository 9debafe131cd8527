/* Marks regions through PAPI's high-level calls, on two threads and in a forked child. */
#include "support/known_work.h"
#include <papi.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect(int status, int wanted)
{
    if (status != wanted) {
        PAPI_perror("region_user");
        _exit(1);
    }
}

static void *enter_three_times(void *name)
{
    for (int i = 0; i < 3; i++) {
        expect(PAPI_hl_region_begin(name), PAPI_OK);
        fault_pages(1000);
        expect(PAPI_hl_region_end(name), PAPI_OK);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    expect(PAPI_hl_region_begin("outer \"\xff\n"), PAPI_OK);
    enter_three_times("inner");
    expect(PAPI_hl_read("outer \"\xff\n"), PAPI_OK);
    expect(PAPI_hl_region_begin("empty"), PAPI_OK);
    expect(PAPI_hl_region_end("empty"), PAPI_OK);
    pthread_t thread;
    pthread_create(&thread, NULL, enter_three_times, "inner");
    pthread_join(thread, NULL);
    if (argc > 1 && fork() == 0) {
        enter_three_times(argv[1]);
        return 0;
    }
    wait(NULL);
    fault_pages(1000);
    expect(PAPI_hl_region_end("outer \"\xff\n"), PAPI_OK);
    return chdir("/");
}
