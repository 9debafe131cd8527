#include "base/error.h"

#include "base/text.h"

struct pevkit_error {
    enum pevkit_error_kind kind;
    int errnum;
    char *message;
    char *remedy;
};

/* Shared and never changed, since reporting it must not allocate. */
static struct pevkit_error out_of_memory = {PEVKIT_ERROR_SYSTEM, ENOMEM, "out of memory", NULL};

struct pevkit_error *error_no_memory(void)
{
    return &out_of_memory;
}

static struct pevkit_error *error_adopt(enum pevkit_error_kind kind, int errnum, char *message)
{
    struct pevkit_error *error = message ? malloc(sizeof *error) : NULL;
    if (!error) {
        free(message);
        return &out_of_memory;
    }
    *error = (struct pevkit_error){.kind = kind, .errnum = errnum, .message = message};
    return error;
}

void pevkit_error_destroy(struct pevkit_error *error)
{
    if (!error || error == &out_of_memory)
        return;
    free(error->message);
    free(error->remedy);
    free(error);
}

struct pevkit_error *error_new(enum pevkit_error_kind kind, const char *format, ...)
{
    return error_adopt(kind, 0, TEXT_FORMAT_ARGUMENTS(format));
}

struct pevkit_error *error_system(int errnum, const char *format, ...)
{
    AUTO_FREE char *action = TEXT_FORMAT_ARGUMENTS(format);
    TRY_ALLOC(action);
    char scratch[128];
    const char *cause = strerror_r(errnum, scratch, sizeof scratch);
    bool denied = errnum == EACCES || errnum == EPERM;
    return error_adopt(denied ? PEVKIT_ERROR_PERMISSION : PEVKIT_ERROR_SYSTEM, errnum,
                       text_format("%s: %s", action, cause));
}

struct pevkit_error *error_with_remedy(struct pevkit_error *error, const char *format, ...)
{
    if (error != &out_of_memory) {
        char *remedy = TEXT_FORMAT_ARGUMENTS(format);
        free(error->remedy);
        error->remedy = remedy;
    }
    return error;
}

struct pevkit_error *error_with_errno(struct pevkit_error *error, int errnum)
{
    if (error != &out_of_memory)
        error->errnum = errnum;
    return error;
}

struct pevkit_error *error_with_context(struct pevkit_error *error, const char *format, ...)
{
    if (error == &out_of_memory)
        return error;
    AUTO_FREE char *context = TEXT_FORMAT_ARGUMENTS(format);
    char *message = context ? text_format("%s: %s", context, error->message) : NULL;
    if (message) {
        free(error->message);
        error->message = message;
    }
    return error;
}

bool error_discard(struct pevkit_error *error)
{
    bool failed = error != NULL;
    pevkit_error_destroy(error);
    return failed;
}

enum pevkit_error_kind pevkit_error_kind(const struct pevkit_error *error)
{
    return error->kind;
}

int pevkit_error_errno(const struct pevkit_error *error)
{
    return error->errnum;
}

const char *pevkit_error_message(const struct pevkit_error *error)
{
    return error->message;
}

const char *pevkit_error_remedy(const struct pevkit_error *error)
{
    return error->remedy;
}
