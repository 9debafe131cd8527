/* Programs that must not notice their pages being guarded. Each prints the hits that it made. */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s (errno %d)\n", __LINE__, #condition, errno);              \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

enum {
    PAGE = 4096,
    THREADS = 4
};

/* `cells` is watched, and the rest are its neighbours. */
_Alignas(PAGE) struct {
    char before[64];
    volatile int cells[128];
    char after[64];
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    long total;
    struct pollfd polled;
    struct iovec vectors[2];
    struct msghdr message;
    struct timespec pause;
    char text[256];
    char signal_stack[8 * PAGE];
} page = {.mutex = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER};

char big[1 << 20];
char (*volatile region)[2 * PAGE];
static int ends[2];
static int turns;

__attribute__((noinline)) void ready(void)
{
    __asm__ volatile("");
}

static void block_signals(int how)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(how, &all, NULL);
}

static void *work(void *argument)
{
    block_signals(SIG_BLOCK);
    for (int i = 0; i < turns; i++) {
        page.cells[1 + (uintptr_t)argument] = i;
        __atomic_exchange_n(&page.cells[9], i, __ATOMIC_SEQ_CST);
        pthread_mutex_lock(&page.mutex);
        page.total++;
        pthread_cond_signal(&page.condition);
        pthread_mutex_unlock(&page.mutex);
    }
    return NULL;
}

static long threads(void)
{
    pthread_t workers[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, (void *)i); // NOLINT(performance-no-int-to-ptr)
    pthread_mutex_lock(&page.mutex);
    while (page.total < THREADS * turns)
        pthread_cond_wait(&page.condition, &page.mutex);
    pthread_mutex_unlock(&page.mutex);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    return 2 * THREADS * turns;
}

static sigjmp_buf escape;
static void *volatile fault_address;

static void on_fault(int signal, siginfo_t *details, __attribute__((unused)) void *context)
{
    fault_address = details->si_addr;
    if (signal == SIGUSR1)
        page.cells[2] = signal;
    else
        siglongjmp(escape, 1);
}

static long signals(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(SIGSEGV, &action, NULL);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){page.signal_stack, 0, sizeof page.signal_stack}, NULL);
    raise(SIGUSR1);

    block_signals(SIG_BLOCK);
    page.cells[0] = 1;
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    REQUIRE(sigismember(&mask, SIGSEGV));
    block_signals(SIG_UNBLOCK);

    char *wild = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(escape, 1))
        *(volatile char *)wild = 1;
    REQUIRE(fault_address == wild);
    REQUIRE(mprotect(&page, PAGE, PROT_READ) == 0);
    if (!sigsetjmp(escape, 1))
        page.cells[3] = 1;
    REQUIRE(fault_address == &page.cells[3]);
    REQUIRE(mprotect(&page, PAGE, PROT_READ | PROT_WRITE) == 0);
    page.cells[3] = 2;
    return 4;
}

static void *feed(__attribute__((unused)) void *unused)
{
    for (int i = 0; i < turns; i++)
        page.cells[100] = i;
    REQUIRE(write(ends[1], "first", 5) == 5);
    return NULL;
}

static long calls(void)
{
    char *cells = (char *)page.cells;
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    pthread_t feeder;
    for (int waits_in_poll = 0; waits_in_poll < 2; waits_in_poll++) {
        pthread_create(&feeder, NULL, feed, NULL);
        page.polled = (struct pollfd){ends[0], POLLIN, 0};
        REQUIRE(!waits_in_poll ||
                (poll(&page.polled, 1, -1) == 1 && page.polled.revents == POLLIN));
        REQUIRE(read(ends[0], page.text, sizeof page.text) == 5 && page.text[4] == 't');
        pthread_join(feeder, NULL);
    }
    REQUIRE(write(ends[1], page.text, 5) == 5 && read(ends[0], cells, 64) == 5);
    page.vectors[0] = (struct iovec){page.before, 2};
    page.vectors[1] = (struct iovec){page.after, 8};
    REQUIRE(write(ends[1], "abcdef", 6) == 6 && readv(ends[0], page.vectors, 2) == 6);
    REQUIRE(page.before[1] == 'b' && page.after[3] == 'f');
    page.vectors[1] = (struct iovec){cells + 8, 2};
    page.message = (struct msghdr){.msg_iov = page.vectors, .msg_iovlen = 2};
    REQUIRE(write(ends[1], "uvwxyz", 6) == 6 && recvmsg(ends[0], &page.message, 0) == 4);
    REQUIRE(page.message.msg_flags == MSG_TRUNC && page.before[0] == 'u');
    REQUIRE(stat("/", (struct stat *)(cells + 64)) == 0);
    page.pause.tv_nsec = 1000;
    REQUIRE(nanosleep(&page.pause, &page.pause) == 0);
    strcpy(page.text, "/dev/null");
    REQUIRE(open(page.text, O_RDONLY) >= 0);
    REQUIRE(read(open("/dev/zero", O_RDONLY), (void *)region, 1) < 0 && errno == EFAULT);
    setvbuf(stdout, page.text, _IOFBF, sizeof page.text);
    return 2 * turns + 3;
}

