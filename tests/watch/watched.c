/* watched MODE [N]: touches its variables a known number of times. Tests find lines by their tags.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, used))

enum {
    THREADS = 3,
    THREAD_SPACING = 1000000
};

struct account {
    int id;
    volatile int balance;
};

volatile long counter;
volatile int constructed;
volatile int spare[4];
_Alignas(8) volatile struct account pair;
/* First in its page: under QEMU 7.2 an unaligned store fires the watches before it in the page. */
_Alignas(4096) volatile struct __attribute__((packed)) {
    char before[6];
    int across;
} odd;
struct account *current;
void (*volatile handler)(void);
static long repeats;

void linked_bump(void);

__attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

SEPARATE static void set(long value)
{
    counter = value; /* line:set */
    __asm__ volatile("nop");
}

SEPARATE static void often(void)
{
    for (long i = 1; i <= repeats; i++)
        set(i);
}

SEPARATE static void count(void)
{
    often();
    set(-5);
    counter = 7; /* line:count */
    __asm__ volatile("nop");
}

SEPARATE static void nothing(void)
{
}

static void read_and_write(void)
{
    for (long i = 0; i < repeats; i++) {
        (void)counter; /* line:load */
        counter = i;
        odd.across = (int)i + 1;
#ifdef __x86_64__
        __asm__ volatile("lock incq %0" : "+m"(counter)); /* line:update */
#endif
        pair.balance = (int)i + 1;
    }
    handler = nothing;
    handler(); /* line:call */
    __asm__ volatile("nop");
}

static void *write_own_numbers(void *argument)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (long i = 1; i <= repeats; i++)
        set((long)gettid() * THREAD_SPACING + i);
    return argument;
}

static void race(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, write_own_numbers, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void take_turns(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, write_own_numbers, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        set(-2);
        _exit(0);
    }
    wait(NULL);
    set(-1);
}

static void fork_and_spawn(void)
{
    for (int i = 0; i < THREADS; i++) {
        pid_t child = fork();
        if (child == 0) {
            often();
            execl("/bin/sh", "sh", "-c", ":", NULL);
        }
        waitpid(child, NULL, 0);
        set(0);
    }
}

static void use_libraries(void)
{
    linked_bump();
    for (long i = 0; i < repeats; i++) {
        void *plugin = dlopen("libwatched_plugin.so", RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "plugin_bump"))();
        dlclose(plugin);
    }
}

SEPARATE static void serve(void)
{
    __asm__ volatile("nop");
    if (current)
        current->balance = current->balance - 1;
}

static void use_heap(void)
{
    serve();
    current = calloc(1, sizeof *current);
    current->balance = 100;
    for (long i = 0; i < repeats; i++)
        serve();
}

static void crash(void)
{
    count();
    abort();
}

static pthread_barrier_t handover;

static void *go_first_and_stay(void *argument)
{
    read_and_write();
    pthread_barrier_wait(&handover);
    pause();
    return argument;
}

static void go_last_and_crash(void)
{
    pthread_t thread;
    pthread_barrier_init(&handover, NULL, 2);
    pthread_create(&thread, NULL, go_first_and_stay, NULL);
    pthread_barrier_wait(&handover);
    read_and_write();
    abort();
}

static void let_kernel_write(void)
{
    if (read(open("/dev/zero", O_RDONLY), (void *)&counter, sizeof counter) < 0)
        exit(1);
}

/* Alone, it never sees the SIGCHLD that it ignores. */
static void wait_beside_a_child(void)
{
    if (fork() == 0) {
        usleep(5000);
        _exit(0);
    }
    if (epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 50) < 0)
        exit(1);
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void *storm_thread(void *argument)
{
    for (long i = 0;; i++) {
        set(i);
        if (i % 1024 == 0)
            unlink("alive");
    }
    return argument;
}

/* It removes the file "alive" for as long as it runs. */
static void storm(void)
{
    pthread_t thread;
    for (long i = 1; i < repeats; i++)
        pthread_create(&thread, NULL, storm_thread, NULL);
    say_ready();
    storm_thread(NULL);
}

/* It writes while its watcher, whose pid is its parent's, is stopped. */
static void overflow(void)
{
    kill(getppid(), SIGSTOP);
    read_and_write();
    kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"count", count},
        {"mixed", read_and_write},
        {"race", race},
        {"fork", fork_and_spawn},
        {"libraries", use_libraries},
        {"heap", use_heap},
        {"crash", crash},
        {"kernel", let_kernel_write},
        {"storm", storm},
        {"overflow", overflow},
        {"epoll", wait_beside_a_child},
        {"turns", take_turns},
        {"relay", go_last_and_crash},
    };
    repeats = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (argc > 3) {
        current = calloc(1, sizeof *current);
        say_ready();
        await_file(argv[3]);
    }
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
