#include "check/kit/verdict.h"

#include "base/text.h"
#include "kernel/platform.h"
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct verdict *current_verdict;

static char notes[CHECK_DETAIL_SIZE];
static struct short_text newer_kernel;

static _Noreturn void conclude(enum check_status status, const char *text)
{
    if (!__atomic_exchange_n(&current_verdict->reached, true, __ATOMIC_SEQ_CST)) {
        const char *extra = status == CHECK_SKIP ? "" : notes;
        current_verdict->status = status;
        if (snprintf(current_verdict->detail, CHECK_DETAIL_SIZE, "%s%s%s", text,
                     *text && *extra ? "; " : "", extra) >= CHECK_DETAIL_SIZE)
            memcpy(current_verdict->detail + CHECK_DETAIL_SIZE - sizeof "..", "..", sizeof "..");
    }
    _exit(status != CHECK_PASS);
}

void die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
}

void verdict_reach(const struct check *check, struct verdict *verdict)
{
    current_verdict = verdict;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    check->run();
    conclude(CHECK_PASS, "");
}

void fail(const char *format, ...)
{
    conclude(CHECK_FAIL, TEXT_FORMAT_ARGUMENTS(format) ?: format);
}

void skip(const char *format, ...)
{
    conclude(CHECK_SKIP, TEXT_FORMAT_ARGUMENTS(format) ?: format);
}

void note(const char *format, ...)
{
    AUTO_FREE char *text = TEXT_FORMAT_ARGUMENTS(format);
    size_t used = strlen(notes);
    if (text && !strstr(notes, text))
        snprintf(notes + used, sizeof notes - used, "%s%s", used ? "; " : "", text);
}

void expect_between(const char *what, uint64_t observed, uint64_t least, uint64_t most)
{
    if (observed >= least && observed <= most)
        return;
    if (least == most)
        fail("%s: expected %" PRIu64 ", observed %" PRIu64, what, least, observed);
    if (most == UINT64_MAX)
        fail("%s: expected at least %" PRIu64 ", observed %" PRIu64, what, least, observed);
    fail("%s: expected %" PRIu64 " to %" PRIu64 ", observed %" PRIu64, what, least, most, observed);
}

void expect_equal(const char *what, uint64_t observed, uint64_t expected)
{
    expect_between(what, observed, expected, expected);
}

void expect_at_least(const char *what, uint64_t observed, uint64_t least)
{
    expect_between(what, observed, least, UINT64_MAX);
}

void expect_near(const char *what, uint64_t observed, uint64_t expected, unsigned percent)
{
    uint64_t slack = expected * percent / 100;
    expect_between(what, observed, expected - slack, expected + slack);
}

void expect_text(const char *what, const char *observed, const char *expected)
{
    if (!text_equal(observed, expected))
        fail("%s: expected '%s', observed '%s'", what, expected, observed);
}

static const char *errno_name(int errnum)
{
    return strerrorname_np(errnum) ?: strerror(errnum);
}

void expect_errno(const char *what, long result, int expected)
{
    if (result >= 0 || errno != expected)
        fail("%s: expected %s, observed %s", what, errno_name(expected),
             result < 0 ? errno_name(errno) : "success");
}

long expect_success(const char *what, long result)
{
    if (result >= 0)
        return result;
    skip_if_too_old();
    fail("%s: expected success, observed %s", what, errno_name(errno));
}

long need(const char *what, long result)
{
    if (result < 0)
        skip("cannot %s: %s", what, strerror(errno));
    return result;
}

void expect_ok(struct pevkit_error *error)
{
    if (!error)
        return;
    enum pevkit_error_kind kind = pevkit_error_kind(error);
    if (kind == PEVKIT_ERROR_UNSUPPORTED || kind == PEVKIT_ERROR_PERMISSION)
        skip("%s", pevkit_error_message(error));
    fail("expected success, observed: %s", pevkit_error_message(error));
}

void tolerate_stolen_time(void)
{
    pid_t parent = getpid();
    for (int tries_left = 9; tries_left > 0; tries_left--) {
        pid_t attempt = (pid_t)need("fork", fork());
        if (attempt == 0) {
            die_with(parent);
            return;
        }
        waitpid(attempt, NULL, 0);
        if (current_verdict->reached && current_verdict->status != CHECK_FAIL)
            _exit(0);
        current_verdict->reached = false;
    }
}

void since_linux(unsigned major, unsigned minor)
{
    if (platform_kernel_is_before(major, minor))
        snprintf(newer_kernel.text, sizeof newer_kernel.text, "%u.%u", major, minor);
}

void skip_if_too_old(void)
{
    if (*newer_kernel.text && (errno == EINVAL || errno == E2BIG || errno == ENOTTY))
        skip("this needs Linux %s", newer_kernel.text);
}
