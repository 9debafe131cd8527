/* The events that pevkit makes up for a wall-time recording. Readers know them by name. */
#pragma once

/* The stack of the wait that a thread is in at the sample's time. */
#define WAIT_STACK_EVENT "wait-stack"
/* For the sample's period, up to its time, a cgroup's CPU quota held the threads back. */
#define CPU_QUOTA_EVENT "cpu-quota"
/* Where there are no switch records: the period is time that a thread spent so, at that stack. */
#define RUNNABLE_TIME_EVENT "runnable-time"
#define BLOCKED_TIME_EVENT "blocked-time"
#define STOPPED_TIME_EVENT "stopped-time" /* by the tracer; it has no stack */
