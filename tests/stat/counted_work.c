/* counted_work STEP N [STEP N...]: does each step of known work in turn. */
#include "support/known_work.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void hold_megabytes(size_t count)
{
    if (mmap(NULL, count << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
             -1, 0) == MAP_FAILED)
        exit(1);
}

/* Through the FIFOs "ctl" and "ack", as programs do for perf. */
static void tell_counter(const char *command)
{
    int commands = open("ctl", O_WRONLY);
    int acks = open("ack", O_RDONLY);
    char ack[5];
    if (dprintf(commands, "%s\n", command) < 0 || read(acks, ack, sizeof ack) != sizeof ack ||
        memcmp(ack, "ack\n", sizeof ack) != 0)
        exit(1);
    close(commands);
    close(acks);
}

static void print_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
}

static pthread_barrier_t named;

/* Works once the file "go" exists, and then makes the file "done". */
static void *second_thread(void *pages)
{
    prctl(PR_SET_NAME, "=a,\"b\"\033\xff");
    pthread_barrier_wait(&named);
    while (access("go", F_OK) != 0)
        usleep(1000);
    fault_pages(*(size_t *)pages);
    close(creat("done", 0666));
    return NULL;
}

static void run_second_thread(size_t pages)
{
    pthread_t thread;
    pthread_barrier_init(&named, NULL, 2);
    pthread_create(&thread, NULL, second_thread, &pages);
    pthread_barrier_wait(&named);
    puts("started");
    fflush(stdout);
    pthread_join(thread, NULL);
}

static void take_step(const char *step, size_t amount)
{
    if (strcmp(step, "faults") == 0)
        fault_pages(amount);
    else if (strcmp(step, "instructions") == 0)
        run_instructions(amount);
    else if (strcmp(step, "spin") == 0)
        spin_cpu_ms(amount);
    else if (strcmp(step, "megabytes") == 0)
        hold_megabytes(amount);
    else if (strcmp(step, "count") == 0)
        tell_counter(amount ? "enable" : "disable");
    else if (strcmp(step, "thread") == 0)
        run_second_thread(amount);
    else if (strcmp(step, "moves") == 0)
        while (amount--)
            move_to_nth_cpu((int)(amount % 2));
    else if (strcmp(step, "sleeps") == 0) {
        while (amount--)
            usleep(100);
        print_switches();
    } else
        exit(2);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2)
        take_step(argv[i], strtoul(argv[i + 1], NULL, 10));
    return 0;
}
