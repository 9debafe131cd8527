/* mem:ADDRESS[/LENGTH][:rwx] */
#include "base/number.h"
#include "event/sources.h"
#include <ctype.h>
#include <linux/hw_breakpoint.h>

static struct pevkit_error *parse_number(struct scanner *scanner, const char *what, uint64_t *value)
{
    struct word word;
    TRY(scanner_word(scanner, NAME_STOPS, &word));
    if (number_parse(word.text, value))
        return NULL;
    struct pevkit_error *error = error_new(PEVKIT_ERROR_USAGE, "'%s' is not %s", word.text, what);
    return scanner_point(scanner, word.start,
                         error_with_remedy(error, "Write mem:ADDRESS[/LENGTH][:rwx], as in "
                                                  "mem:0x601040/8:w. 'pevkit watch' takes names."));
}

static struct pevkit_error *parse_access(struct scanner *scanner, uint32_t *access)
{
    static const char letters[] = "rwx";
    static const uint32_t bits[] = {HW_BREAKPOINT_R, HW_BREAKPOINT_W, HW_BREAKPOINT_X};
    const char *start = scanner->position + 1;
    size_t length = *scanner->position == ':' ? strspn(start, letters) : 0;
    *access = length ? 0 : HW_BREAKPOINT_RW;
    for (size_t i = 0; i < length; i++)
        *access |= bits[strchr(letters, start[i]) - letters];
    if ((*access & HW_BREAKPOINT_X) && *access != HW_BREAKPOINT_X)
        return scanner_syntax_error(scanner, start,
                                    "one breakpoint cannot watch both execution and data");
    if (length)
        scanner->position = start + length;
    return NULL;
}

static uint64_t default_length(uint64_t address, uint32_t access)
{
#ifdef __aarch64__
    const uint64_t instruction_length = HW_BREAKPOINT_LEN_4;
#else
    const uint64_t instruction_length = sizeof(long);
#endif
    if (access == HW_BREAKPOINT_X)
        return instruction_length;
    uint64_t length = HW_BREAKPOINT_LEN_4;
    while (address % length)
        length /= 2;
    return length;
}

struct pevkit_error *breakpoint_parse(struct scanner *scanner, struct event_specs *specs)
{
    uint64_t address;
    uint64_t length = 0;
    TRY(parse_number(scanner, "an address", &address));
    if (scanner->position[0] == '/' && isdigit((uint8_t)scanner->position[1])) {
        const char *start = ++scanner->position;
        TRY(parse_number(scanner, "a length", &length));
        if (length == 0)
            return scanner_syntax_error(scanner, start, "a breakpoint's length cannot be 0");
    }
    struct event_spec spec = event_spec_of(PERF_TYPE_BREAKPOINT, 0);
    TRY(parse_access(scanner, &spec.attr.bp_type));
    spec.attr.bp_addr = address;
    spec.attr.bp_len = length ? length : default_length(address, spec.attr.bp_type);
    return event_specs_take(specs, &spec);
}
