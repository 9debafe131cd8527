/* Passes once through every kind of frame, for a test that stops it at each instruction. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;
static volatile size_t size = 40;

__attribute__((noinline)) static void fill(char *bytes)
{
    memset(bytes, sink, size);
    sink += bytes[3];
}

/* With both, the CFA hangs on a register other than the two pointers. */
__attribute__((noinline)) static void realigned(void)
{
    _Alignas(64) char aligned[64];
    char variable[size];
    fill(aligned);
    fill(variable);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void handle(int number)
{
    struct timespec now;
    sink += number + clock_gettime(CLOCK_MONOTONIC, &now);
}

static void *in_thread(void *argument)
{
    return argument;
}

int main(void)
{
    char variable[size];
    fill(variable);
#ifndef WITHOUT_CFI
    realigned();
#endif
    int numbers[] = {3, 1, 2, sink};
    qsort(numbers, 4, sizeof *numbers, compare);
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): its frame is the subject */
    if (vfork() == 0)
        _exit(0);
    wait(NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
