/* cc count_loop.c $(pkg-config --cflags --libs pevkit) */
#include <pevkit.h>
#include <stdio.h>

int main(void)
{
    struct pevkit_set *set = NULL;
    struct pevkit_reading time;
    struct pevkit_error *error = pevkit_set_create(NULL, &set);
    error = error ? error : pevkit_set_add(set, "task-clock");
    error = error ? error : pevkit_set_start(set);
    for (volatile int i = 0; i < 10000000; i++)
        ;
    error = error ? error : pevkit_set_stop(set, &time);
    pevkit_set_destroy(set);
    if (error)
        return fprintf(stderr, "%s\n", pevkit_error_message(error)), 1;
    printf("%.2f ns for each turn\n", (double)time.value / 1e7);
}
