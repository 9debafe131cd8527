/* Decoded records, the same from live rings and from files. */
#pragma once

#include <linux/perf_event.h>
#include <pevkit/error.h>

/* The value of a pid, tid or cpu that a record does not carry. */
#define PEVKIT_UNKNOWN_ID UINT32_MAX

/* An event that records come from. It lives as long as its list or recording. */
struct pevkit_event_info {
    const char *name;
    const struct perf_event_attr *attr;
    size_t index;        /* its place in the list or recording */
    const uint64_t *ids; /* the kernel's id for each of its descriptors */
    size_t id_count;
    const char *tracepoint_system; /* NULL unless it is a tracepoint */
    const char *tracepoint_format; /* the text of its `format` file in tracefs */
};

struct pevkit_build_id {
    uint8_t size; /* 0 when unknown */
    uint8_t bytes[20];
};

/* Members that the event's sample_type leaves out are 0, except that `period` is always set. */
struct pevkit_sample {
    uint64_t ip;
    uint64_t address;
    uint64_t period;
    uint64_t weight;
    uint64_t data_source;
    const uint64_t *read_values; /* laid out by the event's read_format */
    size_t read_value_count;
    const uint64_t *callchain; /* innermost first, with PERF_CONTEXT_* markers */
    size_t callchain_length;
    const void *raw;
    size_t raw_size;
    const struct perf_branch_entry *branches;
    size_t branch_count;
    uint64_t user_abi;              /* PERF_SAMPLE_REGS_ABI_* */
    const uint64_t *user_registers; /* one for each bit of sample_regs_user, or NULL */
    const void *user_stack;         /* from the stack pointer up; only the valid bytes */
    size_t user_stack_size;
    uint16_t weight_details[2]; /* the second and third parts of PERF_SAMPLE_WEIGHT_STRUCT */
    uint64_t branch_hardware_index;
    const uint64_t *branch_counters; /* one for each branch, or NULL */
    uint64_t transaction;
    uint64_t interrupt_abi;
    const uint64_t *interrupt_registers; /* one for each bit of sample_regs_intr, or NULL */
    uint64_t physical_address;
    uint64_t cgroup;
    uint64_t data_page_size;
    uint64_t code_page_size;
    const void *aux;
    size_t aux_size;
};

/* PERF_RECORD_MMAP and MMAP2. The kernel gives either the build id or the device and inode. */
struct pevkit_mapping {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    const char *path;
    struct pevkit_build_id build_id;
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint32_t protection;       /* PROT_* */
    uint32_t flags;            /* MAP_* */
    uint64_t inode_generation; /* tells a new file from an earlier one with the same inode */
};

/* The library owns every record. Later versions may add members at the end of any part. */
struct pevkit_record {
    uint32_t type;                         /* PERF_RECORD_* */
    uint16_t misc;                         /* PERF_RECORD_MISC_* */
    const struct perf_event_header *bytes; /* the record as the kernel lays it out */
    const struct pevkit_event_info *event; /* NULL if the record does not say */
    uint64_t id;
    uint64_t stream_id; /* unlike `id`, differs for each task that inherited the event */
    uint64_t time;      /* nanoseconds; 0 if the record has none */
    uint32_t pid;       /* the task that the record is about: for FORK, the new one */
    uint32_t tid;
    uint32_t cpu;
    union {
        struct pevkit_sample sample;
        struct pevkit_mapping mapping;
        struct {
            const char *name;
            bool exec;
        } comm;
        struct {
            uint32_t parent_pid;
            uint32_t parent_tid;
        } task; /* FORK and EXIT */
        struct {
            uint64_t count;
        } lost; /* LOST and LOST_SAMPLES */
        struct {
            bool out;
            bool preempted;
            uint32_t other_pid; /* only in SWITCH_CPU_WIDE */
            uint32_t other_tid;
        } context_switch;
        struct {
            uint64_t address;
            uint32_t length;
            bool removed;
            const char *name;
        } kernel_symbol;
        struct {
            uint64_t cookie;
            const uint64_t *callchain;
            size_t callchain_length;
        } deferred; /* CALLCHAIN_DEFERRED; a recording joins these to their samples itself */
    };
};
