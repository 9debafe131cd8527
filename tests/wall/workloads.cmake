pevkit_workload(waiter wall/waiter.c FLAGS -fomit-frame-pointer)
pevkit_workload(waiter_frame_pointers wall/waiter.c FLAGS -fno-omit-frame-pointer)
