#include "check/kit/work.h"

#include "check/kit/events.h"
#include "check/kit/known_loop.h"
#include "kernel/scratch_cgroup.h"
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Unchecked, since a sanitizer's own memory would fault as well. */
#define WORK __attribute__((noinline, section("pevkit_work"), no_sanitize("address", "undefined")))

extern const char __start_pevkit_work[];
extern const char __stop_pevkit_work[];

size_t page_size(void)
{
    return (size_t)getpagesize();
}

char *fresh_pages(size_t count)
{
    size_t size = count * page_size();
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    need("map memory", pages == MAP_FAILED ? -1 : 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

/* A load maps the shared page of zeros, so it costs no memory. */
WORK void touch_pages(const char *pages, size_t count)
{
    size_t step = page_size();
    for (size_t i = 0; i < count; i++)
        (void)*(const volatile char *)&pages[i * step];
}

void fault_batch(void)
{
    touch_pages(fresh_pages(BATCH), BATCH);
}

void fault_until(int fd, uint64_t count)
{
    const char *pages = fresh_pages(count);
    for (size_t i = 0; i < count && count_of(fd) < count; i++)
        touch_pages(pages + i * page_size(), 1);
}

void expect_batches(const char *what, uint64_t faults, uint64_t batches)
{
    expect_between(what, faults, batches * BATCH, batches ? batches * BATCH + STRAY_FAULTS : 0);
}

WORK void run_loop(uint64_t instructions)
{
    run_instructions(instructions);
}

void run_one_loop(void)
{
    run_loop(LOOP);
}

void expect_loops(const char *what, uint64_t instructions, uint64_t loops)
{
    expect_between(what, instructions, loops * LOOP, loops * (LOOP + LOOP / 50));
}

void expect_in_work(const char *what, uint64_t address)
{
    expect_between(what, address, (uintptr_t)__start_pevkit_work,
                   (uintptr_t)__stop_pevkit_work - 1);
}

bool is_in_work(uint64_t address)
{
    return address >= (uintptr_t)__start_pevkit_work && address < (uintptr_t)__stop_pevkit_work;
}

void spin_ns(uint64_t nanoseconds)
{
    uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        run_loop(100000);
}

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void sleep_once(void)
{
    for (long before = voluntary_switches(); voluntary_switches() == before;)
        usleep(200);
}

int nth_cpu(int n)
{
    static cpu_set_t allowed;
    if (CPU_COUNT(&allowed) == 0)
        need("list the usable CPUs", sched_getaffinity(0, sizeof allowed, &allowed));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed) && n-- == 0)
            return cpu;
    return -1;
}

int second_cpu(void)
{
    if (nth_cpu(1) < 0)
        skip("this needs 2 CPUs");
    return nth_cpu(1);
}

int move_to_cpu(int cpu)
{
    nth_cpu(0); /* while the thread may still use them all */
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    need("choose a CPU", sched_setaffinity(0, sizeof only, &only));
    return cpu;
}

int stay_on_this_cpu(void)
{
    return move_to_cpu(sched_getcpu());
}

static pid_t fork_child(void (*work)(void), bool stops)
{
    pid_t parent = getpid();
    pid_t child = (pid_t)need("fork", fork());
    if (child > 0)
        return child;
    die_with(parent);
    if (stops)
        raise(SIGSTOP);
    work();
    _exit(0);
}

pid_t start_child(void (*work)(void))
{
    return fork_child(work, false);
}

static int wait_for(pid_t child, int options)
{
    int status = -1;
    while (waitpid(child, &status, options) < 0 && errno == EINTR)
        continue;
    return status;
}

void wait_for_stop(pid_t child)
{
    int status = wait_for(child, WUNTRACED);
    if (!WIFSTOPPED(status))
        fail("the child: expected a stop, observed the wait status %d", status);
}

pid_t stopped_child(void (*work)(void))
{
    pid_t child = fork_child(work, true);
    wait_for_stop(child);
    return child;
}

void run_to_next_stop(pid_t child)
{
    kill(child, SIGCONT);
    wait_for_stop(child);
}

void run_to_end(pid_t child)
{
    kill(child, SIGCONT);
    expect_equal("the child's wait status", (uint64_t)wait_for(child, 0), 0);
}

void in_child(void (*work)(void))
{
    run_to_end(start_child(work));
}

struct thread_work {
    void (*work)(void);
    pid_t tid;
};

static void *run_thread(void *argument)
{
    struct thread_work *thread = argument;
    thread->tid = gettid();
    thread->work();
    return NULL;
}

pid_t in_thread(void (*work)(void))
{
    pthread_t thread;
    struct thread_work started = {.work = work};
    errno = pthread_create(&thread, NULL, run_thread, &started);
    need("start a thread", errno ? -1 : 0);
    pthread_join(thread, NULL);
    return started.tid;
}

void prepare_to_exec_self(void)
{
    dup2((int)need("open /dev/null", open("/dev/null", O_WRONLY)), STDOUT_FILENO);
    /* A leak check at its exit would start tasks of its own. */
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
}

void exec_briefly(void)
{
    prepare_to_exec_self();
    need("exec", execl("/proc/self/exe", "pevkit", "--version", NULL));
}

const char *enter_new_folder(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/pevkit-check-XXXXXX", secure_getenv("TMPDIR") ?: P_tmpdir);
    char whole[PATH_MAX];
    need("make a temporary folder", mkdtemp(path) && realpath(path, whole) ? chdir(whole) : -1);
    setenv("TMPDIR", whole, true);
    return memcpy(current_verdict->made_folder, whole, strlen(whole) + 1);
}

int new_cgroup(void)
{
    int cgroup;
    current_verdict->made_cgroup = true;
    struct pevkit_error *error = scratch_cgroup_create(&cgroup);
    if (error)
        skip("%s", pevkit_error_message(error));
    /* After a boot, new cgroups lack it until any controller is first turned on or off. */
    AUTO_CLOSE int trial = try_open(DUMMY(), cgroup, nth_cpu(0), -1, PERF_FLAG_PID_CGROUP);
    if (trial < 0 && (errno == ENOENT || errno == EINVAL))
        skip("a new cgroup has no perf_event controller");
    return cgroup;
}

void join_cgroup(int cgroup, pid_t pid)
{
    AUTO_CLOSE int members = openat(cgroup, "cgroup.procs", O_WRONLY);
    need("join a cgroup", members < 0 ? -1 : dprintf(members, "%d", pid));
}

uint64_t cgroup_id(int cgroup)
{
    struct stat status;
    need("examine a cgroup", fstat(cgroup, &status));
    return status.st_ino;
}

int load_bpf_program(unsigned type, int result)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV, .imm = result},
                                    {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load = {.prog_name = BPF_PROGRAM_NAME};
    load.prog_type = type;
    load.insns = (uintptr_t)code;
    load.insn_cnt = COUNT_OF(code);
    load.license = (uintptr_t) "MIT";
    return (int)need("load a BPF program", syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load));
}

uint32_t bpf_program_id(int program)
{
    static struct bpf_prog_info info;
    static union bpf_attr query;
    query.info.bpf_fd = (uint32_t)program;
    query.info.info_len = sizeof info;
    query.info.info = (uintptr_t)&info;
    need("examine a BPF program", syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &query, sizeof query));
    return info.id;
}
