#include "kernel/sysctl.h"

#include "base/file.h"

long sysctl_number(const char *path, long absent)
{
    char text[32];
    if (!file_read_short(text, sizeof text, "/proc/sys/%s", path))
        return absent;
    char *end;
    long value = strtol(text, &end, 10);
    return end == text ? absent : value;
}
