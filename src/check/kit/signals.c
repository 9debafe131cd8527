#include "check/kit/signals.h"

#include "check/kit/verdict.h"
#include <fcntl.h>

struct caught_signals caught;

static void remember(__attribute__((unused)) int number, siginfo_t *information,
                     __attribute__((unused)) void *context)
{
    caught.last = *information;
    caught.thread = gettid();
    caught.count++;
}

void catch_signal(int number)
{
    struct sigaction action = {.sa_sigaction = remember, .sa_flags = SA_SIGINFO | SA_RESTART};
    need("catch a signal", sigaction(number, &action, NULL));
}

void signal_overflows(int fd, int number)
{
    catch_signal(number ? number : SIGIO);
    expect_success("F_SETSIG", fcntl(fd, F_SETSIG, number));
    expect_success("F_SETOWN_EX",
                   fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}));
    expect_success("O_ASYNC", fcntl(fd, F_SETFL, O_ASYNC));
}

void expect_signals(uint64_t count)
{
    /* The kernel may leave the sending to the next interrupt. */
    for (int waits = 0; waits < 1000 && (uint64_t)caught.count < count; waits++)
        usleep(1000);
    expect_equal("signals", (uint64_t)caught.count, count);
}
