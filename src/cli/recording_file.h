/* Creates the file that a recording goes to, without losing an earlier one. */
#pragma once

#include "base/error.h"

struct recording_file {
    FILE *stream;
    char *path;           /* as shown to the user: with %h, %p and %r expanded */
    char *final_path;     /* with any link followed; NULL unless it is a regular file */
    char *temporary_path; /* where it lies until it is committed */
    bool is_stdout;
};

/* `pattern` is a path, or "-" for stdout. Nothing that exists is changed yet. */
MUST_USE struct pevkit_error *recording_file_create(struct recording_file *file,
                                                    const char *pattern);

/* Gives the file its name, and keeps a regular file of that name as NAME.old. */
MUST_USE struct pevkit_error *recording_file_commit(struct recording_file *file);

/* Removes a file that was never committed. */
void recording_file_deinit(struct recording_file *file);
DEFINE_AUTO_VALUE(recording_file)

/*
 * Expands %h, %p, %r and %% to the host name, our pid, the launcher's rank and %. A name that other
 * ranks would write too gets the rank added.
 */
MUST_USE struct pevkit_error *expand_path_pattern(const char *pattern, char **path);
