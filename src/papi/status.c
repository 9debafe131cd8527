#include "papi/status.h"

#include "base/text.h"

static const char *const meanings[] = {
    [-PAPI_OK] = "Success",
    [-PAPI_EINVAL] = "An argument is not valid",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed",
    [-PAPI_ECMP] = "The component cannot do that",
    [-PAPI_ECLOST] = "An event did not get a counter",
    [-PAPI_EBUG] = "A fault in the library",
    [-PAPI_ENOEVNT] = "No such event on this machine",
    [-PAPI_ECNFLCT] = "The event does not fit beside the others in the set",
    [-PAPI_ENOTRUN] = "The event set is stopped",
    [-PAPI_EISRUN] = "An event set is running",
    [-PAPI_ENOEVST] = "No such event set",
    [-PAPI_ENOTPRESET] = "No such preset",
    [-PAPI_ENOCNTR] = "The CPU has no counters",
    [-PAPI_EMISC] = "The call failed",
    [-PAPI_EPERM] = "Permission denied",
    [-PAPI_ENOINIT] = "PAPI_library_init must come first",
    [-PAPI_ENOCMP] = "No such component, or the event set has none yet",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "The buffer is too small",
    [-PAPI_EINVAL_DOM] = "The domain does not allow that",
    [-PAPI_EATTR] = "An event's qualifiers are wrong or missing",
    [-PAPI_ECOUNT] = "The event set is full",
    [-PAPI_ECOMBO] = "These features do not go together",
    [-PAPI_ECMP_DISABLED] = "The event's component is turned off",
    [-PAPI_EDELAY_INIT] = "The component has not started yet",
    [-PAPI_EMULPASS] = "The event takes more than one pass",
};

static __thread int last_code;
static __thread char last_cause[400];

static void print_last_failure(const char *prefix)
{
    if (prefix && *prefix)
        fprintf(stderr, "%s: ", prefix);
    fprintf(stderr, "%s%s", PAPI_strerror(last_code), *last_cause ? ": " : "");
    text_print(stderr, last_cause);
    fputc('\n', stderr);
}

static int print_or_exit(int code)
{
    /* Programs find out what a machine can count by trying, so these two are answers. */
    if (debug_setting.level == PAPI_QUIET || code == PAPI_ENOEVNT || code == PAPI_ECNFLCT)
        return code;
    print_last_failure("libpapi");
    if (debug_setting.level == PAPI_VERB_ESTOP)
        exit(-code);
    return code;
}

PAPI_debug_option_t debug_setting = {PAPI_QUIET, print_or_exit};

static int report(int code, const char *cause, int errnum)
{
    last_code = code;
    SET_TEXT(last_cause, cause);
    if (debug_setting.handler)
        debug_setting.handler(code);
    if (errnum)
        errno = errnum;
    return code;
}

int status_fail(int code)
{
    return report(code, "", 0);
}

int status_fail_because(int code, struct pevkit_error *error)
{
    AUTO(pevkit_error) struct pevkit_error *cause = error;
    return report(code, pevkit_error_message(cause), pevkit_error_errno(cause));
}

static int code_of(const struct pevkit_error *error)
{
    int errnum = pevkit_error_errno(error);
    if (errnum == ENOMEM)
        return PAPI_ENOMEM;
    switch (pevkit_error_kind(error)) {
    case PEVKIT_ERROR_USAGE:
    case PEVKIT_ERROR_NOT_FOUND:
        return PAPI_EINVAL;
    case PEVKIT_ERROR_PERMISSION:
        return PAPI_EPERM;
    case PEVKIT_ERROR_UNSUPPORTED:
        return PAPI_ENOSUPP;
    case PEVKIT_ERROR_LIMIT:
        return errnum == EMFILE ? PAPI_ECOUNT : errnum ? PAPI_ECNFLCT : PAPI_ECLOST;
    default:
        return PAPI_ESYS;
    }
}

int status_of_error(struct pevkit_error *error)
{
    return status_fail_because(code_of(error), error);
}

char *PAPI_strerror(int code)
{
    return code <= 0 && code > -(int)COUNT_OF(meanings) ? (char *)meanings[-code] : NULL;
}

void PAPI_perror(const char *msg)
{
    print_last_failure(msg);
}

int PAPI_set_debug(int level)
{
    REQUIRE(level >= PAPI_QUIET && level <= PAPI_VERB_ESTOP, PAPI_EINVAL);
    debug_setting.level = level;
    return PAPI_OK;
}
