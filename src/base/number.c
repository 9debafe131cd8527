#include "base/number.h"

#include "base/clock.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
    const char *suffix;
    uint64_t factor;
};

static bool parse_prefix(const char **text, int base, uint64_t *value)
{
    if (!isdigit((uint8_t) * *text))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, base);
    *text = end;
    return errno == 0;
}

/* 0 for an unknown suffix. */
static uint64_t unit_factor(const char *suffix, const struct unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(suffix, units[i].suffix) == 0)
            return units[i].factor;
    return 0;
}

bool number_parse(const char *text, uint64_t *value)
{
    return parse_prefix(&text, strncasecmp(text, "0x", 2) == 0 ? 16 : 10, value) && !*text;
}

bool number_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},         {"B", 1},       {"K", 1 << 10},
                                        {"KB", 1 << 10}, {"M", 1 << 20}, {"MB", 1 << 20},
                                        {"G", 1 << 30},  {"GB", 1 << 30}};
    uint64_t amount;
    if (!parse_prefix(&text, 10, &amount))
        return false;
    uint64_t factor = unit_factor(text, units, COUNT_OF(units));
    return factor && !__builtin_mul_overflow(amount, factor, bytes);
}

bool number_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *nanoseconds)
{
    const struct unit units[] = {{"", bare_unit_ns},          {"ns", 1},
                                 {"us", NS_PER_US},           {"ms", NS_PER_MS},
                                 {"s", NS_PER_SECOND},        {"m", 60 * NS_PER_SECOND},
                                 {"min", 60 * NS_PER_SECOND}, {"h", 3600 * NS_PER_SECOND}};
    uint64_t whole = 0;
    bool starts_with_fraction = text[0] == '.' && isdigit((uint8_t)text[1]);
    if (!starts_with_fraction && !parse_prefix(&text, 10, &whole))
        return false;
    /* In integers, since a double cannot hold a late timestamp to the nanosecond. */
    uint64_t billionths = 0;
    if (*text == '.')
        for (uint64_t place = NS_PER_SECOND / 10; isdigit((uint8_t) * ++text); place /= 10)
            billionths += (uint64_t)(*text - '0') * place;
    uint64_t factor = unit_factor(text, units, COUNT_OF(units));
    unsigned __int128 total =
        (unsigned __int128)whole * factor + (unsigned __int128)billionths * factor / NS_PER_SECOND;
    *nanoseconds = (uint64_t)total;
    return factor && total <= UINT64_MAX;
}
