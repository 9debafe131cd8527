/* Opens events in the way that its argument names, and exits with 0 if all went as it would alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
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

/* Returns once the thread is in one of the states, as /proc names them, or has gone. */
static void await_state(pid_t id, const char *wanted)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    for (char state = '?'; !strchr(wanted, state); sched_yield()) {
        FILE *file = fopen(path, "r");
        if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
            state = wanted[0];
        if (file)
            fclose(file);
    }
}

static void stop_auditor(void)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*", getppid());
    kill(getppid(), SIGSTOP);
    glob_t threads;
    while (glob(pattern, 0, NULL, &threads) != 0)
        sched_yield();
    for (size_t i = 0; i < threads.gl_pathc; i++)
        await_state((pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10), "T");
    globfree(&threads);
}

static atomic_int step;

static void await_step(int wanted)
{
    while (step < wanted)
        sched_yield();
}

static void note_handled(int signal)
{
    (void)signal;
    step = 3;
}

static void *signal_first_thread(void *unused)
{
    step = 1;
    await_step(2);
    await_state(getpid(), "S");
    must(tgkill(getpid(), getpid(), SIGUSR1));
    await_state(getpid(), "t");
    kill(getppid(), SIGCONT);
    return unused;
}

/* With the auditor stopped, a signal withdraws the first open before it is heard of. */
static void withdrawn(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_handled}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, signal_first_thread, NULL);
    await_step(1);
    stop_auditor();
    step = 2;
    struct perf_event_attr attr = software(PERF_COUNT_SW_PAGE_FAULTS);
    long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    kill(getppid(), SIGCONT);
    must(fd);
    must(step - 3);
}

/* Only a traced process is woken by a signal that it ignores. */
static void ignoring(void)
{
    int ends[2];
    must(pipe(ends));
    int poll_set = (int)must(epoll_create1(0));
    struct epoll_event ready = {.events = EPOLLIN};
    must(epoll_ctl(poll_set, EPOLL_CTL_ADD, ends[0], &ready));
    if (must(fork()) == 0) {
        await_state(getppid(), "S");
        kill(getppid(), SIGWINCH);
        await_state(getppid(), "SZ");
        _exit(write(ends[1], "", 1) != 1);
    }
    must(epoll_wait(poll_set, &ready, 1, -1));
}

/* Like a timer that is faster than the tracer, this has the next signal ready on its return. */
static void raise_while_traced(int signal)
{
    char status[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    must(read(fd, status, sizeof status - 1));
    close(fd);
    if (!strstr(status, "TracerPid:\t0\n"))
        raise(signal);
}

static void flooded(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = raise_while_traced}, NULL);
    raise(SIGUSR1);
    one();
}

/* Attaches to a child in each way, and to the parent from a child, as LeakSanitizer does. */
static void attaching(void)
{
    for (int seizes = 0; seizes < 2; seizes++) {
        pid_t child = (pid_t)must(fork());
        if (child == 0)
            _exit(pause());
        long result = ptrace(seizes ? PTRACE_SEIZE : PTRACE_ATTACH, child, 0, 0);
        kill(child, SIGKILL);
        must(result);
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t child = (pid_t)must(fork());
    if (child == 0)
        _exit(ptrace(PTRACE_SEIZE, getppid(), 0, 0) != 0);
    int status;
    must(waitpid(child, &status, 0));
    must(-status);
    one();
}

static void stopping(void)
{
    pid_t child = (pid_t)must(fork());
    if (child == 0)
        _exit(raise(SIGSTOP));
    int status;
    must(waitpid(child, &status, WUNTRACED));
    must(WIFSTOPPED(status) ? kill(child, SIGCONT) : -1);
    must(waitpid(child, &status, 0));
    must(-status);
}

static void secretive(void)
{
    must(prctl(PR_SET_DUMPABLE, 0));
    syscall(SYS_perf_event_open, (struct perf_event_attr[]){software(999)}, 0, -1, -1, 0);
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

static volatile sig_atomic_t handled;

static void count_signal(int signal)
{
    (void)signal;
    handled++;
}

static void *kill_auditor(void *unused)
{
    await_step(1);
    kill(getppid(), SIGKILL);
    return unused;
}

/* Has the auditor killed while that passes on one signal after another. */
static void bereaved(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pid_t parent = getppid();
    pthread_t thread;
    pthread_create(&thread, NULL, kill_auditor, NULL);
    int raised = 0;
    for (; getppid() == parent; raised++) {
        step = raised >= 20;
        raise(SIGUSR1);
    }
    printf("%d lost\n", raised - handled);
}

static void *raise_until_done(void *unused)
{
    while (!step)
        raise(SIGUSR1);
    return unused;
}

/* The kernel offers a tracer its newest threads first, and these always have a stop to offer. */
static void crowded(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    pthread_t threads[16];
    for (size_t i = 0; i < 16; i++)
        pthread_create(&threads[i], NULL, raise_until_done, NULL);
    one();
    step = 1;
    for (size_t i = 0; i < 16; i++)
        pthread_join(threads[i], NULL);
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

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"one", one},
                {"group", group},
                {"faulty", faulty},
                {"probes", probes},
                {"busy", busy},
                {"traced", traced},
                {"orphan", orphan},
                {"blocked", blocked},
                {"narrow", narrow},
                {"withdrawn", withdrawn},
                {"crowded", crowded},
                {"bereaved", bereaved},
                {"launching", launching},
                {"flooded", flooded},
                {"ignoring", ignoring},
                {"attaching", attaching},
                {"stopping", stopping},
                {"secretive", secretive}};
    operands = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
