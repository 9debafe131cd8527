/* Takes its argument as its thread's name and as a variable's value, opens an event, and works. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

char label[32];
volatile long counter;

#line 1 "evil\033[2J\302\233\177\342\200\256.c"
__attribute__((noinline)) void renamed(const char *name)
{
    for (size_t i = 0; i < strlen(name); i++)
        label[i] = name[i];
    counter = 1;
    while (clock() < CLOCKS_PER_SEC / 25)
        for (volatile int i = 0; i < 100000;)
            i++;
    usleep(1000);
}

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, sizeof attr, .exclude_kernel = 1};
    prctl(PR_SET_NAME, argv[argc - 1]);
    syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    renamed(argv[argc - 1]);
    return 0;
}
