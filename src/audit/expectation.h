/* An expectation file after reading. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/notices.h"
#include <pevkit/audit.h>

/* The keys that are compared: cpu, flags, and then the attr's fields. */
enum {
    KEY_CPU,
    KEY_FLAGS,
    KEY_FIRST_FIELD,
    MOST_KEYS = 64
};

/* Returns a key's name and gives its value in the call, or returns NULL past the last. */
const char *expectation_key(const struct pevkit_open_attempt *call, size_t key, uint64_t *value);

/* The numbers that a value may be. All zeros allows any. */
struct choices {
    const char *text;
    const uint64_t *numbers;
    size_t count;
};

bool choices_allow(const struct choices *choices, uint64_t number);

struct expected_event {
    const char *name;
    struct choices values[MOST_KEYS];
    struct choices fd;
    struct choices group_fd;
    struct choices optional;
    const struct expected_event *leader; /* NULL unless it is a group's member */
    bool fits_any_group;                 /* the file says nothing about its group */
};

struct pevkit_expectation {
    const char *path;
    const char *command; /* these three may be NULL */
    const char *arguments;
    const char *architectures;
    struct choices exit_status;
    VECTOR(struct expected_event *) events;
    struct pevkit_notices notices;
    struct arena storage;
    char *folder; /* for the tool's output, once there is one */
    char *shell_command[4];
};

/* Appends a word so that the shell reads it back unchanged. */
void append_shell_word(struct buffer *line, const char *word);
