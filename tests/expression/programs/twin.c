#include "places.h"

static volatile int twin = 2;

struct opaque {
    long before, inside;
} hidden = {1, 9};
extern struct opaque *handle;

void tell_twin(void)
{
    static volatile short calls = 4;
    TELL_AS("twin.c:twin", twin, "2");
    TELL_AS("programs/twin.c:hidden.before", hidden.before, "1");
    TELL_AS("tell_twin::calls", calls, "4");
    TELL(handle->inside, "9");
}
