/*
 * Makes the calls that a tracer's interruption would spoil, and counts those that it did:
 * touchy waits|transfers|late-transfers|datagrams|ignored-signal [ROUNDS]
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOCK_WORDS = 1 << 17
};

static int rounds = 100;
static int spoiled;
static unsigned long block[BLOCK_WORDS];

static void count_interruption(long result)
{
    spoiled += result < 0 && errno == EINTR;
}

static void count_shortfall(long result)
{
    spoiled += result != sizeof block;
}

static void make_quick_calls(int count)
{
    while (count--)
        getppid();
}

static void make_waits(void)
{
    int poll_set = epoll_create1(0);
    int semaphore = semget(IPC_PRIVATE, 1, 0600);
    int sockets[2];
    struct timespec brief = {0, 20000};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1},
               sizeof(struct timeval));
    for (int i = 0; i < 10 * rounds; i++) {
        count_interruption(sigtimedwait(&signals, NULL, &brief));
        count_interruption(semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &brief));
        if (i % 20 == 0)
            count_interruption(epoll_wait(poll_set, &(struct epoll_event){0}, 1, 1));
        if (i % 100 == 0)
            count_interruption(recv(sockets[0], block, 1, 0));
    }
    semctl(semaphore, 0, IPC_RMID);
}

static void *check_stream(void *fd)
{
    static unsigned long words[4096];
    unsigned long next = 0;
    for (long size; (size = recv(*(int *)fd, words, sizeof words, MSG_WAITALL)) > 0;) {
        spoiled += size != sizeof words;
        for (size_t i = 0; i < size / sizeof *words; i++)
            spoiled += words[i] != next++;
    }
    spoiled += next != (unsigned long)rounds * BLOCK_WORDS;
    return NULL;
}

/* Quick calls before each transfer have a tracer stop following the thread's calls. */
static void make_transfers(int quick_calls)
{
    int zeros = open("/dev/zero", O_RDONLY);
    int sockets[2];
    pthread_t checker;
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    pthread_create(&checker, NULL, check_stream, &sockets[1]);
    unsigned long next = 0;
    for (int i = 0; i < rounds; i++) {
        make_quick_calls(quick_calls);
        count_shortfall(i % 10 ? read(zeros, block, sizeof block)
                               : getrandom(block, sizeof block, 0));
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            block[word] = next++;
        count_shortfall(write(sockets[0], block, sizeof block));
    }
    close(sockets[0]);
    pthread_join(checker, NULL);
}

/* Each is shorter than the buffer, and the next is already there. */
static void receive_datagrams(void)
{
    int sockets[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets);
    send(sockets[0], "x", 1, 0);
    for (int i = 0; i < 200 * rounds; i++) {
        send(sockets[0], block, 1, 0);
        spoiled += recv(sockets[1], block, 2, MSG_WAITALL) != 1;
    }
}

/* SIGCHLD, which it ignores, keeps coming until its wait has timed out. */
static void wait_through_ignored_signals(void)
{
    int poll_set = epoll_create1(0);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 5000 && kill(parent, SIGCHLD) == 0; i++)
            usleep(2000);
        _exit(0);
    }
    count_interruption(epoll_wait(poll_set, &(struct epoll_event){0}, 1, 50));
    int status;
    kill(child, SIGKILL);
    spoiled += waitpid(child, &status, 0) != child || !WIFSIGNALED(status);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (argc > 2)
        rounds = (int)strtol(argv[2], NULL, 10);
    if (strcmp(mode, "waits") == 0)
        make_waits();
    else if (strcmp(mode, "datagrams") == 0)
        receive_datagrams();
    else if (strcmp(mode, "ignored-signal") == 0)
        wait_through_ignored_signals();
    else
        make_transfers(strcmp(mode, "late-transfers") == 0 ? 300 : 0);
    printf("%d spoiled\n", spoiled);
    return 0;
}
