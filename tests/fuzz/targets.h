/* The fuzz targets. Each takes any bytes, in the folder that make-seeds filled, and must return. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

struct fuzz_target {
    const char *name; /* also that of its seeds' folder */
    void (*run)(const uint8_t *bytes, size_t size);
};

/* NULL if there is none. */
const struct fuzz_target *fuzz_target_named(const char *name);

void fuzz_recording(const uint8_t *bytes, size_t size);
void fuzz_binary(const uint8_t *bytes, size_t size);
void fuzz_events(const uint8_t *bytes, size_t size);
void fuzz_text(const uint8_t *bytes, size_t size);
void fuzz_jit(const uint8_t *bytes, size_t size);
void fuzz_settings(const uint8_t *bytes, size_t size);

/* For fuzz_text(): a list of the kernel's symbols, and as a second file the body of their cache. */
void fuzz_kernel_names(const uint8_t *bytes, size_t size);

/* A recording's last byte, modulo this, says which command reads the rest. */
enum {
    RECORDING_READERS = 20
};

/* For what only the harness can get wrong. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        if (error_discard(call))                                                                   \
            abort();                                                                               \
    } while (0)

struct fuzz_file {
    int fd;
    char path[32];
};

/* A file with these bytes, valid until the next call. */
struct fuzz_file fuzz_file_of(const void *bytes, size_t size);

/* Parts an input that stands for several files. */
#define FUZZ_SEPARATOR "NEXTFILE"

/* Steps over the first file and the separator, if there is one. */
struct cursor fuzz_take_file(struct cursor *input);

void fuzz_write(const char *path, struct cursor contents);

/* If the input has several files, writes them as data, data.0, data.1 and data.2, and says so. */
bool fuzz_fill_folder(const char *folder, struct cursor input);

/* A stream that aborts on anything that a terminal would obey. */
FILE *fuzz_terminal(void);

/* How many bytes it has taken: a target that never prints is being refused at the door. */
uint64_t fuzz_terminal_total(void);
