/* Work whose counts are known, and the tasks and CPUs that do it. */
#pragma once

#include "base/clock.h"
#include "check/kit/verdict.h"

enum {
    BATCH = 256,        /* page faults */
    STRAY_FAULTS = 120, /* what a new process's own code and data may add to them */
    LOOP = 1000000      /* instructions */
};

size_t page_size(void);

/* Pages that fault once each when touched. */
char *fresh_pages(size_t count);
void touch_pages(const char *pages, size_t count);

void fault_batch(void);
/* Faults until the event has counted this many, and no further. */
void fault_until(int fd, uint64_t count);
/* A count of page faults is that of so many batches. Zero batches is exactly 0. */
void expect_batches(const char *what, uint64_t faults, uint64_t batches);

void run_loop(uint64_t instructions);
void run_one_loop(void);
/* A count of instructions is that of so many LOOPs, and at most 2% more. */
void expect_loops(const char *what, uint64_t instructions, uint64_t loops);

/* The address is in touch_pages() or run_loop(). */
void expect_in_work(const char *what, uint64_t address);
bool is_in_work(uint64_t address);

/* Uses this much of the thread's CPU time. */
void spin_ns(uint64_t nanoseconds);
/* Sleeps until the thread has really given up its CPU. */
void sleep_once(void);

/* The nth of the CPUs that the check may use, or -1. */
int nth_cpu(int n);
/* Skips if there is only one. */
int second_cpu(void);
/* These keep the thread on a CPU, and return its number. */
int move_to_cpu(int cpu);
int stay_on_this_cpu(void);

/* A child that runs `work` and exits with 0. */
pid_t start_child(void (*work)(void));
/* The same, but stopped before its work. It may stop again, with raise(SIGSTOP). */
pid_t stopped_child(void (*work)(void));
void wait_for_stop(pid_t child);
void run_to_next_stop(pid_t child);
/* Continues the child and expects it to exit with 0. */
void run_to_end(pid_t child);

void in_child(void (*work)(void));
/* Returns the id that the thread had. */
pid_t in_thread(void (*work)(void));

void prepare_to_exec_self(void);
/* Execs a program that exits with 0 at once: our own. */
void exec_briefly(void);

/* Makes a folder, which the runner removes, the current one and TMPDIR. Returns its path. */
const char *enter_new_folder(void);

/* Opens a new cgroup, which the runner removes. */
int new_cgroup(void);
void join_cgroup(int cgroup, pid_t pid);
uint64_t cgroup_id(int cgroup);

/* Loads a BPF program that only returns `result`. */
int load_bpf_program(unsigned type, int result);
uint32_t bpf_program_id(int program);
#define BPF_PROGRAM_NAME "pevkit_check"