static void list_interfaces(void *buffer)
{
    struct ifconf list = {.ifc_len = sizeof(struct ifreq), .ifc_buf = buffer};
    REQUIRE(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &list) == 0);
}

/* The kernel finds these buffers through pointers in memory, or far from the first argument. */
static long indirect(void)
{
    char plain[4] = "abcd";
    char spare[2];
    struct iovec whole = {plain, sizeof plain};
    struct iovec parts[] = {{spare, sizeof spare}, {big + 9000, 2}};
    for (int i = 0; i < 2; i++)
        REQUIRE(process_vm_readv(getpid(), parts, 2, &whole, 1, 0) == 4 && big[9001] == 'd');
    parts[1].iov_base = big + 19000;
    REQUIRE(process_vm_writev(getpid(), &whole, 1, parts, 2, 0) == 4 && big[19001] == 'd');

    REQUIRE(pipe(ends) == 0 && write(ends[1], "uvwxyz", 6) == 6);
    parts[1].iov_base = big + 29000;
    REQUIRE(vmsplice(ends[0], parts, 2, 0) == 4 && big[29001] == 'x');
    REQUIRE(vmsplice(ends[0], parts + 1, 1, 0) == 2 && big[29001] == 'z');

    uid_t *far = (uid_t *)(big + 39000);
    *(volatile uid_t *)far = (uid_t)-1;
    REQUIRE(getresuid((uid_t *)big, &(uid_t){0}, far) == 0 && *far == getuid());
    return 7;
}

/* The second call writes what is there already. */
static long rewrites(void)
{
    list_interfaces(big + 9000);
    list_interfaces(big + 9000);
    return big[9000] != 0;
}

static long children(void)
{
    int status;
    pid_t child = fork();
    page.cells[0] = child;
    if (child == 0) {
        execlp(strcpy(page.text, "true"), "true", NULL);
        _exit(1);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    char *arguments[] = {strcpy(page.text, "true"), NULL};
    REQUIRE(posix_spawnp(&child, page.text, NULL, NULL, arguments, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    page.cells[1] = 1;
    return 3;
}

static long edges(void)
{
    typedef char wide __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t word __attribute__((aligned(1), may_alias));
    char *start = page.before + sizeof page.before;
    __asm__("" : "+r"(start));
    *(volatile word *)(start - 8) = 1;
    *(volatile word *)(start - 7) = 1; /* hits */
    *(volatile wide *)(start - 16) = (wide){1};
    *(volatile wide *)(start - 15) = (wide){1};  /* hits */
    *(volatile wide *)(start + 511) = (wide){1}; /* hits */
    *(volatile wide *)(start + 512) = (wide){1};
    void *(*volatile fill)(void *, int, size_t) = memset;
    fill(start - 3, 1, 3);
    fill(start + 512, 1, 3);
#ifdef __x86_64__
    for (size_t length = 64; length < 66; length++) { /* the second hits */
        char *to = page.before;
        size_t count = length;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(7) : "memory");
        REQUIRE(to == page.before + length && count == 0);
    }
    return 4;
#else
    return 3;
#endif
}

static long fills(void)
{
    void *(*volatile fill)(void *, int, size_t) = memset;
    fill(big + 5000, 3, 20000);
    ((volatile char *)big)[sizeof big - 1] = 1;
    REQUIRE(big[24999] == 3 && big[25000] == 0 && strlen(big + 5000) == 20000);
    return 0;
}

/* Whatever is done for the program must give what the processor gives. */
static __attribute__((noinline)) uint64_t churn(void *memory)
{
    uint64_t sum = 0;
    uint64_t seed = 1;
    for (int i = 0; i < turns; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
#define CHURN(type, index)                                                                         \
    do {                                                                                           \
        type *cell = (type *)memory + (index);                                                     \
        type value = (type)(seed >> 32 << (i % 32));                                               \
        __asm__ volatile("" : : : "memory");                                                       \
        sum += *cell < value;                                                                      \
        __asm__ volatile("" : : : "memory");                                                       \
        *cell += value;                                                                            \
        sum += __atomic_sub_fetch(cell, 3, __ATOMIC_RELAXED) < 0;                                  \
        __asm__ volatile("" : : : "memory");                                                       \
        *cell ^= (type)i;                                                                          \
        __asm__ volatile("" : : : "memory");                                                       \
        sum = sum * 3 + (uint64_t)*cell;                                                           \
    } while (0)
        CHURN(int8_t, 0);
        CHURN(uint16_t, 1);
        CHURN(uint32_t, 1);
        CHURN(uint64_t, 1);
    }
    return sum;
}

static long arithmetic(void)
{
    uint64_t plain[2] = {0};
    REQUIRE(churn(page.before) == churn(plain));
    return 0;
}

static long remaps(void)
{
    char *first = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    region = (void *)(first + PAGE);
    ready();
    *(volatile char *)region = 1;
    char *moved = mremap(first, 4 * PAGE, 1024 * PAGE, MREMAP_MAYMOVE);
    REQUIRE(moved != MAP_FAILED && moved[PAGE] == 1);
    ((volatile char *)moved)[PAGE] = 2;
    return 1 + (moved == first);
}

static long on_stack(void)
{
    char local[2 * PAGE];
    region = &local;
    ready();
    region = NULL;
    return 0;
}

static long stops(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(threads() != 2 * THREADS * turns);
    int status;
    do {
        kill(child, SIGSTOP);
        REQUIRE(waitpid(child, &status, WUNTRACED) == child);
        kill(child, SIGCONT);
        usleep(2000);
    } while (WIFSTOPPED(status));
    REQUIRE(status == 0);
    return 2 * THREADS * turns;
}

static long countdown(void)
{
    for (int value = 2; value > -3; value--)
        page.cells[5] = value;
    page.total = 1;
    return 5;
}

static long crashes(void)
{
    mprotect(&page, PAGE, PROT_READ);
    block_signals(SIG_BLOCK);
    page.cells[0] = 1;
    return 0;
}

static long waits(void)
{
    puts("ready");
    fflush(stdout);
    return pause();
}

static int is_writable(const void *address)
{
    char line[512];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t first = strtoul(line, &rest, 16);
        if (first <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, &rest, 16))
            found = rest[2] == 'w';
    }
    fclose(maps);
    return found;
}

