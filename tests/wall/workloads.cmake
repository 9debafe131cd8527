pevkit_workload(waiter wall/waiter.c FLAGS -fomit-frame-pointer)
pevkit_workload(waiter_frame_pointers wall/waiter.c FLAGS -fno-omit-frame-pointer)
pevkit_workload(touchy wall/touchy.c)
pevkit_workload(without_perf wall/without_perf.c)
