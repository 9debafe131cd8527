/* region_work NAME PAGES [NAME PAGES...]: touches the pages, each region inside the one before. */
#include "support/known_work.h"
#include <pevkit.h>
#include <stdlib.h>

static bool work_in_regions(char **words)
{
    if (!words[0] || !words[1])
        return true;
    if (pevkit_region_begin(words[0]))
        return false;
    fault_pages(strtoul(words[1], NULL, 10));
    return work_in_regions(words + 2) && !pevkit_region_end(words[0]);
}

int main(int argc, char **argv)
{
    return argc > 0 && work_in_regions(argv + 1) ? 0 : 1;
}
