#include "fuzz/targets.h"

#include "base/file.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

const struct fuzz_target *fuzz_target_named(const char *name)
{
    static const struct fuzz_target targets[] = {
        {"recording", fuzz_recording}, {"binary", fuzz_binary}, {"events", fuzz_events},
        {"text", fuzz_text},           {"jit", fuzz_jit},       {"settings", fuzz_settings}};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_equal(targets[i].name, name))
            return &targets[i];
    return NULL;
}

struct fuzz_file fuzz_file_of(const void *bytes, size_t size)
{
    static struct fuzz_file file = {.fd = -1};
    close_and_forget(&file.fd);
    file.fd = memfd_create("input", MFD_CLOEXEC);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    MUST(file_write_all(file.fd, "the input", bytes, size));
    return file;
}

struct cursor fuzz_take_file(struct cursor *input)
{
    const uint8_t *end =
        memmem(input->position, input->remaining, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    struct cursor file =
        cursor_split(input, end ? (size_t)(end - input->position) : input->remaining);
    cursor_take(input, end ? strlen(FUZZ_SEPARATOR) : 0);
    return file;
}

void fuzz_write(const char *path, struct cursor contents)
{
    unlink(path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    MUST(file_write_all(fd, path, contents.position, contents.remaining));
}

bool fuzz_fill_folder(const char *folder, struct cursor input)
{
    static const char *const names[] = {"data", "data.0", "data.1", "data.2"};
    if (!memmem(input.position, input.remaining, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR)))
        return false;
    mkdir(folder, 0700);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, names[i]);
        if (input.remaining)
            fuzz_write(path, fuzz_take_file(&input));
        else
            unlink(path);
    }
    return true;
}

static uint64_t terminal_total;

__attribute__((no_sanitize("address", "undefined"))) static ssize_t
check_text(__attribute__((unused)) void *unused, const char *text, size_t size)
{
    static uint8_t previous;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)text[i];
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f ||
            (previous == 0xc2 && byte < 0xa0)) {
            size_t shown = MINIMUM(i, 200);
            fprintf(stderr, "the control character %#x was printed after: %.*s\n", byte, (int)shown,
                    text + i - shown);
            abort();
        }
        previous = byte;
    }
    terminal_total += size;
    return (ssize_t)size;
}

FILE *fuzz_terminal(void)
{
    static FILE *terminal;
    if (!terminal)
        terminal = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_text});
    return terminal;
}

uint64_t fuzz_terminal_total(void)
{
    fflush(fuzz_terminal());
    return terminal_total;
}
