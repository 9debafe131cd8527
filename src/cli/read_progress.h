/* The progress bar of a read that has proved long. A process has one. */
#pragma once

#include <pevkit/recording.h>

/* Adds a recording to what will be read. Standard input gets no bar: its writer has the terminal.
 */
void read_progress_expect(const char *path);

/* For a result that is written during the read: only one that goes to a file leaves room. */
void read_progress_beside(const char *output_path);

pevkit_progress_function read_progress_add;

/* Before anything else is printed. */
void read_progress_erase(void);
