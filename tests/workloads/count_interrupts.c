/* Prints > when ready and ! at each SIGINT. At SIGTERM it exits with their number. */
#include <signal.h>
#include <stdio.h>

int main(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    fputs(">", stderr);
    int count = 0;
    for (int signal; sigwait(&wanted, &signal) == 0 && signal == SIGINT; count++)
        fputs("!", stderr);
    return count;
}
