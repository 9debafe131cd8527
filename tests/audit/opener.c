/* Opens events in the way that its argument names, and exits with 0 if all went as it would alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char **operands;

static long must(long result)
{
    if (result < 0) {
        perror("opener");
        exit(1);
    }
    return result;
}

static struct perf_event_attr software(unsigned config)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER5,
                                    .config = config,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

static int open_event(unsigned config, int cpu, int leader)
{
    struct perf_event_attr attr = software(config);
    return (int)must(syscall(SYS_perf_event_open, &attr, 0, cpu, leader, 0));
}

static void *use(void *fd)
{
    __u64 count;
    must(read(*(int *)fd, &count, sizeof count));
    return NULL;
}

static void one(void)
{
    use(&(int){open_event(PERF_COUNT_SW_PAGE_FAULTS, -1, -1)});
}

static void group(void)
{
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        int leader = open_event(PERF_COUNT_SW_PAGE_FAULTS, cpu, -1);
        int member = open_event(PERF_COUNT_SW_PAGE_FAULTS_MIN, cpu, leader);
        use(&leader);
        close(member);
    }
}

static void faulty(void)
{
    int leader = open_event(PERF_COUNT_SW_CONTEXT_SWITCHES, -1, -1);
    struct perf_event_attr attr = software(PERF_COUNT_SW_PAGE_FAULTS);
    attr.inherit = 1;
    syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
    attr.size = 8;
    syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
}

static int to_helper[2];

/* It is blocked in a call that ptrace's interruption would fail, and later uses an event. */
static void *help(void *unused)
{
    int poll_set = (int)must(epoll_create1(0));
    struct epoll_event ready = {.events = EPOLLIN};
    must(epoll_ctl(poll_set, EPOLL_CTL_ADD, to_helper[0], &ready));
#ifdef __x86_64__
    must(epoll_wait(poll_set, &ready, 1, -1));
#endif
    int fd;
    must(read(to_helper[0], &fd, sizeof fd));
    use(&fd);
    return unused;
}

/* Only the alignment faults are a probe. */
static void probes(void)
{
    pthread_t thread;
    must(pipe(to_helper));
    pthread_create(&thread, NULL, help, NULL);
    int fd = open_event(PERF_COUNT_SW_ALIGNMENT_FAULTS, -1, -1);
    fcntl(fd, F_GETFD);
    close(fd);

    fd = open_event(PERF_COUNT_SW_PAGE_FAULTS, -1, -1);
    must(write(to_helper[1], &fd, sizeof fd));
    pthread_join(thread, NULL);
    close(fd);

    fd = open_event(PERF_COUNT_SW_PAGE_FAULTS_MIN, -1, -1);
    pthread_create(&thread, NULL, use, &fd);
    pthread_join(thread, NULL);
    close(fd);

    fd = open_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ, -1, -1);
    must((long)mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0));
    close(fd);

    fd = open_event(PERF_COUNT_SW_EMULATION_FAULTS, -1, -1);
    if (must(fork()) == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0 || use(&fd));
    int status;
    must(wait(&status));
    must(-status);
    close(fd);

    open_event(PERF_COUNT_SW_DUMMY, -1, -1);
}

/* As perf stat does, but it closes the event unread. */
static void launching(void)
{
    int gate[2];
    must(pipe(gate));
    pid_t child = (pid_t)must(fork());
    if (child == 0)
        _exit(read(gate[0], &(char){0}, 1) != 1);
    struct perf_event_attr attr = software(PERF_COUNT_SW_PAGE_FAULTS);
    attr.disabled = attr.enable_on_exec = 1;
    close((int)must(syscall(SYS_perf_event_open, &attr, child, -1, -1, 0)));
    attr.inherit = 1;
    int fd = (int)must(syscall(SYS_perf_event_open, &attr, child, -1, -1, 0));
    must(write(gate[1], "", 1));
    close(fd);
    must(waitpid(child, NULL, 0));
}

static void *many(void *unused)
{
    for (int i = 0; i < 50; i++) {
        int fd = open_event(PERF_COUNT_SW_PAGE_FAULTS, -1, -1);
        use(&fd);
        close(fd);
    }
    return unused;
}

static void ignore(int signal)
{
    (void)signal;
}

/* 200 opens on four threads, under a timer's signals. */
static void busy(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, many, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void traced(void)
{
    pid_t child = (pid_t)must(fork());
    if (child == 0) {
        must(ptrace(PTRACE_TRACEME, 0, 0, 0));
        one();
        exit(0);
    }
    int status;
    must(waitpid(child, &status, 0));
    must(-status);
}

/* Kills its parent, the auditor, while other threads are in the midst of their opens. */
static void orphan(void)
{
    pid_t parent = getppid();
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, many, NULL);
    one();
    kill(parent, SIGKILL);
    while (getppid() == parent)
        sched_yield();
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    one();
    puts("survived");
}

/* Runs the operands with perf_event_open refused, as a container does. */
static void blocked(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
    must(execvp(operands[0], operands));
}

/* The 32-bit calling convention. */
static void narrow(void)
{
#ifdef __x86_64__
    struct perf_event_attr *attr = mmap(NULL, sizeof *attr, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    *attr = software(PERF_COUNT_SW_PAGE_FAULTS);
    int fd = 336;
    __asm__ volatile("int $0x80"
                     : "+a"(fd)
                     : "b"(attr), "c"(0), "d"(-1), "S"(-1), "D"(0)
                     : "memory", "r8", "r9", "r10", "r11");
    use(&fd);
#else
    exit(1);
#endif
}

static void secretive(void)
{
    must(prctl(PR_SET_DUMPABLE, 0));
    syscall(SYS_perf_event_open, (struct perf_event_attr[]){software(999)}, 0, -1, -1, 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"one", one},       {"group", group},         {"faulty", faulty},      {"probes", probes},
        {"busy", busy},     {"traced", traced},       {"orphan", orphan},      {"blocked", blocked},
        {"narrow", narrow}, {"launching", launching}, {"secretive", secretive}};
    operands = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