static void *receive(void *queue)
{
    REQUIRE(msgrcv(*(int *)queue, page.text, 8, 0, 0) < 0);
    return NULL;
}

/* The guard has no rule for msgrcv(2), so it cannot keep the pages closed while that sleeps. */
static long unlisted(void)
{
    int queue = msgget(IPC_PRIVATE, 0600);
    pthread_t receiver;
    pthread_create(&receiver, NULL, receive, &queue);
    while (!is_writable(&page))
        sched_yield();
    msgctl(queue, IPC_RMID, NULL);
    return pthread_join(receiver, NULL);
}

static void *idle(void *unused)
{
    page.cells[0] = 1;
    sched_yield();
    return unused;
}

/* The thread's control block is at the top of its stack, in the watched page. */
static long own_stack(void)
{
    static _Alignas(PAGE) char memory[64 * PAGE];
    region = (void *)(memory + sizeof memory - 5 * PAGE / 2);
    ready();
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memory, (size_t)(*region - memory));
    pthread_create(&thread, &attributes, idle, NULL);
    return pthread_join(thread, NULL);
}

static int end_at_once(void *unused)
{
    return unused != NULL;
}

/* The kernel would silently leave out each of these writes to a closed page. */
static long ids(void)
{
    static _Alignas(16) char stack[16 * PAGE];
    const int kinds[] = {CLONE_PARENT_SETTID, CLONE_CHILD_SETTID, CLONE_CHILD_CLEARTID};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        /* The first use ends a process's guard, so each has a process of its own. */
        pid_t tester = fork();
        if (tester == 0) {
            pid_t *word = (pid_t *)&page.cells[0];
            page.cells[0] = -1;
            bool is_parents = kinds[i] == CLONE_PARENT_SETTID;
            pid_t child = clone(end_at_once, stack + sizeof stack, CLONE_VM | SIGCHLD | kinds[i],
                                NULL, is_parents ? word : NULL, NULL, is_parents ? NULL : word);
            REQUIRE(waitpid(child, NULL, 0) == child);
            REQUIRE(page.cells[0] == (kinds[i] == CLONE_CHILD_CLEARTID ? 0 : child));
            _exit(0);
        }
        int status;
        REQUIRE(waitpid(tester, &status, 0) == tester && status == 0);
    }
    return 0;
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    const struct {
        const char *name;
        long (*run)(void);
    } modes[] = {MODE(threads),   MODE(signals),   MODE(calls),      MODE(children), MODE(edges),
                 MODE(fills),     MODE(stops),     MODE(arithmetic), MODE(remaps),   MODE(on_stack),
                 MODE(countdown), MODE(own_stack), MODE(crashes),    MODE(waits),    MODE(unlisted),
                 MODE(indirect),  MODE(rewrites),  MODE(ids)};
    turns = getenv("PEVKIT_GUEST") ? 5 : 50; /* a step takes milliseconds under emulation */
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            return printf("%ld\n", modes[i].run()) < 0;
    return 2;
}
