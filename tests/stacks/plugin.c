/* Built twice, with the same layout of code but another NAME and FRAME_SIZE. */
#include "spin.h"

FRAME static void NAME(void)
{
    volatile char padding[FRAME_SIZE];
    padding[0] = 0;
    spin();
    sink += padding[0];
}

void enter(void)
{
    NAME();
    STAY;
}
