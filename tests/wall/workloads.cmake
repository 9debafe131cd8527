pevkit_workload(waiter wall/waiter.c FLAGS -fomit-frame-pointer)
pevkit_workload(touchy wall/touchy.c)
pevkit_workload(without_perf wall/without_perf.c)
pevkit_workload(waiter_unoptimised wall/waiter.c FLAGS -O0)
