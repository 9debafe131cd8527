/* Times the parts of a program by name. PEVKIT_REGIONS_EVENTS chooses other events. */
#include <pevkit.h>
#include <stdlib.h>

static void check(struct pevkit_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pevkit_error_message(error));
        exit(1);
    }
}

int main(void)
{
    static volatile double table[1000000];
    for (int step = 0; step < 10; step++) {
        check(pevkit_region_begin("step"));
        check(pevkit_region_begin("fill"));
        for (int i = 0; i < 1000000; i++)
            table[i] = i * step;
        check(pevkit_region_end("fill"));
        for (int i = 1; i < 1000000; i++)
            table[i] += table[i - 1];
        check(pevkit_region_end("step"));
    }
    check(pevkit_regions_write_json(stdout));
}
