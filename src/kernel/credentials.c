#include "kernel/credentials.h"

#include "base/file.h"
#include "base/text.h"
#include <sys/syscall.h>

enum {
    STATUS_SIZE_LIMIT = 1 << 20,
    SECCOMP_FILTERING = 2
};

static struct pevkit_error *read_own_file(pid_t pid, const char *name, struct buffer *contents)
{
    AUTO_FREE char *path =
        pid ? text_format("/proc/%d/%s", pid, name) : text_format("/proc/thread-self/%s", name);
    TRY_ALLOC(path);
    return file_read(path, STATUS_SIZE_LIMIT, contents);
}

static long labelled_number(const char *status, const char *label, long absent)
{
    char prefix[32];
    int length = snprintf(prefix, sizeof prefix, "\n%s:", label);
    const char *line = strstr(status, prefix);
    return line ? strtol(line + length, NULL, 10) : absent;
}

static long status_number(pid_t pid, const char *label, long absent)
{
    AUTO(buffer) struct buffer status = {0};
    if (error_discard(read_own_file(pid, "status", &status)))
        return absent;
    return labelled_number(buffer_text(&status), label, absent);
}

long credentials_owner(pid_t pid, long absent)
{
    return status_number(pid, "Uid", absent);
}

long credentials_tracer(pid_t pid)
{
    return status_number(pid, "TracerPid", 0);
}

/* Only the first namespace maps every id. A kernel without namespaces has no map. */
static bool is_in_user_namespace(pid_t pid)
{
    AUTO(buffer) struct buffer map = {0};
    return !error_discard(read_own_file(pid, "uid_map", &map)) &&
           !strstr(buffer_text(&map), " 4294967295\n");
}

struct pevkit_error *pevkit_credentials_read(pid_t pid, struct pevkit_credentials *credentials)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3, .pid = pid};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return error_system(errno, "cannot read the capabilities of thread %d", pid);
    AUTO(buffer) struct buffer contents = {0};
    AUTO(pevkit_error) struct pevkit_error *error = read_own_file(pid, "status", &contents);
    /* A caller that has run out of descriptors must still hear why its open failed. */
    if (error && pid)
        return TAKE(error);
    const char *status = buffer_text(&contents);
    *credentials = (struct pevkit_credentials){
        .pid = pid ? pid : gettid(),
        .uid = (uid_t)labelled_number(status, "Uid", getuid()),
        .gid = (gid_t)labelled_number(status, "Gid", getgid()),
        .capabilities = (uint64_t)sets[1].effective << 32 | sets[0].effective,
        .in_user_namespace = is_in_user_namespace(pid),
        .has_seccomp_filter = labelled_number(status, "Seccomp", 0) == SECCOMP_FILTERING,
    };
    return NULL;
}
