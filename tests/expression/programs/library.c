#include "places.h"

struct {
    short first, second;
} copied = {1, 2};
int library_only = 5;
static volatile int library_private = 6;

void tell_library(void)
{
    TELL(library_only, "5");
    TELL(library_private, "6");
    TELL(copied.second, "2");
    TELL_AS("libplaces.so:copied", copied, "{first = 1, second = 2}");
    TELL_CODE("libplaces.so:tell_library", tell_library);
}
